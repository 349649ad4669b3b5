"""The files embedded in office files."""

import io
import random

import pytest
from msoffcrypto.format.ooxml import OOXMLFile

from tests.devices.functions.converter import office_objects as made
from tests.devices.functions.converter.office_objects import letter, packaged, program, saved_as, sheet
from tests.devices.functions.converter.samples import (
    codes,
    converted,
    docx,
    inspected,
    needs_office,
    opened,
    pdf,
    routed,
    text_of,
)

pytestmark = needs_office

SLIDES = made.slides(made.text_box(["Host"]))
WORD_OBJECT = 'o:OLEObject xmlns:o="urn:schemas-microsoft-com:office:office"'


def docx_with(objects, attributes=""):
    return made.ooxml_with_objects(
        docx("Host"), "word/document.xml", "</w:body>", f"{WORD_OBJECT} {attributes}", objects
    )


HOSTS = {
    "doc": lambda folder, objects: made.ole_with_objects(
        saved_as(folder, letter("Host"), "MS Word 97"), "ObjectPool/_{}", objects
    ),
    "xls": lambda folder, objects: made.ole_with_objects(
        saved_as(folder, sheet("Host"), "MS Excel 97"), "MBD{:08X}", objects
    ),
    "ppt": lambda folder, objects: made.ppt_with_objects(saved_as(folder, SLIDES, "MS PowerPoint 97"), objects),
    "rtf": lambda folder, objects: made.rtf_with_objects("Host", objects),
    "docx": lambda folder, objects: docx_with(objects),
    "xlsx": lambda folder, objects: made.ooxml_with_objects(
        saved_as(folder, sheet("Host"), "Calc MS Excel 2007 XML"),
        *("xl/worksheets/sheet1.xml", "</worksheet>", "oleObject", objects),
    ),
    "pptx": lambda folder, objects: made.ooxml_with_objects(
        saved_as(folder, SLIDES, "Impress MS PowerPoint 2007 XML"),
        *("ppt/slides/slide1.xml", "</p:spTree>", "p:oleObj", objects),
    ),
}


def with_parts(workbench, content):
    """What the flow `convert` does with a container."""
    parts = routed(workbench, inspected(workbench, "host", content, embedded="convert"), embedded="convert")
    parts = [routed(workbench, part)[0] for part in parts]
    (bound,) = workbench.run("bind", parts)
    return bound


def bookmarks(workbench, document):
    return [(title, page) for level, title, page in opened(workbench, document).get_toc() if level == 1]


@pytest.mark.parametrize("host", HOSTS)
def test_embedded_files_become_pages_or_are_named_and_pictures_add_nothing(workbench, tmp_path, host):
    workbook = made.streams_of(saved_as(tmp_path, sheet("Budget"), "MS Excel 97"))
    objects = [
        packaged("Größe 报告.txt", b"Terms"),
        program("Equation.3") | {"Equation Native": b"x"},
        workbook | program("Excel.Sheet.8"),
        workbook | program("Excel.Chart.8"),
        program("Word.Document.12") | {"Package": docx("Minutes")},
        program("AcroExch.Document.DC") | {"CONTENTS": pdf("Scan")},
    ]
    content = HOSTS[host](tmp_path, objects)
    names = ["Größe 报告.txt", "object-2.xls", "object-3.docx", "object-4.pdf"]

    result = with_parts(workbench, content)
    for page, word in zip(opened(workbench, result), ["Host", "Terms", "Budget", "Minutes", "Scan"], strict=True):
        assert word in page.get_text()
    assert bookmarks(workbench, result) == list(zip(["Document", *names], range(1, 6), strict=True))
    assert codes(result) == []

    (finding,) = converted(workbench, "host", content).findings
    assert finding.code == "object-not-converted" and finding.message.endswith(f"{', '.join(names)}.")


@pytest.mark.parametrize(("aspect", "route"), [("Content", "office"), ("Icon", "unpack")])
def test_the_object_of_another_program_is_a_file_only_if_the_page_shows_just_its_icon(workbench, aspect, route):
    content = docx_with([program("Molecules.Document") | {"Contents": b"atoms"}], f'DrawAspect="{aspect}"')
    assert inspected(workbench, "host", content, embedded="convert").facts["route"] == route


def test_an_object_that_was_deleted_from_the_text_does_not_come_back(workbench):
    leftover = [("oleObject", "word/embeddings/oleObject1.bin", made.ole_of(packaged("old.txt", b"Deleted")))]
    content = made.with_markup(docx("Host"), "word/document.xml", "</w:body>", "", leftover)
    (result,) = routed(workbench, inspected(workbench, "host", content, embedded="convert"))
    assert (text_of(workbench, result), codes(result)) == ("Host", [])


def test_a_damaged_object_is_a_part_that_fails_alone(workbench):
    members = made.members_of(docx_with([packaged("a.txt", b"Terms")]))
    members["word/embeddings/oleObject0.bin"] = members["word/embeddings/oleObject0.bin"][:600]
    host, part = routed(workbench, inspected(workbench, "host", made.zip_of(members), embedded="convert"))
    assert (host.facts["route"], part.name, part.facts["error"]) == ("office", "object-1.bin", "damaged-file")


def test_the_files_in_an_encrypted_document_are_found_with_its_password(workbench):
    content = docx_with([packaged("a.pdf", pdf("Scan") + random.Random(1).randbytes(5000))])
    OOXMLFile(io.BytesIO(content)).encrypt("key", encrypted := io.BytesIO())
    document = inspected(workbench, "host", encrypted.getvalue(), embedded="convert", password="key")
    host, part = routed(workbench, document, password="key")
    assert (text_of(workbench, routed(workbench, host, password="key")[0]), part.name) == ("Host", "a.pdf")


def test_a_spreadsheet_in_an_opendocument_text_becomes_pages(workbench, tmp_path):
    # LibreOffice 25 takes the type of a flat file from anywhere in its first few thousand bytes.
    inner = " " * 5000 + sheet("Budget").decode().partition("?>")[2]
    frame = f'<draw:frame svg:width="5cm" svg:height="1cm"><draw:object>{inner}</draw:object></draw:frame>'
    result = with_parts(workbench, saved_as(tmp_path, letter(f"Host{frame}"), "writer8"))
    assert bookmarks(workbench, result) == [("Document", 1), ("object-1.ods", 2)]
    assert "Budget" in opened(workbench, result)[1].get_text()
