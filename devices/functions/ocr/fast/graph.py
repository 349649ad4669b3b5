"""Writes the few kinds of ONNX message that a network needs.

The `onnx` package takes longer to import than a page takes to read. Without it a graph is built in milliseconds, so
none is cached.
"""

from typing import Any

from numpy.typing import NDArray

_FIELDS = {
    "Model": {"ir_version": 1, "graph": 7, "opset_import": 8},
    "OperatorSetId": {"domain": 1, "version": 2},
    "Graph": {"node": 1, "name": 2, "initializer": 5, "input": 11, "output": 12},
    "Node": {"input": 1, "output": 2, "op_type": 4, "attribute": 5, "domain": 7},
    "Attribute": {"name": 1, "i": 3, "s": 4, "ints": 8, "type": 20},
    "Tensor": {"dims": 1, "data_type": 2, "name": 8, "raw_data": 9},
    "ValueInfo": {"name": 1, "type": 2},
    "Type": {"tensor_type": 1},
    "TensorType": {"elem_type": 1},
}
"""As in onnx.proto, like the numbers of the types below."""
_INT, _STRING, _INTS = 2, 3, 7
_ELEMENT_TYPES = {"float32": 1, "uint8": 2, "int8": 3, "int32": 6, "int64": 7}
_OPERATOR_SETS = {"": 17, "com.microsoft": 1}

Operand = str | NDArray[Any]
"""The name of a value, or a constant. An empty name leaves an optional input out."""


class Graph:
    def __init__(self) -> None:
        self._fields: list[bytes] = []

    def input(self, name: str, kind: str) -> str:
        self._fields.append(_message("Graph", input=_declaration(name, kind)))
        return name

    def add(self, operator: str, *operands: Operand, result: int = 0, **attributes: int | str | list[int]) -> str:
        """The name of the operator's output of number `result`. An extension is named as `domain.Operator`."""
        domain, _, operator = operator.rpartition(".")
        inputs = [each if isinstance(each, str) else self._constant(each) for each in operands]
        name = f"{operator}{len(self._fields)}"
        node = _message(
            "Node",
            input=inputs,
            output=[""] * result + [name],
            op_type=operator,
            domain=domain,
            attribute=[_attribute(*each) for each in attributes.items()],
        )
        self._fields.append(_message("Graph", node=node))
        return name

    def model(self, output: str) -> bytes:
        graph = b"".join(self._fields) + _message("Graph", name="line", output=_declaration(output, "float32"))
        imports = [_message("OperatorSetId", domain=name, version=version) for name, version in _OPERATOR_SETS.items()]
        return _message("Model", ir_version=8, graph=graph, opset_import=imports)

    def _constant(self, array: NDArray[Any]) -> str:
        name = f"constant{len(self._fields)}"
        kind = _ELEMENT_TYPES[array.dtype.name]
        tensor = _message("Tensor", name=name, dims=list(array.shape), data_type=kind, raw_data=array.tobytes())
        self._fields.append(_message("Graph", initializer=tensor))
        return name


def _declaration(name: str, kind: str) -> bytes:
    tensor_type = _message("TensorType", elem_type=_ELEMENT_TYPES[kind])
    return _message("ValueInfo", name=name, type=_message("Type", tensor_type=tensor_type))


def _attribute(name: str, value: int | str | list[int]) -> bytes:
    match value:
        case int():
            return _message("Attribute", name=name, type=_INT, i=value)
        case str():
            return _message("Attribute", name=name, type=_STRING, s=value)
        case list():
            return _message("Attribute", name=name, type=_INTS, ints=value)


def _message(kind: str, **fields: int | str | bytes | list[Any]) -> bytes:
    """In protobuf's encoding, where a list is its field repeated, and messages merge by concatenation."""
    listed = {name: value if isinstance(value, list) else [value] for name, value in fields.items()}
    return b"".join(_field(_FIELDS[kind][name], each) for name, values in listed.items() for each in values)


def _field(number: int, value: int | str | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    content = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(content)) + content


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _varint(number >> 7)
