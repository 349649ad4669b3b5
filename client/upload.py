"""A form with files as a stream, which opens one file at a time however many there are."""

import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path


class Upload:
    """`files` are each a field's name, the name to send and the path. It can be sent more than once."""

    def __init__(
        self, fields: Mapping[str, str], files: Sequence[tuple[str, str, Path]], on_sent: Callable[[int, int], None]
    ) -> None:
        boundary = uuid.uuid4().hex
        opening = f"--{boundary}\r\nContent-Disposition: form-data; name="
        self._pieces: list[bytes | Path] = [
            f'{opening}"{_quoted(name)}"\r\n\r\n{value}\r\n'.encode() for name, value in fields.items()
        ]
        for field, name, path in files:
            self._pieces += (
                f'{opening}"{field}"; filename="{_quoted(name)}"\r\n\r\n'.encode(errors="replace"),
                path,
                b"\r\n",
            )
        self._pieces.append(f"--{boundary}--\r\n".encode())
        self._size = sum(len(piece) if isinstance(piece, bytes) else piece.stat().st_size for piece in self._pieces)
        self._on_sent = on_sent
        self.headers = {"Content-Type": f"multipart/form-data; boundary={boundary}"}

    def __iter__(self) -> Iterator[bytes]:
        sent = 0
        for piece in self._pieces:
            for chunk in [piece] if isinstance(piece, bytes) else _chunks(piece):
                yield chunk
                self._on_sent(sent := sent + len(chunk), self._size)


def _chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as stream:
        yield from iter(lambda: stream.read(1 << 20), b"")


def _quoted(name: str) -> str:
    return name.replace("\\", "\\\\").replace('"', '\\"').replace("\r", " ").replace("\n", " ")
