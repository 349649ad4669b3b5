"""PDFs that each break one of PDF/A's rules, or hold something that merging and archiving must not lose."""

import io
import zlib

import pikepdf
import pymupdf
import typst
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from pikepdf import Array, Dictionary, Name
from PIL import Image

from tests.samples import files
from tests.samples.files import edited, pdf

FACTUR_X = b"""<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="" xmlns:fx="urn:factur-x:pdfa:CrossIndustryDocument:invoice:1p0#" fx:Version="1.0">
<fx:DocumentFileName>factur-x.xml</fx:DocumentFileName></rdf:Description></rdf:RDF></x:xmpmeta>"""
OWN_PROPERTIES = """<dc:creator>Ann</dc:creator><acme:Case>A-42</acme:Case>
<acme:Tags><rdf:Bag><rdf:li>urgent</rdf:li></rdf:Bag></acme:Tags>"""
XFA = """<xdp:xdp xmlns:xdp="http://ns.adobe.com/xdp/"><template xmlns="http://www.xfa.org/schema/xfa-template/3.3/">
<subform name="claim"><field name="who"><caption><value><text>Claimant:</text></value></caption></field></subform>
</template><d:datasets xmlns:d="http://www.xfa.org/schema/xfa-data/1.0/"><d:data>
<claim><who>Zoë Quill</who><unused/><item price="12.50"><what>Ink</what></item></claim>
</d:data></d:datasets></xdp:xdp>"""


def drawing(content, resources=lambda source: {}, **page_entries):
    """A page with a line of text and these instructions. `resources` makes what they name."""

    def edit(source):
        page = source.pages[0]
        for kind, named in resources(source).items():
            page.Resources[f"/{kind}"] = Dictionary(
                dict(page.Resources.get(f"/{kind}", {})) | dict(Dictionary(**named))
            )
        page.contents_add(content)
        for key, value in page_entries.items():
            page.obj[f"/{key}"] = value

    return edited(pdf("Sample"), edit)


def with_catalog(**entries):
    def edit(source):
        for key, make in entries.items():
            source.Root[f"/{key}"] = make(source)

    return edited(pdf("Sample"), edit)


def invoice(xml=b"<a/>"):
    """Like some real ones, it does not declare its XMP properties."""

    def edit(source):
        source.Root.Metadata = source.make_stream(FACTUR_X)
        file = pikepdf.AttachedFileSpec(source, xml, filename="factur-x.xml", relationship=Name.Alternative)
        source.attachments["factur-x.xml"] = file

    return edited(pdf("Invoice"), edit)


def xfa_form(dynamic, xml=XFA):
    def edit(source):
        head, tail = xml.encode().split(b"<d:datasets")
        packets = ["template", source.make_stream(head), "datasets", source.make_stream(b"<d:datasets" + tail)]
        source.Root.AcroForm = source.Root.get("/AcroForm", Dictionary(Fields=[]))
        source.Root.AcroForm.XFA, source.Root.NeedsRendering = packets, dynamic

    return edited(pdf("Please wait") if dynamic else files.form_pdf("Zoe"), edit)


def tagged(*headings):
    """A page for each heading, with a link and a table whose cells name their headers."""
    body = '#link("https://example.org")[Link] #table(columns: 2, table.header[A][B], [1], [])'
    return typst.compile("\n#pagebreak()\n".join(f"= {heading}\n{body}" for heading in headings).encode())


def with_xmp(properties, content=None):
    """Adds these properties, which may use the prefixes dc, acme, xmpMM and stEvt."""
    description = f"""<rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:acme="urn:acme:"
    xmlns:xmpMM="http://ns.adobe.com/xap/1.0/mm/" xmlns:stEvt="http://ns.adobe.com/xap/1.0/sType/ResourceEvent#"
    >{properties}</rdf:Description></rdf:RDF>"""

    def edit(source):
        packet = source.Root.Metadata.read_bytes() if "/Metadata" in source.Root else FACTUR_X
        source.Root.Metadata = source.make_stream(packet.replace(b"</rdf:RDF>", description.encode()))

    return edited(content or pdf("Sample"), edit)


def _true_type(source):
    """Its glyphs are a box for missing characters, and a triangle for A. Both are 600 units wide."""
    glyphs = {}
    for name, points in {
        ".notdef": [(50, 0), (50, 700), (500, 700), (500, 0)],
        "A": [(0, 0), (300, 700), (600, 0)],
    }.items():
        pen = TTGlyphPen(None)
        pen.moveTo(points[0])
        for point in points[1:]:
            pen.lineTo(point)
        pen.closePath()
        glyphs[name] = pen.glyph()
    builder = FontBuilder(1000)
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap({65: "A"})
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics({".notdef": (600, 50), "A": (600, 0)})
    builder.setupHorizontalHeader()
    builder.setupPost()
    builder.save(program := io.BytesIO())
    return Dictionary(FontName=Name("/AAAAAA+Shapes"), Flags=32, FontFile2=source.make_stream(program.getvalue()))


def simple_font(text=b"AA", flags=32, **entries):
    def resources(source):
        descriptor = _true_type(source)
        descriptor.Flags = flags
        usual = {"Encoding": Name.WinAnsiEncoding, "FirstChar": 65, "LastChar": 66, "Widths": [600, 600]}
        font = Dictionary(Type=Name.Font, Subtype=Name.TrueType, BaseFont=descriptor.FontName, **usual | entries)
        font.FontDescriptor = descriptor
        return {"Font": {"F": font}}

    return drawing(b"BT /F 200 Tf 50 300 Td (%b) Tj ET" % text, resources)


def composite_font(codes, width=600, cid_set=b"\xc0"):
    def resources(source):
        descriptor = _true_type(source)
        descriptor.CIDSet = source.make_stream(cid_set)
        collection = Dictionary(Registry="Adobe", Ordering="Identity", Supplement=0)
        common = {"Type": Name.Font, "BaseFont": descriptor.FontName}
        inner = Dictionary(
            Subtype=Name.CIDFontType2, FontDescriptor=descriptor, CIDSystemInfo=collection, DW=width, **common
        )
        return {
            "Font": {
                "F": Dictionary(Subtype=Name.Type0, Encoding=Name("/Identity-H"), DescendantFonts=[inner], **common)
            }
        }

    return drawing(b"BT /F 200 Tf 50 300 Td <%b> Tj ET" % codes, resources)


def unembedded(name, text=b"Unembedded"):
    font = Dictionary(Type=Name.Font, Subtype=Name.TrueType, BaseFont=Name(f"/{name}"), Encoding=Name.WinAnsiEncoding)
    font.FirstChar, font.LastChar, font.Widths = 32, 126, [550] * 95
    font.FontDescriptor = Dictionary(FontName=font.BaseFont, Flags=32)
    return drawing(b"BT /F 12 Tf 50 300 Td (%b) Tj ET" % text, lambda source: {"Font": {"F": font}})


def east_asian(made):
    page = made.new_page()
    for line, (font, text) in enumerate({"china-s": "你好", "japan": "ひらがな", "korea": "한국어"}.items(), 1):
        page.insert_text((72, 72 * line), text, fontname=font)


def _type_3(source):
    glyphs = Dictionary(a=source.make_stream(b"500 0 d0 1 0 0 0 k 0 0 500 500 re f"))
    font = Dictionary(
        Type=Name.Font, Subtype=Name.Type3, FontBBox=[0, 0, 500, 500], FontMatrix=[0.001, 0, 0, 0.001, 0, 0]
    )
    font.CharProcs, font.Encoding = glyphs, Dictionary(Differences=[97, Name.a])
    font.FirstChar, font.LastChar, font.Widths = 97, 98, [700, 700]
    return {"Font": {"F": font}}


def _tint(*full):
    return Dictionary(FunctionType=2, Domain=[0, 1], C0=[0] * len(full), C1=list(full), N=1)


def _inks(count):
    def resources(source):
        mix = source.make_stream(
            b"{%b 0 0 0}" % (b"pop " * (count - 1)), FunctionType=4, Domain=[0, 1] * count, Range=[0, 1] * 4
        )
        return {"ColorSpace": {"Inks": [Name.DeviceN, [Name(f"/Ink{n}") for n in range(count)], Name.DeviceCMYK, mix]}}

    return drawing(b"/Inks cs %b scn 0 0 300 300 re f" % (b"1 " * count), resources)


def _spots(source):
    spots = {"A": _tint(1, 0, 0, 0), "B": _tint(0, 0, 1, 0)}
    return {"ColorSpace": {key: [Name.Separation, Name.Brand, Name.DeviceCMYK, tint] for key, tint in spots.items()}}


def _picture(data, size=(48, 32), **entries):
    def resources(source):
        image = source.make_stream(
            data, Type=Name.XObject, Subtype=Name.Image, Width=size[0], Height=size[1], **entries
        )
        return {"XObject": {"Picture": image}}

    return drawing(b"q 300 0 0 300 0 0 cm /Picture Do Q", resources)


def _grey_mask(source):
    common = {"Subtype": Name.Image, "Width": 2, "Height": 1, "BitsPerComponent": 8, "ColorSpace": Name.DeviceGray}
    return {"XObject": {"Picture": source.make_stream(b"\0\0", Mask=source.make_stream(b"\0\xff", **common), **common)}}


def _layers(source):
    layer = source.make_indirect(Dictionary(Type=Name.OCG, Name="Layer"))
    return Dictionary(OCGs=[layer], D=Dictionary(Name="Configuration 2"), Configs=[Dictionary(Order=[])])


def _without_descendant(source):
    del source.pages[0].Resources.Font.F.DescendantFonts


def _lzw(data):
    """Nine-bit codes without any compression: a clear code before each byte, and the end code."""
    bits = "".join(f"100000000{byte:09b}" for byte in data) + "100000001"
    return int(bits.ljust(-(-len(bits) // 8) * 8, "0"), 2).to_bytes(-(-len(bits) // 8))


def _pattern(source):
    """Its cell shows a character that its font lacks."""
    cell = {"PatternType": 1, "PaintType": 1, "TilingType": 1, "BBox": [0, 0, 90, 90], "XStep": 90, "YStep": 90}
    return {"Pattern": {"P": source.make_stream(rb"0 0 45 45 re f BT /helv 9 Tf (\001) Tj ET", Resources={}, **cell)}}


def _gradient(source):
    shading = Dictionary(ShadingType=2, ColorSpace=Name.DeviceGray, Coords=[0, 0, 15_000, 0], Function=_tint(1))
    return {"Pattern": {"P": Dictionary(PatternType=2, Shading=shading)}}


def _annotated(made):
    page = made[0]
    page.add_highlight_annot((70, 60, 120, 75))
    page.add_freetext_annot((70, 100, 200, 130), "Remark")
    page.add_text_annot((200, 60), "Note")
    page.insert_text((70, 300), "Hidden layer", oc=made.add_ocg("Draft", on=False))
    page.insert_text((70, 420), "Größe", fontname="tibi")


def _annotation(subtype, **entries):
    return drawing(
        b"", Annots=[Dictionary(Type=Name.Annot, Subtype=Name(f"/{subtype}"), Rect=[50, 50, 300, 300], **entries)]
    )


def _place_to_sign(made):
    field = pymupdf.Widget()
    field.field_type, field.field_name, field.rect = pymupdf.PDF_WIDGET_TYPE_SIGNATURE, "s", pymupdf.Rect(9, 9, 40, 19)
    made.xref_set_key(made[0].add_widget(field).xref, "AP", "null")


_JPEG = files.image("JPEG", Image.new("RGB", (48, 32), "teal"))
_RGB = {"ColorSpace": Name.DeviceRGB, "BitsPerComponent": 8}
_SCRIPT = Dictionary(S=Name.JavaScript, JS="1")
_OTHER_FILE = Dictionary(S=Name.GoToR, D=[0, Name.Fit], F=Dictionary(Type=Name.Filespec, F="other.pdf"))
_BOX = b" 0 0 300 300 re f "
_TILED = b" /Pattern cs /P scn" + _BOX

CASES = {
    "standard fonts": (pdf("Plain"), []),
    "font with the same metrics": (unembedded("Calibri-Bold"), []),
    "font that is not installed": (unembedded("NoSuchFont"), ["font-substituted"]),
    "font that shows only spaces": (unembedded("NoSuchFont", b"  "), []),
    "east asian fonts": (pdf("Latin", edit=east_asian), ["font-substituted"]),
    "valid font": (simple_font(), []),
    "missing glyph": (simple_font(b"AB"), []),
    "wrong widths": (simple_font(Widths=[900, 900]), []),
    "too few widths": (simple_font(Widths=[600]), []),
    "symbolic font with an encoding": (simple_font(flags=4), []),
    "cid 0": (composite_font(b"000100000001"), []),
    "wrong cid widths": (composite_font(b"00010001", width=800), []),
    "incomplete cid set": (composite_font(b"0001", cid_set=b"\x80"), []),
    "half a character code": (composite_font(b"000100"), []),
    "font that cannot be read": (edited(composite_font(b"4142"), _without_descendant), ["pdf-repaired"]),
    "unused font that cannot be read": (edited(composite_font(b""), _without_descendant), []),
    "type 3 font": (drawing(b"BT /F 200 Tf 50 300 Td (aba) Tj ET", _type_3), []),
    "font inherited by a pattern": (drawing(_TILED, _pattern), []),
    "cmyk": (drawing(b"0 1 1 0 k" + _BOX), []),
    "overprint": (drawing(b"/G gs 0 1 1 0 k" + _BOX, lambda _: {"ExtGState": {"G": Dictionary(op=True, OPM=1)}}), []),
    "two spot colours of one name": (drawing(b"/A cs 1 scn" + _BOX + b"/B cs 1 scn 0 400 300 300 re f", _spots), []),
    "mixed inks": (_inks(2), []),
    "graphics state": (
        drawing(
            b"/G gs /Odd ri" + _BOX, lambda _: {"ExtGState": {"G": Dictionary(TR=_tint(1), BM=[Name.Odd, Name.Normal])}}
        ),
        [],
    ),
    "gradients": (typst.compile(b"= Title\n#rect(fill: gradient.linear(red, blue)) $x^2$"), []),
    "transparent image": (files.image("PNG", files.noise("RGBA")), []),
    "cmyk image": (files.image("JPEG", files.noise("CMYK")), []),
    "jpeg 2000": (files.image("JPEG2000"), []),
    "jpeg 2000 of two channels": (
        _picture(files.image("JPEG2000", Image.new("LA", (48, 32), (90, 255))), Filter=Name.JPXDecode),
        [],
    ),
    "cmyk jpeg 2000": (
        _picture(files.image("JPEG2000", Image.new("CMYK", (48, 32), "teal")), Filter=Name.JPXDecode),
        [],
    ),
    "grey image as a mask": (drawing(b"q 300 0 0 300 0 0 cm /Picture Do Q", _grey_mask), []),
    "stamp image": (
        _picture(
            zlib.compress(_JPEG), Filter=[Name.FlateDecode, Name.DCTDecode], BBox=[0, 0, 1, 1], Interpolate=True, **_RGB
        ),
        [],
    ),
    "lzw": (_picture(_lzw(_JPEG), Filter=[Name.LZWDecode, Name.DCTDecode], **_RGB), []),
    "inline image": (
        drawing(b"q 300 0 0 300 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G /I true /F /LZW ID %b EI Q" % _lzw(b"@")),
        [],
    ),
    "marked content": (
        drawing(b"/Span /MC0 BDC" + _BOX + b"EMC", lambda _: {"Properties": {"MC0": Dictionary(A=1)}}),
        [],
    ),
    "unknown operator": (drawing(b"BX odd EX 0 --0 300 300 re f"), []),
    "large values": (
        drawing(b"/Span <</A 3000000000>> DP" + _BOX, Odd=Array([2**40, "x" * 40_000, Name("/" + "n" * 200)])),
        [],
    ),
    "large number with a sign": (drawing(b"+3000000000 M"), []),
    "long string": (drawing(b"BT /helv 1 Tf [(%b)] TJ ET" % (b" " * 33_000)), []),
    "odd hex string": (drawing(b"/Span <</A <12 3>>> DP"), []),
    "text that looks like an odd hex string": (drawing(b"BT /helv 9 Tf 50 50 Td (<a>) Tj ET"), []),
    "layer configurations": (with_catalog(OCProperties=_layers), []),
    "own metadata": (with_xmp(OWN_PROPERTIES), []),
    "structured metadata": (with_xmp('<acme:Owner acme:name="Ann"/>'), ["metadata-removed"]),
    "attachment without data": (_annotation("FileAttachment", FS=Dictionary(Type=Name.Filespec, F="a", EF={})), []),
    "deep nesting": (drawing(b"q 1 0 0 1 2 2 cm " * 70 + _BOX + b"Q " * 70), []),
    "states never restored": (drawing(b"q " * 40 + _TILED, _pattern), []),
    "pattern nested too deeply": (drawing(b"q " * 40 + _TILED + b"Q " * 40, _gradient), ["page-rasterized"]),
    "page labels": (
        with_catalog(PageLabels=lambda source: Dictionary(Nums=[0, source.make_indirect(Dictionary(S=Name.r))])),
        [],
    ),
    "mark info": (with_catalog(MarkInfo=lambda _: Dictionary(Type=Name.MarkInfo, Marked=False)), []),
    "tags": (tagged("One", "Two"), []),
    "annotations and layers": (pdf("Marked", edit=_annotated), []),
    "annotation without appearance": (_annotation("Square", C=[1, 0, 0]), []),
    "hidden annotation": (_annotation("Text", F=2, Contents="Secret"), ["annotations-removed"]),
    "script": (_annotation("Link", A=_SCRIPT, Border=[0, 0, 0]), ["actions-removed"]),
    "link to another file": (_annotation("Link", A=_OTHER_FILE, Border=[0, 0, 0]), []),
    "script on opening": (with_catalog(OpenAction=lambda _: _SCRIPT), ["actions-removed"]),
    "form": (files.form_pdf("Alice"), ["form-flattened"]),
    "static xfa form": (xfa_form(dynamic=False), ["form-flattened", "xfa-removed"]),
    "signed": (files.signed_pdf("Signed"), ["signature-removed"]),
    "text": ("Größe 中文".encode(), []),
    "e-book": (files.epub("Chapter"), []),
}
"""Each file, with the findings that its PDF/A must have. It must look and read as before."""

PLACE_TO_SIGN = pdf("Contract", edit=_place_to_sign)
HUGE_PAGE = drawing(b"/Pattern cs /P scn 0 0 20000 999 re f", _gradient, MediaBox=[0, 0, 20_000, 1000])
INVERTED = drawing(
    b"/G gs" + _BOX,
    lambda _: {"ExtGState": {"G": Dictionary(TR=Dictionary(FunctionType=2, Domain=[0, 1], C0=[1], C1=[0], N=1))}},
)
