"""Files of every kind, made on the spot, and ways to look into the results."""

import io
import random
import struct
import tarfile
import zipfile
import zlib
from email.message import EmailMessage

import libarchive
import pikepdf
import pymupdf
import pytest
from extract_msg import OleWriter
from PIL import Image

from oakgall.devices.functions import installed

needs_office = pytest.mark.skipif(bool(installed()["office"].survey({}).missing), reason="LibreOffice is absent")


def pdf(*pages, edit=None, **save):
    with pymupdf.open() as made:
        for text in pages:
            made.new_page().insert_text((72, 72), text)
        if edit:
            edit(made)
        return made.tobytes(**save)


def locked_pdf(text, password):
    return pdf(text, encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw=password, owner_pw="owner")


def edited(content, edit):
    with pikepdf.open(io.BytesIO(content)) as opened:
        edit(opened)
        opened.save(saved := io.BytesIO())
    return saved.getvalue()


def signed_pdf(text):
    def sign(opened):
        value = opened.make_indirect(pikepdf.Dictionary(ByteRange=[0, 1, 2, 3], Contents=b"\0"))
        field = {"/Subtype": pikepdf.Name.Widget, "/FT": pikepdf.Name.Sig, "/T": "s", "/Rect": [0] * 4, "/V": value}
        opened.pages[0].Annots = [widget := opened.make_indirect(pikepdf.Dictionary(field))]
        opened.Root.AcroForm = pikepdf.Dictionary(Fields=[widget], SigFlags=3)

    return edited(pdf(text), sign)


def form_pdf(value):
    """Returns a form whose value is set but not drawn, which is how many programs fill one in."""

    def add(made):
        field = pymupdf.Widget()
        field.field_type, field.field_name = pymupdf.PDF_WIDGET_TYPE_TEXT, "name"
        field.rect = pymupdf.Rect(72, 100, 300, 130)
        made[0].add_widget(field)

    def fill(opened):
        opened.pages[0].Annots[0].V = value
        opened.Root.AcroForm.NeedAppearances = True

    return edited(pdf("Form", edit=add), fill)


def noise(mode="RGB", size=(48, 32)):
    pixels = Image.frombytes("RGBA", size, random.Random(1).randbytes(size[0] * size[1] * 4))
    return (pixels if "A" in mode else pixels.convert("RGB")).convert(mode)


def image(format, picture=None, **options):
    (picture or noise()).save(saved := io.BytesIO(), format, **options)
    return saved.getvalue()


def zip_of(members):
    with zipfile.ZipFile(saved := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return saved.getvalue()


def tar_of(members, compression="", encoding="utf-8"):
    saved = io.BytesIO()
    with tarfile.open(fileobj=saved, mode=f"w:{compression}", format=tarfile.GNU_FORMAT, encoding=encoding) as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return saved.getvalue()


def seven_zip_of(members):
    saved = io.BytesIO()
    with libarchive.custom_writer(saved.write, "7zip", options="compression=store") as archive:
        for name, content in members.items():
            archive.add_file_from_memory(name, len(content), content)
    return saved.getvalue()


def rar_of(members):
    """Builds an uncompressed RAR 4 archive, since no free program writes RAR."""

    def block(kind, flags, fields):
        header = struct.pack("<BHH", kind, flags, 7 + len(fields)) + fields
        return struct.pack("<H", zlib.crc32(header) & 0xFFFF) + header

    def member(name, content):
        sizes = struct.pack("<IIBI", len(content), len(content), 3, zlib.crc32(content))
        rest = struct.pack("<IBBHI", 0, 20, 0x30, len(name.encode()), 0o100644)
        return block(0x74, 0x8200, sizes + rest + name.encode()) + content

    files = b"".join(member(name, content) for name, content in members.items())
    return b"Rar!\x1a\x07\0" + block(0x73, 0, bytes(6)) + files + block(0x7B, 0, b"")


def mail(subject="Order", text="Please find it attached.", attachments=()):
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = "Ann <ann@example.org>", "bob@example.org", subject
    message.set_content(text)
    for name, content in attachments:
        if isinstance(content, EmailMessage):
            message.add_attachment(content, filename=name)
        else:
            message.add_attachment(content, "application", "octet-stream", filename=name)
    return message


def outlook(subject, body, attachments=(), encoding=None):
    """A .msg with Unicode strings, or with strings in a code page that it does not name."""
    writer = OleWriter()

    def string(folder, tag, text):
        kind, data = ("001E", text.encode(encoding)) if encoding else ("001F", text.encode("utf-16-le"))
        writer.addEntry(f"{folder}__substg1.0_{tag}{kind}", data)

    support = struct.pack("<IIQ", 0x340D0003, 6, 0 if encoding else 0x40000)
    writer.addEntry(
        "__properties_version1.0", struct.pack("<8x4I8x", 0, len(attachments), 0, len(attachments)) + support
    )
    for tag in ("0002", "0003", "0004"):
        writer.addEntry(f"__nameid_version1.0/__substg1.0_{tag}0102", b"")
    for tag, text in {"001A": "IPM.Note", "0037": subject, "1000": body, "0C1A": "Ann"}.items():
        string("", tag, text)
    for number, (name, content) in enumerate(attachments):
        folder = f"__attach_version1.0_#{number:08X}/"
        writer.addEntry(f"{folder}__properties_version1.0", struct.pack("<8xIIQ", 0x37050003, 6, 1))
        writer.addEntry(f"{folder}__substg1.0_37010102", content)
        string(folder, "3707", name)
    writer.write(saved := io.BytesIO())
    return saved.getvalue()


def docx(*paragraphs, font="DejaVu Sans", hidden=""):
    main = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    package = "http://schemas.openxmlformats.org/package/2006"
    style = f'<w:rFonts w:ascii="{font}" w:hAnsi="{font}"/>'
    runs = [(style, text) for text in paragraphs] + [("<w:vanish/>", hidden)] * bool(hidden)
    body = "".join(f"<w:p><w:r><w:rPr>{style}</w:rPr><w:t>{text}</w:t></w:r></w:p>" for style, text in runs)
    return zip_of(
        {
            "[Content_Types].xml": f'<Types xmlns="{package}/content-types"><Default Extension="rels" ContentType='
            '"application/vnd.openxmlformats-package.relationships+xml"/><Override PartName="/word/document.xml" '
            'ContentType="application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"/></Types>',
            "_rels/.rels": f'<Relationships xmlns="{package}/relationships"><Relationship Id="r" Type="http://schemas.'
            'openxmlformats.org/officeDocument/2006/relationships/officeDocument" Target="word/document.xml"/>'
            "</Relationships>",
            "word/document.xml": f'<w:document xmlns:w="{main}"><w:body>{body}</w:body></w:document>',
            "word/fontTable.xml": f'<w:fonts xmlns:w="{main}"><w:font w:name="{font}"/></w:fonts>',
        }
    )


def flat_odf(kind, body, head=""):
    spaces = {name: f"{name}:1.0" for name in ("office", "text", "table", "style", "presentation", "script")}
    spaces |= {"draw": "drawing:1.0", "svg": "svg-compatible:1.0"}
    declared = " ".join(f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{end}"' for name, end in spaces.items())
    return (
        f'<?xml version="1.0" encoding="UTF-8"?><office:document {declared} xmlns:xlink="http://www.w3.org/1999/xlink" '
        'xmlns:ooo="http://openoffice.org/2004/office" xmlns:dom="http://www.w3.org/2001/xml-events" '
        f'office:version="1.2" office:mimetype="application/vnd.oasis.opendocument.{kind}">{head}'
        f"<office:body><office:{kind}>{body}</office:{kind}></office:body></office:document>"
    ).encode()


def epub(text):
    return zip_of(
        {
            "mimetype": "application/epub+zip",
            "META-INF/container.xml": '<container><rootfiles><rootfile full-path="book.opf"/></rootfiles></container>',
            "book.opf": '<package><metadata/><manifest><item id="c" href="c.xhtml"/></manifest>'
            '<spine><itemref idref="c"/></spine></package>',
            "c.xhtml": f'<html xmlns="http://www.w3.org/1999/xhtml"><body><p>{text}</p></body></html>',
        }
    )


def xps(text):
    markup = "http://schemas.microsoft.com/xps/2005/06"
    glyphs = f'<Glyphs FontUri="/f.otf" FontRenderingEmSize="20" OriginX="50" OriginY="50" UnicodeString="{text}"'
    return zip_of(
        {
            "[Content_Types].xml": "<Types/>",
            "_rels/.rels": f'<Relationships><Relationship Type="{markup}/fixedrepresentation" Target="/s.fdseq"/>'
            "</Relationships>",
            "s.fdseq": '<FixedDocumentSequence><DocumentReference Source="/d.fdoc"/></FixedDocumentSequence>',
            "d.fdoc": '<FixedDocument><PageContent Source="/1.fpage"/></FixedDocument>',
            "1.fpage": f'<FixedPage Width="400" Height="300">{glyphs} Fill="#000000"/></FixedPage>',
            "f.otf": pymupdf.Font("cjk").buffer,
        }
    )


def inspected(workbench, name, content, **params):
    (document,) = workbench.run("inspect", [workbench.document(name, content)], **params)
    return document


def routed(workbench, document, **params):
    """Runs the next operation on the route that `inspect` found."""
    if document.failure or not document.facts["route"]:
        return [document]
    return workbench.run(document.facts["route"], [document], **params)


def converted(workbench, name, content, **params):
    (document,) = routed(workbench, inspected(workbench, name, content, **params), **params)
    return document


def opened(workbench, document):
    assert document.failure is None
    return pymupdf.open("pdf", workbench.read(document))


def text_of(workbench, document):
    return " ".join(" ".join(page.get_text() for page in opened(workbench, document)).split())


def codes(document):
    return [finding.code for finding in document.findings]
