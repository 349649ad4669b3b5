"""Office files with objects in them, made on the spot."""

import io
import struct
import zipfile
import zlib

import olefile
from extract_msg import OleWriter

from oakgall.devices.functions.office.libreoffice import running
from tests.devices.functions.converter.samples import flat_odf, zip_of

RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def saved_as(folder, content, export_filter):
    (source := folder / "source").write_bytes(content)
    with running({}).opened(source, "", "") as model:
        running({}).export(model, folder / "saved", export_filter, {})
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


def ppt_with_objects(host, objects):
    """Appends a new version of the document's record, as PowerPoint's fast save does."""

    def record(options, kind, body):
        return struct.pack("<HHI", options, kind, len(body)) + body

    streams = streams_of(host)
    stream, atoms, directory = streams["PowerPoint Document"], b"", b""
    for identifier, content in enumerate(map(ole_of, objects), 100):
        atoms += record(1, 0xFC3, struct.pack("<6I", 1, 0, identifier, 0, identifier, 0))
        directory += struct.pack("<II", 1 << 20 | identifier, len(stream))
        stream += record(0x10, 0x1011, struct.pack("<I", len(content)) + zlib.compress(content))
    directory += struct.pack("<II", 1 << 20 | 1, len(stream))
    stream += record(0xF, 0x3E8, atoms) + record(0, 0x1772, directory)
    return ole_of(streams | {"PowerPoint Document": stream})


def rtf_with_objects(text, objects):
    def group(streams):
        name = streams["\1CompObj"][32:]
        data = streams["\1Ole10Native"][4:] if "\1Ole10Native" in streams else ole_of(streams)
        header = struct.pack("<III", 0x501, 2, len(name)) + name + struct.pack("<III", 0, 0, len(data))
        return r"{\object\objemb{\*\objdata " + (header + data).hex("\n", 39) + r"}{\result icon}}"

    return (r"{\rtf1 " + text + r"\par" + "".join(map(group, objects)) + "}").encode()


def ooxml_with_objects(host, member, before, tag, objects):
    markup = "".join(f'<{tag} xmlns:r="{RELATIONSHIPS}" r:id="r{number}"/>' for number in range(len(objects)))
    folder = member.partition("/")[0]
    parts = [("oleObject", f"{folder}/embeddings/oleObject{n}.bin", ole_of(each)) for n, each in enumerate(objects)]
    return with_markup(host, member, before, markup, parts)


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
    """As Excel writes it: the frame has no size of its own."""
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
