"""Tensors in a GPU's memory, which come and go through DLPack."""

from __future__ import annotations

import ctypes
import weakref
from ctypes import POINTER, c_char_p, c_int, c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p, py_object
from typing import Any, Protocol

import numpy as np

from . import _library as c
from ._tensors import BFLOAT16, DTYPES, dtype_of

CUDA, LEGACY_STREAM, CAPSULE_NAME = 2, 1, b"dltensor"
CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}
# From DLPack's code and bits to a pf_dtype.
NUMBERS = {(CODES.get(dtype.kind), 8 * dtype.itemsize): number for number, dtype in DTYPES.items()}
NUMBERS[4, 16] = BFLOAT16


class SupportsDLPack(Protocol):
    def __dlpack__(self, *, stream: Any = None) -> Any: ...

    def __dlpack_device__(self) -> tuple[int, int]: ...


class ManagedTensor(ctypes.Structure):
    _fields_ = [
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("rank", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
        ("manager", c_void_p),
        ("deleter", ctypes.CFUNCTYPE(None, c_void_p)),
    ]


def python_call(name: str, result: Any, *parameters: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, *parameters)((name, ctypes.pythonapi))


# These two take a capsule by its address, since a destructor must not revive it.
is_unconsumed = python_call("PyCapsule_IsValid", c_int, c_void_p, c_char_p)
pointer_in = python_call("PyCapsule_GetPointer", c_void_p, c_void_p, c_char_p)
new_capsule = python_call("PyCapsule_New", py_object, c_void_p, c_char_p, c_void_p)


def release(address: int) -> None:
    ManagedTensor.from_address(address).deleter(address)


def release_unless_consumed(capsule: int) -> None:
    if is_unconsumed(capsule, CAPSULE_NAME):
        release(pointer_in(capsule, CAPSULE_NAME))


DESTRUCTOR = ctypes.CFUNCTYPE(None, c_void_p)(release_unless_consumed)


class DeviceArray:
    """An output in the GPU's memory, which it owns. Give it to `torch.from_dlpack` or its like, or to another run."""

    __module__ = "passforge"

    def __init__(self, address: int, declared: c.Type) -> None:
        self._address = address
        self.shape: tuple[int, ...] = tuple(declared.dims[: declared.rank])
        self.dtype: np.dtype[Any] | None = dtype_of(declared)
        # The driver may be gone at exit. The stubs take this property for a slot.
        weakref.finalize(self, release, address).atexit = False  # type: ignore[misc]

    def __dlpack__(
        self, *, stream: Any = None, max_version: Any = None, dl_device: Any = None, copy: Any = None
    ) -> Any:
        """The elements are complete, so any stream may read them."""
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("a DeviceArray can only be shared, on its own GPU")
        c.library().pf_dlpack_retain(self._address)
        return new_capsule(self._address, CAPSULE_NAME, ctypes.cast(DESTRUCTOR, c_void_p))

    def __dlpack_device__(self) -> tuple[int, int]:
        return CUDA, ManagedTensor.from_address(self._address).device_id

    def __reduce__(self) -> str:
        raise TypeError("a DeviceArray cannot be copied or pickled")


def is_on_gpu(value: object) -> bool:
    return hasattr(value, "__dlpack_device__") and value.__dlpack_device__()[0] == CUDA


def is_dense(tensor: ManagedTensor) -> bool:
    expected, shape = 1, tensor.shape[: tensor.rank]
    for axis in reversed(range(tensor.rank if tensor.strides and all(shape) else 0)):
        if shape[axis] != 1 and tensor.strides[axis] != expected:
            return False
        expected *= shape[axis]
    return True


def borrow(name: str, value: SupportsDLPack, device: str) -> tuple[c.Tensor, object]:
    """Gives a view, and the capsule that keeps its memory alive. The run waits for the legacy stream."""
    capsule = value.__dlpack__(stream=LEGACY_STREAM)
    given = ManagedTensor.from_address(pointer_in(id(capsule), CAPSULE_NAME))
    if given.lanes != 1 or (given.code, given.bits) not in NUMBERS:
        raise TypeError(f"input {name} has a type that Passforge lacks")
    if given.rank > c.MAX_RANK:
        raise ValueError(f"input {name} has {given.rank} axes, and at most {c.MAX_RANK} can be used")
    if not is_dense(given):
        raise ValueError(f"input {name} is not contiguous in the GPU's memory")
    declared = c.Type(c.TENSOR, NUMBERS[given.code, given.bits], given.rank, tuple(given.shape[: given.rank]))
    declared.device = f"{device.partition(':')[0]}:{given.device_id}".encode()
    return c.Tensor(declared, (given.data or 0) + given.byte_offset), capsule
