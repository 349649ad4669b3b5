"""Office files with objects in them, made on the spot."""

import base64
import io
import struct
import zipfile
import zlib

import olefile
from extract_msg import OleWriter

from oakgall.devices.functions.office.libreoffice import running
from tests.samples.files import flat_odf, zip_of

RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def saved_as(folder, content, export_filter, **options):
    (source := folder / "source").write_bytes(content)
    with running({}).load(source, "", "") as model:
        running({}).export(model, folder / "saved", export_filter, {}, **options)
    return (folder / "saved").read_bytes()


def letter(text):
    return flat_odf("text", f"<text:p>{text}</text:p>")


def sheet(text):
    cell = f'<table:table-cell office:value-type="string"><text:p>{text}</text:p></table:table-cell>'
    return flat_odf("spreadsheet", f"<table:table><table:table-row>{cell}</table:table-row></table:table>")


def text_box(paragraphs, x="1cm", y="1cm"):
    box = f"<draw:text-box>{''.join(f'<text:p>{each}</text:p>' for each in paragraphs)}</draw:text-box>"
    return f'<draw:frame svg:width="15cm" svg:height="3cm" svg:x="{x}" svg:y="{y}">{box}</draw:frame>'


def slides(*shapes):
    return flat_odf("presentation", "".join(f"<draw:page>{each}</draw:page>" for each in shapes))


def members_of(package):
    with zipfile.ZipFile(io.BytesIO(package)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def with_markup(package, member, before, markup, parts=()):
    """Inserts XML into a member. `parts` has the type, the name and the content of what it refers to as r0, r1…"""
    members = members_of(package)
    assert before.encode() in members[member]
    members[member] = members[member].replace(before.encode(), (markup + before).encode(), 1)
    listing = "/_rels/".join(member.rsplit("/", 1)) + ".rels"
    empty = b'<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships"></Relationships>'
    for number, (kind, name, content) in enumerate(parts):
        entry = f'<Relationship Id="r{number}" Type="{RELATIONSHIPS}/{kind}" Target="/{name}"/></Relationships>'
        members[listing] = members.get(listing, empty).replace(b"</Relationships>", entry.encode())
        members[name] = content
    return zip_of(members)


def streams_of(ole):
    with olefile.OleFileIO(io.BytesIO(ole)) as opened:
        return {"/".join(path): opened.openstream(path).read() for path in opened.listdir()}


def ole_of(streams):
    writer = OleWriter()
    for name, content in streams.items():
        writer.addEntry(name, content)
    writer.write(saved := io.BytesIO())
    return saved.getvalue()


def program(name):
    return {"\1CompObj": bytes(28) + struct.pack("<I", len(name) + 1) + name.encode() + b"\0"}


def packaged(name, content):
    """The streams of the object that Windows makes of a file which is dropped into a document."""
    ansi = name.encode("ascii", "replace") + b"\0"
    native = b"\2\0" + ansi + ansi + struct.pack("<HHI", 0, 3, len(ansi)) + ansi + struct.pack("<I", len(content))
    native += content + 3 * (struct.pack("<I", len(name)) + name.encode("utf-16-le"))
    return program("Package") | {"\1Ole10Native": struct.pack("<I", len(native)) + native}


def ole_with_objects(host, folder, objects):
    """A .doc or an .xls. `folder` is the pattern for the names of the objects' folders."""
    added = {
        f"{folder.format(number)}/{name}": content
        for number, streams in enumerate(objects)
        for name, content in streams.items()
    }
    return ole_of(streams_of(host) | added)


def shown_as_icon(streams):
    """Returns an object that the functions below embed as an icon, each as its format does."""
    return streams | {"icon": b""}


def doc_with_objects(host, objects):
    objects = [each | ({"\3ObjInfo": b"\x40\0"} if "icon" in each else {}) for each in objects]
    return ole_with_objects(host, "ObjectPool/_{}", objects)


def xls_with_objects(host, objects):
    streams = streams_of(host)
    for number, each in enumerate(objects):
        options = struct.pack("<5HI", 8, 2, 8 if "icon" in each else 0, 9, 4, number)
        streams["Workbook"] += struct.pack("<HH", 0x5D, len(options)) + options
    return ole_with_objects(ole_of(streams), "MBD{:08X}", objects)


def ppt_with_objects(host, objects, hidden=False):
    """Appends a new version of the document's record, as PowerPoint's fast save does."""

    def record(options, kind, body):
        return struct.pack("<HHI", options, kind, len(body)) + body

    streams = streams_of(host)
    stream, atoms, directory = streams["PowerPoint Document"], b"", b""
    slide = record(0, 0x3F9, struct.pack("<10xH4x", 4 if hidden else 0))
    for identifier, each in enumerate(objects, 100):
        content = ole_of(each)
        atoms += record(1, 0xFC3, struct.pack("<6I", 4 if "icon" in each else 1, 0, identifier, 0, identifier, 0))
        slide += record(0, 0xBC1, struct.pack("<I", identifier))
        directory += struct.pack("<II", 1 << 20 | identifier, len(stream))
        stream += record(0x10, 0x1011, struct.pack("<I", len(content)) + zlib.compress(content))
    directory += struct.pack("<II", 1 << 20 | 99, len(stream))
    stream += record(0xF, 0x3EE, slide)
    directory += struct.pack("<II", 1 << 20 | 1, len(stream))
    stream += record(0xF, 0x3E8, atoms) + record(0, 0x1772, directory)
    return ole_of(streams | {"PowerPoint Document": stream})


def metafile(text):
    """A Windows metafile with one line of text, and the width of each letter [MS-WMF]."""

    def record(function, body):
        return struct.pack("<IH", 3 + len(body) // 2, function) + body

    font = struct.pack("<5h8B32s", -100, 0, 0, 0, 400, *bytes(8), b"Liberation Sans")
    line = struct.pack("<4h", 100, 50, len(text), 0) + text.encode() + struct.pack("<h", 60) * len(text)
    records = record(0x20C, struct.pack("<2h", 400, 1000)) + record(0x2FB, font) + record(0x12D, bytes(2))
    records += record(0xA32, line) + record(0, b"")
    return struct.pack("<3HIHIH", 1, 9, 0x300, 9 + len(records) // 2, 1, 100, 0) + records


def rtf_with_objects(text, objects):
    def group(streams):
        name = streams["\1CompObj"][32:]
        data = streams["\1Ole10Native"][4:] if "\1Ole10Native" in streams else ole_of(streams)
        header = struct.pack("<III", 0x501, 2, len(name)) + name + struct.pack("<III", 0, 0, len(data))
        picture = metafile("IconOnly" if "icon" in streams else "Part").hex("\n", 5)
        picture = r"{\pict\wmetafile8\picw1000\pich400\picwgoal1000\pichgoal400 " + picture + "}"
        return r"{\object\objemb{\*\objdata " + (header + data).hex("\n", 39) + r"}{\result " + picture + "}}"

    return (r"{\rtf1 " + text + r"\par" + "".join(map(group, objects)) + "}").encode()


def ooxml_with_objects(host, member, before, tag, icon, objects):
    markup = "".join(
        f'<{tag} {icon if "icon" in each else ""} xmlns:r="{RELATIONSHIPS}" r:id="r{number}"/>'
        for number, each in enumerate(objects)
    )
    folder = member.partition("/")[0]
    parts = [("oleObject", f"{folder}/embeddings/oleObject{n}.bin", ole_of(each)) for n, each in enumerate(objects)]
    return with_markup(host, member, before, markup, parts)


def xlsb_with_objects(objects, hidden=False):
    """The file has only the records that lead to the objects."""

    def text(value):
        return struct.pack("<I", len(value)) + value.encode("utf-16-le")

    def record(kind, body):
        return kind + bytes([len(body)]) + body

    sheet = "xl/worksheets/sheet1.bin"
    records = b"".join(
        record(b"\xff\x04", struct.pack("<I10x", 4 if "icon" in each else 1) + text("Any") + text(f"r{number}"))
        for number, each in enumerate(objects)
    )
    workbook = record(b"\x9c\x01", struct.pack("<II", hidden, 1) + text("r0") + text("Sheet"))
    host = zip_of({"[Content_Types].xml": b"<Types/>", "xl/workbook.bin": workbook})
    host = with_markup(host, "xl/workbook.bin", "", "", [("worksheet", sheet, records)])
    parts = [("oleObject", f"xl/embeddings/oleObject{n}.bin", ole_of(each)) for n, each in enumerate(objects)]
    return with_markup(host, sheet, "", "", parts)


def word_2003_with_objects(objects):
    contents = {f"_{number}": ole_of(each) for number, each in enumerate(objects)}
    storage = ole_of({name: struct.pack("<I", len(each)) + zlib.compress(each) for name, each in contents.items()})
    tags = "".join(
        f'<o:OLEObject ObjectID="_{number}" DrawAspect="{"Icon" if "icon" in each else "Content"}"/>'
        for number, each in enumerate(objects)
    )
    return f"""<?xml version="1.0"?><?mso-application progid="Word.Document"?>
        <w:wordDocument xmlns:w="http://schemas.microsoft.com/office/word/2003/wordml"
        xmlns:o="urn:schemas-microsoft-com:office:office"><w:docOleData><w:binData w:name="oledata.mso"
        >{base64.b64encode(storage).decode()}</w:binData></w:docOleData>
        <w:body><w:p><w:r><w:t>Host</w:t></w:r><w:r><w:pict>{tags}</w:pict></w:r></w:p></w:body></w:wordDocument>""".encode()


def letter_with_objects(*objects):
    """Takes the markup of each object, and whether it is shown as an icon."""
    style = """<office:automatic-styles><style:style style:name="icon" style:family="graphic">
        <style:graphic-properties draw:ole-draw-aspect="4"/></style:style></office:automatic-styles>"""
    frames = "".join(
        f'<draw:frame draw:style-name="{"icon" if icon else ""}" svg:width="5cm" svg:height="1cm">{markup}</draw:frame>'
        for markup, icon in objects
    )
    # LibreOffice 25 takes the type of a flat file from anywhere in its first few thousand bytes.
    return flat_odf("text", f"{' ' * 5000}<text:p>Host{frames}</text:p>", style)


def fodt_with_objects(objects):
    tags = "<draw:object-ole><office:binary-data>{}</office:binary-data></draw:object-ole>"
    return letter_with_objects(*((tags.format(base64.b64encode(ole_of(e)).decode()), "icon" in e) for e in objects))


def with_replaced(package, member, old, new):
    members = members_of(package)
    assert old.encode() in members[member]
    return zip_of(members | {member: members[member].replace(old.encode(), new.encode())})


DRAWING = "http://schemas.openxmlformats.org/drawingml/2006"
NAMESPACES = f'xmlns:a="{DRAWING}/main" xmlns:r="{RELATIONSHIPS}"'
SMARTART = (
    f'<a:graphic><a:graphicData uri="{DRAWING}/diagram">'
    f'<dgm:relIds xmlns:dgm="{DRAWING}/diagram" r:dm="r0" r:lo="" r:qs="" r:cs=""/></a:graphicData></a:graphic>'
)


def smartart_parts(folder, text):
    """One red square of 72 points, in the middle of a frame of 216 by 144."""
    shapes = "http://schemas.microsoft.com/office/drawing/2008/diagram"
    data = f"""<dgm:dataModel xmlns:dgm="{DRAWING}/diagram" {NAMESPACES}><dgm:ptLst><dgm:pt modelId="0" type="doc"/>
        </dgm:ptLst><dgm:extLst><a:ext uri="{shapes}"><dsp:dataModelExt xmlns:dsp="{shapes}" relId="r1"/></a:ext>
        </dgm:extLst></dgm:dataModel>"""
    drawing = f"""<dsp:drawing xmlns:dsp="{shapes}" {NAMESPACES}><dsp:spTree><dsp:sp modelId="1"><dsp:spPr><a:xfrm>
        <a:off x="914400" y="457200"/><a:ext cx="914400" cy="914400"/></a:xfrm><a:prstGeom prst="rect"/>
        <a:solidFill><a:srgbClr val="FF0000"/></a:solidFill></dsp:spPr><dsp:txBody><a:bodyPr/>
        <a:p><a:r><a:rPr sz="1200"/><a:t>{text}</a:t></a:r></a:p></dsp:txBody></dsp:sp></dsp:spTree></dsp:drawing>"""
    return [
        ("diagramData", f"{folder}/diagrams/data1.xml", data.encode()),
        ("diagramDrawing", f"{folder}/diagrams/drawing1.xml", drawing.encode()),
    ]


def docx_with_graphic(host, graphic, parts):
    inline = f"""<w:p><w:r><w:drawing><wp:inline xmlns:wp="{DRAWING}/wordprocessingDrawing" {NAMESPACES}>
        <wp:extent cx="2743200" cy="1828800"/><wp:docPr id="1" name="a"/>{graphic}
        </wp:inline></w:drawing></w:r></w:p>"""
    return with_markup(host, "word/document.xml", "</w:body>", inline, parts)


def xlsx_with_graphic(host, graphic, parts):
    """The frame has no size of its own, as Excel writes it."""
    drawing = f'<wsDr xmlns="{DRAWING}/spreadsheetDrawing" {NAMESPACES}></wsDr>'.encode()
    frame = f"""<absoluteAnchor><pos x="0" y="500000"/><ext cx="2743200" cy="1828800"/><graphicFrame><nvGraphicFramePr>
        <cNvPr id="2" name="a"/><cNvGraphicFramePr/></nvGraphicFramePr><xfrm><a:off x="0" y="0"/><a:ext cx="0" cy="0"/>
        </xfrm>{graphic}</graphicFrame><clientData/></absoluteAnchor>"""
    link, member = f'<drawing {NAMESPACES} r:id="r0"/>', "xl/drawings/drawing1.xml"
    host = with_markup(host, "xl/worksheets/sheet1.xml", "</worksheet>", link, [("drawing", member, drawing)])
    return with_markup(host, member, "</wsDr>", frame, parts)


def pptx_with_graphic(host, graphic, parts):
    frame = f"""<p:graphicFrame><p:nvGraphicFramePr><p:cNvPr id="99" name="a"/><p:cNvGraphicFramePr/><p:nvPr/>
        </p:nvGraphicFramePr><p:xfrm><a:off x="0" y="2000000"/><a:ext cx="2743200" cy="1828800"/></p:xfrm>{graphic}
        </p:graphicFrame>"""
    return with_markup(host, "ppt/slides/slide1.xml", "</p:spTree>", frame, parts)
