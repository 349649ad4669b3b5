import random

import pytest
from lxml import etree

from oakgall.model.limits import Limits
from tests.devices.functions.typeset.press import image, sample, sample_assets, squeezed, zipped
from tests.workbench import CORPUS, needs_corpus


def article(body, back="", language="en"):
    return f"""<article xmlns:xlink="http://www.w3.org/1999/xlink" xml:lang="{language}">
      <front><article-meta><title-group><article-title>T</article-title></title-group></article-meta></front>
      <body>{body}</body><back>{back}</back></article>"""


def spans(page):
    lines = (line for block in page.get_text("dict")["blocks"] for line in block.get("lines", ()))
    return [span for line in lines for span in line["spans"]]


def test_the_sample_has_every_part(press):
    result = press.one(sample("article"), assets=sample_assets("article"))
    text, pdf = press.words(result), press.open(result)
    for expected in (
        "First Author1,*, Second Author2",
        "Example Institute of Conservation, Netherlands",
        "Keywords: ink; oxidation; conservation",
        "from gum [1]",
        "equation (1), as Figure 1 and Table 1 show",
        "It can be scraped off parchment.",
        "Author A, et al. 2020. An invented study of old recipes. Journal of Examples 6:1–19.",
        "Received 2026-01-05",
        "∑",
    ):
        assert expected in text
    assert [title for _, title, _ in pdf.get_toc()][1:3] == ["1\u2002Introduction", "2\u2002Results"]
    assert 1 in {link.get("page") for link in pdf[0].get_links()}
    assert not result.findings


def test_unknown_elements_keep_their_text(press):
    body = "<sec><new><a>one</a><b>two</b></new><p>three <odd>four</odd> <xref rid='gone'>five</xref></p></sec>six"
    assert "one two three four five six" in press.text(article(body))


def test_a_missing_figure_gets_a_placeholder_and_a_finding(press):
    result = press.one(article('<fig><graphic xlink:href="../figures/f1.tif"/></fig>'))
    assert "Image not supplied ../figures/f1.tif" in press.words(result)
    assert [finding.code for finding in result.findings] == ["missing-asset"]


@pytest.mark.parametrize(("format", "mode"), [("TIFF", "RGB"), ("TIFF", "1"), ("JPEG", "CMYK"), ("WEBP", "RGB")])
def test_a_figure_is_found_without_its_folder_and_extension(press, format, mode):
    result = press.one(article('<fig><graphic xlink:href="f1"/></fig>'), assets={"img/F1.x": image(format, mode)})
    assert len(press.open(result)[0].get_images()) == 1
    assert not result.findings


def test_a_damaged_figure_is_named_and_fails_only_content_that_shows_it(press):
    content = article('<fig><graphic xlink:href="f1.png"/></fig>')
    for data in (image()[:60], b"no image", image("TIFF")[:300]):
        assert "'f1.png'" in press.failure(content, assets={"f1.png": data}).message
        assert "plain" in press.text(article("<p>plain</p>"), assets={"f1.png": data})


def test_a_zip_stands_for_the_assets_in_it(press):
    content = article('<fig><graphic xlink:href="f1"/></fig>')
    archive = zipped({"figures/f1.tif": image("TIFF"), "../f2.png": image()})
    assert len(press.open(press.one(content, assets={"all.zip": archive}))[0].get_images()) == 1
    assert "Two assets" in press.failure(content, assets={"all.zip": archive, "figures/f1.tif": b""}).message
    press.workbench.limits = Limits(unpacked_bytes=100)
    assert press.failure(content, assets={"all.zip": archive}).code == "limit-exceeded"


def test_a_note_from_the_back_is_set_at_the_foot_of_its_page(press):
    body = '<p>Claim<xref ref-type="fn" rid="n">7</xref>, again<xref ref-type="fn" rid="n">7</xref></p>'
    page = press.open(press.one(article(body, '<fn-group><fn id="n"><p>Proof</p></fn></fn-group>')))[0]
    [note] = page.search_for("Proof")
    assert note.y0 > 0.85 * page.rect.height


def test_tex_is_set_as_a_formula_or_else_shown_with_a_finding(press):
    good = press.one(article(r"<disp-formula><tex-math>$$\frac{\alpha}{2}$$</tex-math></disp-formula>"))
    assert "α2" in squeezed(press.words(good))
    bad = press.one(article(r"<p><inline-formula><tex-math>\mine{x}</tex-math></inline-formula></p>"))
    assert r"\mine{x}" in press.words(bad)
    assert [finding.code for finding in bad.findings] == ["formula-as-source"]


def test_ragged_and_overlapping_table_cells_are_all_set(press):
    rows = '<thead><tr><th rowspan="9">h1</th></tr></thead><tr><td>c1</td><td rowspan="2">c2</td></tr>'
    text = press.text(article(f'<table-wrap><table>{rows}<tr><td colspan="3">c3</td></tr><tr/></table></table-wrap>'))
    assert "h1 c1 c2 c3" in text


def test_chinese_has_its_own_font_indent_and_words(press):
    back = "<ref-list><ref><mixed-citation>书</mixed-citation></ref></ref-list>"
    page = press.open(press.one(article(f"<p>墨水\n   变黑{'，纸张老化' * 20}。</p>", back, "zh-CN")))[0]
    first, second, *_ = (span for span in spans(page) if "纸张" in span["text"])
    assert first["text"].startswith("墨水变黑")
    assert first["font"].startswith("NotoSerifCJKsc")
    assert first["origin"][0] - second["origin"][0] == pytest.approx(2 * first["size"])
    assert "参考文献" in page.get_text()


def test_a_cals_entry_is_in_the_column_that_it_names(press):
    columns = '<colspec colname="a"/><colspec colname="c" colnum="3"/>'
    rows = '<row><entry>A</entry><entry>B</entry><entry>C</entry></row><row><entry colname="c">Z</entry></row>'
    page = press.open(press.one(article(f"<table><tgroup>{columns}<tbody>{rows}</tbody></tgroup></table>")))[0]
    left = {word[4]: word[0] for word in page.get_text("words")}
    assert left["Z"] == left["C"]


@needs_corpus
@pytest.mark.parametrize("path", sorted(CORPUS.glob("content/elife*")), ids=lambda path: path.name)
def test_real_articles_keep_all_their_text(press, path):
    pdf = press.open(press.one(path.read_bytes()))
    text = squeezed("".join(page.get_text() for page in pdf))
    root = etree.parse(path, etree.XMLParser(remove_comments=True, remove_pis=True)).getroot()
    assert {word for run in root.itertext() for word in run.split() if squeezed(word) not in text} == set()
    for page in pdf:
        assert max(word[2] for word in page.get_text("words")) < page.rect.width - 60


TAGS = """sec title label p italic sup xref fn fn-group list list-item def-list def-item term def fig caption graphic
    table-wrap table thead tr td table-wrap-foot disp-formula math mi mfrac msub mtable mtr boxed-text disp-quote code
    ref-list ref element-citation mixed-citation name surname person-group year pub-id ext-link contrib-group contrib
    aff author-notes abstract kwd-group kwd title-group article-title date sub-article body new"""


def jumble(chance, words, depth):
    parts = []
    for _ in range(chance.randint(1, 3)):
        if depth and chance.random() < 0.75:
            tag, links = chance.choice(TAGS.split()), f'id="i{chance.randrange(9)}" rid="i{chance.randrange(9)}"'
            parts.append(f'<{tag} {links} ref-type="fn">{jumble(chance, words, depth - 1)}</{tag}>')
        elif chance.random() < 0.8:
            words.append(f"w{len(words)}x")
            parts.append(f" {words[-1]} ")
    return "".join(parts)


@pytest.mark.parametrize("seed", range(40))
def test_any_mix_of_elements_is_printed_with_all_its_text(press, seed):
    chance, words = random.Random(seed), []
    front, body, back = (jumble(chance, words, 4) for _ in range(3))
    text = press.text(article(body, back).replace("</article-meta>", f"{front}</article-meta>"))
    assert [word for word in words if word not in squeezed(text)] == []
