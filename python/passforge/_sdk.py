"""The calls of pf.h, on the context of one running callback."""

from __future__ import annotations

import threading
from ctypes import (
    CFUNCTYPE,
    POINTER,
    Structure,
    c_bool,
    c_char_p,
    c_double,
    c_int,
    c_int64,
    c_size_t,
    c_uint32,
    c_void_p,
    sizeof,
)
from typing import Any

from ._library import Error, Tensor, Type

OK, SKIPPED, FAILED = range(3)
Handle = c_uint32  # pf_op, pf_value, pf_block and pf_use each wrap one
OpFunction = CFUNCTYPE(c_int, c_void_p, Handle)


class Attr(Structure):
    _fields_ = [
        ("name", c_char_p),
        ("kind", c_int),
        ("integer", c_int64),
        ("real", c_double),
        ("items", c_void_p),
        ("len", c_size_t),
    ]


class Schema(Structure):
    _fields_ = [
        ("definition", c_void_p),
        ("operand_count", c_size_t),
        ("result_count", c_size_t),
        ("masks", c_uint32 * 4),
        ("attrs", POINTER(Attr)),
        ("attr_count", c_size_t),
    ]


class NamedCall(Structure):
    _fields_ = [("name", c_char_p), ("function", c_void_p)]


# The result, and the parameters after the context.
SIGNATURES: dict[str, tuple[Any, ...]] = {
    "fail": (c_int, c_char_p),
    "skip": (c_int, c_char_p),
    "locate_error": (c_int, c_char_p),
    "check": (c_int,),
    "describe": (c_char_p, Handle),
    "add_pattern": (None, c_char_p, c_char_p, OpFunction),
    "add_pass": (None, c_char_p, OpFunction),
    "root": (Handle,),
    "op_exists": (c_bool, Handle),
    "op_name": (c_char_p, Handle),
    "schema_of": (POINTER(Schema), Handle),
    "operand_count": (c_size_t, Handle),
    "operand": (Handle, Handle, c_size_t),
    "result_count": (c_size_t, Handle),
    "result": (Handle, Handle, c_size_t),
    "block_count": (c_size_t, Handle),
    "block_at": (Handle, Handle, c_size_t),
    "argument_count": (c_size_t, Handle),
    "argument": (Handle, Handle, c_size_t),
    "parent_block": (Handle, Handle),
    "parent_op": (Handle, Handle),
    "first_op": (Handle, Handle),
    "next_op": (Handle, Handle),
    "next_op_within": (Handle, Handle, Handle),
    "producer": (Handle, Handle),
    "first_use": (Handle, Handle),
    "next_use": (Handle, Handle),
    "user": (Handle, Handle, c_void_p),
    "sole_user": (Handle, Handle),
    "name": (c_char_p, Handle),
    "type_of": (Type, Handle),
    "type_text": (c_char_p, Type),
    "same_type": (c_bool, Handle, Handle),
    "attr_of": (Attr, Handle, c_char_p),
    "attr_at": (Attr, Handle, c_size_t),
    "option_bool": (c_bool, c_char_p),
    "option_int": (c_int64, c_char_p),
    "option_float": (c_double, c_char_p),
    "option_string": (c_char_p, c_char_p),
    "known": (c_bool, Handle, POINTER(Tensor)),
    "is_weight": (c_bool, Handle),
    "insert_before": (None, Handle),
    "insert_at_end": (None, Handle),
    "create": (Handle, c_char_p, POINTER(Handle), c_size_t, POINTER(Attr), c_size_t, c_size_t),
    "infer": (c_int, Handle),
    "new_constant": (Handle, POINTER(Tensor), c_bool),
    "set_name": (c_int, Handle, c_char_p),
    "set_attr": (c_int, Handle, Attr),
    "set_operand": (c_int, Handle, c_size_t, Handle),
    "replace_uses": (c_int, Handle, Handle),
    "replace": (c_int, Handle, POINTER(Handle), c_size_t),
    "move": (c_int, Handle),
    "erase": (c_int, Handle),
    "skip_op": (c_int, Handle, c_char_p),
}
functions: dict[str, Any] = {}


def bind(address: int) -> None:
    """Takes the functions from the python_language plugin's table, which ends with an empty row."""
    while (row := NamedCall.from_address(address)).name:
        name = row.name.decode().removeprefix("pf_")
        result, *parameters = SIGNATURES[name]
        functions[name] = CFUNCTYPE(result, c_void_p, *parameters)(row.function)
        address += sizeof(NamedCall)


def encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def decode(text: bytes) -> str:
    return text.decode(errors="surrogateescape")


class HostError(Error):
    """A call failed the context, which has the message. The pass fails even if this is caught."""


class Context:
    """A pf_ctx, until its callback returns."""

    def __init__(self, pointer: int) -> None:
        self.pointer = pointer
        self.thread: int | None = threading.get_ident()

    def call(self, name: str, *arguments: Any) -> Any:
        if self.thread != threading.get_ident():
            raise Error("ops and values can be used only by the call of the pass that got them, on its thread")
        answer = functions[name](self.pointer, *arguments)
        if functions["check"](self.pointer):
            raise HostError(f"pf_{name} failed")
        return answer

    def report(self, name: str, text: str) -> int:
        """Calls pf_fail, pf_skip or pf_locate_error."""
        return int(functions[name](self.pointer, encode(text.replace("%", "%%"))))

    def close(self) -> None:
        self.thread = None
