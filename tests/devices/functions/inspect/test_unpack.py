import base64
import gzip
import io

import pikepdf
import pytest
import pyzipper

from oakgall.model.limits import Limits
from tests.samples import files
from tests.samples.files import codes, inspected, mail, opened, routed, tar_of, text_of, zip_of


def unpacked(workbench, content, **params):
    return routed(workbench, inspected(workbench, "input", content, **params), **params)


def origins(parts):
    return [part.origin[1:] for part in parts]


def shown(workbench, part):
    return text_of(workbench, *routed(workbench, part))


def test_origins_name_each_step_and_number_repeated_names(workbench):
    forwarded = mail(attachments=[("scan.pdf", files.pdf("1")), ("scan.pdf", files.pdf("2"))])
    archive = zip_of({"docs/": "", "docs/a.txt": "a", "../b.tgz": tar_of({"./c.txt.gz": gzip.compress(b"c")}, "gz")})
    parts = unpacked(workbench, bytes(mail(attachments=[("fwd.eml", forwarded), ("all.zip", archive)])))
    assert origins(parts) == [
        (),
        ("fwd.eml",),
        ("fwd.eml", "scan.pdf"),
        ("fwd.eml", "scan (2).pdf"),
        ("all.zip", "docs/a.txt"),
        ("all.zip", "b.tgz", "c.txt.gz", "c.txt"),
    ]
    assert [shown(workbench, part) for part in parts[2:]] == ["1", "2", "a", "c"]


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("年度报告.txt", "gbk"), ("請求書の表.txt", "cp932"), ("Übersicht März.txt", "cp850"), ("résumé.txt", "utf-8")],
)
def test_member_names_in_a_code_page(workbench, name, encoding):
    raw = name.encode(encoding)
    content = zip_of({"x" * len(raw): "a"}).replace(b"x" * len(raw), raw)
    assert origins(unpacked(workbench, content)) == [(name,)]


def test_tar_names_in_a_code_page(workbench):
    assert origins(unpacked(workbench, tar_of({"年度报告.txt": b"a"}, encoding="gbk"))) == [("年度报告.txt",)]


@pytest.mark.parametrize("archive_of", [files.rar_of, files.seven_zip_of])
def test_rar_and_7z(workbench, archive_of):
    content = archive_of({"docs/Größe.txt": b"pay 100", "Thumbs.db": b"x", "b.pdf": files.pdf("Two")})
    parts = unpacked(workbench, content)
    assert (origins(parts), codes(parts[0])) == ([("docs/Größe.txt",), ("b.pdf",)], ["part-skipped"])
    assert [shown(workbench, part) for part in parts] == ["pay 100", "Two"]
    last = unpacked(workbench, content[:-200])[-1]
    assert (last.failure.code if last.failure else last.facts["error"]) == "damaged-file"


def test_a_member_of_a_7z_must_match_its_checksum(workbench):
    content = files.seven_zip_of({"a.txt": b"pay 100", "b.txt": b"b"}).replace(b"pay 100", b"pay 900")
    assert [part.facts.get("error") for part in unpacked(workbench, content)] == ["damaged-file", None]


def test_an_unknown_compression_is_not_called_damage(workbench):
    deflate64 = zip_of({"a.txt": "a"}).replace(b"\x14\0\0\0\x08\0", b"\x14\0\0\0\x09\0")
    (result,) = unpacked(workbench, deflate64)
    assert result.failure.code == "unsupported-type" and "deflate64" in result.failure.message


def locked_zip(**plain):
    with pyzipper.AESZipFile(saved := io.BytesIO(), "w") as archive:
        for name, content in plain.items():
            archive.writestr(name, content)
        archive.setpassword(b"key")
        archive.setencryption(pyzipper.WZ_AES)
        archive.writestr("secret.txt", "opened")
    return saved.getvalue()


def test_an_encrypted_zip_needs_its_password(workbench):
    assert unpacked(workbench, locked_zip())[0].failure.code == "password-required"
    assert unpacked(workbench, locked_zip(), password="no")[0].failure.code == "wrong-password"
    assert shown(workbench, *unpacked(workbench, locked_zip(), password="key")) == "opened"


def test_a_part_that_cannot_be_read_gets_a_page_and_is_attached(workbench):
    broken = files.pdf("a")[:300]
    parts = unpacked(workbench, content := locked_zip(good=files.pdf("fine"), 损坏=broken))
    assert [part.facts.get("error") for part in parts] == [None, "damaged-file", "password-required"]
    (bound,) = workbench.run("bind", [parts[0], *workbench.run("notice", parts[1:])])
    pdf = opened(workbench, bound)
    assert pdf.get_toc() == [[1, "good", 1], [1, "损坏", 2], [1, "secret.txt", 3]]
    assert "'损坏' is a damaged PDF" in pdf[1].get_text() and "needs a password" in pdf[2].get_text()
    assert {pdf.embfile_get(name) for name in pdf.embfile_names()} == {broken, content}
    assert (bound.origin, bound.name, codes(bound)) == (("1",), "input.pdf", ["part-not-converted"] * 2)


def test_system_files_are_named_but_get_no_page(workbench):
    (part,) = unpacked(workbench, zip_of({"a.txt": "a", "__MACOSX/._a.txt": b"\0\5"}))
    assert "__MACOSX/._a.txt" in part.findings[0].message


@pytest.mark.parametrize(
    ("limit", "content"),
    [
        ("archive-depth", zip_of({"a": zip_of({"b": zip_of({"c": "c"})})})),
        ("archive-parts", zip_of({"a": zip_of(dict.fromkeys("abc", "a")), "b": tar_of(dict.fromkeys("abc", b"a"))})),
        ("unpacked-bytes", zip_of(dict.fromkeys("abc", bytes(900_000)))),
        ("unpacked-bytes", tar_of(dict.fromkeys("abc", bytes(900_000)), "xz")),
        ("file-bytes", gzip.compress(bytes(5_000_000))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_limits_count_over_the_whole_input(workbench, limit, content):
    workbench.limits = Limits(archive_depth=2, archive_parts=5, unpacked_bytes=2_000_000, file_bytes=1_000_000)
    (result,) = unpacked(workbench, content)
    assert f"limit '{limit}'" in result.failure.message


def test_a_mail_shows_its_headers_as_text_and_its_inline_images_in_place(workbench):
    message = mail("<b>Größe</b> & more", "The logo follows.")
    message.add_alternative('<p>The logo <i>follows</i>.<img src="cid:logo@x">', subtype="html")
    message.get_payload(1).add_related(files.image("PNG"), "image", "png", cid="<logo@x>")
    (result,) = routed(workbench, *unpacked(workbench, bytes(message)))
    expected = "From Ann <ann@example.org> To bob@example.org Subject <b>Größe</b> & more The logo follows."
    assert (text_of(workbench, result), codes(result)) == (expected, [])
    assert len(opened(workbench, result)[0].get_image_info()) == 1


def test_an_alternative_that_says_something_else_is_kept(workbench):
    message = mail(text="Payment due Friday")
    message.add_alternative("<p>Nothing here", subtype="html")
    assert shown(workbench, *unpacked(workbench, bytes(message))).endswith("Nothing here Payment due Friday")


@pytest.mark.parametrize(
    ("text", "label", "encoding"),
    [("朱镕基的报告", "gb2312", "gbk"), ("①請求書です", "Shift_JIS", "cp932"), ("똠방각하", "ks_c_5601-1987", "cp949")],
)
def test_mail_in_the_superset_of_the_charset_that_it_names(workbench, text, label, encoding):
    raw = text.encode(encoding)
    word = b"=?%b?B?%b?=" % (label.encode(), base64.b64encode(raw))
    content = (
        b"From: a@example.org\nSubject: Re: %b\nContent-Type: multipart/mixed; boundary=B\n\n"
        b"--B\nContent-Type: text/plain; charset=%b\n\n%b\n"
        b'--B\nContent-Disposition: attachment; filename="%b"\n\na\n'
        b"--B\nContent-Disposition: attachment; filename*=%b''%b.txt\n\na\n--B--\n"
    ) % (word, label.encode(), raw, word, label.encode(), b"".join(b"%%%02X" % byte for byte in raw))
    parts = unpacked(workbench, content)
    assert origins(parts) == [(), (text,), (f"{text}.txt",)]
    assert f"Re: {text}" in (page := shown(workbench, parts[0])) and page.endswith(text)


def labelled(text, encoding, label):
    word = b"=?%b?B?%b?=" % (label.encode(), base64.b64encode(text.encode(encoding)))
    head = b"From: a@example.org\nSubject: %b\nContent-Type: text/plain; charset=%b\n\n" % (word, label.encode())
    return head + text.encode(encoding)


@pytest.mark.parametrize(
    ("text", "encoding", "label", "findings"),
    [
        ("Grüße", "utf-8", "iso-8859-1", []),
        ("Grüße", "utf-8", "latin-1", []),
        ("Grüße", "utf-8", "us-ascii", []),
        ("Договор", "utf-8", "windows-1251", []),
        ("“Net”: 5 €", "cp1252", "iso-8859-1", []),
        ("模式", "gbk", "gb2312", []),  # These bytes are valid UTF-8 too.
        ("請求書", "iso2022_jp", "ISO-2022-JP", []),
        ("Grüße für März", "cp1252", "utf-8", ["encoding-guessed"]),
        ("Grüße für März", "cp1252", "x-unknown", ["encoding-guessed"]),
    ],
)
def test_a_mail_is_read_rightly_whatever_its_label(workbench, text, encoding, label, findings):
    (message,) = unpacked(workbench, labelled(text, encoding, label))
    assert shown(workbench, message).endswith(f"Subject {text} {text}")
    assert codes(message) == findings


def test_a_label_that_does_not_fit_is_a_finding_and_the_caller_can_overrule_it(workbench):
    content = labelled("请查收 附件", "utf-8", "gb2312")
    assert codes(*unpacked(workbench, content)) == ["encoding-wrong"]
    assert shown(workbench, *unpacked(workbench, content, encoding="utf-8")).endswith("请查收 附件")


def test_mail_with_raw_bytes_and_no_charset(workbench):
    content = "From: a@example.org\nSubject: 年度报告的通知\n\n这是一个测试文件".encode("gbk")
    assert shown(workbench, *unpacked(workbench, content)).endswith("年度报告的通知 这是一个测试文件")


def test_a_mailbox_gives_each_mail(workbench):
    content = b"".join(b"From a@example.org Mon Jan  4 10:00:00 2027\n%b\n" % bytes(mail(each)) for each in "AB")
    assert origins(unpacked(workbench, content)) == [("message-1.eml",), ("message-2.eml",)]


@pytest.mark.parametrize("encoding", [None, "gbk"])
def test_an_outlook_message(workbench, encoding):
    content = files.outlook("年度报告", "这是一个测试文件", [("合同.pdf", files.pdf("Contract"))], encoding)
    message, attachment = unpacked(workbench, content)
    assert shown(workbench, message) == "From Ann Subject 年度报告 Attachments 合同.pdf 这是一个测试文件"
    assert (attachment.origin[1:], shown(workbench, attachment)) == (("合同.pdf",), "Contract")


def test_files_embedded_in_a_pdf_are_parts_on_request(workbench):
    def attach(pdf):
        pdf.attachments["Größe.txt"] = b"Attached"

    content = files.pdf("Own", edit=lambda pdf: pdf[0].add_file_annot((9, 9), b"Pinned", "pinned.txt"))
    content = files.edited(content, attach)
    assert inspected(workbench, "a", content).facts["route"] == ""
    parts = unpacked(workbench, content, embedded="convert")
    assert origins(parts) == [(), ("Größe.txt",), ("pinned.txt",)]
    assert [shown(workbench, part) for part in parts] == ["Own", "Attached", "Pinned"]


def test_the_xml_version_of_an_invoice_is_not_a_part(workbench):
    def attach(pdf):
        twin = pikepdf.AttachedFileSpec(pdf, b"<a/>", filename="factur-x.xml", relationship=pikepdf.Name.Alternative)
        pdf.attachments["factur-x.xml"] = twin
        pdf.Root.AF = [twin.obj]

    assert inspected(workbench, "a", files.edited(files.pdf("a"), attach), embedded="convert").facts["route"] == ""


@pytest.mark.parametrize(
    ("content", "shows"),
    [(zip_of({"a.txt": "a", "b": ""}), False), (gzip.compress(b"a"), True), (locked_zip(a="a"), True)],
    ids=["zip", "gzip", "attached"],
)
def test_a_bound_result_says_whether_it_shows_the_name_of_its_input(workbench, content, shows):
    parts = unpacked(workbench, content)
    pages = [workbench.run("notice", [part]) if "error" in part.facts else routed(workbench, part) for part in parts]
    assert workbench.run("bind", [each for (each,) in pages])[0].facts["shows_name"] is shows


def test_a_tar_that_breaks_off_between_members_is_reported(workbench):
    content = tar_of({"a.txt": b"a", "b.txt": b"b"})
    assert codes(*unpacked(workbench, content[:1024])) == ["archive-incomplete"]
    assert unpacked(workbench, content[:1200])[0].failure.code == "damaged-file"
    assert unpacked(workbench, content.replace(b"b.txt", b"x.txt"))[0].failure.code == "damaged-file"


def test_a_compressed_tar_must_match_its_checksum(workbench):
    content = gzip.compress(tar_of({"a.txt": b"pay 100"}), compresslevel=0).replace(b"pay 100", b"pay 900")
    assert unpacked(workbench, content)[0].failure.code == "damaged-file"


def test_an_image_that_only_a_comment_refers_to_is_an_attachment(workbench):
    message = mail(text="Hello")
    message.add_alternative('<p>Hello<!--[if mso]><img src="cid:x"><![endif]-->', subtype="html")
    message.get_payload(1).add_related(files.image("PNG"), "image", "png", cid="<x>")
    assert origins(unpacked(workbench, bytes(message))) == [(), ("attachment-1.png",)]


def test_a_saved_web_page_uses_its_styles_and_images(workbench):
    content = (
        b"MIME-Version: 1.0\nContent-Type: multipart/related; boundary=B\n\n--B\nContent-Type: text/html\n\n"
        b'<link rel=stylesheet href="cid:s"><p>Saved<img src="logo?a=1&amp;b=2">\n'
        b"--B\nContent-Type: text/css\nContent-Location: cid:s\n\np { text-transform: uppercase }\n"
        b"--B\nContent-Type: image/png\nContent-Location: logo?a=1&b=2\nContent-Transfer-Encoding: base64\n\n%b--B--\n"
    ) % base64.encodebytes(files.image("PNG"))
    (result,) = routed(workbench, *unpacked(workbench, content))
    assert (text_of(workbench, result), codes(result)) == ("SAVED", [])
    assert len(opened(workbench, result)[0].get_image_info()) == 1


def test_an_attachment_that_is_cut_short_is_still_decoded(workbench):
    head = b"From: a@example.org\nContent-Type: text/plain; name=a.txt\nContent-Transfer-Encoding: base64\n\n"
    assert shown(workbench, unpacked(workbench, head + base64.b64encode(b"Pay on Friday")[:9])[1]) == "Pay on"
