import random
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from oakgall.devices.formats.templates import SHIPPED, STARTER
from oakgall.devices.formats.templates.missing_glyphs import has_empty_box
from tests.devices.functions.typeset.press import NOTE, image, sample, sample_assets, template, zipped
from tests.verapdf import needs_verapdf, violations

XSD = """<schema xmlns="http://www.w3.org/2001/XMLSchema" {}</schema>"""
XSLT = """<stylesheet xmlns="http://www.w3.org/1999/XSL/Transform" version="1.0">{}</stylesheet>"""
MARKUP = '#panic("x") *b* $y$ @z <l> \\ `r` {a} [b] // c'


def mine(*arguments, **options):
    return {"templates": {"mine": template(*arguments, **options)}}


def test_fields_and_tree_readers(press):
    content = '<note id="7"><to>A</to><to>B</to><price unit="EUR">5</price></note>'
    assert (
        press.text(content, **mine("#data.id #data.to.join() #data.price.text #each(data.price).len()")) == "7 AB 5 1"
    )
    tree = mine("#data.children.at(0)#data.children.at(1).tag#data.children.at(2)", NOTE + 'reader = "tree"')
    assert press.text("<note>a<b/>c</note>", **tree) == "abc"


def test_structure_picks_the_template_and_an_ambiguity_lists_the_candidates(press):
    templates = {"first": template("One"), "second": template("Two")}
    assert "first, second" in press.failure("<note/>", templates=templates).message
    assert press.text("<note/>", templates=templates, template="second") == "Two"
    assert press.failure("<note/>", templates=templates, template="secnd").remedy == "Did you mean 'second'?"
    assert press.failure("<memo/>", templates=templates).code == "no-template"
    assert "line 1, /memo" in press.failure("<memo/>", template="invoice").message


def test_a_project_template_replaces_the_shipped_one_of_its_name(press):
    ours = template("Ours", '[[accepts]]\nroot = "Invoice"')
    assert press.text(sample("invoice"), templates={"invoice": ours}) == "Ours"


def test_needed_fields_tell_tables_apart(press):
    badge = mine("Badge #data.first().guest", '[[accepts]]\nsyntax = "csv"\nneeds = ["guest"]')
    assert "Hello" in press.text("name,body\nA,Hello\n", **badge)
    assert press.text("Guest,seat\nA,1\n", **badge) == "Badge A"


def test_xsd_with_an_include_and_a_namespace_then_xslt(press):
    files = {
        "a b/main.xsd": XSD.format('targetNamespace="urn:n"><include schemaLocation="part.xsd"/>'),
        "a b/part.xsd": XSD.format("""elementFormDefault="qualified"><element name="note"><complexType><sequence>
            <element name="n" type="int" maxOccurs="9"/></sequence></complexType></element>"""),
        "sum.xsl": XSLT.format("""<template match="/"><element name="r" namespace="">
            <value-of select="sum(*/*) + document('more.xml')"/></element></template>"""),
        "more.xml": "<n>10</n>",
    }
    options = mine("#data.text", NOTE + 'xsd = "a b/main.xsd"\nxslt = "sum.xsl"', files)
    assert press.text('<note xmlns="urn:n"><n>1</n><n>2</n></note>', **options) == "13"
    assert "line 2, /note/n[2]" in press.failure('<note xmlns="urn:n"><n>1</n>\n<n>x</n></note>', **options).message


def test_a_template_brings_fonts_and_images(press):
    from fontTools.ttLib import TTFont

    font = TTFont(subprocess.check_output(["fc-match", "-f%{file}", "Liberation Sans"], text=True))
    for record in font["name"].names:
        record.string = "House" if record.nameID in (1, 4, 6, 16) else record.string
    font.save(path := press.workbench.store.root / "house.ttf")
    files = {"fonts/house.ttf": path.read_bytes(), "mark.png": image()}
    page = press.open(press.one("<note/>", **mine('#text(font: "House")[A] #image("mark.png")', files=files)))[0]
    assert page.get_fonts()[0][3].endswith("House")
    assert len(page.get_images()) == 1


@pytest.mark.parametrize(
    ("name", "old"),
    [("invoice", "Bookbinding"), ("article", "Flesh side"), ("catalogue", "Cotton rag"), ("letter", "Yours sincerely")],
)
def test_content_is_never_markup(press, name, old):
    first, *_ = press.all(sample(name).replace(old, MARKUP.replace("<", "&lt;")))
    assert MARKUP.replace(" ", "") in press.words(first).replace(" ", "")


def test_nothing_of_a_job_is_left_for_the_next(press):
    options = mine('#data.text #read("/.assets/0")')
    assert press.text("<note>first</note>", assets={"a": b"secret"}, **options) == "first secret"
    assert press.text("<note>again</note>", assets={"a": b"public"}, **options) == "again public"
    assert "not found" in press.failure("<note>third</note>", **options).message


def test_a_template_reads_no_file_but_its_own(press, tmp_path):
    (outside := tmp_path / "outside.xml").write_text(XSD.format("><!-- secret -->"))
    climb = "../" * 12 + str(outside)
    copy = XSLT.format(f"""<template match="/"><copy-of select="document('{outside}')"/></template>""")
    for options in (
        mine(f'#read("{outside}")'),
        mine(f'#read("{climb}")'),
        mine("", NOTE + f'xsd = "{climb}"'),
        mine(
            "",
            NOTE + 'xsd = "a.xsd"',
            {"a.xsd": XSD.format(f'><include schemaLocation="{outside}"/><element name="note"/>')},
        ),
        mine("", NOTE + 'xslt = "a.xsl"', {"a.xsl": copy}),
    ):
        assert press.failure("<note/>", **options).code in ("template-error", "bad-template")
    assert "outside it" in press.failure("<note/>", template="mine", **mine("", files={"../x": ""})).message


@pytest.mark.skipif(sys.platform != "linux", reason="the filter is Linux's")
def test_a_warm_engine_can_open_no_connection():
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"import socket; socket.create_connection({server.getsockname()})"
        warm = "from oakgall.devices.functions.typeset.operations import warm; warm({}); "
        assert subprocess.run([sys.executable, "-c", connect]).returncode == 0
        assert b"PermissionError" in subprocess.run([sys.executable, "-c", warm + connect], capture_output=True).stderr


def test_a_character_that_no_font_has_is_named_after_fallback(press):
    assert press.text("<note>Ω 墨 ע ∰</note>", **mine("#data.text")).count(" ") == 3
    for format in ("pdf", "pdfua-1"):
        options = mine('#set document(title: "T")\n#data.text \\u{379}')
        failure = press.failure("<note>a\u0378b</note>", format=format, **options)
        assert failure.code == "missing-glyph"
        assert "U+0378" in failure.message
        assert "U+0379" in failure.message


def test_the_empty_box_is_found_among_any_glyphs():
    import typst

    chance, fonts = random.Random(1), typst.Fonts()
    for count in (3, 45, 100, 300, 700):
        words = [chr(0x4E00 + number) for number in range(count)]
        words += chance.choices(words, k=count)
        for box in ("", "\u0378"):
            words.insert(chance.randrange(len(words)), box)
            source = f'#set text(font: "Noto Sans CJK SC")\n{"".join(words)}'.encode()
            assert has_empty_box(typst.compile(source, font_paths=fonts, pdf_tags=False)) == bool(box)


@pytest.mark.parametrize("folder", [*sorted(SHIPPED.iterdir()), STARTER], ids=lambda folder: folder.name)
def test_the_sample_of_each_zipped_template_is_typeset(workbench, folder):
    files = {f"top/{file.relative_to(folder)}": file.read_bytes() for file in folder.rglob("*") if file.is_file()}
    [result] = workbench.run("typeset-sample", [workbench.document("copy.zip", zipped(files))])
    assert (result.failure, result.findings, result.name) == (None, (), "copy.pdf")
    assert result.facts["description"]


@pytest.mark.parametrize(
    ("archive", "expected"),
    [
        (b"text", "its zip cannot be read"),
        (zipped({"main.typ": ""}), "it has no template.toml"),
        (template(""), "it has no sample"),
        (
            template("", NOTE + "xds = 1", {"sample.xml": "<note/>"}),
            "template.toml: There is no key 'xds' in item 1 of 'accepts'.",
        ),
        (template("", NOTE + "xsd = 1"), "'xsd' of item 1 of 'accepts' cannot be 1. Give text."),
        (template("", NOTE + 'reader = "bill"'), "cannot be 'bill'. Choose from: fields, tree"),
        (template("", "[accepts]"), "template.toml: 'accepts' cannot be {}. Give a list."),
        (template("\n#oops", files={"sample.xml": "<note/>"}), "in main.typ, line 3: unknown variable: oops"),
        (template("", files={"sample.xml": "<memo/>"}), "accepts <note>"),
        (
            template("", files={"sample.xml": "<note/>", "unused.typ": '#import "@local/x:1.0.0"'}),
            "imports the package",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_template_says_why(workbench, archive, expected):
    [result] = workbench.run("typeset-sample", [workbench.document("mine.zip", archive)])
    assert expected in result.failure.message


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (b"", "empty-file"),
        (b"%PDF-1.7\n", "unsupported-type"),
        (image(), "unsupported-type"),
        (zipped({"a": ""}), "unsupported-type"),
        (b"<a><b>", "malformed-xml"),
    ],
    ids=["empty", "pdf", "png", "zip", "truncated"],
)
def test_other_kinds_of_file_are_refused(press, content, code):
    assert press.failure(content).code == code


@needs_verapdf
def test_verapdf_passes_every_template_in_every_standard(press, workbench, tmp_path):
    contents = {name: sample(name) for name in ("invoice", "article", "catalogue", "letter")}
    contents["cii"] = Path(__file__).with_name("cii.xml").read_text()
    paths = []
    for name, content in contents.items():
        for format in ("pdfa-2b", "pdfa-3b", "pdfua-1"):
            result, *_ = press.all(content, assets=sample_assets(name) | {"logo.png": image()}, format=format)
            if format != "pdfua-1":
                [result] = workbench.run("export", [result], format=format)
            assert result.failure is None
            assert ("pdfuaid" if format == "pdfua-1" else "pdfaid") in press.open(result).get_xml_metadata()
            paths.append(tmp_path / f"{name}-{format}.pdf")
            paths[-1].write_bytes(workbench.read(result))
    assert violations(paths) == {}
