"""Builds small workbooks, with full control over what they store."""

import struct
from xml.sax.saxutils import escape

from tests.samples.files import zip_of

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
PACKAGE = "http://schemas.openxmlformats.org/package/2006"

SHORT_DATE, AMOUNT, WRAPPED, RIGHT, CENTRED, UPRIGHT, INVISIBLE = range(1, 8)
STYLES = f"""<styleSheet xmlns="{MAIN}"><numFmts><numFmt numFmtId="164" formatCode=";;;"/></numFmts>
    <fonts><font><sz val="10"/><name val="Liberation Sans"/></font></fonts>
    <fills><fill/></fills><borders><border/></borders><cellStyleXfs><xf/></cellStyleXfs><cellXfs><xf/>
    <xf numFmtId="14"/><xf numFmtId="4"/><xf><alignment wrapText="1"/></xf><xf><alignment horizontal="right"/></xf>
    <xf><alignment horizontal="center"/></xf><xf><alignment textRotation="90"/></xf><xf numFmtId="164"/>
    </cellXfs><dxfs><dxf><font><color rgb="FFFF0000"/></font></dxf></dxfs></styleSheet>"""


def cell(value, style=0):
    if isinstance(value, str):
        return f'<c s="{style}" t="inlineStr"><is><t>{escape(value)}</t></is></c>'
    return f'<c s="{style}"><v>{value}</v></c>'


def formula(code, result=None, kind="n", attributes=""):
    stored = "" if result is None else f"<v>{result}</v>"
    return f'<c t="{kind}"><f {attributes}>{escape(code)}</f>{stored}</c>'


def row(*values, attributes=""):
    """A value may also be None, for an empty cell, or the markup of a cell."""
    cells = ("<c/>" if each is None else each if str(each).startswith("<c") else cell(each) for each in values)
    return f"<row {attributes}>{''.join(cells)}</row>"


def sheet(*rows, before="", after=""):
    content = f"{before}<sheetData>{''.join(rows)}</sheetData>{after}"
    return f'<worksheet xmlns="{MAIN}" xmlns:r="{RELATIONSHIPS}">{content}</worksheet>'


def relationships(*targets):
    """Each target is a kind and a path."""
    entries = (
        f'<Relationship Id="r{number}" Type="{RELATIONSHIPS}/{kind}" Target="{path}"'
        + (' TargetMode="External"/>' if kind == "hyperlink" else "/>")
        for number, (kind, path) in enumerate(targets, 1)
    )
    return f'<Relationships xmlns="{PACKAGE}/relationships">{"".join(entries)}</Relationships>'


def _content_types(workbook, content_type):
    return f"""<Types xmlns="{PACKAGE}/content-types"><Default Extension="xml" ContentType="application/xml"/>
        <Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>
        <Override PartName="/{workbook}" ContentType="{content_type}"/></Types>"""


def xlsx(*sheets, hidden=(), workbook="", members=None):
    """The sheets are named S1, S2 and so on. The file was saved on 14 March 2011."""
    numbers = range(1, len(sheets) + 1)
    listed = "".join(
        f'<sheet name="S{n}" sheetId="{n}" r:id="r{n}" state="{"hidden" if n in hidden else "visible"}"/>'
        for n in numbers
    )
    properties = f'<Relationship Id="p" Type="{PACKAGE}/relationships/metadata/core-properties" Target="core.xml"/></R'
    return zip_of(
        {
            "[Content_Types].xml": _content_types(
                "xl/workbook.xml", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet.main+xml"
            ),
            "_rels/.rels": relationships(("officeDocument", "xl/workbook.xml")).replace("</R", properties),
            "core.xml": f'<coreProperties xmlns="{PACKAGE}/metadata/core-properties">'
            '<modified xmlns="http://purl.org/dc/terms/">2011-03-14T09:26:53Z</modified></coreProperties>',
            "xl/workbook.xml": f'<workbook xmlns="{MAIN}" xmlns:r="{RELATIONSHIPS}"><sheets>{listed}</sheets>'
            f"{workbook}</workbook>",
            "xl/_rels/workbook.xml.rels": relationships(
                *(("worksheet", f"worksheets/sheet{n}.xml") for n in numbers), ("styles", "styles.xml")
            ),
            "xl/styles.xml": STYLES,
            **{f"xl/worksheets/sheet{n}.xml": content for n, content in enumerate(sheets, 1)},
            **(members or {}),
        }
    )


def print_area(area, sheet_number=1):
    name = f'<definedName name="_xlnm.Print_Area" localSheetId="{sheet_number - 1}">'
    return f"<definedNames>{name}S{sheet_number}!{area}</definedName></definedNames>"


def xlsb_with_today(number, text):
    """One row with two formulas that both say TODAY(), and have these results. See [MS-XLSB]."""

    def record(kind, data=b""):
        return (bytes([kind]) if kind < 128 else bytes([kind & 127 | 128, kind >> 7])) + bytes([len(data)]) + data

    def string(value):
        return struct.pack("<I", len(value)) + value.encode("utf-16-le")

    today = struct.pack("<HI", 0, 3) + b"\x41\xdd\x00" + bytes(4)
    cells = record(0, struct.pack("<IIH", 0, 0, 300) + bytes(7))
    cells += record(9, struct.pack("<IId", 0, 0, number) + today)
    cells += record(8, struct.pack("<II", 1, 0) + string(text) + today)
    listed = record(156, struct.pack("<II", 0, 1) + string("r1") + string("S1"))
    return zip_of(
        {
            "[Content_Types].xml": _content_types(
                "xl/workbook.bin", "application/vnd.ms-excel.sheet.binary.macroEnabled.main"
            ),
            "_rels/.rels": relationships(("officeDocument", "xl/workbook.bin")),
            "xl/workbook.bin": record(131) + record(143) + listed + record(144) + record(132),
            "xl/_rels/workbook.bin.rels": relationships(("worksheet", "worksheets/sheet1.bin")),
            "xl/worksheets/sheet1.bin": record(129) + record(145) + cells + record(146) + record(130),
        }
    )
