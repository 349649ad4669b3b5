"""Word files with headers, notes, fields and text boxes, made on the spot."""

from xml.sax.saxutils import escape, quoteattr

from tests.samples.files import zip_of

_OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006"
_PACKAGE = "http://schemas.openxmlformats.org/package/2006"
_CORE = f"{_PACKAGE}/relationships/metadata/core-properties"
_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml"
_DRAWING = "http://schemas.openxmlformats.org/drawingml/2006"
NAMESPACES = (
    f'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" xmlns:r="{_OFFICE}/relationships" '
    f'xmlns:m="{_OFFICE}/math" xmlns:a="{_DRAWING}/main" xmlns:wp="{_DRAWING}/wordprocessingDrawing" '
    'xmlns:wps="http://schemas.microsoft.com/office/word/2010/wordprocessingShape" '
    'xmlns:w14="http://schemas.microsoft.com/office/word/2010/wordml" xmlns:v="urn:schemas-microsoft-com:vml" '
    'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
)
PAGE_BREAK = '<w:p><w:r><w:br w:type="page"/></w:r></w:p>'
_ROOTS = {"header": "hdr", "footer": "ftr"}


def word_file(body, section="", imported=(), title="", **parts):
    """`parts` holds the content of `header`, `footer`, `footnotes`, `comments`, `styles` or `settings`.

    `imported` holds the file names and contents of the parts that `imported_part` refers to.
    """
    members = {f"word/{name}": content for name, content in dict(imported).items()}
    links = [(name, "aFChunk", name) for name in dict(imported)]
    types = f'<Override PartName="/word/document.xml" ContentType="{_TYPE}.document.main+xml"/>'
    for kind, content in parts.items():
        root = _ROOTS.get(kind, kind)
        members[f"word/{kind}.xml"] = f"<w:{root} {NAMESPACES}>{content}</w:{root}>"
        links.append((kind, kind, f"{kind}.xml"))
        types += f'<Override PartName="/word/{kind}.xml" ContentType="{_TYPE}.{kind}+xml"/>'
        if kind in _ROOTS:
            section = f'<w:{kind}Reference w:type="default" r:id="{kind}"/>{section}'
    body += f'<w:sectPr>{section}<w:pgSz w:w="11906" w:h="16838"/></w:sectPr>'
    core = f'<Relationship Id="c" Type="{_CORE}" Target="docProps/core.xml"/>'
    return zip_of(
        {
            "[Content_Types].xml": f'<Types xmlns="{_PACKAGE}/content-types"><Default Extension="rels" ContentType='
            f'"application/vnd.openxmlformats-package.relationships+xml"/>{types}</Types>',
            "_rels/.rels": _relationships([("main", "officeDocument", "word/document.xml")]).replace(
                "</R", f"{core}</R"
            ),
            "docProps/core.xml": f'<coreProperties xmlns="{_PACKAGE}/metadata/core-properties">'
            f'<title xmlns="http://purl.org/dc/elements/1.1/">{title}</title></coreProperties>',
            "word/_rels/document.xml.rels": _relationships(links),
            "word/document.xml": f"<w:document {NAMESPACES}><w:body>{body}</w:body></w:document>",
            **members,
        }
    )


def _relationships(links):
    each = (f'<Relationship Id="{id}" Type="{_OFFICE}/relationships/{kind}" Target="{to}"/>' for id, kind, to in links)
    return f'<Relationships xmlns="{_PACKAGE}/relationships">{"".join(each)}</Relationships>'


def run(text, style=""):
    return f'<w:r><w:rPr>{style}</w:rPr><w:t xml:space="preserve">{escape(text)}</w:t></w:r>'


def paragraph(*content):
    """Each piece of content is either markup or plain text."""
    return f"<w:p>{''.join(each if each.startswith('<') else run(each) for each in content)}</w:p>"


def field(instruction, result=None):
    """A complex field. `instruction` is a text, or a list of texts and nested fields."""
    pieces = [instruction] if isinstance(instruction, str) else instruction
    code = "".join(
        each if each.startswith("<") else f'<w:r><w:instrText xml:space="preserve"> {escape(each)} </w:instrText></w:r>'
        for each in pieces
    )
    mark = '<w:r><w:fldChar w:fldCharType="{}"/></w:r>'.format
    return mark("begin") + code + ("" if result is None else mark("separate") + run(result)) + mark("end")


def simple_field(instruction, result):
    return f"<w:fldSimple w:instr={quoteattr(instruction)}>{run(result)}</w:fldSimple>"


def content_control(properties, text):
    return f"<w:sdt><w:sdtPr>{properties}</w:sdtPr><w:sdtContent>{run(text)}</w:sdtContent></w:sdt>"


def footnote(number, content):
    return f'<w:footnote w:id="{number}">{content}</w:footnote>'


def footnote_mark(number):
    return f'<w:r><w:footnoteReference w:id="{number}"/></w:r>'


def imported_part(name):
    return f'<w:altChunk r:id="{name}"/>'


def table(*rows, row_style="", style=""):
    cells = "".join(f"<w:tr><w:trPr>{row_style}</w:trPr><w:tc>{content}</w:tc></w:tr>" for content in rows)
    grid = '<w:tblGrid><w:gridCol w:w="4000"/></w:tblGrid>'
    return f'<w:tbl><w:tblPr>{style}<w:tblW w:w="4000" w:type="dxa"/></w:tblPr>{grid}{cells}</w:tbl>'


def text_box(content, centimetres=4):
    size = f'cx="2880000" cy="{centimetres * 360000}"'
    return f"""<w:r><mc:AlternateContent><mc:Choice Requires="wps"><w:drawing><wp:inline><wp:extent {size}/>
        <wp:docPr id="1" name="Box"/><a:graphic>
        <a:graphicData uri="http://schemas.microsoft.com/office/word/2010/wordprocessingShape"><wps:wsp>
        <wps:cNvSpPr txBox="1"/><wps:spPr><a:xfrm><a:off x="0" y="0"/><a:ext {size}/></a:xfrm>
        <a:prstGeom prst="rect"/><a:ln w="6350"><a:solidFill><a:srgbClr val="000000"/></a:solidFill></a:ln></wps:spPr>
        <wps:txbx><w:txbxContent>{content}</w:txbxContent></wps:txbx><wps:bodyPr><a:noAutofit/></wps:bodyPr>
        </wps:wsp></a:graphicData></a:graphic></wp:inline></w:drawing></mc:Choice><mc:Fallback/>
        </mc:AlternateContent></w:r>"""
