"""A loaded model."""

from __future__ import annotations

import ctypes
import json
import operator
import os
import threading
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from . import _library as c
from ._dlpack import DeviceArray, SupportsDLPack, borrow, is_on_gpu
from ._tensors import Array, Lod, copy_out, dtype_of, lod_of, offsets_of, to_array, view

StrPath = str | os.PathLike[str]
Inputs = Mapping[str, ArrayLike] | Sequence[ArrayLike]
DeviceInputs = Mapping[str, ArrayLike | SupportsDLPack] | Sequence[ArrayLike | SupportsDLPack]
Lods = Mapping[str, Lod]
Outputs = list[tuple[Array, list[Any]]]
Shapes = Mapping[str, Sequence[int | None]]
Option = bool | int | float | StrPath
Bytes = bytes | bytearray | memoryview
Self = TypeVar("Self")


@dataclass(frozen=True)
class Port:
    """An input or an output. None stands for a dynamic dimension, an unknown rank, or a type that NumPy lacks."""

    name: str
    dtype: np.dtype[Any] | None
    shape: tuple[int | None, ...] | None


def c_string(text: StrPath | None) -> bytes | None:
    encoded = None if text is None else os.fsencode(text)
    if encoded and b"\0" in encoded:
        raise ValueError(f"{text!r} has a null character")
    return encoded


def c_words(texts: Iterable[StrPath]) -> c.Words:
    encoded = [c_string(text) for text in texts]
    return c.Words((ctypes.c_char_p * len(encoded))(*encoded), len(encoded))


def shape_word(name: str, shape: Sequence[int | None]) -> str:
    return f"{name}=" + ",".join("-1" if size is None else str(operator.index(size)) for size in shape)


def option_word(name: str, value: Option) -> str:
    return f"{name}={json.dumps(value) if isinstance(value, int | float) else os.fspath(value)}"


def ports_from(listed: c.Ports) -> tuple[Port, ...]:
    def shape(of: c.Type) -> tuple[int | None, ...] | None:
        return None if of.rank < 0 else tuple(None if size < 0 else size for size in of.dims[: of.rank])

    return tuple(Port(os.fsdecode(one.name), dtype_of(one.type), shape(one.type)) for one in listed.at[: listed.len])


def check_names(given: Iterable[str], names: Sequence[str]) -> None:
    for name in given:
        if name not in names:
            raise ValueError(f"the model has no input named {name!r}; it has {list(names)}")


def in_order(inputs: DeviceInputs, names: Sequence[str]) -> Sequence[Any]:
    if isinstance(inputs, Mapping):
        check_names(inputs, names)
        if missing := [name for name in names if name not in inputs]:
            raise ValueError(f"these inputs were not given: {missing}")
        return [inputs[name] for name in names]
    if not isinstance(inputs, list | tuple):
        raise TypeError(f"give the inputs as a dict or a list, such as [array], not as {type(inputs).__name__}")
    if len(inputs) != len(names):
        raise ValueError(f"the model takes the inputs {list(names)}, and was given {len(inputs)}")
    return inputs


def load_options(params: StrPath | None, input_shapes: Shapes | None, plugin_paths: Sequence[StrPath]) -> c.LoadOptions:
    if isinstance(plugin_paths, str | os.PathLike):
        raise TypeError("plugin_paths is a list of folders")
    shapes = c_words(shape_word(name, shape) for name, shape in (input_shapes or {}).items())
    return c.LoadOptions(c_string(params), shapes, c_words(plugin_paths))


def raise_if(message: bytes | None) -> None:
    if message:
        raise c.Error(message.decode(errors="replace"))


class Handle:
    """A model or runner of the library's. Each call holds a reference, so none is freed while a thread uses it."""

    def __init__(self, address: int | None, close: Callable[[int | None], None]) -> None:
        self._as_parameter_ = ctypes.c_void_p(address)
        # A daemon thread may still be running it at exit. The stubs take this property for a slot.
        weakref.finalize(self, close, address).atexit = False  # type: ignore[misc]


runnables: weakref.WeakSet[Runnable] = weakref.WeakSet()


def renew_locks() -> None:
    """A child of fork lacks the threads that held them."""
    for runnable in runnables:
        runnable._lock = threading.Lock()


os.register_at_fork(after_in_child=renew_locks)


class Runnable(ABC):
    """What a model and a runner have in common."""

    _inputs: tuple[Port, ...]
    _outputs: tuple[Port, ...]
    _device = "cpu"

    def __init__(self, handle: Handle) -> None:
        self._handle: Handle | None = handle
        self._lock = threading.Lock()
        runnables.add(self)

    @property
    def inputs(self) -> tuple[Port, ...]:
        return self._inputs

    @property
    def outputs(self) -> tuple[Port, ...]:
        return self._outputs

    def run(self, inputs: Inputs, *, lod: Lods | None = None) -> list[Array]:
        """Takes the inputs by name or in order, and gives new arrays in the order of `outputs`.

        `lod` gives, by input, the row at which each sequence starts, and then the number of rows. For two levels it
        gives two lists, of which the first counts sequences.
        """
        return [array for array, _ in self.run_with_lod(inputs, lod=lod)]

    def run_with_lod(self, inputs: Inputs, *, lod: Lods | None = None) -> Outputs:
        """As `run`, and gives each output's sequence offsets with it."""
        tensors, _owners = self._tensors(inputs, lod or {}, on_device=False)
        with self._runner() as runner:
            results = self._call(c.library().pf_runner_run, runner, tensors)
            return [(copy_out(port.name, out), lod_of(out)) for port, out in zip(self.outputs, results, strict=True)]

    def run_on_device(self, inputs: DeviceInputs, *, lod: Lods | None = None) -> list[DeviceArray]:
        """As `run`, for a model prepared for a GPU. The outputs stay there, and inputs may be DLPack tensors there."""
        tensors, _owners = self._tensors(inputs, lod or {}, on_device=True)
        outputs = []
        with self._runner() as runner:
            for result in self._call(c.library().pf_runner_run_on_device, runner, tensors):
                if not (address := c.library().pf_runner_export(runner, result)):
                    raise_if(c.library().pf_runner_error(runner))
                outputs.append(DeviceArray(address, result.type))
        return outputs

    def close(self) -> None:
        """Frees it now, rather than when it is collected. Calls that are under way finish first."""
        self._handle = None

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> str:
        raise TypeError(f"a {type(self).__name__} cannot be copied or pickled; open another")

    def _opened(self) -> Handle:
        if (handle := self._handle) is None:
            raise ValueError(f"the {type(self).__name__.lower()} is closed")
        return handle

    def _tensors(self, inputs: DeviceInputs, lod: Lods, on_device: bool) -> tuple[ctypes.Array[c.Tensor], list[object]]:
        """Views of the inputs, and the objects that own their memory."""
        names = [port.name for port in self.inputs]
        check_names(lod, names)
        views, owners = [], []
        for port, value in zip(self.inputs, in_order(inputs, names), strict=True):
            if on_device and is_on_gpu(value):
                tensor, owner = borrow(port.name, value, self._device)
            else:
                tensor = view(owner := to_array(port.name, value, port.dtype))
            tensor.offsets = offsets_of(lod.get(port.name, ()))
            views.append(tensor)
            owners.append(owner)
        return (c.Tensor * len(views))(*views), owners

    @abstractmethod
    def _runner(self) -> AbstractContextManager[Handle | ctypes.c_void_p]:
        """Gives a runner that no other thread is using."""

    def _call(self, run: Any, runner: Handle | ctypes.c_void_p, inputs: ctypes.Array[c.Tensor]) -> list[c.Tensor]:
        results = (c.Tensor * len(self.outputs))()
        if run(runner, inputs, len(inputs), results, len(results)):
            raise_if(c.library().pf_runner_error(runner))
        return list(results)


class Runner(Runnable):
    """Runs a model's plan with buffers of its own. Threads that share a runner take turns.

    `Model.runner` makes one. It keeps working after the model is closed or prepared again.
    """

    __module__ = "passforge"

    def __init__(self, address: int, model: Model) -> None:
        super().__init__(Handle(address, c.library().pf_runner_close))
        self._inputs, self._outputs, self._device = model.inputs, model.outputs, model._device

    @contextmanager
    def _runner(self) -> Iterator[Handle]:
        with self._lock:
            yield self._opened()


class Model(Runnable):
    """A model in memory. Calls release the GIL, and any number of threads may run it at once."""

    __module__ = "passforge"

    def __init__(
        self,
        path: StrPath,
        *,
        params: StrPath | None = None,
        input_shapes: Shapes | None = None,
        plugin_paths: Sequence[StrPath] = (),
    ) -> None:
        """Reads a graph file, path prefix or folder. The options are those of the command line."""
        options = load_options(params, input_shapes, plugin_paths)
        self._adopt(c.library().pf_model_load_sized(c_string(path), options, ctypes.sizeof(options)))

    @classmethod
    def from_bytes(
        cls,
        graph: Bytes,
        weights: Bytes | None = None,
        *,
        input_shapes: Shapes | None = None,
        plugin_paths: Sequence[StrPath] = (),
    ) -> Model:
        """Reads the content of a graph file and of its weight file, and keeps a copy. No file is read or written."""
        options = load_options(None, input_shapes, plugin_paths)
        first, second = np.frombuffer(graph, np.uint8), np.frombuffer(b"" if weights is None else weights, np.uint8)
        parts = first.ctypes.data, first.size, None if weights is None else second.ctypes.data, second.size
        model = cls.__new__(cls)
        model._adopt(c.library().pf_model_load_memory_sized(*parts, options, ctypes.sizeof(options)))
        return model

    def optimize(self, pipeline: StrPath = "default") -> None:
        """Runs a pipeline, given by name or as a file. On failure the model is as it was."""
        with self._lock, self._checked() as model:  # the lock keeps the ports alive while they are read
            if not c.library().pf_model_optimize(model, c_string(pipeline)):
                self._read_ports(model)

    def save(self, path: StrPath, *, target: StrPath | None = None) -> None:
        """Writes the format that the name stands for: X.pdmodel, X.json, X.onnx or X.pfir."""
        with self._checked() as model:
            c.library().pf_model_save(model, c_string(path), c_string(target))

    def prepare(
        self,
        *,
        device: str = "cpu",
        device_options: Mapping[str, Option] | None = None,
        threads: int | None = None,
        pipeline: StrPath = "default",
        reference: bool = False,
        precision: str = "f32",
        tf32: bool = False,
    ) -> None:
        """Plans the runs that follow, as the flags of `passforge run` do. Otherwise the first run does it."""
        if threads is not None and not 0 < threads < 2**31:
            raise ValueError(f"cannot run on {threads} threads")
        options = c.RunOptions(c_string(device), c_string(pipeline), threads or 0, reference, tf32=tf32)
        if precision != "f32":  # a device that has only float32 need not declare the option
            device_options = {**(device_options or {}), "precision": precision}
        options.device_options = c_words(option_word(*item) for item in (device_options or {}).items())
        with self._checked() as model:
            c.library().pf_model_prepare_sized(model, options, ctypes.sizeof(options))
        self._device = device

    def release_memory(self) -> None:
        """Frees the buffers of past runs, and keeps the plan. After one huge input, that happens by itself."""
        c.library().pf_model_release_memory(self._opened())

    def runner(self) -> Runner:
        """Gives a runner, which shares this model's plan and packed weights."""
        with self._checked() as model:
            address = c.library().pf_runner_open(model)
        return Runner(address, self)

    @contextmanager
    def _runner(self) -> Iterator[ctypes.c_void_p]:
        model, runner = self._opened(), ctypes.c_void_p()
        try:
            if c.library().pf_runner_borrow(model, runner):
                raise_if(c.library().pf_model_error(model))
            yield runner
        finally:
            c.library().pf_runner_close(runner)

    def _adopt(self, address: int | None) -> None:
        super().__init__(Handle(address, c.library().pf_model_close))
        with self._checked() as model:
            self._read_ports(model)

    @contextmanager
    def _checked(self) -> Iterator[Handle]:
        """Raises the error that the block's call leaves for this thread."""
        model = self._opened()
        yield model
        raise_if(c.library().pf_model_error(model))

    def _read_ports(self, model: Handle) -> None:
        self._inputs = ports_from(c.library().pf_model_inputs(model))
        self._outputs = ports_from(c.library().pf_model_outputs(model))
