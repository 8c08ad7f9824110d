"""Gives a graph template its tables. The base install has no onnx, and appending to a protobuf message merges."""

from typing import Any

from numpy.typing import NDArray

from exporter.tables import Tables

_DATA_TYPES = {"float32": 1, "int32": 6, "int64": 7}
# The field numbers of onnx.proto.
_GRAPH, _INITIALIZER = 7, 5
_DIMS, _DATA_TYPE, _NAME, _EXTERNAL_DATA, _DATA_LOCATION, _IS_EXTERNAL = 1, 2, 8, 13, 14, 1
_KEY, _VALUE = 1, 2


def with_tables(template: bytes, arrays: dict[str, NDArray[Any]], tables: Tables, tables_file: str) -> bytes:
    """`tables` must already hold the arrays."""
    tensors = (_tensor(name, array, tables.add(array), tables_file) for name, array in arrays.items())
    return template + _field(_GRAPH, b"".join(_field(_INITIALIZER, tensor) for tensor in tensors))


def _tensor(name: str, array: NDArray[Any], offset: int, tables_file: str) -> bytes:
    fields = [_field(_DIMS, size) for size in array.shape]
    fields += [_field(_DATA_TYPE, _DATA_TYPES[array.dtype.name]), _field(_NAME, name.encode())]
    for key, value in {"offset": offset, "length": array.nbytes, "location": tables_file}.items():
        fields.append(_field(_EXTERNAL_DATA, _field(_KEY, key.encode()) + _field(_VALUE, str(value).encode())))
    return b"".join(fields) + _field(_DATA_LOCATION, _IS_EXTERNAL)


def _field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    return _varint(number << 3 | 2) + _varint(len(value)) + value


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _varint(number >> 7)
