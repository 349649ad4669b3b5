import subprocess

import pytest

from tests.devices.functions.converter.samples import codes, converted, epub, opened


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ('<span style="font-variant: small-caps">Joseph Conrad</span>', "Joseph Conrad"),
        ("مرحبا بالعالم", "مرحبا بالعالم"),
        ("नमस्ते", "नमस्ते"),
        ("Let 𝒦 smile 😀", "Let 𝒦 smile 😀"),
    ],
    ids=["small capitals", "joined letters", "conjuncts", "beyond 16 bits"],
)
def test_every_glyph_of_a_book_has_its_text(workbench, markup, text):
    result = converted(workbench, "a", epub(markup))
    read = subprocess.run(["pdftotext", "-", "-"], input=workbench.read(result), capture_output=True, check=True)
    assert text in read.stdout.decode()
    assert codes(result) == [] and not opened(workbench, result)[0].get_images()
