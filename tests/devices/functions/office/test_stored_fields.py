"""Fields in text documents show the values that were saved with them, and page numbers count the PDF's pages."""

import re
import zipfile
from io import BytesIO

import olefile
import pytest

from tests.samples.files import codes, converted, flat_odf, needs_office, opened, text_of
from tests.samples.office_objects import saved_as
from tests.samples.word_files import (
    PAGE_BREAK,
    content_control,
    field,
    footnote,
    footnote_mark,
    paragraph,
    run,
    simple_field,
    table,
    text_box,
    word_file,
)

pytestmark = needs_office

STORED = {
    r'DATE \@ "dd.MM.yyyy"': "14.03.2011",
    r'TIME \@ "HH:mm"': "25:61",
    r"FILENAME \p": "Offer.docx",
    "AUTHOR": "Ann",
    "USERNAME": "Bob",
    "SAVEDATE": "Yesterday",
    'DOCPROPERTY "Client"': "Harbour",
    r"REF gone \r \h": "7.2",
    "REF gone": "Delivery",
    r"PAGEREF gone \h": "44",
    r"NOTEREF gone": "9",
    r"SEQ Figure \* ARABIC": "12",
    "=SUM(ABOVE)": "1.250,00",
    "MERGEFIELD Town": "Marlow",
    'IF 1 = 2 "yes" "no"': "perhaps",
    "NUMWORDS": "5000",
    "FORMTEXT": "Typed",
}
RESULTS = " ".join(STORED.values())


def pages_of(workbench, document):
    return [" ".join(page.get_text(sort=True).split()) for page in opened(workbench, document)]


@pytest.mark.parametrize("make", [field, simple_field])
def test_the_fields_in_every_part_of_a_docx_keep_their_results(workbench, make):
    fields = paragraph(*(make(instruction, result) + run(" ") for instruction, result in STORED.items()))
    body = fields + paragraph(text_box(fields), footnote_mark(2))
    result = converted(workbench, "a", word_file(body, header=fields, footer=fields, footnotes=footnote(2, fields)))
    assert (text_of(workbench, result).count(RESULTS), codes(result)) == (5, [])


def test_the_fields_of_an_rtf_file_keep_their_results(workbench):
    fields = "".join(
        rf"{{\field{{\*\fldinst {{ {instruction.replace(chr(92), 2 * chr(92))} }}}}{{\fldrslt {result}}}}} "
        for instruction, result in STORED.items()
    )
    page = r"{\field{\*\fldinst PAGE}{\fldrslt 99}}"
    content = rf"{{\rtf1\ansi{{\header {fields}\par}}{{\footer Page {page}\par}}{fields}\par\page Last\par}}"
    result = converted(workbench, "a", content.encode())
    assert pages_of(workbench, result) == [f"{RESULTS} {RESULTS} Page 1", f"{RESULTS} Last Page 2"]
    assert codes(result) == []


def test_the_fields_of_a_doc_file_keep_their_results(workbench, tmp_path):
    """LibreOffice writes the file with live fields, and their results are then changed in place."""
    fields = paragraph("From ", field("FILENAME", "x"), " in ", field(r'DATE \@ "yyyy"', "x"), ".")
    footer = fields + paragraph("Page ", field("PAGE", "1"), " of ", field("NUMPAGES", "1"))
    (saved := tmp_path / "saved.doc").write_bytes(
        saved_as(tmp_path, word_file(fields + PAGE_BREAK + paragraph("Last"), footer=footer), "MS Word 97")
    )
    with olefile.OleFileIO(str(saved), write_mode=True) as storage:
        stream = storage.openstream("WordDocument").read()
        for live, stored in ("\x14source", "\x14letter"), ("\x1420", "\x1419"):
            assert live.encode("utf-16-le") in stream
            stream = stream.replace(live.encode("utf-16-le"), stored.encode("utf-16-le"))
        storage.write_stream("WordDocument", stream)
    result = converted(workbench, "a", saved.read_bytes())
    first, last = pages_of(workbench, result)
    assert first.count("From letter in 19") == 2 and last.endswith("Page 2 of 2") and codes(result) == []


ODF_FIELDS = """<text:p><text:date text:date-value="2011-03-14">14.03.2011</text:date>
    <text:file-name text:display="full">Offer.odt</text:file-name> <text:author-name>Ann</text:author-name>
    <text:bookmark-ref text:reference-format="page" text:ref-name="gone">44</text:bookmark-ref>
    <text:sequence text:name="Figure" text:formula="ooow:Figure+1">12</text:sequence>
    <text:word-count>5000</text:word-count> page <text:page-number>99</text:page-number></text:p>"""


def test_the_fields_of_an_opendocument_text_keep_their_values(workbench, tmp_path):
    flat = flat_odf("text", ODF_FIELDS)
    packed = BytesIO()
    with zipfile.ZipFile(BytesIO(saved_as(tmp_path, flat, "writer8"))) as saved, zipfile.ZipFile(packed, "w") as copy:
        content = flat.replace(b"office:document ", b"office:document-content ").replace(b"ent>", b"ent-content>")
        version = re.compile(rb'office:version="[^"]+')  # It must be that of the manifest.
        content = version.sub(version.search(saved.read("content.xml"))[0], content)
        for name in saved.namelist():
            copy.writestr(name, content if name == "content.xml" else saved.read(name))
    for each in flat, packed.getvalue():
        result = converted(workbench, "a", each)
        assert (text_of(workbench, result), codes(result)) == ("14.03.2011 Offer.odt Ann 44 12 5000 page 1", [])


def test_a_cross_reference_in_an_opendocument_text_is_still_a_plain_link(workbench):
    reference = '<text:bookmark-ref text:ref-name="b">Old</text:bookmark-ref>'
    body = f'<text:p>{reference} <text:bookmark text:name="b"/>New</text:p>'
    page = (pdf := opened(workbench, converted(workbench, "a", flat_odf("text", body))))[0]
    assert (page.get_text().strip(), len(page.get_links()), page.get_drawings(), len(pdf)) == ("Old New", 1, [], 1)


def test_the_fields_of_a_flat_word_file_keep_their_results(workbench):
    with zipfile.ZipFile(BytesIO(word_file(paragraph(field("DATE", "14.03.2011"))))) as package:
        rels, document = (package.read(name).decode() for name in ("_rels/.rels", "word/document.xml"))
    part = """<pkg:part pkg:name="/{}" pkg:contentType="application/vnd.openxmlformats-{}+xml">
        <pkg:xmlData>{}</pkg:xmlData></pkg:part>""".format
    parts = part("_rels/.rels", "package.relationships", rels)
    parts += part("word/document.xml", "officedocument.wordprocessingml.document.main", document)
    content = f"""<?xml version="1.0"?><?mso-application progid="Word.Document"?>
        <pkg:package xmlns:pkg="http://schemas.microsoft.com/office/2006/xmlPackage">{parts}</pkg:package>"""
    assert text_of(workbench, converted(workbench, "a", content.encode())) == "14.03.2011"


def test_page_numbers_count_the_pages_of_the_pdf(workbench):
    footer = paragraph(field("DATE", "Monday"), " ", field("PAGE", "77"), "/", simple_field("NUMPAGES", "88"))
    result = converted(workbench, "a", word_file(paragraph("One") + PAGE_BREAK + paragraph("Two"), footer=footer))
    assert (pages_of(workbench, result), codes(result)) == (["One Monday 1/2", "Two Monday 2/2"], [])


@pytest.mark.parametrize("holders", [["HYPERLINK"], ["TOC"], ["HYPERLINK", "TOC"]], ids=" in ".join)
def test_a_page_reference_within_a_link_or_a_table_of_contents_keeps_its_number(workbench, holders):
    xml, rtf = run("Terms ") + field(r"PAGEREF gone \h", "42"), r"Terms {\field{\*\fldinst PAGEREF gone}{\fldrslt 42}}"
    for keyword in holders:
        instruction = 'HYPERLINK "#gone"' if keyword == "HYPERLINK" else keyword
        xml = field(instruction, "RESULT").replace(run("RESULT"), xml)
        rtf = rf"{{\field{{\*\fldinst {instruction}}}{{\fldrslt {rtf}}}}}"
    for content in word_file(paragraph(xml) + paragraph("End")), rf"{{\rtf1 {rtf}\par End\par}}".encode():
        assert text_of(workbench, converted(workbench, "a", content)) == "Terms 42 End"


def test_a_formula_of_the_page_number_counts_the_pages_too(workbench):
    footer = paragraph(
        field(["=", field("PAGE", "7"), "+0"], "7"), "/", field(["=", field("NUMPAGES", "3"), "-1"], "2")
    )
    result = converted(workbench, "a", word_file(paragraph("One") + PAGE_BREAK + paragraph("Two"), footer=footer))
    assert (pages_of(workbench, result), codes(result)) == (["One 1/2", "Two 2/2"], [])


@pytest.mark.parametrize("start", [paragraph("One"), table(paragraph("One")) + paragraph()], ids=["paragraph", "table"])
def test_a_constant_is_added_to_the_page_number(workbench, start):
    page = field("PAGE", "7")
    footer = paragraph(field(["=", page, "- 1"], "6"), " ", field(["= 100 +", page, r"\* MERGEFORMAT"], "107"))
    result = converted(workbench, "a", word_file(start + PAGE_BREAK + paragraph("Two"), footer=footer))
    assert (pages_of(workbench, result), codes(result)) == (["One 0 101", "Two 1 102"], [])


@pytest.mark.parametrize("make", [field, simple_field])
@pytest.mark.parametrize("style", ['"Heading 1"', "1"])
def test_a_header_names_the_chapter_of_its_page(workbench, make, style):
    styles = '<w:style w:type="paragraph" w:styleId="H"><w:name w:val="heading 1"/><w:pPr><w:pageBreakBefore/>'
    styles += '<w:outlineLvl w:val="0"/></w:pPr></w:style>'
    body = "".join(paragraph('<w:pPr><w:pStyle w:val="H"/></w:pPr>', title) for title in ("Scope", "Prices"))
    header = paragraph("In ", make(rf"STYLEREF {style} \* MERGEFORMAT", "Prices"), ":")
    result = converted(workbench, "a", word_file(body, header=header, styles=styles))
    assert (pages_of(workbench, result), codes(result)) == (["In Scope: Scope", "In Prices: Prices"], [])


def test_a_drop_down_field_shows_its_choice_or_else_its_default(workbench):
    def drop_down(state):
        entries = "".join(f'<w:listEntry w:val="{colour}"/>' for colour in ("Red", "Green", "Blue"))
        data = f'"begin"><w:ffData><w:ddList>{state}{entries}</w:ddList></w:ffData></w:fldChar>'
        return paragraph(field("FORMDROPDOWN").replace('"begin"/>', data))

    body = drop_down('<w:result w:val="2"/><w:default w:val="1"/>') + drop_down('<w:default w:val="1"/>')
    assert text_of(workbench, converted(workbench, "a", word_file(body))) == "Blue Green"


def test_a_field_with_other_fields_and_paragraphs_in_its_instruction_shows_only_its_result(workbench):
    condition = [
        "IF",
        field("MERGEFIELD Sex", "f"),
        '= "m" "Sir',
        "</w:p><w:p>",
        simple_field("DATE", "x"),
        '" "Madam"',
    ]
    result = converted(workbench, "a", word_file(paragraph("Dear ", field(condition, "Madam"), ",")))
    assert (opened(workbench, result)[0].get_text().strip(), codes(result)) == ("Dear Madam,", [])


def test_a_field_without_a_result_is_computed_and_an_empty_result_stays_empty(workbench):
    year = r'DATE \@ "yyyy"'
    body = paragraph(field(year), " and ", field(year, ""), field("MERGEFIELD Title", ""), field("MERGEFIELD Name"))
    assert re.fullmatch(r"\d{4} and \d{4}", text_of(workbench, converted(workbench, "a", word_file(body))))


def test_a_cross_reference_still_leads_to_its_target_and_looks_like_the_text_around_it(workbench):
    target = '<w:bookmarkStart w:id="1" w:name="_Ref1"/>' + run("Terms") + '<w:bookmarkEnd w:id="1"/>'
    body = paragraph("See ", field(r"REF _Ref1 \h", "the old terms")) + PAGE_BREAK + paragraph(target)
    plain = '<w:style w:type="character" w:default="1" w:styleId="P"><w:name w:val="Default Paragraph Font"/></w:style>'
    page = (pdf := opened(workbench, converted(workbench, "a", word_file(body, styles=plain))))[0]
    assert page.get_text().strip() == "See the old terms" and len(pdf) == 2
    assert [link["page"] for link in page.get_links()] == [1]
    assert {span["color"] for span in page.get_texttrace()} == {(0, 0, 0)} and not page.get_drawings()


def test_content_controls_show_what_was_saved_in_them(workbench):
    spaces = "xmlns:d='http://purl.org/dc/elements/1.1/' "
    spaces += "xmlns:c='http://schemas.openxmlformats.org/package/2006/metadata/core-properties' "
    binding = f"""<w:dataBinding w:prefixMappings="{spaces}" w:xpath="/c:coreProperties[1]/d:title[1]"
        w:storeItemID="{{6C3C8BC8-F283-45AE-878A-BAB7291924A1}}"/>"""
    controls = {
        '<w:date w:fullDate="2011-03-14T00:00:00Z"><w:dateFormat w:val="MM/dd/yy"/></w:date>': "Mid-March",
        '<w:dropDownList><w:listItem w:displayText="Red" w:value="r"/></w:dropDownList>': "Green",
        '<w:comboBox><w:listItem w:displayText="Red" w:value="r"/></w:comboBox>': "Blue " * 40 + "end",
        '<w14:checkbox><w14:checked w14:val="1"/></w14:checkbox>': "☒",
        f"{binding}<w:text/>": "Bound",
    }
    body = "".join(paragraph(content_control(*each)) for each in controls.items())
    body += paragraph(content_control(f"<w:showingPlcHdr/>{binding}<w:text/>", "[Placeholder]"))
    result = converted(workbench, "a", word_file(body, title="Title"))
    assert (text_of(workbench, result), codes(result)) == (" ".join([*controls.values(), "Title"]), [])
