"""Web pages that come in an archive with their files."""

from tests.samples import files
from tests.samples.files import codes, inspected, opened, text_of
from tests.samples.webpages import both_ways, needs_chromium


def unpacked(workbench, members):
    return workbench.run("unpack", [inspected(workbench, "site.zip", files.zip_of(members))])


@both_ways
def test_a_page_prints_with_its_files_and_other_members_keep_their_pages(workbench, function):
    png = files.image("PNG")
    html = """<!doctype html><link rel=stylesheet href="../css/site.css?v=2"><link rel=next href=photo.png><p>Words
        <img src="März files/a%20b.png"> <a href="photo.png">Photo</a>
        <!-- <img src="old.png"> -->"""
    members = {
        "site/pages/a.html": html.encode(),
        "site/pages/März files/a b.png": png,
        "site/css/site.css": b"@import 'more/extra.css';",
        "site/css/more/extra.css": b"p::after { content: ' styled' url(../../dot.png) }",
        "site/dot.png": files.image("PNG", files.noise(size=(9, 9))),
        "site/pages/photo.png": png,
        "site/pages/old.png": png,
    }
    page, *others = unpacked(workbench, members)
    assert [each.name for each in others] == ["photo.png", "old.png"]
    (result,) = workbench.run(function, [page])
    assert (text_of(workbench, result), codes(result)) == ("Words Photo styled", ["part-skipped"])
    assert all(name in result.findings[0].message for name in ("a b.png", "dot.png", "site.css", "extra.css"))
    assert len(opened(workbench, result)[0].get_image_info()) == 2


@needs_chromium
def test_scripts_and_markdown_find_their_files(workbench):
    members = {
        "a.html": b"<!doctype html><p id=out></p><script type=module src=js/main.js></script>",
        "js/main.js": b"import {show} from './show.js'; fetch('data.txt').then((answer) => answer.text()).then(show)",
        "js/show.js": b"export const show = (text) => { out.textContent = text }",
        "data.txt": b"fetched",
        "notes.md": b"# Notes\n\n![A dot](img/dot.png 'Title')",
        "img/dot.png": files.image("PNG"),
    }
    page, data, notes = unpacked(workbench, members)
    page, notes = (workbench.run("browser", [each])[0] for each in (page, notes))
    assert (text_of(workbench, page), data.name) == ("fetched", "data.txt")
    assert codes(page) == codes(notes) == ["part-skipped"]
    assert len(opened(workbench, notes)[0].get_image_info()) == 1
