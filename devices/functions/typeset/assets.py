"""Prepares the files that a job sends beside its content, so that Typst can read them."""

import io
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing
from functools import cached_property
from itertools import count
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from ....model.failure import Fault
from ....model.limits import Limits
from ...formats.templates.zip_reader import ZipReader

_NATIVE = ("PNG", "JPEG", "GIF", "WEBP")
_CONVERTED = ("TIFF", "BMP", "JPEG2000", "AVIF")
_PNG_MODES = ("1", "L", "LA", "P", "RGB", "RGBA", "I;16", "I;16B")


class AssetFolder:
    """Copies of the assets, made once for all contents and records. A zip stands for the files in it."""

    def __init__(self, files: Mapping[str, Path], limits: Limits) -> None:
        self._limits = limits
        self._temporary = tempfile.TemporaryDirectory(prefix="assets-")
        self._unused_paths = (Path(self._temporary.name, str(number)) for number in count())
        self.files: dict[str, Path] = {}
        """The copy of each asset. An asset's name is the caller's text, so it is never part of a path."""
        for name, copy in self._copies(files):
            if name in self.files:
                raise Fault("bad-asset", f"Two assets are called '{name}'.", "Rename one.")
            self._convert_image(name, copy)
            self.files[name] = copy

    def find(self, reference: str) -> str | None:
        """Returns the name of the asset that is meant. Content often names a file without its folder or extension."""
        if reference in self.files:
            return reference
        for spelling in _spellings(unquote(reference)):
            if names := self._by_spelling.get(spelling):
                return names[0] if len(names) == 1 else None
        return None

    @cached_property
    def _by_spelling(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for name in self.files:
            for spelling in set(_spellings(name)):
                index.setdefault(spelling, []).append(name)
        return index

    def _copies(self, files: Mapping[str, Path]) -> Iterator[tuple[str, Path]]:
        for name, file in files.items():
            if name.lower().endswith(".zip"):
                yield from self._unpack(name, file)
            else:
                yield name, shutil.copyfile(file, next(self._unused_paths))

    def _unpack(self, name: str, file: Path) -> Iterator[tuple[str, Path]]:
        def unreadable(why: str) -> Fault:
            return Fault("bad-asset", f"The asset '{name}' cannot be read: {why}.", "Send a complete, unencrypted zip.")

        with closing(ZipReader(file, unreadable)) as archive:
            self._limits.enforce("archive_parts", len(archive.sizes), f"The number of assets in '{name}'")
            self._limits.enforce("unpacked_bytes", sum(archive.sizes.values()), f"The asset '{name}'")
            for member, size in archive.sizes.items():
                self._limits.enforce("file_bytes", size, f"The asset '{member}'")
                copy = next(self._unused_paths)
                copy.write_bytes(archive.read(member))
                yield member, copy

    def _convert_image(self, name: str, file: Path) -> None:
        """Converts an image to PNG if Typst cannot read it, or if PDF/A would refuse its colours."""
        from PIL import Image, ImageOps  # It takes 40 ms and 5 MB, and many jobs have no assets.

        Image.MAX_IMAGE_PIXELS = None
        try:
            with Image.open(file, formats=_NATIVE + _CONVERTED) as image:
                self._limits.enforce("megapixels", image.width * image.height / 1e6, f"The asset '{name}'")
                if image.format not in _CONVERTED and image.mode != "CMYK":
                    return
                upright = ImageOps.exif_transpose(image)
                if upright.mode not in _PNG_MODES:
                    upright = upright.convert("RGB")
                upright.save(png := io.BytesIO(), "PNG", compress_level=1, icc_profile=None)
        except (OSError, ValueError, SyntaxError):
            return  # It is an SVG, a PDF or a damaged image. Typst refuses a damaged one if the content uses it.
        file.write_bytes(png.getvalue())


def _spellings(name: str) -> tuple[str, str, str]:
    """Returns the ways to refer to a file, from the most exact to the least."""
    path = PurePosixPath(name.lower().replace("\\", "/"))
    return str(path), path.name, path.stem
