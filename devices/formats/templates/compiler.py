"""Compiles a template with a job's data, and explains Typst's errors.

The data is passed as JSON, so it can never be read as markup. The JSON is in files that exist for one compilation,
because a change to `sys.inputs` would invalidate all of Typst's caches. The parameters have a file of their own, so
that the modules which need only them stay cached from job to job.
"""

import re
from collections.abc import Generator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import typst

from ....model.document import Document, Finding
from ....model.failure import Fault
from ..typst_driver import clear_caches, new_compiler
from ..xml_elements import nested_too_deeply
from .missing_glyphs import has_empty_box, missing_glyph_fault
from .template import Template

_PAGE_COUNT = re.compile(rb"/Type/Pages/Count (\d+)")
_LOCATION = re.compile(r"┌─ (.+):(\d+):\d+")
_LARGE_CONTENT_BYTES = 1 << 17

# These names cannot clash with a template's own files, because names that begin with a dot are not unpacked.
_CONTENT, _PARAMS, _ASSETS = ".content.json", ".params.json", ".assets"


class TemplateParams(msgspec.Struct):
    """What a template imports as `params`."""

    language: str
    region: str | None
    paper: str
    logo: str | None = None
    color: str | None = None
    format: str = "pdf"
    fields: dict[str, Any] = {}


class TemplateInputs(NamedTuple):
    """Everything that a template can see of its job."""

    content: Mapping[str, object]
    """What the template imports as `data` and `labels`."""
    params: TemplateParams
    assets: Mapping[str, Path]
    """The file for each asset's name. All are in one folder, which holds nothing else."""
    date: datetime


class CompiledPdf(NamedTuple):
    data: bytes
    page_count: int
    findings: list[Finding]


def job_date(document: Document) -> datetime:
    """Returns noon of the day on which the job was accepted, so that a retry or the cache gives the same date."""
    day = str(document.facts.get("accepted_on") or datetime.now(UTC).date())
    return datetime.fromisoformat(day).replace(hour=12, tzinfo=UTC)


def compile_template(template: Template, inputs: TemplateInputs) -> CompiledPdf:
    compiler, accessible = _compiler_for(template), inputs.params.format == "pdfua-1"
    with _input_files(template.folder, inputs):
        try:
            data, warnings = compiler.compile_with_warnings(
                pdf_standards="ua-1" if accessible else None, pdf_tags=accessible, timestamp=inputs.date
            )
            assert isinstance(data, bytes)
            if not accessible and has_empty_box(data):
                # Typst names the missing characters only when a standard forbids the box.
                compiler.compile(pdf_standards="a-3b", pdf_tags=False, timestamp=inputs.date)
        except typst.TypstError as error:
            fault = missing_glyph_fault(error.diagnostic) or _bad_asset(inputs.assets, error)
            raise fault or _explain(template, error) from None
    # A template may list fonts that a device lacks. That matters only if a character is missing, which fails above.
    messages = dict.fromkeys(each.message for each in warnings if not each.message.startswith("unknown font"))
    count = _PAGE_COUNT.search(data)
    assert count
    return CompiledPdf(data, int(count[1]), [Finding("template-warning", f"Typst warns: {each}.") for each in messages])


@lru_cache(maxsize=16)
def _compiler_for(template: Template) -> typst.Compiler:
    """A compiler is reused because it keeps the parsed sources. It reads every file again for each compilation."""
    return new_compiler(template.folder, template.file("main.typ"))


@contextmanager
def _input_files(folder: Path, inputs: TemplateInputs) -> Generator[None]:
    """Puts the inputs into the template's folder, where the prelude reads them, and removes them afterwards."""
    content = msgspec.json.encode(inputs.content)
    assets = {name: f"/{_ASSETS}/{file.name}" for name, file in inputs.assets.items()}
    try:
        (folder / _CONTENT).write_bytes(content)
        (folder / _PARAMS).write_bytes(msgspec.json.encode({"params": inputs.params, "assets": assets}))
        if assets:
            (folder / _ASSETS).symlink_to(next(iter(inputs.assets.values())).parent)
        yield
    finally:
        for name in (_CONTENT, _PARAMS, _ASSETS):
            (folder / name).unlink(missing_ok=True)
        if len(content) > _LARGE_CONTENT_BYTES:
            clear_caches()


def _bad_asset(assets: Mapping[str, Path], error: typst.TypstError) -> Fault | None:
    """Finds the image that causes the same error on its own, because Typst does not say which one it could not read."""
    if not re.search("image|SVG|PDF", error.message):
        return None
    for name, file in assets.items():
        try:
            new_compiler(file.parent).compile(f'#image("/{file.name}")'.encode(), pdf_tags=False)
        except typst.TypstError as own_error:
            if own_error.message == error.message:
                remedy = "Send it as PNG, JPEG, TIFF, GIF, WebP, SVG or PDF."
                return Fault("bad-asset", f"The asset '{name}' cannot be read: {error.message}.", remedy)
    return None


def _explain(template: Template, error: typst.TypstError) -> Fault:
    if error.message.startswith("panicked with: "):
        reason = error.message.removeprefix("panicked with: ").strip('"').rstrip(".")
        message = f"The template '{template.name}' refuses the content: {reason}."
        return Fault("invalid-content", message, "Correct the content.")
    if "JSON (recursion limit" in error.message:
        return nested_too_deeply()
    location = _LOCATION.search(error.diagnostic)
    where = f" in {location[1].rpartition(f'{template.folder.name}/')[2]}, line {location[2]}" if location else ""
    reason = error.message.replace(str(template.folder), "")
    hints = " ".join(f"{hint[0].upper()}{hint[1:]}." for hint in error.hints if "--" not in hint)
    message = f"The template '{template.name}' failed{where}: {reason}."
    return Fault("template-error", message, hints or "Correct the template or the content.")
