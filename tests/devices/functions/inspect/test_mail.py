import base64
import binascii
import io
import struct

import pymupdf
import pytest
from PIL import Image

from tests.devices.functions.inspect.test_unpack import origins, shown, unpacked
from tests.samples import files, mails
from tests.samples.files import codes, converted, mail, opened, routed, text_of, zip_of
from tests.samples.webpages import both_ways

HEADERS = b"From: ann@example.org\nSubject: Order\n"


def multipart(subtype, *parts):
    body = b"".join(b"--B\n%b\n" % part for part in parts)
    return HEADERS + b"Content-Type: multipart/%b; boundary=B\n\n%b--B--\n" % (subtype, body)


def test_every_leaf_inside_a_mail_says_so(workbench):
    message = bytes(mail(attachments=[("a.html", b"<p>a"), ("b.zip", zip_of({"b.html": "<p>b"}))]))
    parts = unpacked(workbench, zip_of({"mail.eml": message, "outside.html": "<p>c"}))
    assert [bool(part.facts.get("in_mail")) for part in parts] == [True, True, True, False]


@pytest.mark.parametrize("is_outlook", [False, True])
def test_every_one_of_many_recipients_is_on_the_page(workbench, is_outlook):
    addresses = [f"person{number}@example.org" for number in range(1000)]
    if is_outlook:
        content = mails.msg({mails.BODY: "Minutes"}, [{mails.ADDRESS: each} for each in addresses])
    else:
        content = HEADERS + b"To: %b\n\nMinutes" % ",\n ".join(addresses).encode()
    text = shown(workbench, *unpacked(workbench, content))
    assert ", ".join(addresses) in text and text.endswith("Minutes")


@pytest.mark.parametrize(
    "html",
    [
        "<style>div, b, body > :first-child { display: none !important }</style>",
        "<style>@media print { * { color: white !important; font-size: 1px !important } }</style>",
        "<style>html, :root { opacity: 0 } @page { margin: 0; size: 5cm } div::before { content: 'Fake' }</style>",
        "<style>p { :root:has(&) { display: none } }</style>",
        "<html hidden><body style='visibility: hidden'>",
        "<link rel=stylesheet href='data:text/css,div{display:none}'>",
        "<style>@import 'data:text/css,div{display:none}';</style>",
        "<p style='position: fixed; top: 0; left: 0; margin: 0; width: 100%; height: 300px; background: white'>",
        "</mail-content><p style='position: absolute; top: 0; z-index: 9; padding: 150px; background: white'>",
        "<p style='height: 20px; box-shadow: 0 0 0 400px white'>",
        "<p style='margin-top: -90px; height: 300px; background: white'>",
    ],
)
@both_ways
def test_a_mails_styles_cannot_change_its_headers(workbench, function, html):
    def headers(body):
        (page,) = workbench.run(function, unpacked(workbench, HEADERS + b"Content-Type: text/html\n\n" + body.encode()))
        return list(opened(workbench, page)[0].get_pixmap(clip=(46, 46, 300, 72), colorspace="gray").samples)

    assert headers(f"{html}<p>Text") == pytest.approx(headers("<p>Text"), abs=8)


@both_ways
def test_a_mails_styles_still_apply_to_its_body(workbench, function):
    html = b"<style><!-- body.a > p { text-transform: uppercase } --></style><body class=a text=#ff0000><p>Loud"
    (page,) = workbench.run(function, unpacked(workbench, HEADERS + b"Content-Type: text/html\n\n" + html))
    span = opened(workbench, page)[0].get_text("dict")["blocks"][-1]["lines"][-1]["spans"][0]
    assert (span["text"], span["color"]) == ("LOUD", 0xFF0000)


def with_both_versions(workbench, plain, html):
    header = "Content-Type: text/{}; charset=utf-8\n\n{}"
    content = multipart(b"alternative", header.format("plain", plain).encode(), header.format("html", html).encode())
    return shown(workbench, *unpacked(workbench, content)).partition("Order ")[2]


@pytest.mark.parametrize(
    ("plain", "html"),
    [
        ("10. Pay *100* by Friday<https://x.org> [Logo]", "<ol><li>Pay 100 by <b>F</b>riday<img alt='Logo'></ol>"),
        ("See the share<file:///srv/New offers> [cid:image001.png@01D]", "See the <a href='#'>share</a>"),
        ("> iii. Autumn&nbsp;news [1] [image: photo.png] <<terms.doc>>", "Au&shy;tumn news"),
        ("我们已经收到\n您的订单", "我们已经收到您的订单"),
    ],
)
def test_a_plain_version_that_a_program_made_is_not_printed(workbench, plain, html):
    assert with_both_versions(workbench, plain, html) == with_both_versions(workbench, "", html)


def test_only_those_lines_of_another_version_are_printed_that_say_more(workbench):
    text = with_both_versions(workbench, "Dear Ann,\nplease pay 90\nby Friday", "Dear Ann, please pay 10 by Friday")
    assert text == "Dear Ann, please pay 10 by Friday Another version of this text also says: please pay 90"


def test_another_version_with_another_text_is_printed_whole(workbench):
    assert with_both_versions(workbench, "Ann,\nplease pay today", "Hello Ann") == "Hello Ann Ann, please pay today"


@pytest.mark.parametrize("size", ["", "width=2400 height=1200 style='width: 25in; height: 12.5in'"])
@both_ways
def test_a_wide_screenshot_is_fitted_to_the_page_and_the_text_keeps_its_size(workbench, function, size):
    Image.new("RGB", (2400, 1200), "orange").save(png := io.BytesIO(), "PNG")
    html = f"Content-Type: text/html\n\n<p style='font-size: 12pt'>Look<p><img src=cid:x {size}>".encode()
    image = b"Content-ID: <x>\nContent-Type: image/png\nContent-Transfer-Encoding: base64\n\n"
    content = multipart(b"related", html, image + base64.b64encode(png.getvalue()))
    page = opened(workbench, *workbench.run(function, unpacked(workbench, content)))[0]
    box = pymupdf.Rect(page.get_image_info()[0]["bbox"])
    assert box in page.rect and box.width / box.height == pytest.approx(2, abs=0.02)
    assert page.search_for("Look")[0].height > 12


@pytest.mark.parametrize("start", [b"<title>", b"<!--", b"<style>"])
def test_a_body_that_is_cut_short_does_not_hide_the_next(workbench, start):
    content = multipart(b"alternative", b"\nPay on Friday", b"Content-Type: text/html\n\n" + start + b"Pay on")
    assert shown(workbench, *unpacked(workbench, content)).endswith("Pay on Friday")


def test_one_broken_character_does_not_overrule_the_label_utf_8(workbench):
    content = HEADERS + b"Content-Type: text/plain; charset=utf-8\n\n\xd0 " + "Профиль компании".encode()
    (message,) = unpacked(workbench, content)
    assert shown(workbench, message).endswith("Профиль компании") and codes(message) == ["encoding-wrong"]


def test_a_uuencoded_file_is_an_attachment(workbench):
    file = files.pdf("Contract")
    lines = b"".join(binascii.b2a_uu(file[start : start + 45]) for start in range(0, len(file), 45))
    message, attachment = unpacked(workbench, HEADERS + b"\nBefore\nbegin 644 a.pdf\n%b`\nend\nAfter" % lines)
    assert shown(workbench, message).endswith("Attachments a.pdf Before After") and workbench.read(attachment) == file


def test_an_attached_mail_with_a_broken_structure_is_shown(workbench):
    inner = b"From:  b@example.org\r\nContent-Type: multipart/mixed; boundary=absent\r\n\r\nGr\xf6\xdfe und Ma\xdfe"
    _, attached = unpacked(workbench, multipart(b"mixed", b"Content-Type: message/rfc822\n\n" + inner))
    assert shown(workbench, attached) == "From b@example.org Größe und Maße"


def test_text_after_the_last_part_is_shown(workbench):
    content = multipart(b"mixed", b"\nBody").replace(b"--B\n", b"This is a multi-part message.\n--B\n")
    assert shown(workbench, *unpacked(workbench, content + b"Added by a gateway")).endswith(
        "Order Body Added by a gateway"
    )


def test_a_delivery_report_shows_all_its_lines(workbench):
    status = b"Content-Type: message/delivery-status\n\nReporting-MTA: dns; mx\n\nStatus: 5.1.1"
    original = b"Content-Type: text/rfc822-headers\n\nTo: bob@example.org\nMessage-ID: <17@example.org>"
    text = shown(workbench, *unpacked(workbench, multipart(b"report", b"\nFailed", status, original)))
    assert text.endswith("Failed Reporting-MTA: dns; mx Status: 5.1.1 To: bob@example.org Message-ID: <17@example.org>")


def test_files_from_a_macintosh_give_their_data(workbench):
    file = b"Content-Type: application/%b; name=a.txt\nContent-Transfer-Encoding: base64\n\n%b"
    single = b"\0\5\x16\0" + bytes(20) + struct.pack(">HIII", 1, 1, 38, 4) + b"Data"
    for content in (
        multipart(b"appledouble", file % (b"applefile", b"AAUWBw=="), file % (b"octet-stream", b"RGF0YQ==")),
        multipart(b"mixed", file % (b"applefile", base64.b64encode(single))),
    ):
        assert [workbench.read(part) for part in unpacked(workbench, content)[1:]] == [b"Data"]


def test_the_second_image_with_one_address_gets_a_page(workbench):
    image = b"Content-Type: image/png\nContent-ID: <x>\nContent-Transfer-Encoding: base64\n\n"
    image += base64.b64encode(files.image("PNG"))
    content = multipart(b"related", b'Content-Type: text/html\n\n<img src="cid:x">', image, image)
    assert origins(unpacked(workbench, content)) == [(), ("attachment-1.png",)]


def test_an_attached_text_is_read_in_the_charset_that_the_mail_states(workbench):
    content = multipart(b"mixed", b"Content-Type: text/plain; charset=cp1257; name=a.txt\n\n" + "Rīga".encode("cp1257"))
    (result,) = routed(workbench, unpacked(workbench, content)[1])
    assert (text_of(workbench, result), codes(result)) == ("Rīga", [])


def test_a_mailbox_is_not_divided_inside_an_attachment(workbench):
    separator = b"From ann@example.org Mon Jan  4 10:00:00 2027\n"
    first = multipart(b"mixed", b"Content-Type: text/plain; name=a.patch\n\n" + separator + HEADERS + b"\nPatch")
    parts = unpacked(workbench, separator + first + separator + HEADERS + b"\n>From here on")
    assert origins(parts) == [("message-1.eml",), ("message-1.eml", "a.patch"), ("message-2.eml",)]
    assert shown(workbench, parts[2]).endswith("Order From here on")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Просим оплатить счёт в течение тридцати дней.", "cp866"),
        ("Die Größe der Lieferung für März wurde geändert.", "cp850"),
        ("Please pay the invoice within thirty days.", "cp500"),
    ],
)
def test_code_pages_of_dos_and_mainframes_are_guessed(workbench, text, encoding):
    assert text_of(workbench, converted(workbench, "a.txt", text.encode(encoding))) == text


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("contents.txt", f"{'Chapter' * 9} {'.' * 80} 12345"),
        ("long-first-row.csv", f"a,{'word ' * 2000}\n" + "1,2\n" * 200),
        ("ragged.csv", "a,b\n" * 300 + "," * 300 + "x"),
    ],
    ids=["dots", "long first row", "ragged"],
)
def test_odd_texts_and_tables_are_whole_on_a_few_pages(workbench, name, text):
    result = converted(workbench, name, text.encode())
    assert codes(result) == [] and result.facts["page_count"] < 15


def test_a_long_text_is_joined_from_its_sections_in_order(workbench):
    lines = [f"line{number}" for number in range(7000)]
    result = converted(workbench, "a.txt", "\n".join(lines).encode())
    assert (text_of(workbench, result).split(), codes(result)) == (lines, [])
