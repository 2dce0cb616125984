"""Layers that normalise, and those that rearrange an image's channels and pixels."""

import math

import numpy as np
from builder import ANY, FINITE, FLOATS, POSITIVE, SMALL, Domain

from generators import generates
from generators.windows import CHANNELS_LAST, channel_count, image, laid_out, layout

MOVABLE = (*FLOATS, "f32", "i32", "i64")


def sizes(g, rank=2, least=1):
    return [g.between(least, 5 if rank < 3 else 3) for _ in range(rank)]


def image_layout(g):
    return g.choose("NCHW", "NHWC")


@generates("pixel_shuffle")
def pixel_shuffle(g, op):
    factor, data_format = g.choose(2, 1, 3), image_layout(g)
    x = image(g, g.between(1, 3) * factor**2, sizes(g), data_format, domain=ANY)
    return g.op(op, x, upscale_factor=factor, data_format=data_format)


@generates("pixel_unshuffle")
def pixel_unshuffle(g, op):
    factor, data_format = g.choose(2, 1, 3), image_layout(g)
    x = image(g, g.between(1, 3), [size * factor for size in sizes(g)], data_format, domain=ANY)
    return g.op(op, x, downscale_factor=factor, data_format=data_format)


@generates("channel_shuffle")
def channel_shuffle(g, op):
    groups, data_format = g.choose(2, 1, 3, 4), image_layout(g)
    x = image(g, groups * g.between(1, 4), sizes(g), data_format, domain=ANY)
    return g.op(op, x, groups=groups, data_format=data_format)


@generates("temporal_shift")
def temporal_shift(g, op):
    frames, data_format = g.choose(3, 1, 2, 4), image_layout(g)
    x = g.tensor(laid_out(frames * g.between(1, 2), g.choose(8, 3, 4, 6, 10), sizes(g), data_format))
    return g.op(op, x, seg_num=frames, shift_ratio=g.choose(0.25, 0.125, 0.2, 0.4), data_format=data_format)


@generates("maxout")
def maxout(g, op):
    groups, axis = g.choose(2, 3, 1), g.choose(1, 3, -1)
    x = image(g, groups * g.between(1, 3), sizes(g), "NCHW" if axis == 1 else "NHWC")
    return g.op(op, x, groups=groups, axis=axis)


@generates("pad2d")
def pad2d(g, op):
    mode, data_format, sides = g.pick(("constant", "reflect", "edge")), image_layout(g), sizes(g)
    paddings = [g.between(0, side - 1 if mode == "reflect" else 3) for side in sides for _ in range(2)]
    paddings = g.choose(paddings, [min(paddings)] * 4, sorted(paddings[:2]) + [0, 0])
    x = image(g, channel_count(g), sides, data_format, MOVABLE, ANY)
    operand = g.given(np.array(paddings, np.int32), "constant")
    return g.op(op, x, operand, mode=mode, pad_value=g.choose(0.0, 2.0, -1.0), data_format=data_format)


@generates("swiglu")
def swiglu(g, op):
    if g.chance(0.5):
        return g.op(op, g.tensor([*g.shape((0, 4)), 2 * g.between(1, 5)], domain=FINITE), None)
    x = g.tensor(domain=FINITE, ranks=(1, 5))
    return g.op(op, x, g.tensor(x.shape, x.dtype, FINITE))


def epsilon(g):
    return g.choose(1e-5, 1e-3, 1e-6, 0.25)


def parameter_dtype(x):
    """A float16 layer keeps its statistics and parameters in float32."""
    return "f32" if x.dtype == "f16" else x.dtype


def affine(g, shape, dtype):
    """A scale and a bias, either of which may be absent."""
    present = g.choose((True, True), (False, False), (False, False), (True, False), (False, True))
    return [g.weight(shape, dtype) if there else None for there in present]


def spread_image(g, channels, sides, data_format):
    """Elements without ties, since rounding errors swamp a normalised set of equal ones."""
    shape = laid_out(g.between(1, 3), channels, sides, data_format)
    return spread(g, shape)


def spread(g, shape):
    levels = g.rng.permutation(math.prod(shape)).reshape(shape) / max(math.prod(shape), 1)
    return g.given(np.asarray(8 * levels - 3.5, g.data([], g.dtype(FLOATS), SMALL).dtype))


@generates("batch_norm")
def batch_norm(g, op):
    channels, data_format, rank = channel_count(g), layout(g), g.choose(2, 0, 1, 3)
    flags = {"is_test": not g.chance(0.25), "use_global_stats": g.chance(0.5), "trainable_statistics": g.chance(0.15)}
    if flags["use_global_stats"] or (flags["is_test"] and not flags["trainable_statistics"]):
        x = image(g, channels, sizes(g, rank), data_format)
    else:
        x = spread(g, laid_out(g.between(4, 5), channels, sizes(g, rank), data_format))
    dtype = parameter_dtype(x)
    statistics = g.weight([channels], dtype), g.weight([channels], dtype, POSITIVE)
    parameters = affine(g, [channels], dtype)
    return g.op(op, x, *statistics, *parameters, data_format=data_format, epsilon=epsilon(g), **flags)


@generates("group_norm")
def group_norm(g, op):
    groups, data_format, rank = g.choose(2, 1, 3, 4), layout(g), g.choose(2, 0, 1, 3)
    channels = groups * g.between(1 if rank else 3, 4)
    x = spread_image(g, channels, sizes(g, rank, 3), data_format)
    return g.op(op, x, *affine(g, [channels], x.dtype), groups=groups, data_format=data_format, epsilon=epsilon(g))


@generates("instance_norm")
def instance_norm(g, op):
    channels = channel_count(g)
    x = spread_image(g, channels, sizes(g, g.choose(2, 1, 3), 3), "NCHW")
    return g.op(op, x, *affine(g, [channels], parameter_dtype(x)), epsilon=epsilon(g))


@generates("layer_norm")
def layer_norm(g, op):
    x = spread(g, [*g.shape((0, 5), 1), g.pick((3, 4, 8, 17))])
    first = g.choose(x.rank - 1, *range(x.rank))
    parameters = affine(g, [math.prod(x.shape[first:])], g.choose(x.dtype, parameter_dtype(x)))
    return g.op(op, x, *parameters, begin_norm_axis=first, epsilon=epsilon(g))


@generates("rms_norm")
def rms_norm(g, op):
    x = g.tensor(domain=FINITE, ranks=(1, 5), smallest=1)
    last = x.shape[g.choose(x.rank - 1, *range(x.rank)) :]
    return g.op(op, x, g.optional(lambda: g.weight(last, x.dtype)), normalized_shape=last, epsilon=epsilon(g))


@generates("lrn")
def lrn(g, op):
    data_format = layout(g)
    numbers = {"k": g.pick((2.0, 1.0)), "alpha": g.pick((1e-4, 0.1, 0.1)), "beta": g.choose(0.75, 0.5)}
    x = image(g, channel_count(g), sizes(g), data_format)
    return g.op(op, x, n=g.choose(5, 1, 3), data_format=data_format, **numbers)


@generates("norm")
def norm(g, op):
    x = g.tensor(domain=FINITE, ranks=(1, 6), smallest=1)
    return g.op(op, x, axis=g.axis(x.rank), epsilon=g.choose(1e-10, 1e-12, 0.25))


@generates("spectral_norm")
def spectral_norm(g, op):
    weight = g.tensor(dtype=("f32", "f64"), domain=Domain(0.125, 3), ranks=(2, 5), smallest=1)
    dim = g.between(0, 1)
    lengths = weight.shape[dim], weight.array.size // weight.shape[dim]
    u, v = (g.weight([length], weight.dtype, Domain(0.125, 1)) for length in lengths)
    return g.op(op, weight, u, v, dim=dim, power_iters=g.choose(1, 0, 3), eps=g.choose(1e-12, 1e-6))


@generates("softmax log_softmax")
def softmax(g, op):
    x = g.tensor(domain=FINITE, ranks=(1, 7))
    return g.op(op, x, axis=g.pick((-1, g.axis(x.rank), g.axis(x.rank))))


@generates("prelu")
def prelu(g, op):
    mode, data_format = g.pick(("all", "channel", "channel", "element")), image_layout(g)
    x = g.tensor(ranks=(0 if mode == "all" else 2, 6), smallest=1)
    if mode == "channel":
        channels = x.shape[-1 if data_format in CHANNELS_LAST else 1]
        shape = g.choose([channels], laid_out(1, channels, [1] * (x.rank - 2), data_format))
    else:
        shape = g.choose([1], [1], []) if mode == "all" else g.choose([1, *x.shape[1:]], x.shape[1:])
    return g.op(op, x, g.weight(shape, x.dtype), mode=mode, data_format=data_format)


@generates("dropout")
def dropout(g, op):
    """In training only a probability of 1 has a result that can be compared, and that inference lacks."""
    training = g.chance(0.15)
    share = 1.0 if training else g.choose(0.25, 0.5, 0.1, 0.0)
    x = g.tensor(domain=FINITE if training else ANY)
    seed = g.constant([7], "i32") if g.chance(0.1) else None
    mode = "upscale_in_train" if training else g.pick(("upscale_in_train", "downgrade_in_infer"))
    return g.op(op, x, seed, g.scalar(share), is_test=not training, mode=mode)
