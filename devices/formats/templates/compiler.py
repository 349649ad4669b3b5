# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Runs Typst. Content goes in as JSON, so none of it is ever markup.

The JSON is in files that are there for one compilation, since any change to `sys.inputs` would void all that Typst has
cached. The parameters have a file of their own, so that modules which need only them stay cached from job to job.
"""

import errno
import re
import sys
from collections.abc import Generator, Mapping
from contextlib import contextmanager
from datetime import datetime
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import typst

from ....model.document import Finding
from ....model.failure import Fault
from ...functions.typeset.assets import AssetFolder
from ..xml_elements import too_deep
from . import missing_glyphs
from .template import Template

_PAGE_COUNT = re.compile(rb"/Type/Pages/Count (\d+)")
_LOCATION = re.compile(r"┌─ (.+):(\d+):\d+")
_LARGE_BYTES = 1 << 17
"""Of content, past which Typst's caches of it are worth dropping at once."""
_CACHE_AGE = 10
"""Typst's binding drops what this many compilations have not used."""

# No template has these: files whose names begin with a dot are not unpacked.
_CONTENT, _PARAMS, _ASSETS = ".content.json", ".params.json", ".assets"


class Inputs(NamedTuple):
    """All that a template can see of its job."""

    content: Mapping[str, object]
    params: Mapping[str, object]
    assets: AssetFolder
    date: datetime


class Pdf(NamedTuple):
    data: bytes
    page_count: int
    findings: tuple[Finding, ...]


def warm(settings: Mapping[str, Any]) -> None:
    if sys.platform == "linux":
        # Typst downloads a package that a template computes the name of, and has no switch against it.
        import pyseccomp

        offline = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
        offline.add_rule(pyseccomp.ERRNO(errno.EACCES), "socket")
        offline.load()
    _installed_fonts()


def compile_pdf(template: Template, inputs: Inputs, *, accessible: bool) -> Pdf:
    compiler = _compiler(template)
    with _in_folder(template.folder, inputs):
        try:
            data, warnings = compiler.compile_with_warnings(
                pdf_standards="ua-1" if accessible else None, pdf_tags=accessible, timestamp=inputs.date
            )
            assert isinstance(data, bytes)
            if not accessible and missing_glyphs.has_empty_box(data):
                # Typst names the characters only when a standard forbids the box.
                compiler.compile(pdf_standards="a-3b", pdf_tags=False, timestamp=inputs.date)
        except typst.TypstError as error:
            fault = (
                missing_glyphs.missing(error.diagnostic)
                or _bad_asset(inputs.assets, error)
                or _explain(template, error)
            )
            raise fault from None
    # Templates list fonts that a device may lack. A character that none of them has is caught above.
    notable = dict.fromkeys(each.message for each in warnings if not each.message.startswith("unknown font"))
    count = _PAGE_COUNT.search(data)
    assert count
    return Pdf(data, int(count[1]), tuple(Finding("template-warning", f"Typst warns: {each}.") for each in notable))


@contextmanager
def _in_folder(folder: Path, inputs: Inputs) -> Generator[None]:
    content = msgspec.json.encode(inputs.content)
    assets = {name: f"/{_ASSETS}/{file}" for name, file in inputs.assets.files.items()}
    try:
        (folder / _CONTENT).write_bytes(content)
        (folder / _PARAMS).write_bytes(msgspec.json.encode({"params": inputs.params, "assets": assets}))
        if assets:
            (folder / _ASSETS).symlink_to(inputs.assets.folder)
        yield
    finally:
        for name in (_CONTENT, _PARAMS, _ASSETS):
            (folder / name).unlink(missing_ok=True)
        if len(content) > _LARGE_BYTES:  # Ten catalogues would otherwise leave gigabytes.
            for _ in range(_CACHE_AGE + 1):
                _compile_source(folder, "")


@lru_cache(maxsize=16)
def _compiler(template: Template) -> typst.Compiler:
    """Kept for its parsed sources. It reads every file anew for each compilation."""
    own_fonts, nowhere = template.folder / "fonts", template.folder / ".packages"
    return typst.Compiler(
        template.file("main.typ"),
        root=template.folder,
        font_paths=typst.Fonts(font_paths=[own_fonts]) if own_fonts.is_dir() else _installed_fonts(),
        package_path=nowhere,
        package_cache_path=nowhere,
    )


@cache
def _installed_fonts() -> typst.Fonts:
    return typst.Fonts()


def _compile_source(root: Path, source: str) -> None:
    typst.Compiler(root=root, font_paths=_installed_fonts()).compile(source.encode(), pdf_tags=False)


def _bad_asset(assets: AssetFolder, error: typst.TypstError) -> Fault | None:
    """Typst does not say which image it could not read: find the one that fails in the same way by itself."""
    if not re.search("image|SVG|PDF", error.message):
        return None
    for name, file in assets.files.items():
        try:
            _compile_source(assets.folder, f'#image("/{file}")')
        except typst.TypstError as alone:
            if alone.message == error.message:
                remedy = "Send it as PNG, JPEG, TIFF, GIF, WebP, SVG or PDF."
                return Fault("bad-asset", f"The asset '{name}' cannot be read: {error.message}.", remedy)
    return None


def _explain(template: Template, error: typst.TypstError) -> Fault:
    if error.message.startswith("panicked with: "):
        why = error.message.removeprefix("panicked with: ").strip('"').rstrip(".")
        return Fault("invalid-content", f"The template '{template.name}' refuses the content: {why}.", "Mend it.")
    if "JSON (recursion limit" in error.message:
        return too_deep()
    location = _LOCATION.search(error.diagnostic)
    where = f" in {location[1].rpartition(f'{template.folder.name}/')[2]}, line {location[2]}" if location else ""
    why = error.message.replace(str(template.folder), "")
    hints = " ".join(f"{hint[0].upper()}{hint[1:]}." for hint in error.hints if "--" not in hint)
    message = f"The template '{template.name}' failed{where}: {why}."
    return Fault("template-error", message, hints or "Mend the template or the content.")
