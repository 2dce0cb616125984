"""Inverse Fourier transforms, frames, order statistics and small linear algebra."""

import numpy as np
from builder import FINITE, INDICES, NONZERO, SMALL

from generators import generates

WIDE_FLOATS = ("f32", "f32", "f64")
WIDE_NUMBERS = (*WIDE_FLOATS, "i32", "i64")


def complex_tensor(g, smallest=1, ranks=(0, 5)):
    return g.op("as_complex", g.tensor([*(shape := g.shape(ranks, smallest)), 2], WIDE_FLOATS, FINITE)), shape


@generates("as_real as_complex")
def pairs(g, op):
    made = complex_tensor(g)[0]
    return made if op == "as_complex" and g.rarely() else g.op("as_real", made)


@generates("fft_c2c fft_c2r")
def complex_fourier(g, op):
    x, shape = complex_tensor(g, 2, (1, 4))
    axes = [axis % len(shape) for axis in g.choose([-1], g.axes(len(shape)))]
    size = g.choose(0, 2 * shape[axes[-1]] - 1) if op == "fft_c2r" else None
    scaling = g.choose("backward", "forward", "ortho")
    made = g.op(op, x, axes=axes, normalization=scaling, forward=g.chance(0.4), last_dim_size=size)
    return made if op == "fft_c2r" or g.rarely() else g.op("as_real", made)


@generates("frame overlap_add")
def frames(g, op):
    x, axis = g.tensor(dtype=WIDE_NUMBERS, domain=SMALL, ranks=(1 + (op != "frame"), 4), smallest=1), g.choose(-1, 0)
    if op == "frame":
        return g.op(op, x, frame_length=g.between(1, x.shape[axis]), hop_length=g.between(1, 4), axis=axis)
    # Paddle refuses gaps between frames, which no trait can see along a dynamic dimension.
    longest_hop = x.shape[-2 if axis else 1] if g.dynamic else 4
    return g.op(op, x, hop_length=g.between(1, longest_hop), axis=axis)


@generates("cummax cummin mode")
def chosen_elements(g, op):
    x = g.tensor(dtype=WIDE_NUMBERS, domain=SMALL, ranks=(1, 4), smallest=1)
    attrs = {"keepdim": g.chance(0.4)} if op == "mode" else {"dtype": g.choose("i64", "i32")}
    return g.op(op, x, axis=g.axis(x.rank), results=2, **attrs)


@generates("median")
def median(g, op):
    x = g.tensor(dtype=WIDE_FLOATS, domain=SMALL, ranks=(1, 4), smallest=1)
    return g.op(op, x, axis=g.choose([g.axis(x.rank)], []), keepdim=g.chance(0.4), mode=g.choose("avg", "min"))


@generates("multiplex")
def multiplex(g, op):
    first, count = g.tensor(dtype=WIDE_NUMBERS, ranks=(2, 4), smallest=1), g.between(2, 3)
    others = [g.tensor(first.shape, first.dtype) for _ in range(count - 1)]
    return g.op(op, first, *others, g.indices([first.shape[0], 1], count, negative=False, dtype=INDICES))


@generates("cross")
def cross(g, op):
    shape = list(g.shape((1, 4), smallest=1))
    axis = g.axis(len(shape))
    shape[axis] = 3
    x = g.tensor(shape, WIDE_NUMBERS, SMALL)
    return g.op(op, x, g.tensor(shape, x.dtype, SMALL), axis=g.choose(axis, 9))


@generates("inverse")
def inverse(g, op):
    size, dtype = g.between(1, 4), g.dtype(WIDE_FLOATS)
    noise = g.data([*g.shape((0, 2), smallest=1), size, size], dtype, SMALL)
    return g.op(op, g.given(np.nan_to_num(noise).clip(-2, 2) + 10 * np.eye(size, dtype=noise.dtype)))


@generates("complex conj angle")
def complex_parts(g, op):
    real = g.tensor(dtype=WIDE_FLOATS, domain=NONZERO, ranks=(0, 5), smallest=1)
    made = g.op("complex", real, g.tensor(g.broadcastable(real.shape), real.dtype, NONZERO))
    made = made if op == "complex" else g.op(op, made)
    return made if op == "angle" or g.rarely() else g.op("as_real", made)


@generates("stft")
def stft(g, op):
    x = g.tensor([g.between(1, 3), g.between(8, 20)], WIDE_FLOATS, SMALL)
    attrs = {"n_fft": 8, "hop_length": g.between(1, 4), "normalized": g.rarely(), "onesided": not g.rarely()}
    return g.op("as_real", g.op(op, x, g.weight([8], x.dtype), **attrs))
