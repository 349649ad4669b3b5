"""HTML and Markdown on paper. Most of this holds with Chromium and without it."""

from pathlib import Path
from subprocess import check_output

import pytest

from tests.samples import files
from tests.samples.files import codes, opened, text_of
from tests.samples.webpages import both_ways, needs_chromium, paragraphs, printed

IN_MAIL = {"in_mail": True}
MARKDOWN = {"media_type": "text/markdown"}


def colour_at(page, x, y):
    return page.get_pixmap(dpi=96).pixel(x, y)


@needs_chromium
def test_modern_css_backgrounds_and_a_canvas_are_printed(workbench):
    html = """<!doctype html><style>body { margin: 0 }
        .cards { display: grid; grid-template-columns: repeat(auto-fit, minmax(140px, 1fr));
          & > div { height: 50px; background: color-mix(in srgb, blue 50%, white) } }</style>
        <div class=cards><div>One</div><div>Two</div></div><canvas id=chart></canvas><p id=sum></p>
        <script>chart.getContext("2d").fillRect(0, 0, 50, 50); sum.textContent = "Sum " + (5 + 7)</script>"""
    result = printed(workbench, html, margins="0")
    (page,) = opened(workbench, result)
    assert (text_of(workbench, result), codes(result)) == ("One Two Sum 12", [])
    assert page.search_for("One")[0].y0 == page.search_for("Two")[0].y0
    assert colour_at(page, 200, 40) == pytest.approx((128, 128, 255), abs=2)
    assert colour_at(page, 25, 75) == (0, 0, 0)


@needs_chromium
def test_a_decorative_font_that_is_absent_is_replaced_by_one_with_letters(workbench):
    html = "<p style='font-family: Impact'>One<p style='font-family: Papyrus, fantasy'>Two"
    (page,) = opened(workbench, printed(workbench, html))
    assert {"Liberation" in span["font"] for span in page.get_texttrace()} == {True}


@both_ways
def test_an_emoji_has_a_transparent_background(workbench, function):
    """With `compose`, this fails if the internal function of WeasyPrint that we replace changes."""
    html = "<body style='margin: 0; font-size: 100px; line-height: 1'>😀"
    result = printed(workbench, html, function=function, margins="0")
    (page,) = opened(workbench, result)
    assert (colour_at(page, 6, 6), codes(result)) == ((255, 255, 255), [])
    assert colour_at(page, 60, 15)[2] < 150


@needs_chromium
def test_the_pdf_has_a_title_tags_bookmarks_and_links_without_our_address(workbench):
    html = """<title>Terms</title><h1>One</h1><a href="#two">in</a> <a href="other.html">beside</a>
        <a href="https://example.org/">out</a><h2 id=two>Two</h2>"""
    plain, pdf = (opened(workbench, printed(workbench, html, tags=tags)) for tags in (False, True))
    assert plain.xref_get_key(plain.pdf_catalog(), "StructTreeRoot")[0] == "null"
    assert (pdf.metadata["title"], pdf.get_toc()) == ("Terms", [[1, "One", 1], [2, "Two", 1]])
    assert pdf.xref_get_key(pdf.pdf_catalog(), "StructTreeRoot")[0] == "xref"
    addresses = [pdf.xref_get_key(link, "A/URI")[1] for link, *_ in pdf[0].annot_xrefs()]
    assert addresses == ["null", "other.html", "https://example.org/"]


@both_ways
def test_assets_give_styles_fonts_and_images(workbench, function):
    font = Path(check_output(["fc-match", "--format=%{file}", "Caladea"], text=True))
    assets = {
        "css/site.css": "@font-face { font-family: Own; src: url(../own.ttf?v=2) } p { font-family: Own }",
        "own.ttf": font.read_bytes(),
        "a b.png": files.image("PNG"),
        "cid:scan@mail": files.image("TIFF"),
    }
    html = '<link rel=stylesheet href="css/site.css"><p>Shown <img src="a b.png"><img src="cid:scan@mail">'
    result = printed(workbench, html, assets, function)
    (page,) = opened(workbench, result)
    (span, *_) = page.get_texttrace()
    assert (len(page.get_image_info()), codes(result)) == (2, [])
    assert span["font"].startswith(("Own", "Caladea"))


@both_ways
def test_an_asset_may_be_named_from_another_folder_unless_that_is_ambiguous(workbench, function):
    names = "site/css/a.css", "b.css", "one/c.css", "two/c.css", "other/d.css"
    assets = {name: f"#{name[-5]}::after {{ content: '{name[-5]}' }}" for name in names}
    links = "".join(
        f"<link rel=stylesheet href={link}>" for link in ("css/a.css", "../css/b.css", "c.css", "css/d.css")
    )
    result = printed(workbench, f"{links}<p id=a><p id=b><p id=c><p id=d>", assets, function)
    assert (text_of(workbench, result), codes(result)) == ("a b", ["link-not-fetched"])


@needs_chromium
def test_a_page_loads_although_chromium_delays_its_load_event_until_a_frame_is_drawn(workbench):
    for _ in range(3):  # Whether it does depends on the order in which the requests fail.
        result = printed(workbench, "<link rel=stylesheet href=a.css><object data=a.svg></object>Words", facts=IN_MAIL)
        assert (text_of(workbench, result), codes(result)) == ("Words", ["link-not-fetched"])


@needs_chromium
def test_an_embedded_pdf_or_a_damaged_image_is_reported(workbench):
    assets = {"a.pdf": files.pdf("Words"), "b.png": b"not an image"}
    (finding,) = printed(workbench, "<embed src=a.pdf><img src=b.png>Words", assets).findings
    assert finding.message.endswith("not shown: a.pdf, b.png.")


@needs_chromium
def test_a_page_does_not_get_the_asset_of_that_name_from_the_job_before(workbench):
    for word in "first", "second":
        style = f"p::after {{ content: '{word}' }}"
        result = printed(workbench, "<link rel=stylesheet href=a.css><p>", {"a.css": style})
        assert text_of(workbench, result) == word
    assert codes(printed(workbench, "<link rel=stylesheet href=a.css><p>")) == ["link-not-fetched"]


@both_ways
@pytest.mark.parametrize(
    ("own", "params", "size"),
    [
        ("", {}, (595, 842)),
        ("", {"paper": "letter", "landscape": "true"}, (792, 612)),
        ("size: A5 landscape", {}, (595, 420)),
        ("size: A5 landscape", {"paper": "letter"}, (792, 612)),
        ("size: A5", {"landscape": "true"}, (595, 420)),
    ],
)
def test_parameters_overrule_the_page_size_of_the_document(workbench, function, own, params, size):
    result = printed(workbench, f"<style>@page {{ {own} }}</style>Words", function=function, **params)
    assert opened(workbench, result)[0].rect[2:] == pytest.approx(size, abs=1.5)


@both_ways
def test_a_wide_section_keeps_its_own_page_size(workbench, function):
    html = "<style>@page wide { size: A4 landscape }</style><p>One</p><p style='page: wide; width: 950px'>Two</p>"
    widths = [page.rect.width for page in opened(workbench, printed(workbench, html, function=function))]
    assert widths == pytest.approx([595, 842], abs=1.5)


@both_ways
@pytest.mark.parametrize(("margins", "corner"), [("", (72, 72)), ("0", (0, 0)), ("2in,36pt", (36, 144))])
def test_margins_overrule_those_of_the_document(workbench, function, margins, corner):
    html = "<style>@page { margin: 1in } body { margin: 0 }</style>Words"
    (page,) = opened(workbench, printed(workbench, html, function=function, margins=margins))
    assert page.search_for("Words")[0][:2] == pytest.approx(corner, abs=2)


@both_ways
def test_a_header_and_a_footer_are_on_every_page_and_clear_of_the_content(workbench, function):
    assets = {"top.html": "<img src=logo.png><div>Head of <span class=title></span></div>"}
    footer = "Page <span class=pageNumber></span> of <span class=totalPages></span>"
    html = f"<title>Terms</title><style>@page {{ margin: 0 }}</style>{paragraphs(40)}"
    result = printed(
        workbench, html, assets | {"logo.png": files.image("PNG")}, function, header="top.html", footer=footer
    )
    pdf = opened(workbench, result)
    assert (len(pdf), codes(result)) == (2, [])
    for number, page in enumerate(pdf, 1):
        (head,), (foot,) = page.search_for("Head of Terms"), page.search_for(f"Page {number} of 2")
        assert all(head.y1 < line.y0 and line.y1 < foot.y0 for line in page.search_for("line"))
        assert len(page.get_image_info()) == 1
    assert printed(workbench, html, function=function, header="typo.html").failure.code == "missing-asset"


@needs_chromium
@pytest.mark.parametrize(
    "html",
    [
        "<table width=4000><tr><td>line0<td align=right>line99</table>",
        "<style>@page { size: A5; margin: 30mm }</style><table width=2000><tr><td>line0<td align=right>line99</table>",
        "<html dir=rtl><table width=2500><tr><td>line0<td align=left>line99</table>",
        "<style>@page { size: A5; margin: 30mm }</style><div dir=rtl><table width=900><td>line0<td align=left>line99",
        "<div style='overflow-x: auto'><table width=1500><tr><td>line0<td align=right>line99</table></div>",
        f"<pre>{' '.join(f'line{number}' for number in range(100)) * 9}</pre>",
        f"<style>div {{ height: 50px; overflow: auto }}</style><div>{paragraphs(100)}</div>",
        f"<style>html, body {{ height: 100%; overflow: hidden }}</style>{paragraphs(100)}",
        "<body style='height: 100vh; overflow: hidden; display: flex; flex-direction: column'>"
        f"<main style='flex: 1; overflow: auto'>{paragraphs(100)}</main>",
        f"<div style='position: fixed; inset: 0; overflow: auto'>{paragraphs(100)}</div>",
        f"<style>span {{ display: block; height: 50px; overflow: auto }}</style><span>{paragraphs(100)}</span>",
        f"<textarea>line0{chr(10) * 30}line99</textarea>",
        f"<details><summary>More</summary>{paragraphs(100)}</details>",
        "<iframe src=frame.html></iframe>",
        "<frameset><frame src=frame.html></frameset>",
        "<html xmlns='http://www.w3.org/1999/xhtml'><head><title/></head><body>line0 line99</body></html>",
    ],
    ids=lambda html: html[:40],
)
def test_what_a_screen_would_scroll_is_all_on_the_pages(workbench, html):
    result = printed(workbench, html, {"frame.html": paragraphs(100)})
    text = text_of(workbench, result)
    assert ("line0" in text, "line99" in text, codes(result)) == (True, True, [])


@needs_chromium
@pytest.mark.parametrize(
    "extra",
    [
        "<style>html, body { height: 100%; overflow: hidden; position: relative }</style>"
        "<div style='position: absolute; bottom: -200px; height: 400px; width: 9px; background: red'></div>",
        "<style>html, body { height: 100% } body { overflow-x: clip }</style>"
        "<div style='position: absolute; right: -200px; height: 9px; width: 400px; background: red'></div>",
    ],
    ids=["below", "beside"],
)
def test_decoration_that_reaches_past_the_page_does_not_change_its_layout(workbench, extra):
    style = (
        "<style>@page { size: A4 landscape; margin: 0 } body { margin: 0; display: flex; align-items: center }</style>"
    )
    (page,) = opened(workbench, printed(workbench, f"<!doctype html>{style}{extra}Words"))
    (words,) = page.search_for("Words")
    assert (words.x0, words.y0) == pytest.approx((0, 291), abs=4)


@needs_chromium
def test_a_report_in_columns_is_shrunk_and_not_wrapped(workbench):
    line = " ".join(["1234567890"] * 11)
    assert opened(workbench, printed(workbench, f"<pre>{line}</pre>"))[0].get_text() == f"{line}\n"


@needs_chromium
def test_text_that_is_cut_off_is_a_finding_and_text_that_is_hidden_on_purpose_is_not(workbench):
    cropped = f"<div style='height: 50px; overflow: hidden'>{paragraphs(100)}</div>"
    assert codes(printed(workbench, cropped)) == ["text-missing"]
    assert codes(printed(workbench, "Name <input size=5 value='Bartholomew Featherstonehaugh'>")) == ["text-missing"]
    ways = "display: none", "opacity: 0", "max-height: 0; overflow: hidden", "position: absolute; left: -9999px"
    hidden = "".join(f"<div style='{way}'>Nobody is meant to read these words</div>" for way in ways)
    assert codes(printed(workbench, f"{hidden}<p>Shown")) == []


@both_ways
def test_encodings_and_missing_glyphs_are_reported(workbench, function):
    result = printed(workbench, "<p>Año".encode("cp850"), function=function, encoding="cp850")
    assert (text_of(workbench, result), codes(result)) == ("Año", [])
    assert codes(printed(workbench, "<p>Año".encode("cp850"), function=function)) == ["encoding-guessed"]
    assert codes(printed(workbench, "<p>a \U0010fffd", function=function)) == ["glyph-missing"]


@both_ways
def test_a_page_with_a_remote_colour_profile_or_style_is_still_printed(workbench, function):
    html = """<style>@color-profile --far { src: url(far.icc) }</style>Words
        <svg><style>@import "far.css";</style><text y="20">drawn</text></svg>"""
    result = printed(workbench, html, function=function)
    assert (text_of(workbench, result), codes(result)) == ("Words drawn", ["link-not-fetched"])


@both_ways
def test_markdown_is_rendered(workbench, function):
    markdown = """---\nauthor: Ann\n---\n# Title\n\n**Bold** and the <script> tag.[^1]\n\n|a|b|\n|-|-|\n|1|2|\n
[^1]: Note\n\n""" + "".join(f"{'  ' * depth}- level{depth}\n" for depth in range(12))
    result = printed(workbench, markdown, function=function, facts=MARKDOWN, paper="a5")
    pdf, text = opened(workbench, result), text_of(workbench, result)
    assert text.startswith("author: Ann Title Bold and the <script> tag.[1] a b 1 2")
    assert ("level11" in text, "Note" in text, codes(result)) == (True, True, [])
    assert (pdf.get_toc(), pdf[0].rect.width) == ([[1, "Title", 1]], pytest.approx(420, abs=1))


def test_without_chromium_scripts_and_a_signal_are_reported(workbench):
    result = printed(workbench, "<p>Words<script>draw()</script>", function="compose", wait_for="window.ready")
    assert (text_of(workbench, result), codes(result)) == ("Words", ["scripts-not-run"])
    assert "'wait-for'" in result.findings[0].message
    data = "<p>Words<script type='application/ld+json'>{}</script>"
    assert codes(printed(workbench, data, function="compose")) == []


@pytest.mark.parametrize("margin", ["45pt", "0 !important", "2in !important"])
@pytest.mark.parametrize(
    "wide",
    [
        "<table width=1500 border=1><tr><td>left</table>",
        "<table id=own width=1500 border=1><tr><td>left</table>",
        "<svg width=1500 height=50><rect width=1500 height=50 /></svg>",
        f"<div style='overflow: hidden; white-space: nowrap'>{'words ' * 40}</div>",
    ],
)
def test_weasyprint_shrinks_wide_content_to_fit_between_the_margins(workbench, margin, wide):
    html = f"<style>@page {{ margin: {margin} }}</style>{wide}"
    (page,) = opened(workbench, printed(workbench, html, function="compose"))
    assert max(box[2] for _, box in page.get_bboxlog()) == pytest.approx(595 - 45, abs=3)


@pytest.mark.parametrize(
    "html",
    [
        f"<style>@page {{ margin: 0 !important }}</style><p style='text-align: justify'>{'words ' * 200}",
        "<style>@page { bleed: 1in; marks: crop }</style><p style='text-align: right'>words",
        "<style>html { width: 100px }</style><p style='position: fixed; right: 0'>words",
        "<p style='margin: 0 -9999px; padding: 0 9999px; background: red'>words",
    ],
)
def test_weasyprint_does_not_shrink_text_that_fits(workbench, html):
    pdf = opened(workbench, printed(workbench, html, function="compose"))
    assert {span["size"] for span in pdf[0].get_texttrace()} == {10.5}
    assert not pdf.resolve_names()
