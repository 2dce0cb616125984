"""The handles through which a predictor takes its inputs and gives its outputs."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence

import numpy as np

from .._library import Error
from .._model import Port
from .._tensors import Array, Lod, levels_of
from ._enums import DataType
from ._unsupported import ListsWhatIsSupported, refusal


class Tensor(ListsWhatIsSupported):
    """One input or output. A handle may be taken at any time, and serves for every run."""

    __module__ = "passforge.inference"

    def __init__(self, port: Port, is_input: bool) -> None:
        self._port, self._is_input = port, is_input
        self._elements: Array | None = None
        self._shape = [0]  # as in Paddle, until there is a real one
        self._offsets: list[list[int]] = []

    def reshape(self, shape: Sequence[int]) -> None:
        """Optional before `copy_from_cpu`, which takes the array's shape. After it, reshapes the elements."""
        self._check_is_input()
        self._shape = list(map(operator.index, shape))

    def copy_from_cpu(self, data: Array) -> None:
        self._check_is_input()
        if not isinstance(data, np.ndarray):
            raise TypeError(f"copy_from_cpu takes a NumPy array, not {type(data).__name__}")
        self._hold(np.array(data, order="C"), self._offsets)

    def copy_to_cpu(self) -> Array:
        return self._array().copy()

    def shape(self) -> list[int]:
        return list(self._shape)

    def type(self) -> DataType:
        dtype = self._port.dtype if self._elements is None else self._elements.dtype
        if dtype is None or dtype.name.upper() not in DataType.__members__:
            raise Error(f"{self._port.name} has a type that DataType lacks")
        return DataType[dtype.name.upper()]

    def set_lod(self, lod: Sequence[Sequence[int]]) -> None:
        self._check_is_input()
        self._offsets = levels_of(lod)

    def lod(self) -> list[list[int]]:
        return levels_of(self._offsets)

    share_external_data = refusal("share_external_data", "give a NumPy array to copy_from_cpu")

    def _check_is_input(self) -> None:
        if not self._is_input:
            raise Error(f"{self._port.name} is an output, so it is read-only")

    def _hold(self, elements: Array, offsets: Lod) -> None:
        self._elements, self._shape, self._offsets = elements, list(elements.shape), levels_of(offsets)

    def _array(self) -> Array:
        name = self._port.name
        if self._elements is None:
            remedy = "call copy_from_cpu on its handle" if self._is_input else "run the predictor"
            raise Error(f"{name} has no elements yet; {remedy} first")
        if math.prod(self._shape) != self._elements.size:
            raise Error(f"{name} was reshaped to {self._shape}, but holds {self._elements.size} elements")
        return self._elements.reshape(self._shape)
