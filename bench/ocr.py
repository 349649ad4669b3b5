"""OCR beside OCRmyPDF.

Oakgall is warm, is called over HTTP, and has its cache off. OCRmyPDF is its command line at its defaults, on the same
cores; for the odd scans it has `--rotate-pages --deskew`. The score is word F1 (character F1 for Chinese) of the text
that MuPDF finds in each output PDF, page by page, against the corpus's true text. The German, Chinese and colour pages
are synthetic. The fast engine was tuned on the corpus's single TIFF pages and on generated pages; the German and
Chinese pages and half of the 40 book pages were seen in tuning too, and the odd scans show the same brochure as one of
those TIFF pages. So the scores are not those of unseen pages.
"""

import os
import re
import shutil
import statistics
import subprocess
import time
import unicodedata
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import pymupdf

from tests.cluster import OAKGALL, Cluster
from tests.workbench import CORPUS

from .harness import Row, timed

SCANS = CORPUS / "scans"
ODD = ("cardinal", "skew", "rotated_skew", "jbig2", "ccitt")


def tokens(text: str, language: str) -> Counter[str]:
    text = re.sub(r"-\s*\n\s*", "", unicodedata.normalize("NFKC", text))
    return Counter(re.findall(r"\w" if language.startswith("chi") else r"\w+", text))


def score(pdf: bytes, truths: list[str], language: str) -> float:
    right = total = 0
    for page, truth in zip(pymupdf.open(stream=pdf), truths, strict=True):
        found, true = tokens(page.get_text(), language), tokens(truth, language)
        right, total = right + (found & true).total(), total + found.total() + true.total()
    return 200 * right / total


def ours(cluster: Cluster, file: Path, language: str = "eng") -> tuple[float, bytes]:
    """The seconds that it took, and the PDF."""
    began = time.perf_counter()
    job = cluster.run("ocr", file, language=language, cache="refresh")
    assert job["state"] == "succeeded", job["error"]
    pdf = cluster.download(job["files"][0])
    return time.perf_counter() - began, pdf


def theirs(file: Path, language: str, *options: str) -> tuple[float, bytes]:
    output = file.with_name("peer.pdf")
    seconds = timed(lambda: subprocess.run(["ocrmypdf", "-q", "-l", language, *options, file, output], check=True))
    return seconds, output.read_bytes()


def bound(path: Path, sources: list[Path]) -> Path:
    """PDFs and A4 pictures as one PDF."""
    pdf = pymupdf.open()
    for source in sources:
        if source.suffix == ".pdf":
            pdf.insert_pdf(pymupdf.open(source))
        else:
            page = pdf.new_page(width=595.2, height=841.92)
            page.insert_image(page.rect, filename=source, keep_proportion=False)
    pdf.save(path)
    return path


def truths(pictures: list[Path]) -> list[str]:
    return [picture.with_suffix(".gt.txt").read_text() for picture in pictures]


def compare(
    cluster: Cluster,
    what: str,
    file: Path,
    language: str,
    true: list[str],
    target: float | None,
    *options: str,
    repeats: int = 1,
) -> Iterator[Row]:
    runs = [(ours(cluster, file, language), theirs(file, language, *options)) for _ in range(repeats)]
    mine, peer = (statistics.median(seconds for seconds, _ in side) for side in zip(*runs, strict=True))
    goal = (f"{target}x", peer / mine >= target) if target else ()
    yield Row(what, f"{mine:.2f} s", f"OCRmyPDF {peer:.2f} s", peer / mine, *goal)
    mine, peer = (score(pdf, true, language) for _, pdf in runs[0])
    yield Row("… F1", f"{mine:.2f}", f"OCRmyPDF {peer:.2f}", None, "at most 0.2 under", mine >= peer - 0.2)


def measure(folder: Path) -> Iterator[Row]:
    if not SCANS.is_dir() or not shutil.which("ocrmypdf"):
        yield Row("Skipped: it needs the corpus, and `ocrmypdf` on the PATH", "")
        return
    synthetic = {name: sorted(SCANS.glob(f"synthetic/syn_{name}_?.jpg")) for name in ("eng", "deu", "chi_sim")}
    files = {name: bound(folder / f"{name}.pdf", pictures) for name, pictures in synthetic.items()}
    colour = bound(folder / "colour.pdf", synthetic["eng"][2:])
    with Cluster(folder / "cluster") as cluster:
        for language, file in files.items():
            ours(cluster, file, language)
        books, true = bound(folder / "books.pdf", [SCANS / "books-40.pdf"]), (SCANS / "books-40.gt.txt").read_text()
        yield from compare(cluster, "40 book pages", books, "eng", true.split("\f"), 3)
        yield from compare(cluster, "One colour page", colour, "eng", truths(synthetic["eng"][2:]), 5, repeats=3)
        for language, what in ("deu", "3 German pages"), ("chi_sim", "3 Chinese pages"):
            yield from compare(cluster, what, files[language], language, truths(synthetic[language]), 3)
        odd = bound(folder / "odd.pdf", [SCANS / "odd" / f"{name}.pdf" for name in ODD])
        true = truths([SCANS / "linn.tif"] * 8)
        yield from compare(cluster, "8 turned and skewed pages", odd, "eng", true, None, "--rotate-pages", "--deskew")

    command = [OAKGALL, "run", "ocr", colour, "-p", "cache=refresh", "-o", folder / "cold"]
    env = {name: value for name, value in os.environ.items() if name != "OAKGALL_URL"} | {"XDG_STATE_HOME": str(folder)}
    mine = statistics.median(
        timed(lambda: subprocess.run(command, env=env, capture_output=True, check=True)) for _ in range(3)
    )
    peer = statistics.median(theirs(colour, "eng")[0] for _ in range(3))
    what = "One colour page, cold: `oakgall run ocr`"
    yield Row(what, f"{mine:.2f} s", f"OCRmyPDF {peer:.2f} s", peer / mine, "2x", peer / mine >= 2)
