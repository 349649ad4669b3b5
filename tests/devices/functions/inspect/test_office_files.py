"""The files embedded in office files."""

import io
import random
import re
import struct

import pytest
from msoffcrypto.format.ooxml import OOXMLFile

from tests.samples import office_objects as made
from tests.samples.files import codes, converted, docx, flat_odf, inspected, needs_office, opened, pdf, routed, text_of
from tests.samples.office_objects import letter, packaged, program, saved_as, sheet, shown_as_icon

pytestmark = needs_office

XLSX = "Calc MS Excel 2007 XML"
SLIDES = made.slides(made.text_box(["Host"]))
WORD_OBJECT = 'o:OLEObject xmlns:o="urn:schemas-microsoft-com:office:office"'


def docx_with(objects):
    return made.ooxml_with_objects(
        docx("Host"), "word/document.xml", "</w:body>", WORD_OBJECT, 'DrawAspect="Icon"', objects
    )


HOSTS = {
    "doc": lambda folder, objects: made.doc_with_objects(saved_as(folder, letter("Host"), "MS Word 97"), objects),
    "xls": lambda folder, objects: made.xls_with_objects(saved_as(folder, sheet("Host"), "MS Excel 97"), objects),
    "ppt": lambda folder, objects: made.ppt_with_objects(saved_as(folder, SLIDES, "MS PowerPoint 97"), objects),
    "rtf": lambda folder, objects: made.rtf_with_objects("Host", objects),
    "docx": lambda folder, objects: docx_with(objects),
    "xlsx": lambda folder, objects: made.ooxml_with_objects(
        saved_as(folder, sheet("Host"), XLSX),
        *("xl/worksheets/sheet1.xml", "</worksheet>", "oleObject", 'dvAspect="DVASPECT_ICON"', objects),
    ),
    "pptx": lambda folder, objects: made.ooxml_with_objects(
        saved_as(folder, SLIDES, "Impress MS PowerPoint 2007 XML"),
        *("ppt/slides/slide1.xml", "</p:spTree>", "p:oleObj", 'showAsIcon="1"', objects),
    ),
    "fodt": lambda folder, objects: made.fodt_with_objects(objects),
    "word 2003": lambda folder, objects: made.word_2003_with_objects(objects),
}


def with_default(workbench, content):
    """What the flow `convert` does with a file that is no container."""
    (result,) = routed(workbench, inspected(workbench, "host", content, embedded="convert"))
    return result


def part_names(workbench, content):
    document = inspected(workbench, "host", content, embedded="convert")
    return [part.name for part in routed(workbench, document)[1:]] if document.facts["route"] == "unpack" else []


def with_parts(workbench, content, embedded="convert"):
    """What the flow `convert` does with a container."""
    parts = routed(workbench, inspected(workbench, "host", content, embedded=embedded), embedded=embedded)
    parts = [routed(workbench, part)[0] for part in parts]
    (bound,) = workbench.run("bind", parts)
    return bound


def bookmarks(workbench, document):
    return [(title, page) for level, title, page in opened(workbench, document).get_toc() if level == 1]


@pytest.mark.parametrize("host", HOSTS)
def test_only_the_files_behind_icons_become_pages_and_others_are_named(workbench, tmp_path, host):
    workbook = made.streams_of(saved_as(tmp_path, sheet("Budget"), "MS Excel 97"))
    objects = [
        packaged("Größe 报告.txt", b"Terms"),
        program("Equation.3") | {"Equation Native": b"x"},
        shown_as_icon(workbook | program("Excel.Sheet.8")),
        workbook | program("Excel.Chart.8"),
        shown_as_icon(program("Word.Document.12") | {"Package": docx("Minutes")}),
        shown_as_icon(program("AcroExch.Document.DC") | {"CONTENTS": pdf("Scan")}),
        program("Word.Document.12") | {"Package": docx("Private")},
    ]
    content = HOSTS[host](tmp_path, objects)
    names = ["Größe 报告.txt", "object-2.xls", "object-3.docx", "object-4.pdf"]

    result = with_parts(workbench, content)
    for page, word in zip(opened(workbench, result), ["Host", "Terms", "Budget", "Minutes", "Scan"], strict=True):
        assert word in page.get_text()
    assert bookmarks(workbench, result) == list(zip(["Document", *names], range(1, 6), strict=True))
    (in_place,) = result.findings
    assert in_place.code == "object-not-converted" and in_place.message.endswith("show of them: object-5.docx.")

    icons, _ = converted(workbench, "host", content).findings
    assert icons.code == "object-not-converted" and icons.message.endswith(f"an icon: {', '.join(names)}.")


def test_the_object_of_another_program_is_a_file_only_if_the_page_shows_just_its_icon(workbench):
    molecule = program("Molecules.Document") | {"Contents": b"atoms"}
    assert codes(with_default(workbench, docx_with([molecule]))) == []
    assert part_names(workbench, docx_with([shown_as_icon(molecule)])) == ["object-1.bin"]


def test_a_file_drawn_in_place_gets_pages_on_request(workbench):
    result = with_parts(workbench, docx_with([{"Package": docx("Minutes")}]), embedded="all")
    assert (text_of(workbench, result), codes(result)) == ("Host Minutes", [])


def test_the_files_in_an_xlsb_are_found(workbench):
    minutes = program("Word.Document.12") | {"Package": docx("Minutes")}
    content = made.xlsb_with_objects([minutes, shown_as_icon(minutes), packaged("a.txt", b"Terms")])
    assert part_names(workbench, content) == ["object-2.docx", "a.txt"]


def test_a_file_on_a_hidden_slide_or_sheet_or_in_deleted_text_stays_private(workbench, tmp_path):
    objects = [packaged("a.txt", b"Private")]
    xls = made.streams_of(HOSTS["xls"](tmp_path, objects))
    xls["Workbook"] = re.sub(rb"(?s)(\x85\0.\0.{4})\0", b"\\1\1", xls["Workbook"], count=1)
    deleted = made.with_replaced(docx_with(objects), "word/document.xml", "<o:OLE", "<w:del><o:OLE")
    for content in (
        made.ole_of(xls),
        made.xlsb_with_objects(objects, hidden=True),
        made.ppt_with_objects(saved_as(tmp_path, SLIDES, "MS PowerPoint 97"), objects, hidden=True),
        made.with_replaced(HOSTS["xlsx"](tmp_path, objects), "xl/workbook.xml", 'state="visible"', 'state="hidden"'),
        made.with_replaced(HOSTS["pptx"](tmp_path, objects), "ppt/slides/slide1.xml", "<p:sld ", '<p:sld show="0" '),
        made.with_replaced(deleted, "word/document.xml", "</w:body>", "</w:del></w:body>"),
    ):
        assert part_names(workbench, content) == []


@pytest.mark.parametrize("kind", ["xls", "xlsx"])
@pytest.mark.parametrize(
    ("tables", "findings"),
    [([2], []), ([2, 0], []), ([3], ["object-not-converted"]), ([2, 1], ["object-not-converted"])],
    ids=["all shown", "an empty sheet", "a further row", "a further sheet"],
)
def test_a_workbook_drawn_in_place_is_named_only_if_it_holds_more(workbench, tmp_path, kind, tables, findings):
    row = '<table:table-row><table:table-cell office:value-type="float" office:value="7"/></table:table-row>'
    body = "".join(f'<table:table table:name="S{n}">{row * rows}</table:table>' for n, rows in enumerate(tables))
    if kind == "xls":
        streams = made.streams_of(saved_as(tmp_path, flat_odf("spreadsheet", body), "MS Excel 97"))
        streams["Workbook"] += struct.pack("<HH2xHHBB", 0xDE, 8, 0, 1, 0, 1)
    else:
        content = saved_as(tmp_path, flat_odf("spreadsheet", body), XLSX)
        streams = {"Package": made.with_markup(content, "xl/workbook.xml", "</workbook>", '<oleSize ref="A1:B2"/>')}
    result = with_default(workbench, docx_with([streams]))
    assert (text_of(workbench, result), codes(result)) == ("Host", findings)


def test_an_object_that_was_deleted_from_the_text_does_not_come_back(workbench):
    leftover = [("oleObject", "word/embeddings/oleObject1.bin", made.ole_of(packaged("old.txt", b"Deleted")))]
    content = made.with_markup(docx("Host"), "word/document.xml", "</w:body>", "", leftover)
    (result,) = routed(workbench, inspected(workbench, "host", content, embedded="convert"))
    assert (text_of(workbench, result), codes(result)) == ("Host", [])


def test_a_damaged_object_is_a_part_that_fails_alone(workbench):
    members = made.members_of(docx_with([shown_as_icon(packaged("a.txt", b"Terms"))]))
    members["word/embeddings/oleObject0.bin"] = members["word/embeddings/oleObject0.bin"][:600]
    host, part = routed(workbench, inspected(workbench, "host", made.zip_of(members), embedded="convert"))
    assert (host.facts["route"], part.name, part.facts["error"]) == ("office", "object-1.bin", "damaged-file")


def test_the_files_in_an_encrypted_document_are_found_with_its_password(workbench):
    content = docx_with([packaged("a.pdf", pdf("Scan") + random.Random(1).randbytes(5000))])
    OOXMLFile(io.BytesIO(content)).encrypt("key", encrypted := io.BytesIO())
    document = inspected(workbench, "host", encrypted.getvalue(), embedded="convert", password="key")
    host, part = routed(workbench, document, password="key")
    assert (text_of(workbench, routed(workbench, host, password="key")[0]), part.name) == ("Host", "a.pdf")


@pytest.mark.parametrize(("export_filter", "name"), [("writer8", "object-2.ods"), ("", "object-2.fods")])
def test_a_spreadsheet_in_an_opendocument_text_gets_pages_if_it_is_an_icon(workbench, tmp_path, export_filter, name):
    sheets = (sheet(text).decode().partition("?>")[2] for text in ("Cost", "Plan"))
    in_place, icon = (f"<draw:object>{each}</draw:object>" for each in sheets)
    content = made.letter_with_objects((in_place, False), (icon, True))
    result = with_parts(workbench, saved_as(tmp_path, content, export_filter) if export_filter else content)
    assert bookmarks(workbench, result) == [("Document", 1), (name, 2)] and codes(result) == []
    first, second = opened(workbench, result)
    assert "Cost" in first.get_text() and "Plan" in second.get_text()
