"""Parses a Tesseract `.traineddata` file: a table of offsets, followed by parts in Tesseract's little-endian format."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .....model.failure import Fault

STEP = 3
"""The width of one time step of the network, in pixels of a line image."""

_NETWORK, _DAWG, _UNICHARSET, _RECODER = 17, 19, 21, 22
"""The indexes in the offset table of `lstm`, `lstm-word-dawg`, `lstm-unicharset` and `lstm-recoder`."""
_HAS_LEARNING_RATES = 64
_INT8_WITH_DOUBLE_SCALES = 0x81
_RIGHT_TO_LEFT = ("1", "13")
"""ICU's bidirectional classes R and AL."""

_LAYERS = (
    *("Input", "Convolve", "Tanh", "Maxpool"),
    *("XYTranspose", "SummLSTM", "LSTM", "RTLReversed", "LSTM", "LSTM", "Softmax"),
)
"""The architecture that Tesseract's published models share, in the order of the file."""


class UnsupportedModel(Exception):
    """The model can only be run by the Tesseract program."""


@dataclass(frozen=True)
class Weights:
    """A quantised matrix with a row for each output. Each row has its own scale, and the last column is the bias."""

    integers: NDArray[np.int8]
    scales: NDArray[np.float32]

    @property
    def dequantised(self) -> NDArray[np.float32]:
        return self.integers * self.scales[:, None]


@dataclass(frozen=True)
class TesseractModel:
    height: int
    """The height of the line images that the network takes, in pixels."""
    convolution: Weights
    lstms: list[list[Weights]]
    """One LSTM down each column, then forward, backward and forward along the line.

    Each has the gates cell, input, forget and output, in that order.
    """
    output: Weights
    blank: int
    """The output code of the CTC blank. Code 0 is the space."""
    characters: list[str]
    codes: list[tuple[int, ...]]
    """The output codes that spell each character. A Chinese character takes several."""
    dawg: NDArray[np.uint64]
    """The edges of the word list, which `lexicon.py` interprets."""

    @property
    def letter_bits(self) -> int:
        """The number of low bits in a DAWG edge that hold its character."""
        return len(self.characters).bit_length()


def read_model(path: Path) -> TesseractModel:
    """Raises a `Fault` if the file is no complete model, and `UnsupportedModel` if Tesseract may still run it."""
    data = path.read_bytes()
    offsets = _read_offsets(data)
    if not offsets:
        message = f"{path.name} is cut short, or is not a Tesseract model."
        raise Fault("damaged-language", message, "Install the language again.", "system")
    if not {_NETWORK, _UNICHARSET, _RECODER} <= offsets.keys() or path.stem.endswith("_vert"):
        raise UnsupportedModel
    try:
        model = _parse_model({part: _Cursor(data, offset) for part, offset in offsets.items()})
    except (struct.error, ValueError, RecursionError) as error:
        raise UnsupportedModel from error
    if not _is_consistent(model):
        raise UnsupportedModel
    return model


def _read_offsets(data: bytes) -> dict[int, int]:
    """Returns where each part starts, or nothing if the table is missing or points past the end of the file."""
    table = _Cursor(data, 0)
    try:
        offsets = table.take(f"{table.count()}q")
    except struct.error:
        return {}
    parts = {part: offset for part, offset in enumerate(offsets) if offset >= 0}
    return parts if all(offset < len(data) for offset in parts.values()) else {}


def _parse_model(parts: dict[int, "_Cursor"]) -> TesseractModel:
    network, recoder = parts[_NETWORK], parts[_RECODER]
    kinds, contents = zip(*_read_layers(network), strict=True)
    if kinds != _LAYERS:
        raise UnsupportedModel
    (_, height, _, depth, _), radius, convolution, pool, _, down, forward, _, backward, last, output = contents
    if (depth, radius, pool) != (1, (1, 1), (STEP, STEP)):
        raise UnsupportedModel
    network.text()  # The architecture again, as a VGSL string.
    *_training, blank = network.take("4i")
    return TesseractModel(
        height=height,
        convolution=convolution,
        lstms=[down, forward, backward, last],
        output=output,
        blank=blank,
        characters=_read_characters(parts[_UNICHARSET]),
        codes=[recoder.code() for _ in range(recoder.count())],
        dawg=parts[_DAWG].dawg() if _DAWG in parts else np.zeros(0, np.uint64),
    )


def _is_consistent(model: TesseractModel) -> bool:
    """Checks that each layer's input matches the previous layer's output, and that all indexes are in range."""
    features, pixels = model.convolution.integers.shape
    for gates in model.lstms:
        size = len(gates[0].integers)
        if any(gate.integers.shape != (size, features + size + 1) for gate in gates):
            return False
        features = size
    code_count, inputs = model.output.integers.shape
    letters = model.dawg & np.uint64((1 << model.letter_bits) - 1)
    return (
        (pixels, inputs) == (3 * 3 + 1, features + 1)
        and model.height in range(4 * STEP, 200, STEP)
        and model.blank in range(code_count)
        and len(model.codes) == len(model.characters) > letters.max(initial=0)
    )


class _Cursor:
    """Reads values one after the other. Raises `struct.error` or `ValueError` if the data ends or is malformed."""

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

    def dawg(self) -> NDArray[np.uint64]:
        _magic, _character_count, edge_count = self.take("hII")
        return self.array("<u8", edge_count)

    def weights(self) -> Weights:
        mode, rows, columns = self.take("BIIx")
        if mode & _INT8_WITH_DOUBLE_SCALES != _INT8_WITH_DOUBLE_SCALES:
            raise UnsupportedModel  # A "best" model has float weights, and its user chose it for their precision.
        integers = self.array("i1", rows * columns).reshape(rows, columns)
        scales = self.array("<f8", self.count())[:rows]
        if not 0 < len(scales) == rows or not (np.abs(scales) < 1e6).all():
            raise UnsupportedModel
        return Weights(integers, scales.astype(np.float32))


def _read_layers(cursor: _Cursor) -> Iterator[tuple[str, Any]]:
    """Yields the kind and content of a layer and of the layers inside it. A series yields only its members."""
    if cursor.take("b") != (0,):  # An older format stored the kind here, as a number.
        raise UnsupportedModel
    kind = cursor.text()
    flags, *_sizes = cursor.take("2x4i")
    cursor.text()  # The layer's name.
    match kind:
        case "Series" | "XYTranspose" | "RTLReversed":
            if kind != "Series":
                yield kind, None
            for _ in range(cursor.count()):
                yield from _read_layers(cursor)
            if flags & _HAS_LEARNING_RATES:
                cursor.array("<f4", cursor.count())
        case "Input":
            yield kind, cursor.take("5i")
        case "Convolve" | "Maxpool":
            yield kind, cursor.take("2i")
        case "Tanh" | "Softmax":
            yield kind, cursor.weights()
        case "LSTM" | "SummLSTM":
            cursor.count()  # The number of inputs.
            yield kind, [cursor.weights() for _ in range(4)]
        case _:
            raise UnsupportedModel


def _read_characters(cursor: _Cursor) -> list[str]:
    """Parses the unicharset, which has a line for each character. It starts with the space and two special markers."""
    rows = [cursor.line().split(" ") for _ in range(int(cursor.line()))][3:]
    if any(len(row) > 5 and row[5] in _RIGHT_TO_LEFT for row in rows):
        raise UnsupportedModel  # The network emits characters from left to right, and only Tesseract reorders them.
    return [" ", "", "", *(row[0] for row in rows)]
