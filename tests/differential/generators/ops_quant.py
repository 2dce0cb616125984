"""Simulated quantisation."""

import numpy as np
from builder import FINITE
from graph import DTYPES

from generators import generates


def levels(g, round_type=1):
    return {"bit_length": g.choose(8, 4, 16), "round_type": g.choose(round_type, 1 - round_type)}


def activations(g, least_rank=1, plain="input"):
    """Elements without halves, since whether x * 127 / scale is a tie turns on the order of the arithmetic."""
    return g.given(g.rng.uniform(-4, 4, g.shape((least_rank, 5), 1)).astype(np.float32), plain)


def quantized(g, least_rank=1, dtypes="f32"):
    array = g.rng.integers(-127, 127, g.shape((least_rank, 5), 1), endpoint=True)
    return g.given(array.astype(DTYPES[g.dtype(dtypes)]), g.pick(("input", "weight")))


def scales(g, shape=(1,)):
    return g.given(g.rng.uniform(1, 5, shape).astype(np.float32), "weight")


def training_state(g):
    """A moving average's `accum` and `state`, which exports keep or drop."""
    return [g.constant([1], "f32", weight=True) for _ in range(2)] if g.chance(0.5) else [None, None]


def measure(g, op, least_rank, **attrs):
    """Exports measure weights too, and then multiply an input by the result."""
    x = activations(g, least_rank, g.pick(("input", "weight")))
    out, scale = g.op(op, x, results=2, **levels(g), **attrs)
    if not g.inputs():
        out = g.op("multiply", g.input(g.data(x.shape, "f32", FINITE)), out)
    return [out, scale][: g.between(1, 2)]


@generates("fake_quantize_abs_max fake_quantize_dequantize_abs_max")
def measured(g, op):
    return measure(g, op, 1)


@generates("fake_channel_wise_quantize_abs_max fake_channel_wise_quantize_dequantize_abs_max")
def measured_by_channel(g, op):
    axis = g.between(0, 1)
    return measure(g, op, axis + 1, quant_axis=axis)


@generates("fake_quantize_moving_average_abs_max fake_quantize_dequantize_moving_average_abs_max")
def moving_average(g, op):
    return g.op(op, activations(g), scales(g), *training_state(g), **levels(g))


@generates("fake_quantize_range_abs_max")
def windowed_range(g, op):
    iteration = g.optional(lambda: g.constant([0], g.pick(("i64", "f32")), weight=True), plain=False)
    return g.op(op, activations(g), scales(g), iteration, **levels(g))


@generates("moving_average_abs_max_scale")
def observer(g, op):
    return g.op(op, g.tensor(dtype="f32", domain=FINITE, ranks=(1, 5), smallest=1), *training_state(g))


@generates("fake_dequantize_max_abs")
def dequantize(g, op):
    return g.op(op, quantized(g), scales(g), max_range=g.choose(127.0, 127.0**2 / 3))


@generates("fake_channel_wise_dequantize_max_abs")
def dequantize_by_channel(g, op):
    axis = g.between(0, 1)
    if g.chance(0.5):
        x = quantized(g, axis + 1)
        return g.op(op, x, scales(g, [x.shape[axis]]), quant_axis=axis, quant_bits=[g.choose(8, 4)])
    columns = g.choose(1, 2)
    x = quantized(g, columns + 1)
    attrs = {"quant_axis": axis, "x_num_col_dims": columns, "quant_bits": [8, g.choose(8, 4)]}
    return g.op(op, x, scales(g, [x.shape[columns]]), scales(g), **attrs)


@generates("quantize_linear dequantize_linear")
def linear(g, op):
    """Exports have the two as a pair, or `dequantize_linear` alone on a weight."""
    axis, paired = g.pick((-1, -1, 0, 1)), g.chance(0.5)
    if paired or op == "quantize_linear":
        x = activations(g, max(axis + 1, 1), g.choose("input", "weight"))
    else:
        x = quantized(g, max(axis + 1, 1), ("f32", "i8"))
    shape = g.choose([1], []) if axis < 0 else g.choose([x.shape[axis]], [x.shape[axis]], [1, x.shape[axis]])
    zero_point = g.constant(np.zeros(shape), g.choose("f32", "i32"), weight=True)
    operands = scales(g, shape), zero_point, *g.choose([None, None], training_state(g))
    attrs = levels(g, 0) | {"quant_axis": axis, "only_observer": x.dtype == "f32" and g.chance(0.1)}
    if g.chance(0.5):  # as Paddle 3 has it
        attrs |= {"qmin": -(1 << attrs["bit_length"] - 1), "qmax": (1 << attrs["bit_length"] - 1) - 1}
    for name in ("quantize_linear", "dequantize_linear") if paired else (op,):
        x = g.op(name, x, *operands, **attrs)
    return x
