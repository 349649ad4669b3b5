"""All of a text document's content reaches its pages, and the findings about it are true."""

import zipfile
from email.message import EmailMessage
from io import BytesIO
from types import SimpleNamespace

import pytest

from oakgall.devices.formats.office.media_types import OOXML
from oakgall.devices.formats.text_check import STYLE_TOLERANCE, check_text
from oakgall.devices.functions.office.office_file import open_office_file
from oakgall.devices.functions.office.repairs.steps import repair_file
from oakgall.devices.functions.office.stored_text.reading import read_stored_text
from tests.samples import files
from tests.samples.files import codes, converted, inspected, needs_office, opened, text_of
from tests.samples.office_objects import saved_as
from tests.samples.webpages import printed
from tests.samples.word_files import (
    PAGE_BREAK,
    field,
    footnote,
    footnote_mark,
    imported_part,
    paragraph,
    run,
    table,
    text_box,
    word_file,
)

pytestmark = needs_office

FORMATS = ["MS Word 2007 XML", "MS Word 97", "Rich Text Format", "writer8"]


def in_format(folder, content, export_filter):
    return content if export_filter == FORMATS[0] else saved_as(folder, content, export_filter)


def expected_text(workbench, content):
    document = inspected(workbench, "a", content)
    work = SimpleNamespace(limits=workbench.limits)
    with open_office_file(workbench.store.path(document.file.sha256), document, work) as file:
        return read_stored_text(file)


def mht():
    message = EmailMessage()
    message.set_content('<p>Größe <b>報告</b><img src="cid:dot"></p>', "html", charset="utf-8", cte="quoted-printable")
    message.add_related(files.image("PNG"), "image", "png", cid="<dot>")
    return message.as_bytes()


PARTS = {
    "page.html": '<html><head><meta charset="utf-8"><title>No</title></head><p>Größe <b>報告</b></p></html>'.encode(),
    "fragment.html": "Größe <i>報告</i><script>no()</script>".encode("utf-16"),
    "page.xhtml": '<?xml version="1.0"?><html xmlns="http://www.w3.org/1999/xhtml"><p>Größe 報告</p></html>'.encode(),
    "page.mht": mht(),
    "letter.rtf": rb"{\rtf1\ansi Gr\'f6\'dfe {\field{\*\fldinst DATE}{\fldrslt \u22577?\u21578?}}\par}",
    "notes.txt": "Größe 報告".encode(),
    "letter.docx": word_file(paragraph("Größe ", field("DATE", "報告"))),
    "table.docx": word_file(table(paragraph("Größe 報告")) + paragraph()),
    "nested.docx": word_file(paragraph("Größe") + imported_part("a.txt"), imported={"a.txt": "報告".encode()}),
}


@pytest.mark.parametrize("name", PARTS)
def test_an_imported_part_is_shown_in_its_place(workbench, name):
    part = imported_part(name)
    body = paragraph("Before") + part + paragraph("Between") + table(part + paragraph("Cell")) + part + part
    result = converted(workbench, "a", word_file(body, imported={name: PARTS[name]}))
    assert text_of(workbench, result).replace(" ", "") == "Before#Between#Cell##".replace("#", "Größe報告")
    assert bool(opened(workbench, result)[0].get_images()) == name.endswith(".mht") and codes(result) == []


def test_an_imported_page_reaches_no_file_and_no_address(workbench, tmp_path, web_server):
    (picture := tmp_path / "private.png").write_bytes(files.image("PNG"))
    page = f"""<html><link rel="stylesheet" href="{web_server.url}/a.css"><body background="{picture.as_uri()}">
        <img src="{picture.as_uri()}" alt="Logo"> <img src="{web_server.url}/a.png"></body></html>"""
    result = converted(workbench, "a", word_file(imported_part("a.html"), imported={"a.html": page}))
    assert (text_of(workbench, result), codes(result)) == ("Logo", ["link-not-fetched"])
    assert not opened(workbench, result)[0].get_images() and web_server.requests == []


def test_an_imported_part_of_an_unknown_kind_is_named(workbench):
    content = word_file(paragraph("Words") + imported_part("a.png"), imported={"a.png": files.image("PNG")})
    (finding,) = converted(workbench, "a", content).findings
    assert finding.code == "object-not-converted" and "word/a.png" in finding.message


def test_an_equation_is_on_the_page(workbench):
    fraction = "<m:f><m:num><m:r><m:t>x+αβ</m:t></m:r></m:num><m:den><m:r><m:t>4711</m:t></m:r></m:den></m:f>"
    words = "<m:r><m:t> in drops and over days</m:t></m:r>"
    result = converted(workbench, "a", word_file(paragraph("The dose is ", f"<m:oMath>{fraction}{words}</m:oMath>")))
    assert "4711" in (text := text_of(workbench, result)) and "in drops and over days" in text and codes(result) == []


@pytest.mark.parametrize("export_filter", FORMATS)
def test_tracked_changes_are_marked_and_named(workbench, tmp_path, export_filter):
    by = 'w:author="Ida" w:date="2020-01-01T00:00:00Z"'
    deleted = f'<w:del w:id="1" {by}><w:r><w:delText>900</w:delText></w:r></w:del>'
    body = paragraph("The price is ", deleted, f'<w:ins w:id="2" {by}>{run("750")}</w:ins>')
    result = converted(workbench, "a", in_format(tmp_path, word_file(body), export_filter))
    (finding,) = result.findings
    assert finding.code == "changes-tracked" and "by Ida" in finding.message
    page = opened(workbench, result)[0]
    (old,) = page.search_for("900")
    assert any(old.contains((line["rect"].tl + line["rect"].br) / 2) for line in page.get_drawings())


@pytest.mark.parametrize("export_filter", FORMATS)
def test_hidden_text_is_no_loss_and_has_a_finding_of_its_own(workbench, tmp_path, export_filter):
    body = paragraph("Shown ", run("Concealed", "<w:vanish/>"), run("small capitals", "<w:smallCaps/>"))
    result = converted(workbench, "a", in_format(tmp_path, word_file(body), export_filter))
    assert (text_of(workbench, result), codes(result)) == ("Shown SMALL CAPITALS", ["text-hidden"])


LINES = [f"Clause {number} binds the parties" for number in range(120)]
SHORT = "".join(map(paragraph, LINES[:8]))
EXACT_ROW = table(SHORT, row_style='<w:trHeight w:val="300" w:hRule="exact"/>')
FRAME = '<w:pPr><w:framePr w:w="4000" w:h="300" w:hRule="exact" w:hAnchor="page" w:x="2000" w:y="4000"/></w:pPr>'
WIDE_TABLE = (
    '<w:tbl><w:tblPr><w:tblW w:w="24000" w:type="dxa"/><w:tblLayout w:type="fixed"/></w:tblPr><w:tblGrid>'
    + 8 * '<w:gridCol w:w="3000"/>'
    + f"</w:tblGrid><w:tr>{''.join(f'<w:tc>{paragraph(line)}</w:tc>' for line in LINES[:8])}</w:tr></w:tbl>"
)


@pytest.mark.parametrize(
    ("body", "export_filter"),
    [
        *((EXACT_ROW, each) for each in FORMATS),
        (paragraph(text_box(SHORT, centimetres=1)), FORMATS[0]),
        (paragraph(text_box(table(SHORT) + paragraph(), centimetres=1)), FORMATS[0]),
        ("".join(paragraph(FRAME, line) for line in LINES[:8]), FORMATS[0]),
        (WIDE_TABLE, FORMATS[0]),
        (table(*map(paragraph, LINES), style='<w:tblpPr w:vertAnchor="text" w:tblpY="1"/>'), FORMATS[0]),
    ],
    ids=[*FORMATS, "box", "table in a box", "frame", "wide table", "floating table"],
)
def test_text_that_overflows_gets_room(workbench, tmp_path, body, export_filter):
    result = converted(workbench, "a", in_format(tmp_path, word_file(body + paragraph("End")), export_filter))
    assert (text_of(workbench, result).count("parties"), codes(result)) == (body.count("parties"), [])


def test_a_row_whose_text_fits_keeps_its_exact_height(workbench):
    def top_of_next(*more):
        fitting = table(paragraph("Fits"), row_style='<w:trHeight w:val="240" w:hRule="exact"/>')
        result = converted(workbench, "a", word_file("".join([fitting, paragraph("Next"), *more])))
        return opened(workbench, result)[0].search_for("Next")[0].y0

    assert top_of_next(EXACT_ROW, paragraph()) == top_of_next()


@pytest.mark.parametrize("export_filter", FORMATS)
@pytest.mark.parametrize("place", ["body", "header", "footnotes"])
def test_a_sentence_is_expected_wherever_it_stands(tmp_path, workbench, place, export_filter):
    content = {"body": paragraph("Body", footnote_mark(2)), "header": paragraph("Head"), "footnotes": paragraph("Note")}
    content[place] += paragraph("Zahlen Sie ", run("größte", "<w:b/>"), "nteils bar")
    content["footnotes"] = footnote(2, content["footnotes"])
    expected = expected_text(workbench, in_format(tmp_path, word_file(**content), export_filter))
    assert list(check_text(expected, "Head Body Note Zahlen Sie größtenteils bar", "a")) == []
    (finding,) = check_text(expected, "Head Body Note", "a", STYLE_TOLERANCE)
    assert "'Zahlen Sie größte" in finding.message


def test_the_name_of_a_template_is_not_searched_for(workbench, tmp_path):
    """LibreOffice's search would take minutes, so this looks at what it is given."""
    meta = 'xmlns:meta="urn:oasis:names:tc:opendocument:xmlns:meta:1.0"'
    head = f'<office:meta><meta:template {meta} xlink:title="Letter" xlink:href=""/></office:meta>'
    (path := tmp_path / "a.fodt").write_bytes(files.flat_odf("text", "<text:p>Words</text:p>", head))
    work = SimpleNamespace(limits=workbench.limits, scratch=tmp_path)
    with open_office_file(path, inspected(workbench, path.name, path.read_bytes()), work) as file:
        repair_file(file)
    assert b"Words" in file.path.read_bytes() and b"Letter" not in file.path.read_bytes()


def test_a_comment_in_a_header_is_kept(workbench):
    marked = '<w:commentRangeStart w:id="0"/>' + run("Head") + '<w:commentRangeEnd w:id="0"/>'
    header = paragraph(marked, '<w:r><w:commentReference w:id="0"/></w:r>')
    comments = f'<w:comment w:id="0" w:author="Ida">{paragraph("Check this")}</w:comment>'
    result = converted(workbench, "a", word_file(paragraph("Body"), header=header, comments=comments))
    page = (pdf := opened(workbench, result))[0]
    assert text_of(workbench, result) == "Head Body" and len(pdf) == 1
    assert [note.info["content"].strip() for note in page.annots()] == ["Check this"]


def test_an_rtf_file_with_nothing_but_a_header_shows_it(workbench):
    assert text_of(workbench, converted(workbench, "a", rb"{\rtf1\ansi\sectd{\header Only this\par}}")) == "Only this"


def test_an_rtf_file_ends_where_its_braces_close(workbench):
    content = rb"{\rtf1\ansi{\*\unknown\bin2 }}}{\b Whole \} \\}\par}"
    assert text_of(workbench, converted(workbench, "a", content + b"\n\xef8\x11$DM{")) == "Whole } \\"
    for cut in content[:-1], content[:-5]:
        assert "cut short" in converted(workbench, "a", cut).failure.message


def test_paragraphs_after_the_end_of_an_rtf_file_are_reported(workbench):
    (finding,) = converted(workbench, "a", rb"{\rtf1 First letter\par}{\rtf1 Second one\par}").findings
    assert finding.code == "text-missing" and "Second one" in finding.message


def test_an_equation_field_that_is_not_drawn_is_reported(workbench):
    (finding,) = converted(workbench, "a", word_file(paragraph("Take ", field(r"EQ \f(12,34)")))).findings
    assert finding.code == "text-missing" and "12 34" in finding.message


def test_symbol_fonts_hidden_styles_and_unused_notes_give_no_false_finding(workbench):
    styles = '<w:style w:type="paragraph" w:styleId="H"><w:name w:val="H"/><w:rPr><w:vanish/></w:rPr></w:style>'
    body = paragraph("Angles ", run("abgdqw", '<w:rFonts w:ascii="Symbol" w:hAnsi="Symbol"/>'))
    body += paragraph('<w:pPr><w:pStyle w:val="H"/></w:pPr>', "Instructions") + paragraph("End")
    content = word_file(body, styles=styles, footnotes=footnote(2, paragraph("Unused")))
    assert set(codes(converted(workbench, "a", content))) - {"font-substituted"} == {"text-hidden"}


FIRST_SECTION = paragraph("<w:pPr><w:sectPr/></w:pPr>", "Cover")


@pytest.mark.parametrize(
    ("before", "section", "is_printed"),
    [
        ("", "<w:titlePg/>", False),
        (paragraph("Cover") + PAGE_BREAK, "<w:titlePg/>", True),
        (FIRST_SECTION, "", True),
        (FIRST_SECTION, '<w:type w:val="continuous"/>', False),
    ],
    ids=["title page only", "after the title page", "second section", "section on the same page"],
)
def test_a_header_is_expected_if_some_page_must_show_it(workbench, before, section, is_printed):
    content = word_file(before + paragraph("Body"), section, header=paragraph("Confidential"))
    assert ("Confidential" in expected_text(workbench, content)) == is_printed
    assert codes(converted(workbench, "a", content)) == []


def test_a_short_word_that_is_lost_from_a_long_document_is_reported(workbench):
    content = word_file("".join(map(paragraph, LINES)) + paragraph(field(r"EQ \f(n,o)")))
    assert codes(converted(workbench, "a", content)) == ["text-missing"]


@pytest.mark.parametrize(
    "text",
    [
        "Tất cả mọi người sinh ra đều được tự do",
        "כָּל בְּנֵי הָאָדָם נוֹלְדוּ בני חורין ושווים",
        "به دنیا می\u200cآیند خانهٔ ما",
        "सभी मनुष्यों को स्वतन्त्रता प्राप्त है",
        "น้ำ ทำงาน สำคัญ",
    ],
    ids=["Vietnamese", "Hebrew", "Persian", "Hindi", "Thai"],
)
def test_intact_text_in_other_scripts_has_no_finding(workbench, text):
    content = word_file(paragraph(run(f"{text} " * 9, '<w:rFonts w:ascii="Arial" w:hAnsi="Arial" w:cs="Arial"/>')))
    assert "text-missing" not in codes(converted(workbench, "a", content))
    assert codes(printed(workbench, f"<meta charset=utf-8><p dir=auto>{f'{text} ' * 9}")) == []


@pytest.mark.parametrize("head", [rb"{\fonttbl{\f0\cpg1251 Arial;}}\f0", rb"\mac", rb"\pca"])
def test_an_rtf_file_in_an_old_code_page_has_no_finding(workbench, head):
    assert codes(converted(workbench, "a", rb"{\rtf1%s \'e8\'ec\'f1\'f2\'f3 x\par}" % head)) == []


def members_of(content):
    with zipfile.ZipFile(BytesIO(content)) as package:
        return {name: package.read(name) for name in package.namelist()}


def test_an_opendocument_file_with_a_member_that_its_manifest_lacks_converts(workbench, tmp_path):
    members = members_of(saved_as(tmp_path, word_file(paragraph("Words")), "writer8")) | {"Pictures/.DS_Store": b"x"}
    assert text_of(workbench, converted(workbench, "a", files.zip_of(members))) == "Words"


@pytest.mark.parametrize("change", ["no content types", "lower case", "another name"])
def test_a_docx_file_with_unusual_member_names_is_converted_and_repaired(workbench, change):
    members = members_of(word_file(paragraph(field("DATE", "Monday"))))
    if change == "no content types":
        del members["[Content_Types].xml"]
    elif change == "lower case":
        members = {name.lower(): content for name, content in members.items()}
    else:
        members = {
            name.replace("document.xml", "a.xml"): content.replace(b"/document.xml", b"/a.xml")
            for name, content in members.items()
        }
    document = workbench.document("a", files.zip_of(members), media_type=f"{OOXML}.wordprocessingml.document")
    (result,) = workbench.run("office", [document])
    assert text_of(workbench, result) == "Monday"


def test_a_text_box_in_a_group_gets_room(workbench):
    size = '<a:off x="0" y="0"/><a:ext cx="2880000" cy="360000"/>'
    group = '<wpg:wgp xmlns:wpg="http://schemas.microsoft.com/office/word/2010/wordprocessingGroup"><wpg:cNvGrpSpPr/>'
    group += f"<wpg:grpSpPr><a:xfrm>{size}{size.replace('a:off', 'a:chOff').replace('a:ext', 'a:chExt')}</a:xfrm>"
    box = text_box(SHORT, centimetres=1).replace('Shape"><wps:wsp>', f'Group">{group}</wpg:grpSpPr><wps:wsp>')
    box = box.replace("</wps:wsp>", "</wps:wsp></wpg:wgp>")
    result = converted(workbench, "a", word_file(paragraph(box) + paragraph("End")))
    assert (text_of(workbench, result).count("parties"), codes(result)) == (8, [])


def test_a_placeholder_of_a_template_is_printed(workbench):
    body = '<text:p>Dear <text:placeholder text:placeholder-type="text">&lt;NAME&gt;</text:placeholder></text:p>'
    result = converted(workbench, "a", files.flat_odf("text", body))
    assert (text_of(workbench, result), codes(result)) == ("Dear <NAME>", [])
