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
