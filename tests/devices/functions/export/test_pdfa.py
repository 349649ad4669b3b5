import io

import pikepdf
import pymupdf
import pypdfium2
import pytest
from fontTools.cffLib import CFFFontSet
from pikepdf import Dictionary, Name

from oakgall.model.failure import Fault
from tests.samples import files, pdfs
from tests.samples.files import codes, converted, edited, opened, pdf, text_of
from tests.samples.pdfs import CASES
from tests.verapdf import needs_verapdf, violations


def archived(workbench, content, format="pdfa-2b", **params):
    source = converted(workbench, "input", content)
    return source, *workbench.run("export", [source], format=format, **params)


def as_pdfa(workbench, content, format="pdfa-2b", **params):
    return workbench.read(archived(workbench, content, format, **params)[1])


def pixels(workbench, document):
    return b"".join(page.get_pixmap(dpi=18, colorspace=pymupdf.csGRAY).samples for page in opened(workbench, document))


def difference(workbench, source, result):
    differences = [abs(a - b) for a, b in zip(pixels(workbench, source), pixels(workbench, result), strict=True)]
    return sum(differences) / len(differences)


def letters(workbench, document):
    return sorted(filter(str.isalnum, text_of(workbench, document)))


@pytest.mark.parametrize("case", CASES)
def test_an_archive_copy_looks_and_reads_like_its_source(workbench, case):
    content, findings = CASES[case]
    source, result = archived(workbench, content)
    assert codes(result) == findings
    assert letters(workbench, result) == letters(workbench, source)
    assert difference(workbench, source, result) < 0.7
    # It conforms now, so a second pass finds nothing to repair.
    assert as_pdfa(workbench, workbench.read(result)) == workbench.read(result)


@needs_verapdf
def test_whatever_is_labelled_passes_verapdf(workbench, tmp_path):
    others = {
        "place to sign": pdfs.PLACE_TO_SIGN,
        "huge": pdfs.HUGE_PAGE,
        "xfa": pdfs.xfa_form(True),
    }
    contents = {case: content for case, (content, _) in CASES.items()} | others
    results = {case: archived(workbench, content)[1] for case, content in contents.items()}
    results["invoice"] = archived(workbench, pdfs.invoice(), "pdfa-3b")[1]
    (results["merged"],) = workbench.run("export", list(results.values()), format="pdfa-3b", title="All")
    for case, result in results.items():
        (tmp_path / f"{case}.pdf").write_bytes(workbench.read(result))
    (tmp_path / "unrepaired.pdf").write_bytes(pdf("a"))
    assert violations(tmp_path.glob("*.pdf")).keys() == {"unrepaired.pdf"}


def test_a_valid_font_keeps_its_program(workbench):
    for case in ("valid font", "too few widths", "incomplete cid set"):
        with pikepdf.open(io.BytesIO(as_pdfa(workbench, CASES[case][0]))) as result:
            font = result.pages[0].Resources.Font.F
            assert "/FontFile2" in font.get("/DescendantFonts", [font])[0].FontDescriptor


def test_a_substitute_font_draws_the_character_that_a_glyph_s_name_stands_for(workbench):
    def rename(source):
        source.pages[0].Resources.Font.F.Encoding = Dictionary(Differences=[65, Name.uni5929])

    def bounds(content):
        with pikepdf.open(io.BytesIO(as_pdfa(workbench, content))) as result:
            program = result.pages[0].Resources.Font.F.FontDescriptor.FontFile3.read_bytes()
        font = CFFFontSet()
        font.decompile(io.BytesIO(program), None)
        return font[0].CharStrings[font[0].charset[1]].calcBounds(None)

    latin = pdfs.unembedded("NoSuchFont", b"A")
    assert bounds(edited(latin, rename))[1] < bounds(latin)[1] == 0  # Only the Chinese one reaches below the baseline.


def test_pdfium_still_reads_invisible_letters_that_stand_alone(workbench):
    """OCR programs often place the last letter of each word by itself."""
    recognised = pdfs.drawing(b"BT /helv 9 Tf 3 Tr 50 300 Td (Wor) Tj 16 0 Td (d) Tj ET")
    page = pypdfium2.PdfDocument(as_pdfa(workbench, recognised))[0]
    assert page.get_textpage().get_text_range().split() == ["Sample", "Word"]


def test_a_composite_font_needs_no_descriptor(workbench):
    def strip(source):
        del source.pages[0].Resources.Font.japan.DescendantFonts[0].FontDescriptor

    content = pdf("Latin", edit=lambda made: made[0].insert_text((72, 200), "、", fontname="japan"))
    assert text_of(workbench, archived(workbench, edited(content, strip))[1]) == "Latin 、"


def test_a_page_of_over_200_inches_keeps_its_size(workbench):
    source, result = archived(workbench, pdfs.HUGE_PAGE)
    assert opened(workbench, result)[0].rect == pymupdf.Rect(0, 0, 20_000, 1000)
    assert difference(workbench, source, result) < 0.5


def test_a_viewer_s_marker_for_an_empty_signature_field_is_neither_archived_nor_missed(workbench):
    assert text_of(workbench, archived(workbench, pdfs.PLACE_TO_SIGN)[1]).split() == ["Contract"]


@pytest.mark.parametrize("flags", [0, 1 << 17], ids=["list", "drop-down"])
def test_a_choice_that_is_left_to_the_viewer_shows_the_label_of_what_was_chosen(workbench, flags):
    def choose(source):
        field = source.pages[0].Annots[0]
        field.FT, field.Ff, field.V, field.Opt = Name.Ch, flags, "be", [["at", "Austria"], ["be", "Belgium"]]

    text = text_of(workbench, archived(workbench, edited(files.form_pdf(""), choose))[1])
    assert "Belgium" in text
    assert "Austria" not in text


def archived_field(workbench, **entries):
    """The page of a PDF/A that was made of a form with one field."""

    def change(source):
        for key, value in entries.items():
            source.pages[0].Annots[0][f"/{key}"] = value

    return opened(workbench, archived(workbench, edited(files.form_pdf(""), change))[1])[0]


@pytest.mark.parametrize(("value", "notes"), [("Short", 0), ("Too long for its field. " * 9, 1)])
def test_a_value_that_its_field_cuts_off_is_kept_as_a_note(workbench, value, notes):
    page = archived_field(workbench, V=value, DA="/Helv 11 Tf")
    assert [note.info["content"] for note in page.annots()] == [value] * notes


def test_a_password_is_not_printed(workbench):
    page = archived_field(workbench, V="secret", Ff=1 << 13)
    assert (page.get_text().split(), list(page.annots())) == (["Form", "******"], [])


def test_a_check_box_without_an_appearance_shows_its_value(workbench):
    def picture(value):
        def change(source):
            field = source.pages[0].Annots[0]
            field.FT, field.V = Name.Btn, value
            del field.AP

        return pixels(workbench, archived(workbench, edited(files.form_pdf(""), change))[1])

    assert picture(Name.Ja) != picture(Name.Off)


def test_the_value_of_a_field_that_is_on_no_page_is_reported(workbench):
    form = pdfs.with_catalog(AcroForm=lambda _: Dictionary(Fields=[Dictionary(FT=Name.Tx, T="id", V="42")]))
    assert codes(archived(workbench, form)[1]) == ["annotations-removed"]


def test_a_file_s_own_metadata_is_kept_although_it_is_not_declared(workbench):
    with pikepdf.open(io.BytesIO(as_pdfa(workbench, CASES["own metadata"][0]))) as result:
        metadata = result.open_metadata()
        found = metadata["dc:creator"], metadata["{urn:acme:}Case"], metadata["{urn:acme:}Tags"]
    assert found == (["Ann"], "A-42", {"urgent"})


def test_a_transfer_function_that_changed_the_colours_is_reported(workbench):
    assert codes(archived(workbench, pdfs.INVERTED)[1]) == ["colours-changed"]


def signed(content):
    """Adds a signature over the whole file, and leaves its PDF/A label. Nothing here checks the cryptography."""

    def add_field(source):
        value = Dictionary(Type=Name.Sig, ByteRange=[0, 1_111_111, 2_222_222, 3_333_333], Contents=b"\0" * 8)
        field = Dictionary(Subtype=Name.Widget, FT=Name.Sig, T="s", F=4, Rect=[0] * 4, V=source.make_indirect(value))
        source.pages[0].Annots = [field := source.make_indirect(field)]
        source.Root.AcroForm = Dictionary(Fields=[field], SigFlags=3)

    with pikepdf.open(io.BytesIO(content)) as source:
        add_field(source)
        source.save(saved := io.BytesIO(), object_stream_mode=pikepdf.ObjectStreamMode.disable)
    data = saved.getvalue()
    start = data.index(b"<0000000000000000>")
    return data.replace(b"1111111 2222222 3333333", b"%07d %07d %07d" % (start, start + 18, len(data) - start - 18))


def test_a_signed_file_that_conforms_keeps_its_bytes(workbench):
    content = signed(as_pdfa(workbench, pdf("Contract")))
    _, result = archived(workbench, content)
    assert (workbench.read(result), result.facts["signed"], codes(result)) == (content, True, [])
    assert codes(archived(workbench, content, "pdfa-3b")[1]) == ["signature-removed"]
    assert codes(archived(workbench, content, title="New")[1]) == ["signature-removed"]


def test_a_file_without_device_colours_conforms_without_an_output_intent(workbench):
    def calibrate(source):
        del source.Root.OutputIntents
        grey = [Name.CalGray, Dictionary(WhitePoint=[1, 1, 1])]
        source.pages[0].Resources.ColorSpace = Dictionary(DefaultGray=grey)

    content = edited(as_pdfa(workbench, pdf("Calibrated")), calibrate)
    assert as_pdfa(workbench, content) == content


def test_a_note_that_is_too_long_is_cut_and_reported(workbench):
    def lengthen(source):
        source.pages[0].Annots[0].Contents = source.make_indirect(pikepdf.String("x" * 40_000))

    _, result = archived(workbench, edited(CASES["annotation without appearance"][0], lengthen))
    with pikepdf.open(io.BytesIO(workbench.read(result))) as written:
        assert (codes(result), len(bytes(written.pages[0].Annots[0].Contents))) == (["text-missing"], 32_766)


def test_pdfa_3_attaches_the_file_of_a_note_that_it_removes(workbench):
    def pin(made):
        made[0].add_file_annot((9, 9), b"Pinned", "pinned.txt").set_flags(pymupdf.PDF_ANNOT_IS_HIDDEN)

    _, result = archived(workbench, pdf("Page", edit=pin), "pdfa-3b")
    assert (codes(result), opened(workbench, result).embfile_get("pinned.txt")) == (["annotations-removed"], b"Pinned")


def undeclared_property(source):
    with source.open_metadata() as metadata:
        metadata["pdfx:Company"] = "Undeclared"


FALSE_CLAIMS = {
    "data after the end": lambda content: content + b"\n\nmore",
    "stream without its line end": lambda content: content.replace(b"\nendstream", b" endstream"),
    "undeclared metadata": lambda content: edited(content, undeclared_property),
    "history without a date": lambda content: pdfs.with_xmp(
        '<xmpMM:History><rdf:Seq><rdf:li stEvt:when="Monday"/></rdf:Seq></xmpMM:History>', content
    ),
    "no output intent": lambda content: edited(content, lambda source: source.Root.OutputIntents.clear()),
    "cmyk": lambda content: edited(content, lambda source: source.pages[0].contents_add(b"0 0 0 1 k 0 0 9 9 re f")),
    "missing glyph": lambda content: edited(
        content, lambda source: source.pages[0].contents_add(b"BT /helv 9 Tf (z) Tj ET")
    ),
}


@pytest.mark.parametrize("fault", FALSE_CLAIMS)
def test_a_file_that_only_claims_to_conform_is_repaired(workbench, fault):
    content = FALSE_CLAIMS[fault](as_pdfa(workbench, pdf("Claim")))
    assert as_pdfa(workbench, content) != content


def test_pdfa_3_keeps_an_invoice_s_xml_and_metadata_and_pdfa_2_refuses_to_lose_them(workbench):
    with pikepdf.open(io.BytesIO(as_pdfa(workbench, pdfs.invoice(), "pdfa-3b"))) as result:
        assert (result.Root.AF[0].AFRelationship, result.Root.AF[0].EF.F.read_bytes()) == (Name.Alternative, b"<a/>")
        assert b"<fx:Version>1.0</fx:Version>" in result.Root.Metadata.read_bytes()
    with pytest.raises(Fault, match=r"factur-x\.xml.*pdfa-3b"):
        archived(workbench, pdfs.invoice())


def test_pdfa_2_keeps_an_attached_file_that_is_pdfa_2_itself(workbench):
    annex = as_pdfa(workbench, pdf("Annex"))
    content = pdf("Cover", edit=lambda made: made.embfile_add("annex.pdf", annex))
    assert opened(workbench, archived(workbench, content)[1]).embfile_get("annex.pdf") == annex


def test_a_dynamic_form_s_data_is_listed_on_a_page_and_kept(workbench):
    source, result = archived(workbench, pdfs.xfa_form(dynamic=True), "pdfa-3b")
    listing = "Form data claim Claimant: Zoë Quill item price: 12.50 what: Ink"
    for document in (source, result, converted(workbench, "again.pdf", workbench.read(source))):
        assert text_of(workbench, document) == f"Please wait {listing}"
    assert (codes(source), codes(result)) == (["xfa-form"], ["xfa-form", "xfa-removed"])
    assert opened(workbench, result).embfile_get("xfa-form.xml") == pdfs.XFA.encode()


def test_a_dynamic_form_s_data_is_listed_as_its_fields_show_it(workbench):
    template = """<field name="land"><items><text>Belgium</text></items><items save="1"><text>2</text></items></field>
    <exclGroup name="pay"><field><caption><value><text>Cash</text></value></caption>
    <items><text>1</text></items></field>
    </exclGroup><field name="pin"><ui><passwordEdit/></ui></field><field name="photo"><ui><imageEdit/></ui></field>
    <field name="Text1"><caption><value><text>Town</text></value></caption><bind ref="$.home.place"/></field>"""
    data = """<land>2</land><pay>1</pay><pin>1234</pin><photo>AAAA</photo><home>Flat<place>Ghent</place></home>
    <note><body xmlns="http://www.w3.org/1999/xhtml">Lead<p>One<br/>T<b>wo</b></p><ul><li>Three</li></ul></body></note>"""
    state = '<form><field name="unbound"><value override="1"><text>Typed</text></value></field></form>'
    xml = pdfs.XFA.replace("</subform>", template + "</subform>").replace("</claim>", data + "</claim>")
    form = pdfs.xfa_form(True, xml.replace("</xdp:xdp>", state + "</xdp:xdp>"))
    assert text_of(workbench, converted(workbench, "form.pdf", form)).endswith(
        "land: Belgium (2) pay: Cash (1) pin: **** photo: (a picture, which is kept in the form's XML) "
        "home: Flat Town: Ghent note: Lead One Two Three unbound: Typed"
    )


def test_pdfa_2_keeps_a_form_s_xml_where_the_standard_says(workbench):
    with pikepdf.open(io.BytesIO(as_pdfa(workbench, pdfs.xfa_form(dynamic=False)))) as result:
        assert result.Root.Names.XFAResources.Names[1].read_bytes() == pdfs.XFA.encode()


def test_damaged_objects_never_crash_the_repairs(workbench):
    """Gives each entry in turn a value of the wrong type."""
    (merged,) = workbench.run(
        "export",
        [converted(workbench, case, CASES[case][0]) for case in ("cid 0", "mixed inks", "script", "type 3 font")],
    )
    with pikepdf.open(io.BytesIO(workbench.read(merged))) as source:
        places = [(each.objgen, key) for each in source.objects if isinstance(each, Dictionary) for key in sorted(each)]
    outcomes = set()
    for number, key in places[::2]:
        content = edited(workbench.read(merged), lambda each, at=number, key=key: each.get_object(at).update({key: 7}))
        try:
            if not (document := files.inspected(workbench, "damaged.pdf", content)).failure:
                workbench.run("export", [document], format="pdfa-3b")
                outcomes.add("archived")
        except Fault as fault:
            outcomes.add(fault.failure.code)
    assert {"archived"} <= outcomes <= {"archived", "damaged-file"}
