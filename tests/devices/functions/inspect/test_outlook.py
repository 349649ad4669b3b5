import struct
from datetime import UTC, datetime, timedelta

import pytest
from cryptography.hazmat.primitives.serialization import Encoding

from oakgall.devices.formats.mail.outlook.recurrence import recurrence_fields
from oakgall.devices.formats.mail.outlook.rtf_body import read_rtf_body
from tests.devices.functions.inspect.test_unpack import origins, shown, unpacked
from tests.samples import files
from tests.samples import mails as m
from tests.samples.files import codes, mail, needs_office, opened, routed, text_of

both_formats = pytest.mark.parametrize("item_of", [m.msg, m.winmail])
HTML_IN_RTF = (
    rb"{\rtf1\ansi\ansicpg1252\fromhtml1{\fonttbl{\f0\fswiss Arial;}{\f1\fnil\fcharset204 Arial;}}"
    rb"{\*\htmltag64 <p>}\htmlrtf {\b RTF only\htmlrtf0 Gr\'fc\'dfe {\f1\'c4\'e0} \u8364?5\htmlrtf }\htmlrtf0 "
    rb'{\*\mhtmltag84 <img src="other">}{\*\htmltag84 <img src="cid:logo">}}'
)


def test_winmail_in_a_mail_gives_its_body_and_files_as_the_mails_own(workbench):
    archive = files.zip_of({"in.txt": "Zipped"})  # It ends in zero bytes, which must stay.
    attachments = [
        {m.FILE_NAME: "Größere Rechnung 2027.pdf", m.DATA: files.pdf("Invoice")},
        {m.FILE_NAME: "all.zip", m.DATA: archive},
        {m.FILE_NAME: "logo.png", m.DATA: files.image("PNG"), m.CONTENT_ID: "logo"},
    ]
    winmail = m.winmail({m.RTF: m.rich_text(HTML_IN_RTF)}, attachments=attachments)
    parts = unpacked(workbench, bytes(mail(text="Grüße Да €5", attachments=[("winmail.dat", winmail)])))
    assert origins(parts) == [(), ("Größere Rechnung 2027.pdf",), ("all.zip", "in.txt")]
    (page,) = routed(workbench, parts[0])
    assert text_of(workbench, page).endswith("Attachments Größere Rechnung 2027.pdf, all.zip Grüße Да €5")
    assert (len(opened(workbench, page)[0].get_image_info()), codes(page)) == (1, [])


def test_a_winmail_of_another_mail_keeps_its_own_subject(workbench):
    winmail = m.winmail({m.SUBJECT: "Older", m.BODY: "Its text"})
    _, attached = unpacked(workbench, bytes(mail(attachments=[("winmail.dat", winmail)])))
    assert (attached.origin[1:], shown(workbench, attached)) == (("winmail.dat",), "Subject Older Its text")


def test_a_winmail_that_is_cut_short_says_so(workbench):
    winmail = m.winmail({m.BODY: "Text"}, attachments=[{m.DATA: b"First"}, {m.DATA: b"Second" * 50}])
    parts = unpacked(workbench, winmail[:-100])
    assert (codes(parts[0]), shown(workbench, parts[1])) == (["mail-incomplete"], "First")
    _, attached = unpacked(workbench, bytes(mail(attachments=[("winmail.dat", winmail[:25])])))
    assert (attached.facts["error"], workbench.read(attached)) == ("damaged-file", winmail[:25])


def test_a_winmail_that_lacks_only_its_last_checksum_is_complete(workbench):
    (page,) = unpacked(workbench, m.winmail({m.BODY: "Text"})[:-2])
    assert (codes(page), shown(workbench, page)) == ([], "Text")


def test_a_file_in_a_winmails_property_list_comes_without_its_padding(workbench):
    properties = struct.pack("<IHHII", 1, 0x0102, m.DATA, 1, 5) + b"First" + bytes(3)
    winmail = m.winmail({m.BODY: "Text"}) + struct.pack("<BII", 2, 0x69005, len(properties)) + properties + bytes(2)
    assert workbench.read(unpacked(workbench, winmail)[1]) == b"First"


@pytest.mark.parametrize(
    ("record", "properties"),
    [
        (0x69003, struct.pack("<I", 0xFFFFFFFF)),
        (0x69003, struct.pack("<IHHI", 1, 0x1003, 0x0017, 0xFFFFFFFF)),
        (0x69004, struct.pack("<II", 1, 0xFFFFFFFF)),
    ],
    ids=["of properties", "of values", "of a recipient's properties"],
)
def test_a_winmail_with_a_damaged_count_is_read_as_far_as_it_goes(workbench, record, properties):
    winmail = m.winmail({m.BODY: "Text"}, attachments=[{m.DATA: b"First"}])
    parts = unpacked(workbench, winmail + struct.pack("<BII", 1, record, len(properties)) + properties + bytes(2))
    assert (codes(parts[0]), shown(workbench, parts[1])) == (["mail-incomplete"], "First")


@both_formats
def test_an_attached_message_is_opened(workbench, item_of):
    inner = {m.CLASS: "IPM.Appointment", m.SUBJECT: "Inner", (m.APPOINTMENT, 0x8208): "Room 4", m.BODY: "Agenda"}
    _, attached = unpacked(workbench, item_of({m.SUBJECT: "Outer"}, attachments=[{m.METHOD: 5, m.DATA: inner}]))
    assert shown(workbench, attached) == "Type Appointment Subject Inner Location Room 4 Agenda"


@both_formats
def test_a_meeting_request_shows_its_times_in_their_zone(workbench, item_of):
    start, zone = datetime(2027, 7, 5, 8, 30, tzinfo=UTC), "W. Europe Standard Time"
    properties = {
        m.CLASS: "IPM.Schedule.Meeting.Request",
        m.SUBJECT: "Review",
        (m.APPOINTMENT, 0x820D): start,
        (m.APPOINTMENT, 0x820E): start + timedelta(hours=1),
        (m.APPOINTMENT, 0x825E): struct.pack("<6xH", len(zone)) + zone.encode("utf-16-le"),
    }
    people = [{m.NAME: "Ann", m.ADDRESS: "ann@example.org", m.RECIPIENT_TYPE: 1}, {m.NAME: "Bob", m.RECIPIENT_TYPE: 2}]
    assert shown(workbench, *unpacked(workbench, item_of(properties, people))) == (
        "Type Meeting request To Ann <ann@example.org> Cc Bob Subject Review "
        f"Start Monday, 5 July 2027, 10:30 ({zone}, UTC+02:00) End Monday, 5 July 2027, 11:30 ({zone}, UTC+02:00)"
    )


def test_a_winmail_says_that_a_meeting_was_declined_in_its_older_words(workbench):
    name = b"IPM.Microsoft Schedule.MtgRespN\0"
    winmail = m.winmail({m.SUBJECT: "Review"}) + struct.pack("<BII", 1, 0x78008, len(name)) + name + bytes(2)
    assert shown(workbench, *unpacked(workbench, winmail)) == "Type Meeting declined Subject Review"


def test_a_birthday_from_exchange_stays_on_its_day(workbench):
    contact = m.msg({m.CLASS: "IPM.Contact", 0x3A42: datetime(1980, 5, 17, 11, 59, tzinfo=UTC)})
    assert shown(workbench, *unpacked(workbench, contact)) == "Type Contact Birthday Saturday, 17 May 1980"


MIDNIGHT_IN_BERLIN = datetime(2027, 1, 3, 23, tzinfo=UTC)


@pytest.mark.parametrize(
    ("properties", "expected"),
    [
        (
            {m.CLASS: "IPM.Appointment", (m.APPOINTMENT, 0x8215): True, (m.APPOINTMENT, 0x820D): MIDNIGHT_IN_BERLIN}
            | {(m.APPOINTMENT, 0x820E): MIDNIGHT_IN_BERLIN + timedelta(days=2)},
            "Type Appointment Start Monday, 4 January 2027 End Tuesday, 5 January 2027",
        ),
        (
            {m.CLASS: "IPM.Task", (m.TASK, 0x8105): datetime(2027, 1, 8, tzinfo=UTC), (m.TASK, 0x8101): 1}
            | {(m.TASK, 0x8102): 0.25, (m.TASK, 0x8104): datetime(4501, 1, 1, tzinfo=UTC)},
            "Type Task Due Friday, 8 January 2027 Status In progress Complete 25%",
        ),
        (
            {m.CLASS: "IPM.Contact", m.NAME: "Ann Lee", (m.CONTACT, 0x8083): "ann@example.org", 0x3A1C: "555 0100"}
            | {0x3A5D: "1 Oak Lane", 0x3A59: "Leeds"},
            "Type Contact Name Ann Lee Email ann@example.org Mobile phone 555 0100 Home address 1 Oak Lane, Leeds",
        ),
        ({m.CLASS: "IPM.StickyNote", m.BODY: "Buy ink"}, "Type Note Buy ink"),
    ],
    ids=["all day", "task", "contact", "note"],
)
def test_each_kind_of_item_shows_its_own_fields(workbench, properties, expected):
    assert shown(workbench, *unpacked(workbench, m.msg(properties))) == expected


@pytest.mark.parametrize(
    ("frequency", "kind", "period", "details", "ending", "expected"),
    [
        (0x200A, 0, 2880, [], 0x2023, "Every 2 days"),
        (0x200B, 1, 1, [0b0000011], 0x2022, "Every week on Monday, Sunday, 7 times"),
        (0x200C, 2, 3, [15], 0x2021, "Every 3 months on day 15, until Friday, 31 December 2027"),
        (0x200D, 3, 12, [0b0100000, 5], 0x2023, "Every year on the last Friday in March"),
    ],
)
def test_recurrence_is_put_into_words(frequency, kind, period, details, ending, expected):
    start, removed, end = (
        (datetime(2027, month, day, tzinfo=UTC) - m.EPOCH) // timedelta(minutes=1)
        for month, day in [(3, 1), (4, 5), (12, 31)]
    )
    numbers = [0, period, 0, *details, ending, 7, 1, 1, removed, 0, start, end]
    pattern = struct.pack(f"<5H{len(numbers)}I", 0x3004, 0x3004, frequency, kind, 0, *numbers)
    assert recurrence_fields(pattern) == {"Repeats": expected, "Except on": "Monday, 5 April 2027"}
    assert recurrence_fields(pattern[:-6]) == {}


@pytest.mark.parametrize("is_clear", [True, False])
def test_a_signed_outlook_message_shows_what_was_signed(workbench, is_clear):
    inner = bytes(mail("Signed", "Signed words", [("a.pdf", files.pdf("Contract"))]))
    content = m.signed(inner, Encoding.SMIME, detached=True) if is_clear else m.signed(inner)
    media_type = "multipart/signed" if is_clear else "application/pkcs7-mime"
    attachment = {m.FILE_NAME: "smime.p7m", m.MEDIA_TYPE: media_type, m.DATA: content}
    message, file = unpacked(
        workbench, m.msg({m.CLASS: "IPM.Note.SMIME", m.SUBJECT: "Signed"}, attachments=[attachment])
    )
    assert shown(workbench, message).endswith("Attachments a.pdf Signed words")
    assert (codes(message), shown(workbench, file)) == (["signature-removed"], "Contract")


def test_a_linked_attachment_gets_a_page_with_its_address(workbench):
    link = {m.FILE_NAME: "plan.docx", m.METHOD: 7, 0x370D: "https://example.org/plan"}
    _, part = unpacked(workbench, m.msg({m.SUBJECT: "Plan"}, attachments=[link]))
    assert "only a link to https://example.org/plan" in part.facts["error_message"]


@needs_office
def test_rich_text_keeps_the_headers_above_it(workbench):
    body = m.rich_text(rb"{\rtf1\ansi\deff7{\fonttbl{\f0 Liberation Serif;}}\pard\f0 Some {\b bold} words}")
    (page,) = routed(workbench, *unpacked(workbench, m.msg({m.SUBJECT: r"Größe {\b}", m.RTF: body})))
    assert (text_of(workbench, page), codes(page)) == (r"Subject Größe {\b} Some bold words", [])


def test_characters_of_several_bytes_are_read_from_rtf():
    assert read_rtf_body(rb"{\rtf1\ansicpg932\fromtext \'90\'bf\'95\\\uc2\u-10179??\u-8704??\par}").text == "請表😀\n"
