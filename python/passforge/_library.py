"""Finds libpassforge, and mirrors what pf_host.h declares."""

import ctypes
from ctypes import POINTER, Structure, c_bool, c_char_p, c_double, c_int, c_int64, c_size_t, c_uint, c_void_p
from functools import cache
from pathlib import Path
from typing import Any

LIBRARY = "lib/libpassforge.so.1"
MAX_RANK = 10
TENSOR = 0


class Error(RuntimeError):
    """Passforge could not do what was asked. The message names the file, pass or op."""

    __module__ = "passforge"


class Words(Structure):
    _fields_ = [("at", POINTER(c_char_p)), ("len", c_size_t)]


class Ints(Structure):
    _fields_ = [("at", POINTER(c_int64)), ("len", c_size_t)]


class Type(Structure):
    _fields_ = [
        ("kind", c_int),
        ("dtype", c_int),
        ("rank", c_int),
        ("dims", c_int64 * MAX_RANK),
        ("layout", c_char_p),
        ("device", c_char_p),
    ]


class Tensor(Structure):
    _fields_ = [("type", Type), ("data", c_void_p), ("offsets", Ints)]


class Port(Structure):
    _fields_ = [("name", c_char_p), ("type", Type)]


class Ports(Structure):
    _fields_ = [("at", POINTER(Port)), ("len", c_size_t)]


class LoadOptions(Structure):
    _fields_ = [("params", c_char_p), ("input_shapes", Words), ("plugin_folders", Words)]


class RunOptions(Structure):
    _fields_ = [
        ("device", c_char_p),
        ("pipeline", c_char_p),
        ("threads", c_uint),
        ("reference", c_bool),
        ("observe", c_void_p),
        ("observer", c_void_p),
        ("observe_nested", c_bool),
        ("tf32", c_bool),
        ("profile", c_void_p),
        ("timeout", c_double),
        ("max_memory", c_size_t),
        ("device_options", Words),
    ]


SIGNATURES: dict[str, tuple[Any, list[Any]]] = {
    "pf_host_cpu_count": (c_uint, []),
    "pf_host_version": (c_char_p, []),
    "pf_model_load_sized": (c_void_p, [c_char_p, POINTER(LoadOptions), c_size_t]),
    "pf_model_load_memory_sized": (c_void_p, [c_void_p, c_size_t, c_void_p, c_size_t, POINTER(LoadOptions), c_size_t]),
    "pf_model_close": (None, [c_void_p]),
    "pf_model_error": (c_char_p, [c_void_p]),
    "pf_model_inputs": (Ports, [c_void_p]),
    "pf_model_outputs": (Ports, [c_void_p]),
    "pf_model_optimize": (c_int, [c_void_p, c_char_p]),
    "pf_model_save": (c_int, [c_void_p, c_char_p, c_char_p]),
    "pf_model_prepare_sized": (c_int, [c_void_p, POINTER(RunOptions), c_size_t]),
    "pf_model_release_memory": (None, [c_void_p]),
    "pf_runner_open": (c_void_p, [c_void_p]),
    "pf_runner_borrow": (c_int, [c_void_p, POINTER(c_void_p)]),
    "pf_runner_run": (c_int, [c_void_p, POINTER(Tensor), c_size_t, POINTER(Tensor), c_size_t]),
    "pf_runner_run_on_device": (c_int, [c_void_p, POINTER(Tensor), c_size_t, POINTER(Tensor), c_size_t]),
    "pf_runner_export": (c_void_p, [c_void_p, POINTER(Tensor)]),
    "pf_dlpack_retain": (None, [c_void_p]),
    "pf_runner_error": (c_char_p, [c_void_p]),
    "pf_runner_close": (None, [c_void_p]),
}


def prefix() -> Path:
    """The folder that holds Passforge's bin, lib, include and share."""
    package = Path(__file__).resolve().parent
    # A wheel has the tree inside the package. Otherwise the package is PREFIX/lib/python3/dist-packages/passforge.
    for folder in (package / "native", package.parent.parent.parent.parent):
        if (folder / LIBRARY).is_file():
            return folder
    raise Error(f"{package} is not part of an installed Passforge: {LIBRARY} was not found")


@cache
def library() -> ctypes.CDLL:
    try:
        opened = ctypes.CDLL(str(prefix() / LIBRARY))
    except OSError as error:
        raise Error(f"cannot open libpassforge: {error}") from None
    for name, (result, arguments) in SIGNATURES.items():
        function = getattr(opened, name)
        function.restype, function.argtypes = result, arguments
    return opened


def cpu_count() -> int:
    """The default number of threads: the CPUs that this thread may use, within its container's quota."""
    return int(library().pf_host_cpu_count())


def version() -> str:
    """The library's release, such as "1.2.0"."""
    return str(library().pf_host_version().decode())
