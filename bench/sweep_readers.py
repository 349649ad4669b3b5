"""Readers that share no code with Oakgall, for judging its PDFs: poppler, and kreuzberg for the text of a source."""

import os
import re
import subprocess
import tempfile
import unicodedata
from pathlib import Path

import pikepdf
from PIL import Image, ImageChops, ImageFilter

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # kreuzberg brings an onnxruntime of its own.

PAGES_COMPARED = 12
_WORD = re.compile(r"[^\W\d_]{4,}")
_NOT_PRINTED = re.compile(
    r"""\w+://\S+ | mailto:\S+ | \]\([^)]*\)  # The target of a link.
    | \[Image:[^]]*\] | !\[[^]]*(?=\])  # The description of a picture.
    | \b(HYPERLINK|EMBED|INCLUDEPICTURE|PAGEREF|MERGEFORMAT)\b.*  # The instruction of a field.
    | </[oO]=[^>]*>  # An address inside an Exchange server.
    """,
    re.VERBOSE,
)
"""What kreuzberg gives, and a page does not show."""
_NOT_COMPARED = (".zip", ".7z", ".svg")
"""Of these, kreuzberg gives a listing or the markup."""


def source_text(path: Path) -> str | None:
    """None if the reader does not know the format or cannot read the file."""
    import kreuzberg

    if path.suffix == ".pdf":
        return page_text(path)
    if path.suffix in _NOT_COMPARED:
        return None
    try:
        config = kreuzberg.ExtractionConfig(use_cache=False, disable_ocr=True)
        read = kreuzberg.extract_file_sync(path, config=config)
    except KeyboardInterrupt:
        raise
    except BaseException:  # A panic in its Rust code is not an Exception.
        return None
    sheet_names = read.metadata.get("sheet_names") or ()
    return "\n".join(line for line in _NOT_PRINTED.sub(" ", read.content).splitlines() if line not in sheet_names)


def page_text(pdf: Path) -> str:
    return _poppler("pdftotext", "-raw", pdf, "-")


def comment_text(pdf: Path) -> str:
    with pikepdf.open(pdf) as opened:
        return " ".join(str(each.get("/Contents", "")) for page in opened.pages for each in page.get("/Annots", []))


def absent_words(source: str, result: str) -> list[str]:
    """Only letters are compared, since layout hyphenates and wraps. Right-to-left words may come reversed."""
    letters = "".join(filter(str.isalpha, _folded(result)))
    present = set(_WORD.findall(_folded(result)))
    words = dict.fromkeys(_WORD.findall(_folded(source)))
    return [word for word in words if word not in present and word not in letters and word[::-1] not in letters]


def large_images(pdf: Path) -> int:
    """How many images have a million pixels, as a rasterised page does."""
    rows = (line.split() for line in _poppler("pdfimages", "-list", pdf).splitlines()[2:])
    return sum(int(row[3]) * int(row[4]) >= 1e6 for row in rows if row[2] == "image")


def changed_pages(before: Path, after: Path) -> list[int]:
    """Those of the first pages on which more than 0.2% of the picture differs clearly."""
    old, new = _pictures(before), _pictures(after)
    numbers = range(1, len(old) + 1)
    return [number for number in numbers if number > len(new) or _difference(old[number - 1], new[number - 1]) > 0.002]


def _pictures(pdf: Path) -> list[Image.Image]:
    with tempfile.TemporaryDirectory() as folder:
        _poppler("pdftoppm", "-gray", "-cropbox", "-scale-to", "600", "-l", str(PAGES_COMPARED), pdf, f"{folder}/page")
        return [Image.open(path).filter(ImageFilter.BoxBlur(1)) for path in sorted(Path(folder).iterdir())]


def _difference(old: Image.Image, new: Image.Image) -> float:
    if old.size != new.size:
        return 1
    return sum(ImageChops.difference(old, new).histogram()[64:]) / (old.width * old.height)


def _folded(text: str) -> str:
    return "".join(each for each in unicodedata.normalize("NFKD", text).casefold() if not unicodedata.combining(each))


def _poppler(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True).stdout.decode(errors="replace")
