"""Ordinary files to PDF and PDF/A.

Each file of the corpus's `sweep` folder goes over HTTP through `convert`, once as it is and once with `format=pdfa-3b`.
Every file counts as valid. The results are judged by programs that share no code with Oakgall. veraPDF checks each
PDF/A. poppler draws its first 12 pages and those of the plain PDF (for a PDF, of the source), and finds rasterised
pages by their images. kreuzberg, or poppler for a PDF, reads the source's own text, and each of its words of four
letters or more is looked for in what poppler reads from the result. A file that lacks a word, and has no finding about
a loss, is listed for a look by eye: the other reader also gives text that is not meant to be printed, such as speaker
notes. `python -m bench.sweep FOLDER OUT` sweeps other files, and keeps the PDFs and a report of each file in `OUT`.
"""

import json
import os
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from importlib.util import find_spec
from pathlib import Path

from tests.cluster import Cluster
from tests.verapdf import VERAPDF, violations
from tests.workbench import CORPUS

from . import page
from . import sweep_readers as readers
from .harness import Row

_FINDINGS_OF_LOSS = {
    "text-missing",
    "glyph-missing",
    "formula-not-calculated",
    "object-not-drawn",
    "sheets-hidden",
    "slides-hidden",
    "text-hidden",
    "notes-hidden",
    "changes-tracked",
    "part-not-converted",
    "object-not-converted",
}
_MOST_NAMED = 6


@dataclass
class Report:
    name: str
    crashes: list[str] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    findings: dict[str, str] = field(default_factory=dict)
    text_compared: bool = False
    absent_words: list[str] = field(default_factory=list)
    archived: bool = False
    violations: list[str] = field(default_factory=list)
    words_lost_in_archiving: list[str] = field(default_factory=list)
    changed_pages: list[int] = field(default_factory=list)
    rasterised: bool = False


def convert(cluster: Cluster, source: Path, target: Path, report: Report, **params: str) -> bool:
    job = cluster.settled(cluster.run("convert", source, mode="async", **params))
    if not job["ended"]:
        cluster.steer(job, "cancel")
        report.crashes.append("It had not ended after 150 seconds.")
        return False
    if error := job["error"]:
        failures = report.refusals if error["blame"] == "input" else report.crashes
        failures.append(f"{error['code']}: {error['message']}")
        return False
    report.findings |= {finding["code"]: finding["message"] for finding in job["findings"]}
    target.write_bytes(cluster.download(job["files"][0]))
    return True


def examine(cluster: Cluster, source: Path, out: Path) -> Report:
    report = Report(source.name)
    plain, archived = out / f"{source.name}.pdf", out / f"{source.name}.a3.pdf"
    if not convert(cluster, source, plain, report):
        return report
    shown = readers.page_text(plain)
    if (text := readers.source_text(source)) is not None:
        report.text_compared = True
        report.absent_words = readers.absent_words(text, shown + readers.comment_text(plain))
    report.archived = convert(cluster, source, archived, report, format="pdfa-3b")
    if report.archived:
        report.words_lost_in_archiving = readers.absent_words(shown, readers.page_text(archived))
        report.changed_pages = readers.changed_pages(source if source.suffix == ".pdf" else plain, archived)
        report.rasterised = readers.large_images(archived) > readers.large_images(plain)
        report.rasterised |= "page-rasterized" in report.findings
    return report


def sweep(sources: Path, out: Path) -> list[Report]:
    with (
        tempfile.TemporaryDirectory() as folder,
        Cluster(Path(folder)) as cluster,
        ThreadPoolExecutor(os.cpu_count()) as callers,
    ):
        reports = list(callers.map(lambda source: examine(cluster, source, out), sorted(sources.iterdir())))
    broken = violations([out / f"{each.name}.a3.pdf" for each in reports if each.archived], "3b")
    for report in reports:
        report.violations = broken.get(f"{report.name}.a3.pdf", [])
    (out / "reports.json").write_text(json.dumps(list(map(asdict, reports)), indent=1, ensure_ascii=False))
    return reports


def count(what: str, among: list[Report], found: list[Report], allowed: float | None = 0) -> Row:
    """`allowed` is the largest share that meets the target."""
    names = f": {', '.join(each.name for each in found)}" if 0 < len(found) <= _MOST_NAMED else ""
    figure = f"{len(found)} of {len(among)}{names}"
    if allowed is None:
        return Row(what, figure)
    return Row(what, figure, target=f"{allowed:.0%}" if allowed else "0", met=len(found) <= allowed * len(among))


def rows(reports: list[Report]) -> Iterator[Row]:
    archived = [each for each in reports if each.archived]
    pdfs = [each for each in archived if each.name.endswith(".pdf")]
    compared = [each for each in reports if each.text_compared]
    yield count("Crashes and hangs", reports, [each for each in reports if each.crashes])
    yield count("Refused", reports, [each for each in reports if each.refusals], 0.01)
    yield count("PDF/A files that veraPDF rejects", archived, [each for each in archived if each.violations])
    yield count("PDFs with a rasterised page", pdfs, [each for each in pdfs if each.rasterised], 0.02)
    yield count("Other files with one", archived, [each for each in archived if each.rasterised and each not in pdfs])
    yield count("PDF/A files that lack a word", archived, [each for each in archived if each.words_lost_in_archiving])
    yield count("PDF/A files that look different", archived, [each for each in archived if each.changed_pages], None)
    silent = [each for each in compared if each.absent_words and not _FINDINGS_OF_LOSS & each.findings.keys()]
    yield count("Files that lack a word of the other reader's, with no finding", compared, silent, None)
    unconfirmed = [each for each in compared if "text-missing" in each.findings and not each.absent_words]
    yield count("`text-missing` where the other reader misses no word", compared, unconfirmed, None)
    codes = Counter(code for each in reports for code in each.findings)
    yield Row("Files with each finding", ", ".join(f"`{code}` {number}" for code, number in codes.most_common()))


def measure(folder: Path) -> Iterator[Row]:
    if not (CORPUS.is_dir() and VERAPDF.exists() and shutil.which("pdftoppm") and find_spec("kreuzberg")):
        yield Row("Skipped: needs the corpus, veraPDF, poppler and kreuzberg", "")
        return
    yield from rows(sweep(CORPUS / "sweep", folder))


if __name__ == "__main__":
    sources, out = map(Path, sys.argv[1:])
    out.mkdir(parents=True, exist_ok=True)
    print(*map(page.line, rows(sweep(sources, out))), sep="\n")
