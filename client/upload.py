"""Streams a multipart form. It opens one file at a time, however many there are."""

import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

_CHUNK = 1 << 20


class UploadPart(NamedTuple):
    field: str
    filename: str
    path: Path


class Upload:
    """A request body that can be sent more than once. `on_sent` is called with the bytes sent and the total."""

    def __init__(
        self, fields: Mapping[str, str], parts: Sequence[UploadPart], on_sent: Callable[[int, int], None]
    ) -> None:
        boundary = uuid.uuid4().hex
        opening = f"--{boundary}\r\nContent-Disposition: form-data; name="
        self._pieces: list[bytes | Path] = []
        for name, value in fields.items():
            self._pieces.append(f"{opening}{_quoted(name)}\r\n\r\n{value}\r\n".encode(errors="surrogateescape"))
        for part in parts:
            head = f"{opening}{_quoted(part.field)}; filename={_quoted(part.filename)}\r\n\r\n"
            self._pieces += head.encode(errors="replace"), part.path, b"\r\n"
        self._pieces.append(f"--{boundary}--\r\n".encode())
        self._size = sum(len(piece) if isinstance(piece, bytes) else piece.stat().st_size for piece in self._pieces)
        self._on_sent = on_sent
        self.headers = {"Content-Type": f"multipart/form-data; boundary={boundary}"}

    def __iter__(self) -> Iterator[bytes]:
        sent = 0
        for piece in self._pieces:
            for chunk in [piece] if isinstance(piece, bytes) else _chunks(piece):
                yield chunk
                sent += len(chunk)
                self._on_sent(sent, self._size)


def _chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as stream:
        while chunk := stream.read(_CHUNK):
            yield chunk


def _quoted(name: str) -> str:
    escaped = name.replace("\\", "\\\\").replace('"', '\\"').replace("\r", " ").replace("\n", " ")
    return f'"{escaped}"'
