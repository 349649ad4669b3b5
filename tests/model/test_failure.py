import pytest

from oakgall.model.failure import without_paths

STORED = f"/srv/oak data/files/ab/{'ab' * 32}"


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        (f"{STORED} (object 5 0, offset 12): expected endobj", "the file (object 5 0, offset 12): expected endobj"),
        (f"cannot identify image file '{STORED}'", "cannot identify image file 'the file'"),
        (f"/Length is wrong in {STORED}", "/Length is wrong in the file"),
        ("No such file: '/tmp/tmpk2/converted.pdf'", "No such file: 'converted.pdf'"),
        ("cannot load file:///var/tmp/a/page.html", "cannot load page.html"),
    ],
)
def test_a_path_on_the_server_is_not_shown(said, shown):
    assert without_paths(said) == shown


@pytest.mark.parametrize("said", ["Bad CRC for 'word/media/a.png'", "no /Pages in /Root", "https://example.org/a/b"])
def test_text_that_only_looks_like_a_server_path_is_kept(said):
    assert without_paths(said) == said
