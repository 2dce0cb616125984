"""Passes in Python, on the calls of pf.h. docs/python_passes.md is the guide.

@pattern("pow")
def no_pow(graph, op):
    if op["y"] != 2:
        raise Skip("the power is not 2")
    [x] = op.operands
    return graph.build("multiply", x, x)
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count, takewhile
from typing import TYPE_CHECKING, Any, TypeVar

from . import _attrs
from ._library import Tensor, Type
from ._sdk import Context, Handle, decode, encode

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

__all__ = ["Block", "Graph", "Op", "Skip", "Value", "graph_pass", "pattern"]

Function = TypeVar("Function", bound=Callable[..., Any])
Kind = TypeVar("Kind", bool, int, float, str)


class Skip(Exception):
    """Declines a pattern, before any edit. `opt --why` shows the reason."""


def pattern(*ops: str, name: str | None = None) -> Callable[[Function], Function]:
    """Has `function(graph, op)` tried on each op of those names, or on every op, until nothing changes.

    It returns the values that replace the op's results, or None if it made its own edits or none. New ops go before
    the matched one. The pass has the function's name, unless `name` gives one that several patterns share.
    """
    if not all(isinstance(op, str) for op in ops):
        raise TypeError('write @pattern("OP"), or @pattern() for every op')
    return lambda function: _mark(function, name, ops or (None,))


def graph_pass(function: Function) -> Function:
    """Has `function(graph)` called once. The pass has the function's name."""
    return _mark(function, None, ())


def _mark(function: Function, name: str | None, ops: tuple[str | None, ...]) -> Function:
    function.__dict__["_passforge"] = (name or function.__name__, ops)
    return function


def _handles(values: Sequence[Value | None]) -> ctypes.Array[Handle]:
    for value in values:
        if value is not None and not isinstance(value, Value):
            raise TypeError(f"expected a Value, got {type(value).__name__}; graph.constant makes one of numbers")
    return (Handle * len(values))(*(value.id if value else 0 for value in values))


@dataclass(frozen=True, repr=False)
class _Entity:
    _cx: Context
    id: int

    def _call(self, name: str, *arguments: Any) -> Any:
        return self._cx.call(name, self.id, *arguments)

    def _op(self, handle: int) -> Op | None:
        return Op(self._cx, handle) if handle else None


class Value(_Entity):
    """A tensor: an op's result, or a block's argument."""

    def __repr__(self) -> str:
        return f"%{self.name or self.id}: {decode(self._cx.call('type_text', self._call('type_of')))}"

    @property
    def name(self) -> str:
        return decode(self._call("name"))

    def rename(self, name: str) -> None:
        """`verify` compares values that share a name, so a value whose contents change is renamed to ""."""
        self._call("set_name", encode(name))

    @property
    def dtype(self) -> str:
        """As NumPy names it, such as "float32"."""
        return _attrs.DTYPE_NAMES[int(self._call("type_of").dtype)]

    @property
    def shape(self) -> tuple[int | None, ...] | None:
        """None for a dynamic dimension, and in place of the tuple for an unknown rank."""
        known = self._call("type_of")
        return None if known.rank < 0 else tuple(size if size >= 0 else None for size in known.dims[: known.rank])

    def has_type_of(self, other: Value) -> bool:
        """Whether both are sure to have one dtype and shape in every run, which equal shapes with None are not."""
        return bool(self._call("same_type", _handles([other])[0]))

    @property
    def producer(self) -> Op | None:
        return self._op(self._call("producer"))

    @property
    def users(self) -> list[Op]:
        """An op for each use."""
        users, use = [], self._call("first_use")
        while use:
            users.append(Op(self._cx, self._cx.call("user", use, None)))
            use = self._cx.call("next_use", use)
        return users

    @property
    def sole_user(self) -> Op | None:
        """The op that makes the only use, if that lies in the same block."""
        return self._op(self._call("sole_user"))

    @property
    def is_weight(self) -> bool:
        return bool(self._call("is_weight"))

    def numpy(self) -> NDArray[Any] | None:
        """A copy of a constant's elements. None for any other value."""
        from ._tensors import copy_out

        tensor = Tensor()
        return copy_out(self.name, tensor) if self._call("known", tensor) else None

    def replace_uses(self, new: Value) -> None:
        self._call("replace_uses", _handles([new])[0])


class Op(_Entity):
    """`op["axis"]` reads an attribute, or its default, and `op["axis"] = 1` sets it."""

    def __repr__(self) -> str:
        return decode(self._call("describe"))

    @property
    def name(self) -> str:
        return decode(self._call("op_name"))

    @property
    def exists(self) -> bool:
        """False once it is erased."""
        return bool(self._call("op_exists"))

    @property
    def operands(self) -> list[Value | None]:
        """None for an omitted one."""
        handles = (self._call("operand", i) for i in range(self._call("operand_count")))
        return [Value(self._cx, handle) if handle else None for handle in handles]

    @property
    def results(self) -> list[Value]:
        return [Value(self._cx, self._call("result", i)) for i in range(self._call("result_count"))]

    @property
    def blocks(self) -> list[Block]:
        return [Block(self._cx, self._call("block_at", i)) for i in range(self._call("block_count"))]

    @property
    def parent(self) -> Block:
        return Block(self._cx, self._call("parent_block"))

    @property
    def attrs(self) -> dict[str, Any]:
        """Those that are set, without the defaults."""
        attrs = takewhile(lambda attr: attr.kind, (self._call("attr_at", i) for i in count()))
        return {decode(attr.name): _attrs.value_of(attr) for attr in attrs}

    def __getitem__(self, name: str) -> Any:
        attr = self._call("attr_of", encode(name))
        if not attr.kind:
            raise KeyError(f"{self.name} has no attribute {name}")
        return _attrs.value_of(attr)

    def __setitem__(self, name: str, value: Any) -> None:
        schema = self._call("schema_of")
        declared = schema.contents.attrs[: schema.contents.attr_count] if schema else []
        kind = next((attr.kind for attr in declared if attr.name == encode(name)), _attrs.NONE)
        self._call("set_attr", _attrs.attr_of(name, value, kind or _attrs.kind_of(value)))

    def set_operand(self, index: int, value: Value | None) -> None:
        self._call("set_operand", index, _handles([value])[0])

    def replace(self, *values: Value | None) -> None:
        """Replaces each result, and erases the op. None may be given for an unused result."""
        self._call("replace", _handles(values), len(values))

    def move(self) -> None:
        """To where new ops go."""
        self._call("move")

    def erase(self) -> None:
        self._call("erase")

    def skip(self, reason: str) -> None:
        """For a graph pass: tells `opt --why` why the op is left alone."""
        self._call("skip_op", encode(reason))


class Block(_Entity):
    @property
    def ops(self) -> list[Op]:
        ops, handle = [], self._call("first_op")
        while handle:
            ops.append(Op(self._cx, handle))
            handle = self._cx.call("next_op", handle)
        return ops

    @property
    def arguments(self) -> list[Value]:
        return [Value(self._cx, self._call("argument", i)) for i in range(self._call("argument_count"))]

    @property
    def parent(self) -> Op:
        return Op(self._cx, self._call("parent_op"))


class Graph(_Entity):
    """The graph that a pass is working on. Its id is that of the root op."""

    @property
    def body(self) -> Block:
        return Block(self._cx, self._call("block_at", 0))

    @property
    def ops(self) -> list[Op]:
        """In reading order, those of loops and branches too. Later edits do not change the list."""
        ops, handle = [], self.id
        while handle := self._cx.call("next_op_within", handle, self.id):
            ops.append(Op(self._cx, handle))
        return ops

    def option(self, name: str, kind: type[Kind]) -> Kind:
        """The pipeline's value for an option of the running pass, or else the manifest's default."""
        value = self._cx.call(f"option_{'string' if kind is str else kind.__name__}", encode(name))
        return kind(decode(value) if kind is str else value)

    def insert_before(self, op: Op) -> None:
        """Chooses where new ops go."""
        op._call("insert_before")

    def insert_at_end(self, block: Block) -> None:
        block._call("insert_at_end")

    def create(self, name: str, /, *operands: Value | None, results: int = 1, **attrs: Any) -> Op:
        """Makes an op, checks it against its schema, and infers its types."""
        op = Op(self._cx, self._cx.call("create", encode(name), _handles(operands), len(operands), None, 0, results))
        if not op._call("schema_of"):
            raise ValueError(f"no plugin defines the op {name}")
        for key, value in attrs.items():
            op[key] = value
        op._call("infer")
        return op

    def build(self, name: str, /, *operands: Value | None, **attrs: Any) -> Value:
        """Makes an op with one result, and gives that result."""
        return self.create(name, *operands, **attrs).results[0]

    def constant(self, elements: ArrayLike, dtype: str | None = None, *, weight: bool = False) -> Value:
        """Makes a constant. A weight is stored in the weight file."""
        import numpy as np

        from ._tensors import NUMBERS

        array = np.asarray(elements, dtype)
        if array.dtype not in NUMBERS:
            raise TypeError(f"a constant cannot hold {array.dtype}")
        tensor = Tensor(Type(0, NUMBERS[array.dtype], array.ndim, array.shape))
        value = Value(self._cx, self._cx.call("new_constant", tensor, weight))
        ctypes.memmove(tensor.data, array.tobytes(), array.nbytes)
        return value
