"""Runs a plugin's Python file for the python_language plugin, and registers the passes that it defines."""

from __future__ import annotations

import os
import sys
import traceback
import types
from collections.abc import Callable
from functools import cache
from typing import Any

from . import _sdk
from .passes import Graph, Op, Skip


def guarded(pointer: int, path: str, work: Callable[[_sdk.Context], None]) -> int:
    """No exception may reach the host, so each becomes its error, with the plugin's line that it came from."""
    cx = _sdk.Context(pointer)
    try:
        work(cx)
        return _sdk.OK
    except Skip as skip:
        return cx.report("skip", str(skip))
    except BaseException as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == path]
        place = f"{path}:{lines[-1]}" if lines else path
        if isinstance(error, _sdk.HostError):
            return cx.report("locate_error", place)
        return cx.report("fail", f"{place}: {type(error).__name__}: {error}")
    finally:
        cx.close()
        if sys.stdout:
            sys.stdout.flush()  # an embedded interpreter is never finalised


def callback_of(function: Callable[..., Any], path: str, is_pattern: bool) -> Any:
    def call(cx: _sdk.Context, handle: int) -> None:
        graph, op = Graph(cx, cx.call("root")), Op(cx, handle)
        if not is_pattern:
            function(graph)
        elif (values := function(graph, op)) is not None:
            op.replace(*(values if isinstance(values, list | tuple) else [values]))

    return _sdk.OpFunction(lambda pointer, handle: guarded(pointer, path, lambda cx: call(cx, handle)))


@cache  # which also keeps the callbacks alive for every host that has them
def passes_in(path: str, source: bytes) -> list[tuple[str, tuple[str | None, ...], Any]]:
    module = types.ModuleType(f"passforge_plugin_{passes_in.cache_info().misses}")
    module.__file__ = path
    sys.modules[module.__name__] = module
    sys.path.insert(0, folder := os.path.dirname(os.path.abspath(path)))
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    finally:
        sys.path.remove(folder)
    functions = [one for one in vars(module).values() if isinstance(one, types.FunctionType)]
    marked = {one: vars(one)["_passforge"] for one in functions if "_passforge" in vars(one)}
    return [(name, ops, callback_of(function, path, bool(ops))) for function, (name, ops) in marked.items()]


names: dict[str, bytes] = {}


def kept(name: str | None) -> bytes | None:
    """The host keeps pointers to the names that are registered."""
    return names.setdefault(name, _sdk.encode(name)) if name else None


def load(calls: int, pointer: int, encoded_path: bytes) -> None:
    _sdk.bind(calls)
    path = os.fsdecode(encoded_path)

    def register(cx: _sdk.Context) -> None:
        with open(path, "rb") as file:
            source = file.read()
        for name, ops, callback in passes_in(path, source):
            if not ops:
                cx.call("add_pass", kept(name), callback)
            for op in ops:
                cx.call("add_pattern", kept(name), kept(op), callback)

    guarded(pointer, path, register)
