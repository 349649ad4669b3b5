"""Documents that link to things elsewhere, in every way that could make a library fetch them."""

import pikepdf

from tests.samples import files

_OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_PACKAGE = "http://schemas.openxmlformats.org/package/2006"
_DRAWING = "http://schemas.openxmlformats.org/drawingml/2006"


def documents(url):
    """By their file names. Every link begins with `url`."""
    mail = files.mail(attachments=[("attached.rtf", _rtf(url))])
    mail.add_attachment(_html(url).decode(), "html", disposition="inline")
    return {
        "page.html": _html(url),
        "drawing.svg": _svg(url),
        "mail.eml": bytes(mail),
        "book.epub": files.epub(f'Words <img src="{url}/a.png"/>'),
        "data.xml": with_external_dtd(b"<note>Words</note>", url),
        "links.pdf": files.edited(files.pdf("Words"), lambda pdf: _add_links(pdf, url)),
        "letter.rtf": _rtf(url),
        "letter.docx": _docx(url),
        "letter.fodt": files.flat_odf("text", _odf_text(url)),
        "sheet.fods": files.flat_odf("spreadsheet", _odf_sheet(url)),
        "slides.fodp": files.flat_odf("presentation", f"<draw:page>{_odf_frames(url)}</draw:page>", _odf_fill(url)),
    }


def with_external_dtd(xml, url):
    body = xml.partition(b"?>")[2] or xml
    return f'<?xml version="1.0"?><!DOCTYPE any SYSTEM "{url}/a.dtd">'.encode() + body


def _html(url):
    return f"""<!DOCTYPE html><html><head><base href="{url}/"><link rel="stylesheet" href="{url}/a.css">
    <link rel="attachment" href="{url}/a.txt"><script src="{url}/a.js"></script>
    <style>@import "{url}/b.css"; @font-face {{font-family: far; src: url({url}/a.woff)}}
    p {{font-family: far; background: url({url}/b.png)}}</style></head>
    <body><p>Words</p><img src="a.png"><object data="{url}/a.svg"></object><iframe src="{url}/a.html"></iframe>
    {_svg(url).decode()}</body></html>""".encode()


def _svg(url):
    return f"""<svg xmlns="http://www.w3.org/2000/svg" width="90" height="90"><style>@import "{url}/a.css";</style>
    <image href="{url}/a.png" width="9" height="9"/><use href="{url}/a.svg#a"/>
    <text y="40">Words</text></svg>""".encode()


def _add_links(pdf, url):
    far = pikepdf.Dictionary(FS=pikepdf.Name.URL, F=f"{url}/a.pdf")
    pdf.Root.OpenAction = pikepdf.Dictionary(S=pikepdf.Name.URI, URI=url)
    form = {"Type": pikepdf.Name.XObject, "Subtype": pikepdf.Name.Form, "BBox": [0, 0, 9, 9]}
    pdf.pages[0].Resources.XObject = {"/Far": pdf.make_stream(b"", Ref={"/F": far, "/Page": 0}, **form)}
    pdf.pages[0].contents_add(b"/Far Do")


def _rtf(url):
    fields = (
        rf'{{\field{{\*\fldinst {kind} "{url}/a" \\d}}{{\fldrslt }}}}' for kind in ("INCLUDEPICTURE", "INCLUDETEXT")
    )
    return rf"{{\rtf1{{\*\template {url}/a.dot}}Words {''.join(fields)}}}".encode()


def _docx(url):
    def relationships(*links):
        listed = (f'<Relationship Id="{kind}" Type="{_OFFICE}/{kind}" {target}/>' for kind, target in links)
        return f'<Relationships xmlns="{_PACKAGE}/relationships">{"".join(listed)}</Relationships>'

    spaces = (
        f'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" xmlns:r="{_OFFICE}" '
        f'xmlns:a="{_DRAWING}/main" xmlns:wp="{_DRAWING}/wordprocessingDrawing" xmlns:pic="{_DRAWING}/picture" '
        'xmlns:v="urn:schemas-microsoft-com:vml" xmlns:o="urn:schemas-microsoft-com:office:office"'
    )
    body = f"""<w:p><w:r><w:t>Words</w:t></w:r>
    <w:r><w:drawing><wp:inline><wp:extent cx="900000" cy="900000"/><wp:docPr id="1" name="a"/><a:graphic>
    <a:graphicData uri="{_DRAWING}/picture"><pic:pic><pic:blipFill><a:blip r:link="image"/></pic:blipFill><pic:spPr/>
    </pic:pic></a:graphicData></a:graphic></wp:inline></w:drawing></w:r>
    <w:r><w:object><v:shape id="s" style="width:90pt;height:90pt"><v:imagedata r:id="image"/></v:shape>
    <o:OLEObject Type="Link" ProgID="Excel.Sheet.12" ShapeID="s" r:id="oleObject" UpdateMode="Always"/></w:object></w:r>
    </w:p><w:altChunk r:id="aFChunk"/>"""
    far = f'Target="{url}/a" TargetMode="External"'
    return files.zip_of(
        {
            "[Content_Types].xml": f'<Types xmlns="{_PACKAGE}/content-types"><Default Extension="rels" ContentType='
            '"application/vnd.openxmlformats-package.relationships+xml"/><Override PartName="/word/document.xml" '
            'ContentType="application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"/></Types>',
            "_rels/.rels": relationships(("officeDocument", 'Target="word/document.xml"')),
            "word/document.xml": f"<w:document {spaces}><w:body>{body}</w:body></w:document>",
            "word/_rels/document.xml.rels": relationships(*((kind, far) for kind in ("image", "oleObject", "aFChunk"))),
        }
    )


def _odf_frames(url):
    kinds = ("image", "object", "object-ole", "floating-frame", "plugin")
    frame = '<draw:frame svg:width="2cm" svg:height="2cm"><draw:{} xlink:href="{}/a"/></draw:frame>'
    filled = '<draw:rect draw:style-name="filled" svg:width="2cm" svg:height="2cm"/>'
    return "".join(frame.format(kind, url) for kind in kinds) + filled


def _odf_fill(url):
    return f"""<office:styles><draw:fill-image draw:name="far" xlink:href="{url}/a.png"/></office:styles>
    <office:automatic-styles><style:style style:name="filled" style:family="graphic">
    <style:graphic-properties draw:fill="bitmap" draw:fill-image-name="far"/></style:style></office:automatic-styles>"""


def _odf_text(url):
    section = f'<text:section text:name="far"><text:section-source xlink:href="{url}/a.txt"/><text:p/></text:section>'
    return f"<text:p>Words {_odf_frames(url)}</text:p>{section}"


def _odf_sheet(url):
    formulas = f"COM.MICROSOFT.WEBSERVICE(&quot;{url}/a&quot;)", f"['{url}/a.ods'#$Sheet1.A1]"
    space = 'xmlns:of="urn:oasis:names:tc:opendocument:xmlns:of:1.2"'
    cells = "".join(f'<table:table-cell {space} table:formula="of:={each}"/>' for each in formulas)
    words = "<table:table-cell><text:p>Words</text:p></table:table-cell>"
    linked = f'<table:table><table:table-source xlink:href="{url}/b.ods" table:mode="copy-all"/></table:table>'
    return f"<table:table><table:table-row>{words}{cells}</table:table-row></table:table>{linked}"
