import re

from tests.devices.functions.typeset.press import sample, sample_assets


def catalogue(sections, products):
    def section(s):
        listed = "".join(f"<product><name>Ware {s * products + p}</name></product>" for p in range(products))
        return f"<section><title>Part {s}</title>{listed}</section>"

    return f"<catalogue><title>Wares</title>{''.join(map(section, range(sections)))}</catalogue>"


def test_the_sample_has_images_prices_and_keywords(press):
    result = press.one(sample("catalogue"), assets=sample_assets("catalogue"))
    assert not result.findings
    assert "14.50 EUR INK-100" in press.words(result)
    assert "Archival supplies 3, 4" in press.words(result)


def test_contents_heads_bookmarks_and_index_point_to_the_right_pages(press):
    pdf = press.open(press.one(catalogue(3, 40)))
    pages = {number: " ".join(page.get_text().split()) for number, page in enumerate(pdf, 1)}
    starts = {title: page for _, title, page in pdf.get_toc()}
    assert list(starts) == ["Contents", "Part 0", "Part 1", "Part 2", "Index"]
    assert re.search(rf"Part 2\W+{starts['Part 2']} ", pages[2])
    assert pages[starts["Part 2"] - 1].startswith("Wares Part 1 Ware")
    index = re.findall(r"Ware (\d+) (\d+)", pages[starts["Index"]])
    assert [int(ware) for ware, _ in index] == list(range(120))
    assert all(f"Ware {ware} " in pages[int(page)] for ware, page in index)


def test_missing_images_are_reported(press):
    result = press.one(sample("catalogue"))
    assert [finding.code for finding in result.findings] == ["missing-asset"] * 2
    assert "bottle.svg" in press.words(result)


def test_a_long_description_continues_on_the_next_page(press):
    assert "the end" in press.text(sample("catalogue").replace("A warm brown", "many words " * 1500 + "the end"))


def test_the_xsd_refuses_with_line_and_xpath(press):
    failure = press.failure(sample("catalogue").replace(">9.90<", ">cheap<"))
    assert "line 22, /catalogue/section[1]/product[2]/price" in failure.message


def test_large_content_is_deferred_with_a_deadline_to_fit(press, workbench):
    content = catalogue(1, 1).replace("<title>", " " * (2 << 20) + "<title>", 1)
    [deferred] = workbench.run("typeset", [workbench.document("c.xml", content.encode())])
    assert deferred.facts["deferred"]
    assert deferred.facts["page_count"] > 1000
    assert press.one(content).facts == {"media_type": "application/pdf", "page_count": 4}
