import base64
import hashlib
import io
import os
import re
import subprocess
import sys
import zipfile
import zlib
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
from Cryptodome.Cipher import AES
from Cryptodome.Util.Padding import pad
from fontTools.ttLib import TTFont
from msoffcrypto.format.ooxml import OOXMLFile

from oakgall.devices.engine.sandbox import can_limit_reading, start_confined
from oakgall.devices.formats.office.encryption import decrypt
from oakgall.devices.functions import installed
from oakgall.devices.functions.office import program_folder
from oakgall.devices.functions.office.libreoffice import running
from oakgall.model.failure import Fault
from oakgall.model.limits import Limits
from tests.samples import files
from tests.samples.files import codes, converted, docx, flat_odf, needs_office, opened, text_of
from tests.samples.office_objects import saved_as

pytestmark = needs_office

WORDS = "<text:p>Größe 报告</text:p>"
BOX = f'<draw:frame svg:width="9cm" svg:height="3cm" svg:x="1cm" svg:y="1cm"><draw:text-box>{WORDS}</draw:text-box>'
SLIDE = f"<draw:page>{BOX}</draw:frame></draw:page>"
ROW = f'<table:table-row><table:table-cell office:value-type="string">{WORDS}</table:table-cell></table:table-row>'
TEXT, SHEET = flat_odf("text", WORDS), flat_odf("spreadsheet", f"<table:table>{ROW}</table:table>")
SLIDES = flat_odf("presentation", SLIDE)


@pytest.mark.parametrize(
    ("content", "export_filter"),
    [
        *(
            (TEXT, each)
            for each in ("MS Word 2007 XML", "MS Word 97", "writer8", "writer8_template", "Rich Text Format")
        ),
        *((SHEET, each) for each in ("Calc MS Excel 2007 XML", "MS Excel 97", "calc8")),
        *((SLIDES, each) for each in ("Impress MS PowerPoint 2007 XML", "MS PowerPoint 97", "impress8")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_format_whatever_its_name(workbench, tmp_path, content, export_filter):
    result = converted(workbench, "a/b.txt", saved_as(tmp_path, content, export_filter))
    assert "Größe报告" in text_of(workbench, result).replace(" ", "")
    assert (result.facts["converter"], result.facts["page_count"]) == ("libreoffice", 1)
    assert "text-missing" not in codes(result)


def locked_doc(folder):
    return saved_as(folder, TEXT, "MS Word 97", Password="key")


def locked_docx(folder):
    running({})
    import uno

    keys = {"OOXPassword": "key", "CryptoType": "Standard"}
    named = tuple(uno.createUnoStruct("com.sun.star.beans.NamedValue", *pair) for pair in keys.items())
    return saved_as(folder, TEXT, "MS Word 2007 XML", EncryptionData=uno.Any("[]com.sun.star.beans.NamedValue", named))


def locked_odt(folder):
    """OpenDocument 1.2, part 3, section 3.4."""
    content = zipfile.ZipFile(io.BytesIO(saved_as(folder, TEXT, "writer8"))).read("content.xml")
    version = re.search(rb'office:version="([^"]+)', content)[1].decode()  # LibreOffice refuses a manifest of another.
    packed, zeros = zlib.compress(content, wbits=-15), bytes(16)
    key = hashlib.pbkdf2_hmac("sha1", hashlib.sha256(b"key").digest(), zeros, 1024, 32)
    urn, media_type = "urn:oasis:names:tc:opendocument:xmlns:manifest:1.0", "application/vnd.oasis.opendocument.text"
    checksum, salt = (base64.b64encode(each).decode() for each in (hashlib.sha256(packed[:1024]).digest(), zeros))
    manifest = f"""<m:manifest xmlns:m="{urn}" m:version="{version}">
        <m:file-entry m:full-path="/" m:version="{version}" m:media-type="{media_type}"/>
        <m:file-entry m:full-path="content.xml" m:media-type="text/xml" m:size="{len(content)}">
        <m:encryption-data m:checksum-type="{urn}#sha256-1k" m:checksum="{checksum}">
        <m:algorithm m:algorithm-name="http://www.w3.org/2001/04/xmlenc#aes256-cbc" m:initialisation-vector="{salt}"/>
        <m:start-key-generation m:start-key-generation-name="http://www.w3.org/2000/09/xmldsig#sha256" m:key-size="32"/>
        <m:key-derivation m:key-derivation-name="PBKDF2" m:key-size="32" m:iteration-count="1024" m:salt="{salt}"/>
        </m:encryption-data></m:file-entry></m:manifest>"""
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as package:
        package.writestr("mimetype", media_type)
        package.writestr("content.xml", AES.new(key, AES.MODE_CBC, zeros).encrypt(pad(packed, 16)))
        package.writestr("META-INF/manifest.xml", re.sub(r"\bm(?=[:=])", "manifest", manifest))
    return saved.getvalue()


@pytest.mark.parametrize("make", [locked_doc, locked_docx, locked_odt])
def test_an_encrypted_file_needs_its_password(workbench, tmp_path, make):
    content = make(tmp_path)
    assert converted(workbench, "a", content).failure.code == "password-required"
    assert converted(workbench, "a", content, password="no").failure.code == "wrong-password"
    assert "Größe" in text_of(workbench, converted(workbench, "a", content, password="key"))


@pytest.mark.parametrize("password", ["", "that of another file"])
def test_a_workbook_that_excel_opens_without_asking_needs_no_password(workbench, tmp_path, password):
    plain = io.BytesIO(saved_as(tmp_path, SHEET, "Calc MS Excel 2007 XML"))
    OOXMLFile(plain).encrypt("VelvetSweatshop", protected := io.BytesIO())
    assert "Größe" in text_of(workbench, converted(workbench, "a", protected.getvalue(), password=password))


def test_an_xls_file_with_the_default_password_is_decrypted_so_that_it_can_be_repaired(workbench, tmp_path):
    content = saved_as(tmp_path, SHEET, "MS Excel 97", Password="VelvetSweatshop")
    document = files.inspected(workbench, "a", content)
    work = SimpleNamespace(path=lambda file: workbench.store.path(file.sha256), scratch=tmp_path)
    path, _ = decrypt(document, "", work)
    assert (word := "Größe".encode("utf-16-le")) in path.read_bytes() and word not in content
    assert "Größe" in text_of(workbench, converted(workbench, "a", content))


@pytest.mark.parametrize("password", ["", "key"])
def test_a_signed_file_converts_also_when_it_is_encrypted(workbench, tmp_path, password):
    with zipfile.ZipFile(io.BytesIO(saved_as(tmp_path, TEXT, "MS Word 2007 XML"))) as package:
        members = {name: package.read(name) for name in package.namelist()}
    kind, end = "http://schemas.openxmlformats.org/package/2006/relationships", b"</Relationships>"
    link = '<Relationship Id="s" Type="{}/digital-signature/{}" Target="{}"/></Relationships>'.format
    members["_rels/.rels"] = members["_rels/.rels"].replace(end, link(kind, "origin", "_xmlsignatures/o.sigs").encode())
    members["_xmlsignatures/o.sigs"] = b""
    listing = f'<Relationships xmlns="{kind}">{link(kind, "signature", "sig1.xml")}'
    members["_xmlsignatures/_rels/o.sigs.rels"] = listing
    members["_xmlsignatures/sig1.xml"] = '<Signature xmlns="http://www.w3.org/2000/09/xmldsig#"/>'
    content = files.zip_of(members)
    if password:
        OOXMLFile(io.BytesIO(content)).encrypt(password, encrypted := io.BytesIO())
        content = encrypted.getvalue()
    result = converted(workbench, "a", content, password=password)
    assert "Größe" in text_of(workbench, result) and "signature-removed" in codes(result)


def test_links_are_not_followed(workbench, tmp_path, web_server):
    (picture := tmp_path / "private.png").write_bytes(files.image("PNG"))
    (note := tmp_path / "private.txt").write_text("Private words")
    frame = '<text:p><draw:frame svg:width="2cm" svg:height="2cm"><draw:image xlink:href="{}"/></draw:frame></text:p>'
    section = '<text:section text:name="{0}"><text:section-source xlink:href="{0}"/><text:p/></text:section>'
    body = [frame.format(each) for each in (picture.as_uri(), f"{web_server.url}/a.png")]
    body += [section.format(each) for each in (note.as_uri(), f"{web_server.url}/a.txt")]
    result = converted(workbench, "a", flat_odf("text", WORDS + "".join(body)))
    assert "Private" not in text_of(workbench, result)
    assert (48, 32) not in [each[2:4] for each in opened(workbench, result)[0].get_images()]
    assert web_server.requests == []


LINKED_FILL = """<office:styles><draw:fill-image draw:name="far" xlink:href="LINK"/></office:styles>
    <office:automatic-styles><style:style style:name="filled" style:family="graphic">
    <style:graphic-properties draw:fill="bitmap" draw:fill-image-name="far"/></style:style></office:automatic-styles>"""


@pytest.mark.skipif(not can_limit_reading(), reason="the kernel has no Landlock")
@pytest.mark.parametrize(
    ("shape", "head"),
    [
        ('<draw:frame svg:width="8cm" svg:height="8cm"><draw:object xlink:href="LINK"/></draw:frame>', ""),
        ('<draw:frame svg:width="8cm" svg:height="8cm"><draw:object-ole xlink:href="LINK"/></draw:frame>', ""),
        ('<draw:rect draw:style-name="filled" svg:width="8cm" svg:height="8cm"/>', LINKED_FILL),
    ],
    ids=["object", "ole", "fill"],
)
def test_links_that_libreoffice_follows_despite_its_settings_lead_nowhere(workbench, tmp_path, web_server, shape, head):
    (picture := tmp_path / "private.png").write_bytes(files.image("PNG"))
    (note := tmp_path / "private.txt").write_text("Private words")
    slides = flat_odf("presentation", f"<draw:page>{shape}</draw:page>", head)
    for link in picture.as_uri(), note.as_uri(), f"{web_server.url}/a.png":
        result = converted(workbench, "a", slides.replace(b"LINK", link.encode()))
        assert "Private" not in text_of(workbench, result) and codes(result) == ["link-not-fetched"]
        assert (48, 32) not in [each[2:4] for each in opened(workbench, result)[0].get_images()]
    assert web_server.requests == []


@pytest.mark.skipif(sys.platform != "linux", reason="the filter is Linux's")
def test_a_confined_program_can_open_no_connection_and_its_starter_still_can(web_server):
    fetch = [sys.executable, "-c", f"import socket; socket.create_connection({web_server.server_address})"]
    start = partial(subprocess.run, fetch, capture_output=True)
    assert b"PermissionError" in start_confined(start, [Path("/")]).stderr
    assert start().returncode == 0


@pytest.mark.skipif(not can_limit_reading(), reason="the kernel has no Landlock")
def test_a_font_in_an_unusual_place_is_used_and_the_files_beside_it_stay_private(tmp_path):
    installed_font = subprocess.check_output(["fc-match", "--format=%{file}", "DejaVu Sans"], text=True)
    with TTFont(installed_font) as font:
        for record in font["name"].names:
            record.string = "Houseface"
        font.save(tmp_path / os.fsdecode(b"h\xe4user.ttf"))  # Old fonts may have names in Latin-1.
    settings = f"<dir>{tmp_path}</dir><dir>{Path(installed_font).parent}</dir><cachedir>{tmp_path}/cache</cachedir>"
    (tmp_path / "fonts.conf").write_text(f"<fontconfig>{settings}</fontconfig>")
    (tmp_path / "letter.rtf").write_text(r"{\rtf1{\fonttbl{\f0 Houseface;}}\f0 Words}")
    script = """if True:
        import subprocess
        from pathlib import Path
        from oakgall.devices.functions.office.libreoffice import start_confined, running

        office = running({})
        with office.load(Path("letter.rtf"), "", "") as model:
            office.export(model, Path("letter.pdf"), "writer_pdf_Export", {})
        assert start_confined(lambda: subprocess.call(["cat", "letter.rtf"]), office._readable) == 1
    """
    env = os.environ | {"FONTCONFIG_FILE": str(tmp_path / "fonts.conf")}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=env, check=True)
    assert b"Houseface" in (tmp_path / "letter.pdf").read_bytes()


def test_macros_do_not_run(workbench):
    head = """<office:scripts><office:script script:language="ooo:Basic"><ooo:libraries>
        <ooo:library-embedded ooo:name="Standard"><ooo:module ooo:name="M"><ooo:source-code>Sub Main(event)
        event.Source.Text.String = "Macro ran"
        End Sub</ooo:source-code></ooo:module></ooo:library-embedded></ooo:libraries></office:script>
        <office:event-listeners><script:event-listener script:language="ooo:script" script:event-name="dom:load"
        xlink:href="vnd.sun.star.script:Standard.M.Main?language=Basic&amp;location=document"/>
        </office:event-listeners></office:scripts>"""
    assert text_of(workbench, converted(workbench, "a", flat_odf("text", "<text:p>Calm</text:p>", head))) == "Calm"


def test_a_substituted_font_is_a_finding(workbench, tmp_path):
    assert codes(converted(workbench, "a", docx("Words"))) == []
    for content in (modern := docx("Words", font="Absent Grotesk"), saved_as(tmp_path, modern, "MS Word 97")):
        (finding,) = converted(workbench, "a", content).findings
        assert finding.code == "font-substituted" and "Absent Grotesk" in finding.message


def test_text_and_slides_that_are_not_printed_are_findings(workbench):
    assert codes(converted(workbench, "a", docx("Shown", hidden="Concealed"))) == ["text-hidden"]
    hidden = """<office:automatic-styles><style:style style:name="h" style:family="drawing-page">
        <style:drawing-page-properties presentation:visibility="hidden"/></style:style></office:automatic-styles>"""
    slides = SLIDE + SLIDE.replace("<draw:page>", '<draw:page draw:style-name="h">')
    assert codes(converted(workbench, "a", flat_odf("presentation", slides, hidden))) == ["slides-hidden"]


@pytest.mark.parametrize(
    ("content", "export_filter", "code"),
    [
        (
            SHEET.replace(b"<table:table>", b'<table:table table:name="S" table:print-ranges="S.A1:S.A1">'),
            "MS Excel 97",
            "text-hidden",
        ),
        (SLIDES, "MS PowerPoint 97", "text-missing"),
    ],
    ids=["xls", "ppt"],
)
def test_text_outside_the_printed_area_of_an_old_format_is_a_finding(workbench, tmp_path, content, export_filter, code):
    row = ROW.replace("Größe 报告", "Outside").encode()
    box = BOX.replace("Größe 报告", "Outside").replace('svg:x="1cm"', 'svg:x="60cm"').encode()
    content = content.replace(b"</table:table>", row + b"</table:table>")
    content = content.replace(b"</draw:page>", box + b"</draw:frame></draw:page>")
    findings = converted(workbench, "a", saved_as(tmp_path, content, export_filter)).findings
    assert ["outside" in finding.message.lower() for finding in findings if finding.code == code] == [True]


def test_damaged_files_are_refused(workbench, tmp_path):
    legacy = saved_as(tmp_path, TEXT, "MS Word 97")
    malformed = docx("a</w:t><w:t")
    for content in (docx("a")[:-60], legacy[: len(legacy) // 2], malformed, rb"{\rtf1\ansi cut"):
        assert converted(workbench, "a.docx", content).failure.code == "damaged-file"


def test_a_file_past_the_limit_of_pages_is_refused(workbench):
    workbench.limits = Limits(pages=2)
    assert converted(workbench, "a", flat_odf("presentation", SLIDE * 5)).failure.code == "limit-exceeded"


def test_a_libreoffice_that_crashes_gives_a_transient_fault_and_is_replaced(workbench, tmp_path):
    (source := tmp_path / "source").write_bytes(TEXT)
    with pytest.raises(Fault) as raised, running({}).load(source, "", "") as model:
        running({}).stop()
        model.getURL()
    assert raised.value.failure.blame == "passing"
    assert text_of(workbench, converted(workbench, "a", docx("Again"))) == "Again"


def test_the_survey_has_the_version_that_libreoffice_itself_states():
    stated = subprocess.run(["soffice", "--version"], capture_output=True, text=True, check=True).stdout.split()[1]
    assert installed()["office"].survey({}).version == f"libreoffice-{stated}"


def test_without_libreoffice_the_survey_says_what_to_install():
    assert "apt-get install libreoffice" in installed()["office"].survey({"soffice": "absent"}).missing


def test_the_survey_names_a_component_that_is_missing(tmp_path):
    real = program_folder({})
    (program := tmp_path / "program").mkdir()
    (tmp_path / "share").symlink_to(real.parent / "share")
    for library in real.glob("libs*lo.so"):
        (program / library.name).symlink_to(library)
    (program / "soffice").touch(0o755)
    survey = partial(installed()["office"].survey, {"soffice": str(program / "soffice")})
    assert survey().missing == ""
    (program / "libsmlo.so").unlink()
    assert survey().missing == "LibreOffice is incomplete: apt-get install libreoffice-math"


def test_a_result_says_whether_it_shows_its_name(workbench):
    content = flat_odf("text", '<text:p>From <text:file-name text:display="name"/></text:p>')
    result = converted(workbench, "Größe 7.fodt", content)
    assert (text_of(workbench, result), result.facts["shows_name"]) == ("From Größe 7", True)
    assert "shows_name" not in converted(workbench, "Größe 7.fodt", TEXT).facts


@pytest.mark.parametrize(
    ("member", "content", "code"),
    [
        ("_xmlsignatures/sig1.xml", "<Signature/>", "signature-removed"),
        (
            "word/_rels/x.xml.rels",
            '<Relationship Type="a/image" Target="b" TargetMode="External"/>',
            "link-not-fetched",
        ),
    ],
)
def test_what_a_pdf_cannot_carry_is_a_finding(workbench, member, content, code):
    with zipfile.ZipFile(saved := io.BytesIO(docx("Words")), "a") as package:
        package.writestr(member, content)
    assert codes(converted(workbench, "a", saved.getvalue())) == [code]
