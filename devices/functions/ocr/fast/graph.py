"""Builds an ONNX model one operator at a time, and names the intermediate values and constants."""

from typing import Any

from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

_OPERATOR_SETS = helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)
_IR_VERSION = 8
"""The file format that goes with operator set 17. The default is the newest, which onnxruntime may not know yet."""


class GraphBuilder:
    def __init__(self) -> None:
        self._inputs: list[ValueInfoProto] = []
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def input(self, name: str, element_type: int = TensorProto.FLOAT) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, element_type, None))
        return name

    def add(self, operator: str, *operands: str | NDArray[Any], output: int = 0, **attributes: Any) -> str:
        """Adds an operator, and returns the name of its output with the index `output`.

        An operand is a constant or the name of a value. An empty name omits an optional input.
        """
        inputs = [each if isinstance(each, str) else self._constant(each) for each in operands]
        name = f"{operator}{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [""] * output + [name], **attributes))
        return name

    def serialize(self, output: str) -> bytes:
        outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)]
        graph = helper.make_graph(self._nodes, "ocr", self._inputs, outputs, self._constants)
        return helper.make_model(graph, ir_version=_IR_VERSION, opset_imports=_OPERATOR_SETS).SerializeToString()

    def _constant(self, array: NDArray[Any]) -> str:
        self._constants.append(numpy_helper.from_array(array, f"constant{len(self._constants)}"))
        return self._constants[-1].name
