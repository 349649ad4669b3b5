"""Runs a model's network in two onnxruntime sessions.

The first reduces each column of one line image to a feature vector. The second runs the LSTMs along a batch of lines.
"""

# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, cast

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnx import TensorProto

from .graph import GraphBuilder
from .traineddata import STEP, TesseractModel, Weights

Float32Array = NDArray[np.float32]

_MAX_BATCH_LINES, _MAX_BATCH_WIDTH = 16, 40_000
"""The most line images in a batch, and their largest total width in pixels."""
_EXTENSIONS = "com.microsoft"
_ONNX_GATES = (1, 3, 2, 0)
"""The indexes of Tesseract's gates in the order that ONNX expects: input, output, forget, cell."""


class LstmNetwork:
    def __init__(self, model: TesseractModel) -> None:
        self._columns = _session(_column_graph(model))
        self._lines = _session(_line_graph(model))

    def run(self, images: Sequence[Float32Array]) -> Iterator[tuple[int, Float32Array]]:
        """Yields each image's index and its probabilities by time step and code. Similar widths are batched."""
        order = sorted(range(len(images)), key=lambda index: images[index].shape[1])
        while order:
            count = min(_MAX_BATCH_LINES, max(1, _MAX_BATCH_WIDTH // images[order[-1]].shape[1]))
            order, batch = order[:-count], order[-count:]
            lines = [_run(self._columns, image=images[index][None, None]) for index in batch]
            lengths = np.array([len(line) for line in lines], np.int32)
            columns = np.zeros((lengths[-1], len(batch), lines[0].shape[1]), np.float32)
            for slot, line in enumerate(lines):
                columns[: len(line), slot] = line
            probabilities = _run(self._lines, columns=columns, lengths=lengths)
            for slot, index in enumerate(batch):
                yield index, probabilities[: lengths[slot], slot]


def _column_graph(model: TesseractModel) -> bytes:
    graph = GraphBuilder()
    weights = model.convolution.dequantised
    kernels = weights[:, :-1].reshape(-1, 1, 3, 3).swapaxes(2, 3)
    value = graph.add("Conv", graph.input("image"), kernels, weights[:, -1], pads=[1, 1, 1, 1])
    # Tesseract applies tanh before pooling. It is monotonic, so applying it afterwards is the same and is less work.
    value = graph.add("Tanh", graph.add("MaxPool", value, kernel_shape=[STEP, STEP], strides=[STEP, STEP]))
    value = graph.add("Transpose", graph.add("Squeeze", value, np.array([0])), perm=[1, 2, 0])
    return graph.serialize(graph.add("Squeeze", _lstm(graph, model.lstms[0], value, output=1), np.array([0])))


def _line_graph(model: TesseractModel) -> bytes:
    graph = GraphBuilder()
    value, lengths = graph.input("columns"), graph.input("lengths", TensorProto.INT32)
    for gates, direction in zip(model.lstms[1:], ("forward", "reverse", "forward"), strict=True):
        value = graph.add("Squeeze", _lstm(graph, gates, value, lengths, direction=direction), np.array([1]))
    output = model.output
    weights, zeros = _kernel_weights(output.integers[:, :-1].T), _kernel_weights(np.zeros_like(output.scales, np.int8))
    bias = output.dequantised[:, -1]
    value = graph.add("DynamicQuantizeMatMul", value, weights, output.scales, zeros, bias, domain=_EXTENSIONS)
    return graph.serialize(graph.add("Softmax", value))


def _lstm(graph: GraphBuilder, gates: list[Weights], value: str, lengths: str = "", **options: Any) -> str:
    """Adds an LSTM layer. Its output 0 has the result of every time step, and its output 1 that of the last."""
    integers = np.concatenate([gates[gate].integers for gate in _ONNX_GATES])
    scales = np.concatenate([gates[gate].scales for gate in _ONNX_GATES])[None]
    size = len(integers) // 4
    input_weights, recurrent_weights, bias = np.split(integers.T[None], [-size - 1, -1], axis=1)
    biases = np.concatenate([bias[0] * scales, np.zeros_like(scales)], axis=1)
    zeros = _kernel_weights(np.zeros_like(scales, np.int8))
    no_initial_states_or_peepholes = "", "", ""
    return graph.add(
        "DynamicQuantizeLSTM",
        *(value, _kernel_weights(input_weights), _kernel_weights(recurrent_weights), biases, lengths),
        *no_initial_states_or_peepholes,
        *(scales, zeros, scales, zeros),
        domain=_EXTENSIONS,
        hidden_size=size,
        **options,
    )


def _kernel_weights(weights: NDArray[np.int8]) -> NDArray[Any]:
    """Converts weights to unsigned if the signed kernels saturate. The unsigned ones are always exact, but slower."""
    return weights.view(np.uint8) ^ np.uint8(128) if int8_kernels_saturate() else weights


@cache
def int8_kernels_saturate() -> bool:
    """Tests for an overflow. On x86 without VNNI, onnxruntime adds pairs of unsigned-by-signed products in 16 bits."""
    graph = GraphBuilder()
    sums = graph.add("MatMulInteger", graph.input("bytes", TensorProto.UINT8), np.full((64, 64), 127, np.int8))
    session = _session(graph.serialize(graph.add("Cast", sums, to=TensorProto.FLOAT)))
    return bool((_run(session, bytes=np.full((16, 64), 255, np.uint8)) != 64 * 255 * 127).any())


def _session(model: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _run(session: onnxruntime.InferenceSession, **inputs: object) -> Float32Array:
    return cast(list[Float32Array], session.run(None, inputs))[0]
