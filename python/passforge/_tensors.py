"""NumPy arrays to the library's tensors, and back."""

from __future__ import annotations

import ctypes
import operator
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _library as c

Lod = Sequence[int] | Sequence[Sequence[int]]
Array = NDArray[Any]

# By pf_dtype. NumPy has no bfloat16 or float8.
DTYPES: dict[int, np.dtype[Any]] = {
    number: np.dtype(name)
    for number, name in enumerate(
        [None, "?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", None, "f4", "f8", "c8", "c16"]
    )
    if name
}
BFLOAT16 = 11
NUMBERS = {dtype: number for number, dtype in DTYPES.items()}


def dtype_of(declared: c.Type) -> np.dtype[Any] | None:
    return DTYPES.get(declared.dtype) if declared.kind == c.TENSOR else None


def to_array(name: str, value: ArrayLike, dtype: np.dtype[Any] | None) -> Array:
    """Dense, aligned and of that type, to which it is converted only if no element changes."""
    given = np.asarray(value)
    if dtype is None:
        raise TypeError(f"input {name} has a type that NumPy lacks")
    if given.dtype.kind not in "biufc":
        raise TypeError(f"input {name} must hold numbers, not {given.dtype}")
    if given.ndim > c.MAX_RANK:
        raise ValueError(f"input {name} has {given.ndim} axes, and at most {c.MAX_RANK} can be used")
    if given.dtype != dtype:
        given = convert_exactly(name, given, dtype)
    return np.require(given, requirements=["C", "A"])


def convert_exactly(name: str, given: Array, dtype: np.dtype[Any]) -> Array:
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        converted = given.astype(dtype)
        # The way back alone would let -1 pass as an unsigned number, and the comparison alone rounds large integers.
        exact = np.array_equal(converted, given, equal_nan=True) and np.array_equal(
            converted.astype(given.dtype), given, equal_nan=True
        )
    if not exact:
        raise TypeError(f"input {name} is {given.dtype}, and the model takes {dtype}; convert it with astype")
    return converted


def levels_of(lod: Lod) -> list[list[int]]:
    """The outer level first, as Paddle lists them."""
    listed: Any = lod if len(lod) == 0 or np.ndim(lod[0]) else [lod]
    if len(listed) > 2:
        raise ValueError(f"a tensor has at most two levels of offsets, not {len(listed)}")
    return [list(map(operator.index, level)) for level in listed]


def lod_of(tensor: c.Tensor) -> list[Any]:
    """The offsets, or a list of them for each of two levels. pf.h gives the layout."""
    stored = tensor.offsets.at[: tensor.offsets.len]
    return [stored[1 : 1 - stored[0]], stored[1 - stored[0] :]] if stored and stored[0] < 0 else stored


def view(array: Array) -> c.Tensor:
    """Points into the array, which the caller keeps alive."""
    return c.Tensor(c.Type(c.TENSOR, NUMBERS[array.dtype], array.ndim, array.shape), array.ctypes.data)


def offsets_of(lod: Lod) -> c.Ints:
    if not len(lod):
        return c.Ints()
    *outer, inner = levels_of(lod)
    stored = [-len(outer[0]), *outer[0], *inner] if outer else inner
    return c.Ints((ctypes.c_int64 * len(stored))(*stored), len(stored))


def copy_out(name: str, tensor: c.Tensor) -> Array:
    dtype = dtype_of(tensor.type)
    if dtype is None:
        raise TypeError(f"output {name} has a type that NumPy lacks")
    array = np.empty(tensor.type.dims[: tensor.type.rank], dtype)
    if array.nbytes:
        ctypes.memmove(array.ctypes.data, tensor.data, array.nbytes)
    return array
