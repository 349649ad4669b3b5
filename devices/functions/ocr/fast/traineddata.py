"""Reads a Tesseract model file: a table of offsets, then parts in Tesseract's own little-endian serialisation."""

import mmap
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

_NETWORK, _WORDS, _CHARACTERS, _RECODER = 17, 19, 21, 22
_HAS_LEARNING_RATES = 64
_INT8_WITH_DOUBLE_SCALES = 0x81
_RIGHT_TO_LEFT = ("1", "13")
"""ICU's bidirectional classes R and AL."""

_LAYERS = (
    *("Input", "Convolve", "Tanh", "Maxpool"),
    *("XYTranspose", "SummLSTM", "LSTM", "RTLReversed", "LSTM", "LSTM", "Softmax"),
)
"""The one design that Tesseract's published models share, in the order of the file."""


class Unsupported(Exception):
    """A model that only stock Tesseract can run."""


@dataclass(frozen=True)
class Weights:
    """A row for each output, which stands for its integers times its scale. The last column is the bias."""

    integers: NDArray[np.int8]
    scales: NDArray[np.float32]

    @property
    def real(self) -> NDArray[np.float32]:
        return self.integers * self.scales[:, None]


@dataclass(frozen=True)
class Model:
    height: int
    """Of the line that it takes, in pixels."""
    convolution: Weights
    lstms: list[list[Weights]]
    """Down each column, then forward, backward and forward along the line. Gates: cell, input, forget, output."""
    output: Weights
    blank: int
    """The code for "nothing new here". Code 0 is the space."""
    characters: list[str]
    codes: list[tuple[int, ...]]
    """For each character. A Chinese one takes several."""
    word_graph: NDArray[np.uint64]
    """The word list, as `lexicon.py` walks it."""


def read(path: Path) -> Model:
    with path.open("rb") as file:
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    table = _Cursor(data, 0)
    parts = {part: _Cursor(data, int(at)) for part, at in enumerate(table.array("<i8", table.number())) if at >= 0}
    if not {_NETWORK, _CHARACTERS, _RECODER} <= parts.keys() or path.stem.endswith("_vert"):
        raise Unsupported
    network = parts[_NETWORK]
    kinds, contents = zip(*_layers(network), strict=True)
    if kinds != _LAYERS or contents[1] != (1, 1) or contents[3] != (3, 3):
        raise Unsupported
    (_, height, _, depth, _), _, convolution, _, _, down, forward, _, backward, last, output = contents
    if depth != 1 or height % 3:
        raise Unsupported
    network.text()
    *_training, blank = network.take("4i")
    return Model(
        height,
        convolution,
        [down, forward, backward, last],
        output,
        blank,
        _characters(parts[_CHARACTERS]),
        [parts[_RECODER].code() for _ in range(parts[_RECODER].number())],
        parts[_WORDS].array("<u8", parts[_WORDS].take("hii")[2]) if _WORDS in parts else np.zeros(0, np.uint64),
    )


class _Cursor:
    def __init__(self, data: mmap.mmap, position: int) -> None:
        self._data = data
        self._position = position

    def take(self, layout: str) -> tuple[Any, ...]:
        values = struct.unpack_from(f"<{layout}", self._data, self._position)
        self._position += struct.calcsize(f"<{layout}")
        return values

    def number(self) -> int:
        return self.take("i")[0]

    def text(self) -> str:
        return self.take(f"{self.number()}s")[0].decode()

    def line(self) -> str:
        return self.take(f"{self._data.find(b'%c' % 10, self._position) - self._position}sx")[0].decode()

    def code(self) -> tuple[int, ...]:
        return self.take(f"{self.take('xi')[0]}i")

    def array(self, kind: str, count: int) -> NDArray[Any]:
        values = np.frombuffer(self._data, kind, count, self._position)
        self._position += values.nbytes
        return values

    def weights(self) -> Weights:
        mode, rows, columns = self.take("Biix")
        if mode & _INT8_WITH_DOUBLE_SCALES != _INT8_WITH_DOUBLE_SCALES:
            raise Unsupported  # A "best" model, which its user chose for the precision of its weights.
        integers = self.array("i1", rows * columns).reshape(rows, columns)
        return Weights(integers, self.array("<f8", self.number()).astype(np.float32))


def _layers(cursor: _Cursor) -> Iterator[tuple[str, Any]]:
    """The kind and the content of a layer and of those inside it. A series is no more than its members."""
    if cursor.take("b") != (0,):
        raise Unsupported
    kind = cursor.text()
    flags, *_sizes = cursor.take("2x4i")
    cursor.text()
    match kind:
        case "Series" | "XYTranspose" | "RTLReversed":
            if kind != "Series":
                yield kind, None
            for _ in range(cursor.number()):
                yield from _layers(cursor)
            if flags & _HAS_LEARNING_RATES:
                cursor.array("<f4", cursor.number())
        case "Input":
            yield kind, cursor.take("5i")
        case "Convolve" | "Maxpool":
            yield kind, cursor.take("2i")
        case "Tanh" | "Softmax":
            yield kind, cursor.weights()
        case "LSTM" | "SummLSTM":
            cursor.number()
            yield kind, [cursor.weights() for _ in range(4)]
        case _:
            raise Unsupported


def _characters(cursor: _Cursor) -> list[str]:
    """A line for each, with its properties. The first three are the space and two markers that stand for no text."""
    rows = [cursor.line().split(" ") for _ in range(int(cursor.line()))][3:]
    if any(len(row) > 5 and row[5] in _RIGHT_TO_LEFT for row in rows):
        raise Unsupported  # It gives its characters from left to right, and Tesseract knows how to reorder them.
    return [" ", "", "", *(row[0] for row in rows)]
