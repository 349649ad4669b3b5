import io
import struct
import zipfile

import pymupdf
import pytest

from oakgall.devices.functions.office.libreoffice import running
from tests.samples.files import codes, flat_odf, inspected, needs_office, opened, routed, zip_of
from tests.samples.office_objects import saved_as
from tests.samples.workbooks import (
    AMOUNT,
    CENTRED,
    INVISIBLE,
    MAIN,
    RELATIONSHIPS,
    RIGHT,
    SHORT_DATE,
    UPRIGHT,
    WRAPPED,
    cell,
    formula,
    print_area,
    relationships,
    row,
    sheet,
    xlsb_with_today,
    xlsx,
)

pytestmark = needs_office

SENTENCE = "Do not ship before the deposit has arrived"
NOTE = " ".join(f"word{number}" for number in range(40))
LOW = 'ht="13" customHeight="1"'
NARROW = '<cols><col min="1" max="1" width="4" customWidth="1"/></cols>'
XLS, ODS, FLAT_ODS = "MS Excel 97", "calc8", "OpenDocument Spreadsheet Flat XML"


def converted(workbench, content, **params):
    (result,) = routed(workbench, inspected(workbench, "Prices.xlsx", content), **params)
    return result


def pages_of(workbench, result):
    """The text of each page, without what is clipped away."""
    return [" ".join(page.get_text(flags=pymupdf.TEXT_MEDIABOX_CLIP).split()) for page in opened(workbench, result)]


def printed(workbench, content, **params):
    result = converted(workbench, content, **params)
    assert codes(result) == []
    return pages_of(workbench, result)


def test_formulas_of_an_xlsx_keep_their_results(workbench):
    rows = (
        row(formula("TODAY()", 40616), formula("A1+30", 40646), formula("RAND()", 0.25)),
        row(formula('CELL("filename")', "Old", "str"), formula("NOW()<40617", 1, "b"), formula("NOW()", "#N/A", "e")),
        row(formula("_xlfn.UNHEARD(1)", 7), formula("[1]Other!A1", 8), formula('IF(NOW()>41000,"Late","")', "", "str")),
        row(formula("NOW()", 1, attributes='t="shared" ref="A4:B4" si="0"'), formula("", 2, "n", 't="shared" si="0"')),
        row(formula("NOW()+{1,2}", 3, attributes='t="array" ref="A5:B5"'), 4),
    )
    assert printed(workbench, xlsx(sheet(*rows))) == ["40616 40646 0.25 Old TRUE #N/A 7 8 1 2 3 4"]


@pytest.mark.parametrize(
    ("result", "workbook"),
    [(None, ""), ("", ""), (0, ""), (0, '<fileVersion appName="xl"/><calcPr fullCalcOnLoad="1"/>')],
)
def test_formulas_without_results_are_calculated(workbench, result, workbook):
    content = xlsx(sheet(row(20, formula("A1*2", result), formula("B1+2", result))), workbook=workbook)
    assert printed(workbench, content) == ["20 40 42"]


def test_a_shared_formula_is_calculated_where_it_lacks_a_result(workbench):
    first = formula("A1*2", 2, attributes='t="shared" ref="B1:B2" si="0"')
    content = xlsx(sheet(row(1, first), row(21, formula("", None, attributes='t="shared" si="0"'))))
    assert printed(workbench, content) == ["1 2 21 42"]


@pytest.mark.parametrize(
    ("build", "asks", "shown"), [(27328, 1, "20 40 42 5 7"), (27328, 0, "20 2 4 5 7"), (4505, 1, "20 2 4 5 7")]
)
def test_plain_formulas_are_calculated_in_a_workbook_that_a_program_filled_in(workbench, build, asks, shown):
    first = formula("SUM(A1,$A1)", 2, attributes='t="shared" ref="B1:B2" si="0"')
    cells = row(20, first, formula("B1+2", 4), formula("A1+0*NOW()", 5), formula("[1]Other!A1", 7))
    settings = f'<fileVersion appName="xl" rupBuild="{build}"/><calcPr fullCalcOnLoad="{asks}"/>'
    content = xlsx(sheet(cells, row(1, formula("", 2, attributes='t="shared" si="0"'))), workbook=settings)
    assert printed(workbench, content) == [f"{shown} 1 2"]


def test_a_formula_that_cannot_be_calculated_is_named_but_a_saved_error_is_not(workbench):
    cells = row(formula("UNHEARD(1)", "#NAME?", "e"), formula("UNHEARD(2)"), formula("1/0"))
    (finding,) = converted(workbench, xlsx(sheet(cells))).findings
    assert finding.code == "formula-not-calculated" and "such as S1!B1. " in finding.message


def test_an_error_that_is_saved_in_an_xls_is_no_finding(workbench, tmp_path):
    content = saved_as(tmp_path, xlsx(sheet(row(formula("333")))), XLS)
    content = content.replace(struct.pack("<d", 333), b"\2\0\x1d\0\0\0\xff\xff")  # The result #NAME?.
    assert printed(workbench, content) == ["#NAME?"]


def test_the_total_of_a_table_is_calculated_although_it_does_not_name_the_table(workbench):
    table = f"""<table xmlns="{MAIN}" id="1" name="Sales" displayName="Sales" ref="A1:A4" totalsRowCount="1">
        <tableColumns><tableColumn id="1" name="Price"/></tableColumns></table>"""
    members = {
        "xl/tables/table1.xml": table,
        "xl/worksheets/_rels/sheet1.xml.rels": relationships(("table", "../tables/table1.xml")),
    }
    rows = row("Price"), row(20), row(22), row('<c r="A4"><f>SUBTOTAL(109,[Price])</f><v>0</v></c>')
    content = xlsx(sheet(*rows, after='<tableParts><tablePart r:id="r1"/></tableParts>'), members=members)
    assert printed(workbench, content) == ["Price 20 22 42"]


def test_booleans_of_an_xlsx_are_words_whatever_their_format(workbench):
    cells = (f'<c t="b" s="{style}">{code}<v>1</v></c>' for style in (0, AMOUNT) for code in ("", "<f>1=1</f>"))
    assert printed(workbench, xlsx(sheet(row(*cells)))) == ["TRUE TRUE TRUE TRUE"]


def test_booleans_of_an_xls_are_words(workbench, tmp_path):
    content = saved_as(tmp_path, xlsx(sheet(row(1, 0, 1.2345678, 2.3456789))), XLS)
    for number, boolean in (1.2345678, b"\1\0"), (2.3456789, b"\0\0"):  # A NUMBER record becomes a BOOLERR.
        at = content.index(struct.pack("<d", number))
        content = content[: at - 10] + b"\5\2" + content[at - 8 : at] + boolean + content[at + 2 :]
    assert printed(workbench, content) == ["1 0 TRUE FALSE"]


def test_opendocument_dates_and_booleans_without_a_style_are_not_numbers(workbench):
    cells = '<table:table-cell office:value-type="date" office:date-value="2020-03-04"/>'
    cells += '<table:table-cell office:value-type="boolean" office:boolean-value="true"/>'
    content = flat_odf("spreadsheet", f"<table:table><table:table-row>{cells}</table:table-row></table:table>")
    assert "03/04/20 12:00 AM TRUE" in printed(workbench, content)[0]


def test_formulas_of_an_xls_keep_their_results(workbench, tmp_path):
    cells = formula("111+0*NOW()"), formula('IF(NOW()>0,"N"&"ew")'), formula("333"), formula("NOW()/0"), "End"
    content = saved_as(tmp_path, xlsx(sheet(row(*cells))), XLS)
    content = content.replace(struct.pack("<d", 111), struct.pack("<d", 222))
    content = content.replace(struct.pack("<d", 333), b"\1\0\1\0\0\0\xff\xff")  # The result TRUE.
    content = content.replace(b"New", b"Old").replace("New".encode("utf-16-le"), "Old".encode("utf-16-le"))
    assert printed(workbench, content) == ["222 Old TRUE #DIV/0! End"]


def test_formulas_of_an_xlsb_keep_their_results(workbench):
    assert printed(workbench, xlsb_with_today(40616, "Old")) == ["40616 Old"]


@pytest.mark.parametrize("export_filter", [ODS, FLAT_ODS])
def test_formulas_of_opendocument_keep_their_results(workbench, tmp_path, export_filter):
    def aged(markup):
        return markup.replace(b'value="111"', b'value="222"').replace(b"New", b"Old")

    cells = formula("111+0*NOW()"), formula('IF(NOW()>0,"N"&"ew")'), formula('IF(NOW()>0,"")'), formula("NOW()/0")
    content = saved_as(tmp_path, xlsx(sheet(row(*cells))), export_filter)
    if export_filter == ODS:
        package = zipfile.ZipFile(io.BytesIO(content))
        content = zip_of({name: aged(package.read(name)) for name in package.namelist()})
    assert printed(workbench, aged(content) if export_filter == FLAT_ODS else content) == ["222 Old #DIV/0!"]


def test_opendocument_formulas_without_results_are_calculated(workbench):
    cells = '<table:table-cell table:formula="=6*7" office:value-type="float" office:value="0"/>'
    cells += '<table:table-cell table:formula="=5*5"/>'
    content = flat_odf("spreadsheet", f"<table:table><table:table-row>{cells}</table:table-row></table:table>")
    assert "42 25" in printed(workbench, content)[0]


def test_formulas_of_excel_2003_xml_keep_their_results(workbench):
    space = "urn:schemas-microsoft-com:office:spreadsheet"
    content = f"""<?xml version="1.0"?><?mso-application progid="Excel.Sheet"?>
        <Workbook xmlns="{space}" xmlns:ss="{space}"><Worksheet ss:Name="S"><Table><Row>
        <Cell ss:Formula="=TODAY()"><Data ss:Type="Number">40616</Data></Cell></Row></Table></Worksheet></Workbook>"""
    assert "40616" in printed(workbench, content.encode())[0]


def test_a_pivot_table_is_printed_as_it_was_saved(workbench):
    cache = f"""<pivotCacheDefinition xmlns="{MAIN}"><cacheSource type="worksheet">
        <worksheetSource ref="A1:B2" sheet="S1"/></cacheSource><cacheFields>
        <cacheField name="Wood"><sharedItems><s v="Oak"/></sharedItems></cacheField>
        <cacheField name="Price"><sharedItems containsNumber="1"/></cacheField></cacheFields></pivotCacheDefinition>"""
    table = f"""<pivotTableDefinition xmlns="{MAIN}" name="P" cacheId="1" dataCaption="Values">
        <location ref="A3:B4" firstHeaderRow="1" firstDataRow="1" firstDataCol="1"/><pivotFields>
        <pivotField axis="axisRow"><items><item x="0"/></items></pivotField><pivotField dataField="1"/></pivotFields>
        <rowFields><field x="0"/></rowFields><dataFields><dataField name="Sum" fld="1"/></dataFields>
        </pivotTableDefinition>"""
    members = {
        "xl/pivotCache/cache.xml": cache,
        "xl/pivotTables/table.xml": table,
        "xl/worksheets/_rels/sheet1.xml.rels": relationships(("pivotTable", "../pivotTables/table.xml")),
        "xl/_rels/workbook.xml.rels": relationships(
            ("worksheet", "worksheets/sheet1.xml"),
            ("styles", "styles.xml"),
            ("pivotCacheDefinition", "pivotCache/cache.xml"),
        ),
    }
    rows = row("Wood", "Price"), row("Oak", 5), row("Holz", "Summe"), row("Oak", 3)
    caches = f'<pivotCaches><pivotCache xmlns:r="{RELATIONSHIPS}" cacheId="1" r:id="r3"/></pivotCaches>'
    assert printed(workbench, xlsx(sheet(*rows), workbook=caches, members=members)) == [
        "Wood Price Oak 5 Holz Summe Oak 3"
    ]


def test_a_conditional_format_marks_what_was_overdue_when_the_file_was_saved(workbench):
    rule = '<cfRule type="expression" dxfId="0" priority="1"><formula>A1&lt;TODAY()</formula></cfRule>'
    content = xlsx(
        sheet(row(40600, 40700), after=f'<conditionalFormatting sqref="A1:B1">{rule}</conditionalFormatting>')
    )
    spans = opened(workbench, converted(workbench, content))[0].get_texttrace()
    assert [span["color"] for span in spans] == [(1, 0, 0), (0, 0, 0)]


def test_a_header_shows_when_the_file_was_saved_and_no_path_of_this_host(workbench):
    header = "<headerFooter><oddHeader>&amp;L&amp;A on &amp;D at &amp;T&amp;R&amp;Z&amp;F</oddHeader></headerFooter>"
    content = xlsx(sheet(row("Oak"), after=header))
    assert printed(workbench, content, locale="de-DE") == ["S1 on 14.03.2011 at 09:26:53 Prices.xlsx Oak"]


CUT_OFF = {
    "by a neighbour": (sheet(row(SENTENCE, "Oak")), SENTENCE),
    "by a little": (sheet(row("Mahogany Co", "Oak")), "Mahogany Co"),
    "at its start": (sheet(row("Oak", cell(SENTENCE, RIGHT))), SENTENCE),
    "at both ends": (sheet(row(cell(SENTENCE, CENTRED))), SENTENCE),
    "a long word": (sheet(row("DE89370400440532013000", "Oak")), "DE89370400440532013000"),
    "by a fixed height": (sheet(row(cell(SENTENCE, WRAPPED), attributes=LOW), row("Oak")), SENTENCE),
    "upright": (sheet(row(cell("Deposit received", UPRIGHT), attributes=LOW), row("Oak")), "Deposit received"),
    "by a merged area": (sheet(row(SENTENCE), after='<mergeCells><mergeCell ref="A1:B1"/></mergeCells>'), SENTENCE),
    "wrapped and merged": (
        sheet(row(cell(NOTE, WRAPPED)), after='<mergeCells><mergeCell ref="A1:C2"/></mergeCells>'),
        NOTE,
    ),
    "by the page's edge": (sheet(row(NOTE)), NOTE),
    "wider than the page": (sheet(row(NOTE), before=NARROW.replace('"4"', '"250"')), NOTE),
    "higher than the page": (sheet(row(" ".join([NOTE] * 40), "Oak")), " ".join([NOTE] * 40)),
    "protected": (sheet(row(SENTENCE, "Oak"), after='<sheetProtection password="CC1A" sheet="1"/>'), SENTENCE),
    "an amount": (sheet(row(cell(1234567.5, AMOUNT), "Oak"), before=NARROW), "1,234,567.50"),
    "a date": (sheet(row(cell(43894, SHORT_DATE)), before=NARROW), "3/4/2020"),
    "a plain number": (sheet(row(123456789), before=NARROW.replace('"4"', '"8"')), "123456789"),
}


@pytest.mark.parametrize(("content", "text"), CUT_OFF.values(), ids=CUT_OFF)
def test_a_cell_that_is_cut_off_is_printed_whole(workbench, content, text):
    assert any(text in page for page in printed(workbench, xlsx(content)))


@pytest.mark.parametrize("export_filter", [XLS, ODS])
def test_cells_are_whole_in_other_formats_even_if_the_sheet_is_protected(workbench, tmp_path, export_filter):
    content = saved_as(tmp_path, xlsx(CUT_OFF["protected"][0]), export_filter)
    assert SENTENCE in printed(workbench, content)[0]


@pytest.mark.parametrize("count", [700, 1500])
def test_a_text_of_very_many_lines_loses_none_of_them(workbench, count):
    content = xlsx(sheet(row("Oak"), row("1234567890 " * count), row("End")))
    assert " ".join(printed(workbench, content)).count("1234567890") == count


def test_a_note_that_ran_over_the_edge_leaves_no_blank_page(workbench):
    (page,) = printed(workbench, xlsx(sheet(row(NOTE), row("Oak", 1))))
    assert NOTE in page


def test_a_text_is_not_cut_off_by_the_print_area(workbench):
    assert printed(workbench, xlsx(sheet(row(SENTENCE)), workbook=print_area("$A$1:$B$1"))) == [SENTENCE]


def test_a_long_link_is_whole_and_still_a_link(workbench):
    address = "https://example.org/" + "/".join(NOTE.split()[:15])
    content = sheet(row(address, "Oak"), after='<hyperlinks><hyperlink ref="A1" r:id="r1"/></hyperlinks>')
    members = {"xl/worksheets/_rels/sheet1.xml.rels": relationships(("hyperlink", address))}
    result = converted(workbench, xlsx(content, members=members))
    assert address in pages_of(workbench, result)[0].replace(" ", "")
    assert {link["uri"] for link in opened(workbench, result)[0].get_links()} == {address}


def test_a_sheet_that_was_one_page_wide_stays_so(workbench):
    content = xlsx(sheet(row(*(cell(123456789012 + number, AMOUNT) for number in range(8)))))
    assert printed(workbench, content) == [" ".join(f"123,456,789,01{number}.00" for number in range(2, 10))]


def test_a_form_that_filled_one_page_still_fits_it(workbench):
    rows = [row(cell(SENTENCE, WRAPPED), attributes=LOW), *[row("Oak", attributes='ht="50" customHeight="1"')] * 13]
    margins = '<pageMargins left="1" right="1" top="1" bottom="1" header="0" footer="0"/><pageSetup paperSize="9"/>'
    (page,) = printed(workbench, xlsx(sheet(*rows, after=margins)))
    assert SENTENCE in page


def test_making_room_for_one_cell_moves_nothing_before_it(workbench):
    def words(last):
        content = xlsx(sheet(row("A title that runs on"), row("Oak", 1, attributes='ht="40" customHeight="1"'), last))
        return opened(workbench, converted(workbench, content))[0].get_text("words")[:7]

    assert words(row("one two six ten", 2)) == words(row("one", 2))


def test_every_cell_of_a_long_list_is_whole_and_filtered_rows_stay_hidden(workbench):
    rows = [
        row(n, SENTENCE if n % 2 else "Oak", "End", attributes=LOW + ' hidden="1"' * (n == 501)) for n in range(800)
    ]
    result = converted(workbench, xlsx(sheet(*rows)))
    assert " ".join(pages_of(workbench, result)).count(SENTENCE) == 399
    assert ["hidden or filtered rows (502)" in finding.message for finding in result.findings] == [True]


def test_a_stray_cell_far_away_is_printed(workbench):
    far = """<row r="30000"><c r="ZZ30000" t="inlineStr"><is><t>Stray</t></is></c></row>"""
    assert printed(workbench, xlsx(sheet(row("Oak"), far))) == ["Oak", "Stray"]


def test_what_the_author_chose_not_to_print_is_left_out_and_named(workbench):
    rows = row("Shown", 11, "Also", 44), row(22, attributes='hidden="1"'), row(None, attributes='hidden="1"')
    first = sheet(*rows, before='<cols><col min="2" max="2" width="9" hidden="1"/></cols>')
    result = converted(workbench, xlsx(first, sheet(row("Secret")), hidden={2}, workbook=print_area("$A$1:$C$3")))
    assert pages_of(workbench, result) == ["Shown Also"]
    assert [(finding.code, finding.message.partition(": ")[2]) for finding in result.findings] == [
        ("sheets-hidden", "S2."),
        (
            "text-hidden",
            "in the sheet 'S1', hidden or filtered rows (2), hidden columns (B), cells outside the print area.",
        ),
    ]


def test_a_text_that_its_number_format_hides_is_the_authors_choice(workbench):
    result = converted(workbench, xlsx(sheet(row(cell(SENTENCE, INVISIBLE), "Oak"))))
    assert (pages_of(workbench, result), codes(result)) == (["Oak"], ["text-hidden"])


def test_an_empty_workbook_may_still_list_the_strings_of_deleted_cells(workbench):
    members = {"xl/sharedStrings.xml": f'<sst xmlns="{MAIN}"><si><t>Deleted</t></si></sst>'}
    assert printed(workbench, xlsx(sheet(), members=members)) == [""]


@pytest.mark.parametrize(("first", "findings"), [("false", []), ("true", ["text-hidden"])])
def test_sheets_that_are_all_marked_as_not_printed_are_all_printed(workbench, first, findings):
    """Old versions of OpenOffice mark every sheet so."""
    cells = "<table:table-row><table:table-cell><text:p>{}</text:p></table:table-cell></table:table-row>"
    table = f'<table:table table:print="{{}}">{cells}</table:table>'
    result = converted(workbench, flat_odf("spreadsheet", table.format(first, "Oak") + table.format("false", "Ash")))
    assert (codes(result), "Ash" in "".join(pages_of(workbench, result))) == (findings, not findings)


def test_a_hidden_sheet_is_not_printed_although_it_has_a_print_area(workbench):
    content = xlsx(sheet(row("Shown")), sheet(row("Secret")), hidden={2}, workbook=print_area("$A$1:$B$2", 2))
    assert pages_of(workbench, converted(workbench, content)) == ["Shown"]


@pytest.mark.parametrize("broken", [sheet(row("One"), row("T+wo")).replace("+", "&"), sheet(row(1), row(2))[:-40]])
def test_a_sheet_that_can_be_read_only_in_part_is_refused(workbench, broken):
    assert converted(workbench, xlsx(sheet(row("Sound")), broken)).failure.code == "damaged-file"


def test_one_long_string_in_thousands_of_cells_counts_as_unpacked_bytes(workbench):
    members = {"xl/sharedStrings.xml": f'<sst xmlns="{MAIN}"><si><t>{"Oak " * 250_000}</t></si></sst>'}
    content = xlsx(sheet(*[row('<c t="s"><v>0</v></c>')] * 10_000), members=members)
    assert converted(workbench, content).failure.code == "limit-exceeded"


def test_a_workbook_of_which_nothing_is_printed_fails(workbench):
    failure = converted(workbench, xlsx(sheet(row(1, 2)), workbook=print_area("$F$5:$G$6"))).failure
    assert failure.code == "text-lost" and "outside the print area" in failure.message


def test_empty_sheets_change_neither_the_pages_nor_what_refers_to_other_sheets(workbench):
    empty = sheet().replace("<sheetData></sheetData>", "<sheetData/>")
    last = sheet(row(formula("S2!A1+7")), row("Outside"))
    result = converted(workbench, xlsx(empty, empty, empty, last, hidden={3}, workbook=print_area("$A$1:$A$1", 4)))
    assert (pages_of(workbench, result), codes(result)) == (["7"], ["sheets-hidden", "text-hidden"])


BREAKS = '<rowBreaks><brk id="5" man="1"/></rowBreaks><colBreaks><brk id="3" man="1"/></colBreaks>'
WIDE = xlsx(sheet(*(row(*range(25)) for _ in range(200)), after=BREAKS))


@pytest.mark.parametrize(("fit", "page_counts"), [("width", {2, 3}), ("page", {1})])
def test_fit_puts_whole_rows_on_each_page(workbench, fit, page_counts):
    pages = printed(workbench, WIDE, fit=fit)
    assert len(pages) in page_counts and all({"0", "24"} <= set(page.split()) for page in pages)


def test_paper_orientation_and_margins_apply_to_every_sheet(workbench):
    content = xlsx(sheet(row("Oak")), sheet(row("Ash")))
    for page in opened(workbench, converted(workbench, content, paper="a5", landscape="true", margins="100pt,50pt")):
        left, top, *_ = page.get_text("words")[0]
        assert (page.rect.width, page.rect.height, left, top) == pytest.approx((595, 420, 51, 101), abs=3)
    assert converted(workbench, content, paper="a6", margins="9cm").failure.code == "bad-parameter"


def test_a_locale_holds_for_its_own_job_alone(workbench):
    content = xlsx(sheet(row(cell(43894, SHORT_DATE), None, cell(1234.5, AMOUNT), 0.5)))
    shown = [printed(workbench, content, locale=locale)[0] for locale in ("de_de", "", "en-GB", "en-US")]
    american = "3/4/2020 1,234.50 0.5"
    assert shown == ["04.03.2020 1.234,50 0,5", american, "04/03/2020 1,234.50 0.5", american]


def test_only_the_locales_that_were_last_used_keep_their_libreoffice():
    german, french, italian = (running({}, locale) for locale in ("de-DE", "fr-FR", "it-IT"))
    assert running({}, "de-DE") is german
    running({}, "en-GB")
    assert [german.alive, french.alive, italian.alive, running({}).alive] == [True, False, True, True]


@pytest.mark.parametrize("locale", ["de", "de-XX"])
def test_an_unknown_locale_is_refused(workbench, locale):
    failure = converted(workbench, xlsx(sheet(row(1))), locale=locale).failure
    assert failure.code == "bad-parameter" and "de-CH" in failure.remedy
