"""Sets up the Typst compiler: its fonts, the files that it may read, and its caches."""

from functools import cache
from pathlib import Path

import typst

_CACHE_AGE = 10
"""Typst's Python binding drops the cache entries that this many compilations have not used."""


@cache
def installed_fonts() -> typst.Fonts:
    return typst.Fonts()


def new_compiler(root: Path, main: Path | None = None) -> typst.Compiler:
    """Returns a compiler that reads only files under `root`. Fonts in `root/fonts` are added to the installed ones."""
    own_fonts, no_packages = root / "fonts", root / ".packages"
    fonts = typst.Fonts(font_paths=[own_fonts]) if own_fonts.is_dir() else installed_fonts()
    return typst.Compiler(main, root=root, font_paths=fonts, package_path=no_packages, package_cache_path=no_packages)


def clear_caches() -> None:
    """Frees the layouts that Typst has cached. Without this, ten large documents in a row would hold gigabytes."""
    for _ in range(_CACHE_AGE + 1):
        typst.compile(b"", font_paths=installed_fonts(), pdf_tags=False)
