"""Turns a graph in the text form, with fixed shapes and no control flow, into a PyTorch function."""

import json
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional

DTYPES = {"f32": "float32", "f64": "float64", "i64": "int64", "i32": "int32", "bool": "bool"}
TYPE = r" : (?P<dtype>\w+)\[(?P<shape>[\d,]*)\]$"
CONSTANT = re.compile(r"%(?P<name>\S+) = (?:weight|constant) (?:@(?P<offset>\d+)|(?P<items>\[.*\]))" + TYPE)
OP = re.compile(r"%(?P<name>\S+) = (?P<kind>\w+)(?:\((?P<operands>.*?)\))?(?: \{(?P<attrs>.*)\})?" + TYPE)


@dataclass
class Op:
    name: str
    kind: str
    operands: list[str]
    attrs: dict[str, Any]
    dtype: str
    shape: list[int]


def convolve(op: Op, x: Any, weight: Any) -> Any:
    a = op.attrs
    if "transpose" in op.kind:
        return functional.conv_transpose2d(x, weight, None, a["strides"], a["paddings"], 0, a["groups"], a["dilations"])
    return functional.conv2d(x, weight, None, a["strides"], a["paddings"], a["dilations"], a["groups"])


def pool(op: Op, x: Any, kernel: list[int]) -> Any:
    if op.attrs["adaptive"] or op.attrs["global_pooling"]:
        return functional.adaptive_avg_pool2d(x, op.shape[2:])
    function = functional.max_pool2d if op.attrs["pooling_type"] == "max" else functional.avg_pool2d
    return function(x, kernel, op.attrs["strides"], op.attrs["paddings"])


def take_slice(op: Op, x: Any, starts: list[int], ends: list[int]) -> Any:
    bounds = {axis: slice(start, end) for axis, start, end in zip(op.attrs["axes"], starts, ends, strict=True)}
    return x[tuple(bounds.get(axis, slice(None)) for axis in range(x.dim()))].reshape(op.shape)


def multiply_matrices(op: Op, a: Any, b: Any) -> Any:
    return (a.mT if op.attrs.get("transpose_x") else a) @ (b.mT if op.attrs.get("transpose_y") else b)


# Each takes the op and its operands. Those from the given position on are lists of numbers rather than tensors.
KINDS: dict[str, tuple[int, Callable[..., Any]]] = {
    "add": (2, lambda op, a, b: a + b),
    "cast": (1, lambda op, x: x.to(getattr(torch, op.dtype))),
    "concat": (-1, lambda op, *parts: torch.cat(parts[:-1], parts[-1][0])),
    "conv2d": (2, convolve),
    "conv2d_transpose": (2, lambda op, x, weight, _: convolve(op, x, weight)),
    "depthwise_conv2d": (2, convolve),
    "embedding": (2, lambda op, ids, table: functional.embedding(ids, table)),
    "equal": (2, lambda op, a, b: a == b),
    "gelu": (1, lambda op, x: functional.gelu(x, approximate="tanh" if op.attrs["approximate"] else "none")),
    "hardsigmoid": (1, lambda op, x: (x * op.attrs["slope"] + op.attrs["offset"]).clamp(0, 1)),
    "hardswish": (1, lambda op, x: functional.hardswish(x)),
    "layer_norm": (
        3,
        lambda op, x, scale, bias: functional.layer_norm(x, scale.shape, scale, bias, op.attrs["epsilon"]),
    ),
    "matmul": (2, multiply_matrices),
    "mean": (1, lambda op, x, axes: x.mean(axes).reshape(op.shape)),
    "multiply": (2, lambda op, a, b: a * b),
    "nearest_interp": (1, lambda op, x, *_: functional.interpolate(x, op.shape[2:])),
    "pool2d": (1, pool),
    "relu": (1, lambda op, x: x.relu()),
    "scale": (1, lambda op, x, factor: x * factor[0] + op.attrs.get("bias", 0)),
    "sigmoid": (1, lambda op, x: x.sigmoid()),
    "slice": (1, take_slice),
    "softmax": (1, lambda op, x: x.softmax(op.attrs["axis"])),
    "swish": (1, lambda op, x: functional.silu(x)),
    "tanh": (1, lambda op, x: x.tanh()),
    "transpose": (1, lambda op, x: x.permute(op.attrs["perm"])),
    **dict.fromkeys(("flatten", "reshape", "squeeze", "unsqueeze"), (1, lambda op, x, *_: x.reshape(op.shape))),
}


def parse_attrs(text: str) -> dict[str, Any]:
    pairs = re.findall(r"(\w+) = (\[.*?\]|[^,]+)", text)
    return {name: value if value in DTYPES else json.loads(value) for name, value in pairs}


class Model:
    """Called with a tensor for each input. Attributes that it ignores show up when its outputs are compared."""

    def __init__(self, text_form: Path, device: str, channels_last: bool) -> None:
        self.arrays: dict[str, Any] = {}
        self.ops: list[Op] = []
        self.outputs: list[str] = []
        for line in text_form.read_text().splitlines()[2:]:
            if line.startswith("output"):
                self.outputs.append(line[len("output(%") : line.index(")")])
            else:
                self.read_line(line, text_form.with_suffix(".pfweights"))
        self.inputs = [op for op in self.ops if op.kind == "input"]
        self.constants = {name: torch.from_numpy(array).to(device) for name, array in self.arrays.items()}
        for name, tensor in self.constants.items():
            if channels_last and tensor.dim() == 4:
                self.constants[name] = tensor.contiguous(memory_format=torch.channels_last)

    def read_line(self, line: str, weights: Path) -> None:
        found = CONSTANT.match(line) or OP.match(line)
        if not found:
            raise ValueError(f"cannot translate: {line[:200]}")
        name, dtype, shape = found["name"], DTYPES[found["dtype"]], json.loads(f"[{found['shape']}]")
        if found.re is OP:
            operands = [operand.lstrip("%") for operand in (found["operands"] or "").split(", ")]
            self.ops.append(Op(name, found["kind"], operands, parse_attrs(found["attrs"] or ""), dtype, shape))
        elif found["items"]:
            self.arrays[name] = np.array(json.loads(found["items"]), dtype).reshape(shape)
        else:
            self.arrays[name] = np.fromfile(weights, dtype, math.prod(shape), "", int(found["offset"])).reshape(shape)

    def __call__(self, *inputs: Any) -> list[Any]:
        values = self.constants | {op.name: tensor for op, tensor in zip(self.inputs, inputs, strict=True)}
        for op in self.ops:
            if op.kind != "input":
                tensors, function = KINDS[op.kind]
                lists = [self.arrays[name].ravel().tolist() for name in op.operands[tensors:] if name != "_"]
                values[op.name] = function(op, *(values[name] for name in op.operands[:tensors]), *lists)
        return [values[name] for name in self.outputs]
