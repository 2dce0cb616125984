"""Attributes to Python values, and back."""

from __future__ import annotations

import ctypes
import operator
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

from ._sdk import Attr, decode, encode

NONE, BOOL, INT, FLOAT, DTYPE, STRING, INTS, FLOATS = range(8)  # pf_attr_kind

# By pf_dtype, as NumPy names them.
DTYPE_NAMES = (
    *("", "bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"),
    *("float16", "bfloat16", "float32", "float64", "complex64", "complex128", "float8_e4m3fn", "float8_e5m2"),
)


def value_of(attr: Attr) -> Any:
    if attr.kind in (INTS, FLOATS):
        item = ctypes.c_int64 if attr.kind == INTS else ctypes.c_double
        return list((item * attr.len).from_address(attr.items)) if attr.len else []
    if attr.kind == STRING:
        return decode(ctypes.string_at(attr.items, attr.len)) if attr.len else ""
    if attr.kind == DTYPE:
        return DTYPE_NAMES[attr.integer]
    return bool(attr.integer) if attr.kind == BOOL else attr.integer if attr.kind == INT else attr.real


def kind_of(value: Any) -> int:
    """For an attribute that no schema declares."""
    for kind, types in ((BOOL, bool), (INT, Integral), (FLOAT, Real), (STRING, str)):
        if isinstance(value, types):
            return kind
    return INTS if all(isinstance(item, Integral) for item in value) else FLOATS


def int64(number: Any) -> int:
    """ctypes would wrap a larger one round."""
    if not -(2**63) <= operator.index(number) < 2**63:
        raise ValueError(f"{number} does not fit in 64 bits")
    return operator.index(number)


def attr_of(name: str, value: Any, kind: int) -> Attr:
    attr = Attr(encode(name), kind)
    items: ctypes.Array[Any] | None = None
    if kind == BOOL and value in (False, True):
        attr.integer = bool(value)
    elif kind == INT:
        attr.integer = int64(value)
    elif kind == FLOAT:
        attr.real = value
    elif kind == DTYPE and str(value) in DTYPE_NAMES[1:]:
        attr.integer = DTYPE_NAMES.index(str(value))
    elif kind == STRING and isinstance(value, str):
        items, attr.len = ctypes.create_string_buffer(encode(value)), len(encode(value))
    elif kind in (INTS, FLOATS) and isinstance(value, Iterable):
        numbers = list(map(int64, value)) if kind == INTS else list(value)
        items, attr.len = ((ctypes.c_int64 if kind == INTS else ctypes.c_double) * len(numbers))(*numbers), len(numbers)
    else:
        raise TypeError(f"the attribute {name} cannot be {value!r}")
    attr.items = ctypes.cast(items, ctypes.c_void_p) if items is not None else None  # which keeps them alive
    return attr
