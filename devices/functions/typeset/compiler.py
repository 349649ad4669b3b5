# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Runs Typst. Content goes in as JSON, so none of it is ever markup.

The JSON is a file, there for one compilation. Any change to `sys.inputs` would void all that Typst has cached, even the
layout of words that every job shares.
"""

import errno
import re
import sys
from collections.abc import Mapping
from datetime import datetime
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import typst

from ....model.document import Finding
from ....model.failure import Fault
from . import glyphs
from .template import Template

_PAGE_COUNT = re.compile(rb"/Type/Pages/Count (\d+)")
_LOCATION = re.compile(r"┌─ (.+):(\d+):\d+")
_LARGE = 1 << 17  # Bytes of data past which Typst's caches of it are worth dropping at once.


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


def compile_pdf(
    template: Template, inputs: Mapping[str, object], assets: Mapping[str, str], accessible: bool, date: datetime
) -> Pdf:
    compiler, job = _compiler(template), template.folder / ".job.json"
    size = job.write_bytes(msgspec.json.encode({**inputs, "assets": assets}))
    try:
        data, warnings = compiler.compile_with_warnings(
            pdf_standards="ua-1" if accessible else None, pdf_tags=accessible, timestamp=date
        )
        assert isinstance(data, bytes)
        if not accessible and glyphs.has_empty_box(data):
            # Typst names the characters only when a standard forbids the box.
            compiler.compile(pdf_standards="a-3b", pdf_tags=False, timestamp=date)
    except typst.TypstError as error:
        raise (
            glyphs.missing(error.diagnostic) or _bad_asset(template, assets, error) or _explain(template, error)
        ) from None
    finally:
        job.unlink()
        if size > _LARGE:
            _forget(template.folder)
    # A list of fonts is a list of wishes, and a character that none of them has is caught above.
    notable = dict.fromkeys(each.message for each in warnings if not each.message.startswith("unknown font"))
    count = _PAGE_COUNT.search(data)
    assert count
    return Pdf(data, int(count[1]), tuple(Finding("template-warning", f"Typst warns: {each}.") for each in notable))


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


def _forget(root: Path) -> None:
    """Typst keeps what it has laid out until ten more compilations have passed: gigabytes, after ten catalogues."""
    for _ in range(11):
        _scribble(root, "")


def _bad_asset(template: Template, assets: Mapping[str, str], error: typst.TypstError) -> Fault | None:
    """Typst does not say which image it could not read: find the one that fails in the same way by itself."""
    if not re.search("image|SVG|PDF", error.message):
        return None
    for name, path in assets.items():
        try:
            _scribble(template.folder, f'#image("{path}")')
        except typst.TypstError as alone:
            if alone.message == error.message:
                remedy = "Send it as PNG, JPEG, TIFF, GIF, WebP, SVG or PDF."
                return Fault("bad-asset", f"The asset '{name}' cannot be read: {error.message}.", remedy)
    return None


def _scribble(root: Path, source: str) -> None:
    typst.Compiler(root=root, font_paths=_installed_fonts()).compile(source.encode(), pdf_tags=False)


def _explain(template: Template, error: typst.TypstError) -> Fault:
    if error.message.startswith("panicked with: "):
        why = error.message.removeprefix("panicked with: ").strip('"').rstrip(".")
        return Fault("invalid-content", f"The template '{template.name}' refuses the content: {why}.", "Mend it.")
    location = _LOCATION.search(error.diagnostic)
    where = f" in {location[1].rpartition(f'{template.folder.name}/')[2]}, line {location[2]}" if location else ""
    why = error.message.replace(str(template.folder), "")
    hints = " ".join(f"{hint[0].upper()}{hint[1:]}." for hint in error.hints if "--" not in hint)
    message = f"The template '{template.name}' failed{where}: {why}."
    return Fault("template-error", message, hints or "Mend the template or the content.")
