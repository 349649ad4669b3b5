import base64

import pytest

from tests.devices.functions.inspect.test_unpack import origins, shown, unpacked
from tests.samples import files
from tests.samples.files import codes, converted, mail, opened, text_of


def calendar(*lines, zone=""):
    event = "\r\n".join(["BEGIN:VEVENT", "UID:1", "SUMMARY:Review", *lines, "END:VEVENT"])
    return f"BEGIN:VCALENDAR\r\nVERSION:2.0\r\nMETHOD:REQUEST\r\n{zone}{event}\r\nEND:VCALENDAR\r\n".encode()


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("DTSTART;TZID=Europe/Berlin:20270705T103000", "Start Monday, 5 July 2027, 10:30 (Europe/Berlin, UTC+02:00)"),
        ("DTSTART;TZID=Tokyo Standard Time:20270705T103000", "10:30 (Tokyo Standard Time, UTC+09:00)"),
        ("DTSTART;TZID=Own:20270705T103000", "10:30 (Own, UTC+05:30)"),
        ("DTEND:20270705T103000Z", "End Monday, 5 July 2027, 10:30 (UTC)"),
        ("DTEND;VALUE=DATE:20270706", "End Monday, 5 July 2027"),
        ("DTSTART:soon", "Start soon"),
        ("DURATION:PT1H30M", "Duration 1 hour 30 minutes"),
        ("RRULE:FREQ=MONTHLY;INTERVAL=2;BYDAY=-1FR;COUNT=4", "Repeats Every 2 months on the last Friday, 4 times"),
        ("RRULE:FREQ=YEARLY;BYWEEKNO=20;UNTIL=20300101", "Every year, BYWEEKNO=20, until Tuesday, 1 January 2030"),
        (
            'ATTENDEE;CN="Lee, Ann";ROLE=OPT-PARTICIPANT;PARTSTAT=ACCEPTED:mailto:ann@example.org',
            "Attendee Lee, Ann <ann@example.org> (optional, accepted)",
        ),
        ("DESCRIPTION:One\\, two\\n#three *fo\r\n ur*", "Description One, two #three *four*"),
        ("X-COST-CENTRE:4711", "Cost centre 4711"),
        ("ORGANIZER;CN=No address", "Other ORGANIZER;CN=No address"),
    ],
)
def test_a_calendar_property_is_shown_in_plain_words(workbench, line, expected):
    zone = "BEGIN:VTIMEZONE\nTZID:Own\nBEGIN:STANDARD\nTZOFFSETTO:+0530\nEND:STANDARD\nEND:VTIMEZONE\n"
    result = converted(workbench, "a.ics", calendar(line, zone=zone))
    text = text_of(workbench, result)
    assert text.startswith("Invitation: Review") and text.endswith(expected) and not codes(result)


def test_a_line_may_be_folded_inside_a_character(workbench):
    content = calendar("LOCATION:Köln").replace(b"\xc3\xb6", b"\xc3\r\n \xb6")
    assert text_of(workbench, converted(workbench, "a.ics", content)).endswith("Location Köln")


def test_a_file_inside_a_calendar_is_attached(workbench):
    line = f"ATTACH;ENCODING=BASE64;X-FILENAME=agenda.txt:{base64.b64encode(b'Agenda').decode()}"
    result = converted(workbench, "a.ics", calendar(line))
    assert (opened(workbench, result).embfile_get(0), codes(result)) == (b"Agenda", ["part-not-converted"])


def test_text_after_a_calendar_is_not_lost(workbench):
    assert text_of(workbench, converted(workbench, "a", calendar() + b"Call me first")).endswith("Call me first")


def test_an_invitation_that_a_mail_has_twice_is_shown_once(workbench):
    message = mail(text="Please come")
    message.add_alternative(calendar("LOCATION:Łódź").decode(), "calendar", charset="iso-8859-2")
    message.add_attachment(
        calendar("LOCATION:Łódź").decode().encode("iso-8859-2"), "application", "ics", filename="i.ics"
    )
    parts = unpacked(workbench, bytes(message))
    assert origins(parts) == [(), ("attachment-1.ics",)]
    assert shown(workbench, parts[1]) == "Invitation: Review Location Łódź"


def test_contacts_of_old_and_new_versions(workbench):
    content = (
        "BEGIN:VCARD\nVERSION:2.1\nN;CHARSET=ISO-8859-1;QUOTED-PRINTABLE:M=FCl=\nler;Ann\nTEL;WORK;VOICE:555 0100\n"
        "END:VCARD\nBEGIN:VCARD\nVERSION:4.0\nFN:Bob Lee\nADR;TYPE=home:;;1 Oak Lane\\; rear;Leeds\n"
        f"PHOTO:data:image/png;base64,{base64.b64encode(files.image('PNG')).decode()}\nEND:VCARD\n"
    )
    result = converted(workbench, "a.vcf", content.encode())
    expected = "Contact Name Ann Müller Phone (work) 555 0100 Contact: Bob Lee Address (home) 1 Oak Lane; rear Leeds"
    assert (text_of(workbench, result), len(opened(workbench, result)[0].get_image_info())) == (expected, 1)
