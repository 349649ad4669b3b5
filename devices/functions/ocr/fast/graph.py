"""Writes the few kinds of ONNX message that a network needs.

The `onnx` package takes longer to import than a page takes to read. Without it a graph is built in milliseconds, so
none is cached. The numbers are the field numbers of onnx.proto.
"""

from typing import Any

from numpy.typing import NDArray

_ELEMENT_TYPES = {"float32": 1, "uint8": 2, "int8": 3, "int32": 6, "int64": 7}
_OPERATOR_SETS = {"": 17, "com.microsoft": 1}

Operand = str | NDArray[Any]
"""The name of a value, or a constant. An empty name leaves an optional input out."""


class Graph:
    def __init__(self) -> None:
        self._fields: list[bytes] = [_field(2, "line")]

    def input(self, name: str, kind: str) -> str:
        self._fields.append(_field(11, _declaration(name, kind)))
        return name

    def add(self, operator: str, *operands: Operand, result: int = 0, **attributes: int | str | list[int]) -> str:
        """The name of the operator's output of number `result`. An extension is named as `domain.Operator`."""
        inputs = [_field(1, each if isinstance(each, str) else self._constant(each)) for each in operands]
        domain, _, operator = operator.rpartition(".")
        name = f"{operator}{len(self._fields)}"
        outputs = [_field(2, "")] * result + [_field(2, name)]
        settings = [_field(5, _attribute(*each)) for each in attributes.items()]
        self._fields.append(_field(1, b"".join([*inputs, *outputs, _field(4, operator), *settings, _field(7, domain)])))
        return name

    def model(self, output: str) -> bytes:
        graph = b"".join([*self._fields, _field(12, _declaration(output, "float32"))])
        imports = (_field(8, _field(1, domain) + _field(2, version)) for domain, version in _OPERATOR_SETS.items())
        return b"".join([_field(1, 8), _field(7, graph), *imports])

    def _constant(self, array: NDArray[Any]) -> str:
        name = f"constant{len(self._fields)}"
        shape = b"".join(_field(1, size) for size in array.shape)
        tensor = shape + _field(2, _ELEMENT_TYPES[array.dtype.name]) + _field(8, name) + _field(9, array.tobytes())
        self._fields.append(_field(5, tensor))
        return name


def _declaration(name: str, kind: str) -> bytes:
    return _field(1, name) + _field(2, _field(1, _field(1, _ELEMENT_TYPES[kind])))


def _attribute(name: str, value: int | str | list[int]) -> bytes:
    match value:
        case int():
            return _field(1, name) + _field(20, 2) + _field(3, value)
        case str():
            return _field(1, name) + _field(20, 3) + _field(4, value)
        case list():
            return _field(1, name) + _field(20, 7) + b"".join(_field(8, each) for each in value)


def _field(number: int, value: int | str | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    content = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(content)) + content


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _varint(number >> 7)
