"""A model's weights as two onnxruntime sessions: one sums up each column of a line, one reads along many lines."""

# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, cast

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnx import TensorProto

from .graph import GraphBuilder
from .traineddata import STEP, Model, Weights

Floats = NDArray[np.float32]

_BATCH, _BATCH_PIXELS = 16, 40_000
"""The most strips, and the most of their length, to run together."""
_EXTENSIONS = "com.microsoft"
_ONNX_GATES = (1, 3, 2, 0)
"""Tesseract's gates in the order that ONNX wants: input, output, forget, cell."""


class Network:
    def __init__(self, model: Model) -> None:
        self._columns = _session(_column_graph(model))
        self._lines = _session(_line_graph(model))

    def run(self, strips: Sequence[Floats]) -> Iterator[tuple[int, Floats]]:
        """For each strip its index and, by step and code, the likelihoods. Strips of like width run together."""
        order = sorted(range(len(strips)), key=lambda index: strips[index].shape[1])
        while order:
            count = min(_BATCH, max(1, _BATCH_PIXELS // strips[order[-1]].shape[1]))
            order, batch = order[:-count], order[-count:]
            lines = [_run(self._columns, strip=strips[index][None, None]) for index in batch]
            lengths = np.array([len(line) for line in lines], np.int32)
            columns = np.zeros((lengths[-1], len(batch), lines[0].shape[1]), np.float32)
            for place, line in enumerate(lines):
                columns[: len(line), place] = line
            likelihoods = _run(self._lines, columns=columns, lengths=lengths)
            for place, index in enumerate(batch):
                yield index, likelihoods[: lengths[place], place]


def _column_graph(model: Model) -> bytes:
    graph = GraphBuilder()
    weights = model.convolution.real
    kernels = weights[:, :-1].reshape(-1, 1, 3, 3).swapaxes(2, 3)
    value = graph.add("Conv", graph.input("strip"), kernels, weights[:, -1], pads=[1, 1, 1, 1])
    # Tesseract applies tanh before pooling. It is monotonic, so afterwards gives the same for a ninth of the work.
    value = graph.add("Tanh", graph.add("MaxPool", value, kernel_shape=[STEP, STEP], strides=[STEP, STEP]))
    value = graph.add("Transpose", graph.add("Squeeze", value, np.array([0])), perm=[1, 2, 0])
    return graph.serialize(graph.add("Squeeze", _lstm(graph, model.lstms[0], value, output=1), np.array([0])))


def _line_graph(model: Model) -> bytes:
    graph = GraphBuilder()
    value, lengths = graph.input("columns"), graph.input("lengths", TensorProto.INT32)
    for gates, direction in zip(model.lstms[1:], ("forward", "reverse", "forward"), strict=True):
        value = graph.add("Squeeze", _lstm(graph, gates, value, lengths, direction), np.array([1]))
    output = model.output
    weights, zeros = _stored(output.integers[:, :-1].T), _stored(np.zeros_like(output.scales, np.int8))
    bias = output.real[:, -1]
    value = graph.add("DynamicQuantizeMatMul", value, weights, output.scales, zeros, bias, domain=_EXTENSIONS)
    return graph.serialize(graph.add("Softmax", value))


def _lstm(
    graph: GraphBuilder,
    gates: list[Weights],
    value: str,
    lengths: str = "",
    direction: str = "forward",
    output: int = 0,
) -> str:
    """Its result 0 has the output of every step, and its result 1 that of the last."""
    integers = np.concatenate([gates[gate].integers for gate in _ONNX_GATES])
    scales = np.concatenate([gates[gate].scales for gate in _ONNX_GATES])[None]
    size = len(integers) // 4
    fresh, recurrent, bias = np.split(integers.T[None], [-size - 1, -1], axis=1)
    biases = np.concatenate([bias[0] * scales, np.zeros_like(scales)], axis=1)
    zeros = _stored(np.zeros_like(scales, np.int8))
    no_initial_states_or_peepholes = "", "", ""
    return graph.add(
        "DynamicQuantizeLSTM",
        *(value, _stored(fresh), _stored(recurrent), biases, lengths),
        *no_initial_states_or_peepholes,
        *(scales, zeros, scales, zeros),
        output=output,
        domain=_EXTENSIONS,
        hidden_size=size,
        direction=direction,
    )


def _stored(weights: NDArray[np.int8]) -> NDArray[Any]:
    """Unsigned weights are as exact everywhere as signed ones are on most processors, but slower."""
    return weights.view(np.uint8) ^ np.uint8(128) if saturates() else weights


@cache
def saturates() -> bool:
    """On x86 without VNNI, onnxruntime adds pairs of unsigned-by-signed products in 16 bits, which overflow."""
    graph = GraphBuilder()
    sums = graph.add("MatMulInteger", graph.input("bytes", TensorProto.UINT8), np.full((64, 64), 127, np.int8))
    session = _session(graph.serialize(graph.add("Cast", sums, to=TensorProto.FLOAT)))
    return bool((_run(session, bytes=np.full((16, 64), 255, np.uint8)) != 64 * 255 * 127).any())


def _session(model: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _run(session: onnxruntime.InferenceSession, **inputs: object) -> Floats:
    return cast(list[Floats], session.run(None, inputs))[0]
