"""A loaded model."""

from __future__ import annotations

import ctypes
import json
import operator
import os
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from . import _library as c
from ._tensors import Array, copy_out, dtype_of, to_array, view

StrPath = str | os.PathLike[str]
Inputs = Mapping[str, ArrayLike] | Sequence[ArrayLike]
Lods = Mapping[str, Sequence[int]]
Option = bool | int | float | StrPath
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


def in_order(inputs: Inputs, names: Sequence[str]) -> Sequence[ArrayLike]:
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


runnables: weakref.WeakSet[Runnable] = weakref.WeakSet()


def renew_locks() -> None:
    """A child of fork lacks the threads that held them. The library refuses a model that was in a call."""
    for runnable in runnables:
        runnable._lock = threading.Lock()


os.register_at_fork(after_in_child=renew_locks)


class Runnable:
    """What a model and a runner have in common: a handle of the library's that one thread uses at a time."""

    _kind: ClassVar[str]  # as in pf_KIND_run
    _inputs: tuple[Port, ...]
    _outputs: tuple[Port, ...]

    def __init__(self, handle: int | None) -> None:
        self._handle = handle
        self._lock = threading.Lock()
        runnables.add(self)
        self._release = weakref.finalize(self, self._call("close"), handle)
        # A daemon thread may still be running it at exit. The stubs take this property for a slot.
        self._release.atexit = False  # type: ignore[misc]

    @property
    def inputs(self) -> tuple[Port, ...]:
        return self._inputs

    @property
    def outputs(self) -> tuple[Port, ...]:
        return self._outputs

    def run(self, inputs: Inputs, *, lod: Lods | None = None) -> list[Array]:
        """Takes the inputs by name or in order, and gives new arrays in the order of `outputs`.

        `lod` gives, by input, the row at which each sequence starts, and then the number of rows.
        """
        return [array for array, _ in self.run_with_lod(inputs, lod=lod)]

    def run_with_lod(self, inputs: Inputs, *, lod: Lods | None = None) -> list[tuple[Array, list[int]]]:
        """As `run`, and gives each output's sequence offsets with it."""
        names, lod = [port.name for port in self.inputs], lod or {}
        check_names(lod, names)
        given = zip(self.inputs, in_order(inputs, names), strict=True)
        arrays = [to_array(port.name, value, port.dtype) for port, value in given]
        views = [view(array, lod.get(name, ())) for name, array in zip(names, arrays, strict=True)]
        results = (c.Tensor * len(self.outputs))()
        with self._locked():
            self._call("run")(self._handle, (c.Tensor * len(views))(*views), len(views), results, len(results))
            self._raise_if_failed()
            return [
                (copy_out(port.name, result), result.offsets.at[: result.offsets.len])
                for port, result in zip(self.outputs, results, strict=True)
            ]

    def close(self) -> None:
        """Frees it now, rather than when it is collected."""
        with self._lock:
            self._release()

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> str:
        raise TypeError(f"a {type(self).__name__} cannot be copied or pickled; open another")

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with self._lock:
            if not self._release.alive:
                raise ValueError(f"the {self._kind} is closed")
            yield

    def _raise_if_failed(self) -> None:
        if message := self._call("error")(self._handle):
            raise c.Error(message.decode(errors="replace"))

    def _call(self, verb: str) -> Any:
        return getattr(c.library(), f"pf_{self._kind}_{verb}")


class Runner(Runnable):
    """Runs a model's plan with buffers of its own, at the same time as the model and its other runners.

    `Model.runner` makes one. It keeps working after the model is closed or prepared again.
    """

    __module__ = "passforge"
    _kind = "runner"

    def __init__(self, handle: int, inputs: tuple[Port, ...], outputs: tuple[Port, ...]) -> None:
        super().__init__(handle)
        self._inputs, self._outputs = inputs, outputs


class Model(Runnable):
    """A model in memory. Calls release the GIL. Threads that share a model take turns, unless each has a runner."""

    __module__ = "passforge"
    _kind = "model"

    def __init__(
        self,
        path: StrPath,
        *,
        params: StrPath | None = None,
        input_shapes: Mapping[str, Sequence[int | None]] | None = None,
        plugin_paths: Sequence[StrPath] = (),
    ) -> None:
        """Reads a graph file, path prefix or folder. The options are those of the command line."""
        if isinstance(plugin_paths, str | os.PathLike):
            raise TypeError("plugin_paths is a list of folders")
        shapes = c_words(shape_word(name, shape) for name, shape in (input_shapes or {}).items())
        options = c.LoadOptions(c_string(params), shapes, c_words(plugin_paths))
        super().__init__(c.library().pf_model_load_sized(c_string(path), options, ctypes.sizeof(options)))
        try:
            self._raise_if_failed()
        except c.Error:
            self._release()
            raise
        self._read_ports()

    def optimize(self, pipeline: StrPath = "default") -> None:
        """Runs a pipeline, given by name or as a file. On failure the model is as it was."""
        with self._locked():
            c.library().pf_model_optimize(self._handle, c_string(pipeline))
            self._raise_if_failed()
            self._read_ports()

    def save(self, path: StrPath, *, target: StrPath | None = None) -> None:
        """Writes the format that the name stands for: X.pdmodel, X.json or X.pfir."""
        with self._locked():
            c.library().pf_model_save(self._handle, c_string(path), c_string(target))
            self._raise_if_failed()

    def prepare(
        self,
        *,
        device: str = "cpu",
        device_options: Mapping[str, Option] | None = None,
        threads: int | None = None,
        pipeline: StrPath = "default",
        reference: bool = False,
        tf32: bool = False,
    ) -> None:
        """Plans the runs that follow, as the flags of `passforge run` do. Otherwise the first run does it."""
        if threads is not None and not 0 < threads < 2**31:
            raise ValueError(f"cannot run on {threads} threads")
        options = c.RunOptions(c_string(device), c_string(pipeline), threads or 0, reference, tf32=tf32)
        options.device_options = c_words(option_word(*item) for item in (device_options or {}).items())
        with self._locked():
            c.library().pf_model_prepare_sized(self._handle, options, ctypes.sizeof(options))
            self._raise_if_failed()

    def runner(self) -> Runner:
        """Gives a runner for another thread, which shares this model's plan and packed weights."""
        with self._locked():
            handle = c.library().pf_runner_open(self._handle)
            self._raise_if_failed()
            return Runner(handle, self.inputs, self.outputs)

    def _read_ports(self) -> None:
        self._inputs = ports_from(c.library().pf_model_inputs(self._handle))
        self._outputs = ports_from(c.library().pf_model_outputs(self._handle))
