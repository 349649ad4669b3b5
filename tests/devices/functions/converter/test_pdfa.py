import io

import pikepdf
import pymupdf
import pytest
import typst
from pikepdf import Dictionary, Name

from oakgall.model.failure import Fault
from tests.devices.functions.converter import samples
from tests.devices.functions.converter.samples import (
    codes,
    converted,
    edited,
    opened,
    pdf,
    text_of,
)
from tests.verapdf import needs_verapdf, violations

FACTUR_X = b"""<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="" xmlns:fx="urn:factur-x:pdfa:CrossIndustryDocument:invoice:1p0#" fx:Version="1.0"
 xmlns:e="http://www.aiim.org/pdfa/ns/extension/" xmlns:s="http://www.aiim.org/pdfa/ns/schema#"
 xmlns:p="http://www.aiim.org/pdfa/ns/property#"><e:schemas><rdf:Bag><rdf:li rdf:parseType="Resource">
<s:namespaceURI>urn:factur-x:pdfa:CrossIndustryDocument:invoice:1p0#</s:namespaceURI><s:prefix>fx</s:prefix>
<s:property><rdf:Seq><rdf:li p:name="Version"/></rdf:Seq></s:property>
</rdf:li></rdf:Bag></e:schemas></rdf:Description></rdf:RDF></x:xmpmeta>"""


def invoice(source):
    source.Root.Metadata = source.make_stream(FACTUR_X)
    twin = pikepdf.AttachedFileSpec(source, b"<a/>", filename="factur-x.xml", relationship=Name.Alternative)
    source.attachments["factur-x.xml"] = twin


def annotate(made):
    page = made[0]
    page.add_highlight_annot((70, 60, 120, 75))
    page.add_freetext_annot((70, 100, 200, 130), "Remark")
    page.add_text_annot((200, 60), "Note")
    page.insert_text((70, 300), "Hidden layer", oc=made.add_ocg("Draft", on=False))
    page.insert_text((70, 420), "Größe", fontname="tibi")


def print_colours(source):
    page = source.pages[0]
    tint = Dictionary(FunctionType=2, Domain=[0, 1], C0=[0, 0, 0, 0], C1=[1, 0, 0, 0], N=1)
    page.Resources.ColorSpace = Dictionary(Spot=[Name.Separation, Name.Teal, Name.DeviceCMYK, tint])
    page.contents_add(b"0 1 1 0 k 0 0 50 50 re f /Spot cs 1 scn 60 0 50 50 re f")


def script(source):
    action = Dictionary(S=Name.JavaScript, JS="1")
    source.Root.OpenAction = action
    source.pages[0].Annots = [Dictionary(Subtype=Name.Link, Rect=[0, 0, 9, 9], A=action)]


def faulty_pattern(source):
    """Its cell shows a character that its font lacks, where the validator alone would not look."""
    page = source.pages[0]
    fonts = Dictionary(Font=Dictionary(F=next(iter(page.Resources.Font.values()))))
    cell = {"PatternType": 1, "PaintType": 1, "TilingType": 1, "BBox": [0, 0, 20, 20], "XStep": 20, "YStep": 20}
    page.Resources.Pattern = Dictionary(P=source.make_stream(rb"BT /F 9 Tf (\001) Tj ET", Resources=fonts, **cell))
    page.contents_add(b"/Pattern cs /P scn 0 0 50 50 re f")


def unembedded_chinese(made):
    made.new_page().insert_text((72, 72), "你好", fontname="china-s")
    made[1].set_rotation(90)


CASES = {
    "standard fonts": (pdf("Plain"), []),
    "annotations and layers": (pdf("Marked", edit=annotate), []),
    "side panel": (pdf("Plain", edit=lambda made: made.set_pagemode("UseAttachments")), []),
    "print colours": (edited(pdf("Press"), print_colours), []),
    "form": (samples.form_pdf("Alice"), ["form-flattened"]),
    "script": (edited(pdf("Active"), script), ["actions-removed"]),
    "signed": (samples.signed_pdf("Signed"), ["signature-removed"]),
    "faulty pattern": (edited(pdf("Tiled"), faulty_pattern), ["page-rasterized"]),
    "unembedded chinese": (pdf("Latin", edit=unembedded_chinese), ["page-rasterized"]),
    "gradients": (typst.compile(b"= Title\n#rect(fill: gradient.linear(red, blue)) $x^2$"), []),
    "transparent image": (samples.image("PNG", samples.noise("RGBA")), []),
    "cmyk image": (samples.image("JPEG", samples.noise("CMYK")), []),
    "jpeg 2000": (samples.image("JPEG2000"), []),
    "text": ("Größe 中文".encode(), []),
    "e-book": (samples.epub("Chapter"), []),
}


def archived(workbench, content, format="pdfa-2b"):
    source = converted(workbench, "input", content)
    return source, *workbench.run("export", [source], format=format)


def pixels(workbench, document):
    return b"".join(page.get_pixmap(dpi=18, colorspace=pymupdf.csGRAY).samples for page in opened(workbench, document))


@pytest.mark.parametrize("case", CASES)
def test_an_archive_copy_looks_and_reads_like_its_source(workbench, case):
    content, findings = CASES[case]
    source, result = archived(workbench, content)
    assert codes(result) == findings
    assert sorted(text_of(workbench, result).split()) == sorted(text_of(workbench, source).split())
    differences = [abs(a - b) for a, b in zip(pixels(workbench, source), pixels(workbench, result), strict=True)]
    assert sum(differences) / len(differences) < 1


@needs_verapdf
def test_whatever_is_labelled_passes_verapdf(workbench, tmp_path):
    results = {case: archived(workbench, content)[1] for case, (content, _) in CASES.items()}
    results["invoice"] = archived(workbench, edited(pdf("Invoice"), invoice), "pdfa-3b")[1]
    (results["merged"],) = workbench.run("export", list(results.values()), format="pdfa-3b", title="All")
    for case, result in results.items():
        (tmp_path / f"{case}.pdf").write_bytes(workbench.read(result))
    (tmp_path / "unmended.pdf").write_bytes(pdf("a"))
    assert list(violations(tmp_path.glob("*.pdf"))) == ["unmended.pdf"]


def test_pdfa_3_keeps_an_invoice_s_xml_and_metadata_and_pdfa_2_refuses_to_lose_them(workbench):
    content = edited(pdf("Invoice"), invoice)
    with pikepdf.open(io.BytesIO(workbench.read(archived(workbench, content, "pdfa-3b")[1]))) as result:
        assert (result.Root.AF[0].AFRelationship, result.Root.AF[0].EF.F.read_bytes()) == (Name.Alternative, b"<a/>")
        assert b"<fx:Version>1.0</fx:Version>" in result.Root.Metadata.read_bytes()
    with pytest.raises(Fault, match=r"factur-x\.xml.*pdfa-3b"):
        archived(workbench, content)


def test_what_cannot_conform_fails_with_the_reason(workbench):
    with pytest.raises(Fault, match="each side must be 3-14400"):
        archived(workbench, pdf(edit=lambda made: made.new_page(width=20_000, height=9)))
