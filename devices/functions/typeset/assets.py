"""The files that a job sends beside its content, lent to a template for one compilation."""

import io
import shutil
from collections.abc import Generator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from ....model.failure import Fault
from ....model.limits import Limits

_FOLDER = ".job"  # No template has it: names with a leading dot are not unpacked.
_NATIVE = ("PNG", "JPEG", "GIF", "WEBP")


class Assets:
    def __init__(self, files: Mapping[str, Path], limits: Limits) -> None:
        self._files = files
        self._limits = limits

    def find(self, reference: str) -> str | None:
        """The name of the asset meant. Content often names a file without its folder or its extension."""
        if reference in self._files:
            return reference
        path = PurePosixPath(unquote(reference).replace("\\", "/").lower())
        for key in (str(path), path.name, path.stem):
            if names := self._by_short_name.get(key):
                return names[0] if len(names) == 1 else None
        return None

    @cached_property
    def _by_short_name(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for name in self._files:
            path = PurePosixPath(name.lower())
            for key in {str(path), path.name, path.stem}:
                index.setdefault(key, []).append(name)
        return index

    @contextmanager
    def lent(self, root: Path) -> Generator[dict[str, str]]:
        """Each asset's path as Typst sees it under `root`."""
        if not self._files:
            yield {}
            return
        (folder := root / _FOLDER).mkdir()
        try:
            for number, (name, file) in enumerate(self._files.items()):
                if converted := self._converted(name, file):
                    (folder / str(number)).write_bytes(converted)
                else:
                    (folder / str(number)).symlink_to(file.absolute())
            yield {name: f"/{_FOLDER}/{number}" for number, name in enumerate(self._files)}
        finally:
            shutil.rmtree(folder)

    def _converted(self, name: str, file: Path) -> bytes | None:
        """A PNG of an image that Typst cannot read, or whose colours PDF/A would refuse."""
        from PIL import Image, ImageOps, UnidentifiedImageError

        Image.MAX_IMAGE_PIXELS = None
        try:
            with Image.open(file, formats=(*_NATIVE, "TIFF", "BMP", "JPEG2000", "AVIF")) as image:
                self._limits.enforce("megapixels", image.width * image.height / 1e6, f"The asset '{name}'")
                if image.format in (*_NATIVE, "MPO") and image.mode != "CMYK":
                    return None
                upright = ImageOps.exif_transpose(image)
                if upright.mode not in ("1", "L", "LA", "P", "RGB", "RGBA", "I;16", "I;16B"):
                    upright = upright.convert("RGB")
                upright.save(png := io.BytesIO(), "PNG", compress_level=1, icc_profile=None)
                return png.getvalue()
        except UnidentifiedImageError:
            return None
        except (OSError, ValueError, SyntaxError) as error:
            raise Fault("bad-asset", f"The asset '{name}' is damaged: {error}.", "Send it again.") from None
