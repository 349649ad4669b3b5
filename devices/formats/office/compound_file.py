# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""OLE compound files with thousands of streams, such as a .msg has for a thousand recipients."""

from typing import Any

import olefile


class CompoundFile(olefile.OleFileIO):  # pyright: ignore[reportMissingTypeArgument]
    """Avoids two searches that olefile makes for each stream, and that take quadratic time in all."""

    def read_entry(self, entry: Any) -> bytes:
        """Reads a stream by its directory entry, where `openstream` would look its path up."""
        return self._open(entry.isectStart, entry.size).read()

    def _check_duplicate_stream(self, first_sect: int, minifat: bool = False) -> None:
        """olefile would only log what this finds."""
