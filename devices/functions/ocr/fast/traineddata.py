"""Reads a Tesseract model file: a table of offsets, then parts in Tesseract's own little-endian serialisation."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .....model.failure import Fault

STEP = 3
"""Pixels of a line to each step of the network."""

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

    @property
    def letter_bits(self) -> int:
        """How many of an edge's lowest bits name its character."""
        return len(self.characters).bit_length()


def read(path: Path) -> Model:
    data = path.read_bytes()
    offsets = _offsets(data)
    if not offsets:
        message = f"{path.name} is cut short, or is no Tesseract model."
        raise Fault("damaged-language", message, "Install the language again.", "system")
    if not {_NETWORK, _CHARACTERS, _RECODER} <= offsets.keys() or path.stem.endswith("_vert"):
        raise Unsupported
    try:
        model = _model({part: _Cursor(data, offset) for part, offset in offsets.items()})
    except (struct.error, ValueError, RecursionError) as error:
        raise Unsupported from error
    if not _fits_together(model):
        raise Unsupported
    return model


def _offsets(data: bytes) -> dict[int, int]:
    """Where each part starts. Empty if the file has no such table, or lacks a part that the table promises."""
    table = _Cursor(data, 0)
    try:
        offsets = table.take(f"{table.count()}q")
    except struct.error:
        return {}
    parts = {part: offset for part, offset in enumerate(offsets) if offset >= 0}
    return parts if all(offset < len(data) for offset in parts.values()) else {}


def _model(parts: dict[int, "_Cursor"]) -> Model:
    network, recoder = parts[_NETWORK], parts[_RECODER]
    kinds, contents = zip(*_layers(network), strict=True)
    if kinds != _LAYERS:
        raise Unsupported
    (_, height, _, depth, _), reach, convolution, pool, _, down, forward, _, backward, last, output = contents
    if (depth, reach, pool) != (1, (1, 1), (STEP, STEP)):
        raise Unsupported
    network.text()  # The design again, in words.
    *_training, blank = network.take("4i")
    return Model(
        height=height,
        convolution=convolution,
        lstms=[down, forward, backward, last],
        output=output,
        blank=blank,
        characters=_characters(parts[_CHARACTERS]),
        codes=[recoder.code() for _ in range(recoder.count())],
        word_graph=parts[_WORDS].word_graph() if _WORDS in parts else np.zeros(0, np.uint64),
    )


def _fits_together(model: Model) -> bool:
    """Whether each layer takes what the one before gives, and each number stands for something."""
    features, pixels = model.convolution.integers.shape
    for gates in model.lstms:
        size = len(gates[0].integers)
        if any(gate.integers.shape != (size, features + size + 1) for gate in gates):
            return False
        features = size
    code_count, inputs = model.output.integers.shape
    letters = model.word_graph & np.uint64((1 << model.letter_bits) - 1)
    return (
        (pixels, inputs) == (3 * 3 + 1, features + 1)
        and model.height in range(4 * STEP, 200, STEP)
        and model.blank in range(code_count)
        and len(model.codes) == len(model.characters) > letters.max(initial=0)
    )


class _Cursor:
    """Raises `struct.error` or `ValueError` for what is not there."""

    def __init__(self, data: bytes, position: int) -> None:
        self._data = data
        self._position = position

    def take(self, layout: str) -> tuple[Any, ...]:
        values = struct.unpack_from(f"<{layout}", self._data, self._position)
        self._position += struct.calcsize(f"<{layout}")
        return values

    def count(self) -> int:
        return self.take("I")[0]

    def text(self) -> str:
        return self.take(f"{self.count()}s")[0].decode()

    def line(self) -> str:
        length = self._data.index(b"\n", self._position) - self._position
        return self.take(f"{length}sx")[0].decode()

    def code(self) -> tuple[int, ...]:
        (length,) = self.take("xI")
        return self.take(f"{length}i")

    def array(self, kind: str, count: int) -> NDArray[Any]:
        (content,) = self.take(f"{count * np.dtype(kind).itemsize}s")
        return np.frombuffer(content, kind)

    def word_graph(self) -> NDArray[np.uint64]:
        _magic, _character_count, edge_count = self.take("hII")
        return self.array("<u8", edge_count)

    def weights(self) -> Weights:
        mode, rows, columns = self.take("BIIx")
        if mode & _INT8_WITH_DOUBLE_SCALES != _INT8_WITH_DOUBLE_SCALES:
            raise Unsupported  # A "best" model, which its user chose for the precision of its weights.
        integers = self.array("i1", rows * columns).reshape(rows, columns)
        scales = self.array("<f8", self.count())[:rows]
        if not 0 < len(scales) == rows or not (np.abs(scales) < 1e6).all():
            raise Unsupported
        return Weights(integers, scales.astype(np.float32))


def _layers(cursor: _Cursor) -> Iterator[tuple[str, Any]]:
    """The kind and the content of a layer and of those inside it. A series is no more than its members."""
    if cursor.take("b") != (0,):  # An older format gave the kind here, as a number.
        raise Unsupported
    kind = cursor.text()
    flags, *_sizes = cursor.take("2x4i")
    cursor.text()  # Its name.
    match kind:
        case "Series" | "XYTranspose" | "RTLReversed":
            if kind != "Series":
                yield kind, None
            for _ in range(cursor.count()):
                yield from _layers(cursor)
            if flags & _HAS_LEARNING_RATES:
                cursor.array("<f4", cursor.count())
        case "Input":
            yield kind, cursor.take("5i")
        case "Convolve" | "Maxpool":
            yield kind, cursor.take("2i")
        case "Tanh" | "Softmax":
            yield kind, cursor.weights()
        case "LSTM" | "SummLSTM":
            cursor.count()  # Its inputs.
            yield kind, [cursor.weights() for _ in range(4)]
        case _:
            raise Unsupported


def _characters(cursor: _Cursor) -> list[str]:
    """A line for each, with its properties. The first three are the space and two markers that stand for no text."""
    rows = [cursor.line().split(" ") for _ in range(int(cursor.line()))][3:]
    if any(len(row) > 5 and row[5] in _RIGHT_TO_LEFT for row in rows):
        raise Unsupported  # It gives its characters from left to right, and Tesseract knows how to reorder them.
    return [" ", "", "", *(row[0] for row in rows)]
