"""Convolutions, pools, resizes and patches."""

import math

import numpy as np
from builder import ANY, FINITE, FLOATS
from graph import DTYPES

from generators import generates
from generators.windows import batch_size, channel_count, each_axis, image, laid_out, layout, window


def spatial_rank(op):
    return 3 if "3d" in op else 2


def grouping(g, op):
    """The number of groups, and the channels that each takes and gives."""
    depthwise = (channel_count(g), 1, g.choose(1, 1, 2))
    if op.startswith("depthwise"):
        return depthwise
    return g.choose(
        (1, channel_count(g), channel_count(g)), depthwise, (g.between(2, 3), g.between(2, 4), g.between(1, 4))
    )


@generates("conv2d depthwise_conv2d conv3d")
def conv(g, op):
    rank = spatial_rank(op)
    slide, data_format = window(g, rank, dilated=True), layout(g, rank)
    groups, takes, gives = grouping(g, op)
    x = image(g, groups * takes, slide.input_sizes(g), data_format)
    weight = g.weight([groups * gives, takes, *slide.kernel], x.dtype)
    return g.op(op, x, weight, **slide.attrs(), dilations=slide.dilations, groups=groups, data_format=data_format)


def spread_sizes(slide, sizes):
    """The least sizes from which the window slides to these."""
    for size, kernel, extent, stride, padding in zip(
        sizes, slide.kernel, slide.extents(), slide.strides, slide.padded_by(), strict=True
    ):
        if slide.algorithm == "SAME":
            extent, padding = kernel, max((math.ceil(size / stride) - 1) * stride + kernel - size, 0)
        yield (size - 1) * stride + extent - padding


@generates("conv2d_transpose depthwise_conv2d_transpose conv3d_transpose")
def transposed_conv(g, op):
    rank = spatial_rank(op)
    slide, data_format = window(g, rank, dilated=True), layout(g, rank)
    groups, takes, gives = grouping(g, op)
    sizes = [g.between(1, 8 - 2 * rank) for _ in range(rank)]
    while min(spread_sizes(slide, sizes)) < 1:
        sizes = [size + 1 for size in sizes]
    x = image(g, groups * takes, sizes, data_format)
    weight = g.weight([groups * takes, gives, *slide.kernel], x.dtype)
    extra = [g.choose(stride - 1, 0, g.between(0, stride - 1)) for stride in slide.strides]
    wanted = [size + more for size, more in zip(spread_sizes(slide, sizes), extra, strict=True)]
    output_padding, output_size = g.pick(
        [([], [])] * 3 + [(extra, []), ([], wanted), g.pick([([0] * rank, []), ([], wanted)])]
    )
    attrs = slide.attrs() | {"dilations": slide.dilations, "groups": groups, "data_format": data_format}
    if rank == 3:
        return g.op(op, x, weight, **attrs, output_padding=output_padding, output_size=output_size)
    return g.op(op, x, weight, g.ints(output_size), **attrs, output_padding=output_padding)


def pool_geometry(g, rank, slide, kinds):
    """The input's sizes, the kernel, and the attributes of a sliding, adaptive or global pool."""
    kind, sizes, kernel = g.pick(kinds), slide.input_sizes(g), slide.kernel
    attrs = slide.attrs() | {"adaptive": kind == "adaptive", "global_pooling": kind == "global"}
    if kind != "sliding" and not g.chance(0.15):
        attrs |= {"strides": [1] * rank, "paddings": [0] * rank, "padding_algorithm": "EXPLICIT"}
    if kind == "adaptive":
        kernel = g.pick(([1] * rank, each_axis(g, rank, 1, 2, 3, 5), each_axis(g, rank, 2, 3)))
        sizes = g.pick((sizes, [size * g.between(1, 3) for size in kernel]))
    if kind == "global":  # the kernel is ignored, and exports put anything there
        kernel = g.pick((kernel, [0] * rank, [-1] * rank, [1] * rank))
        attrs["adaptive"] = kernel == [1] * rank and g.rarely()
    # In ceil mode the last window may start in the padding or past it, where an average is 0 / 0.
    attrs["ceil_mode"] = g.rarely() and (kind != "sliding" or last_windows_meet_input(slide, sizes))
    return sizes, kernel, attrs


def last_windows_meet_input(slide, sizes):
    if slide.algorithm == "SAME":
        return all(kernel >= stride for kernel, stride in zip(slide.kernel, slide.strides, strict=True))
    axes = zip(sizes, slide.padded_by(), slide.before, slide.kernel, slide.strides, strict=True)
    return all(
        math.ceil((size + padding - kernel) / stride) * stride < size + min(before, padding)
        for size, padding, before, kernel, stride in axes
    )


@generates("pool2d pool3d")
def pool(g, op):
    rank = spatial_rank(op)
    sizes, kernel, attrs = pool_geometry(g, rank, window(g, rank), ["sliding"] * 4 + ["adaptive"] * 2 + ["global"])
    attrs |= {"data_format": layout(g, rank), "pooling_type": g.pick(("max", "avg")), "exclusive": not g.rarely()}
    x = image(g, channel_count(g), sizes, attrs["data_format"])
    return g.op(op, x, g.ints(kernel), **attrs) if rank == 2 else g.op(op, x, kernel_size=kernel, **attrs)


@generates("lp_pool2d")
def lp_pool(g, op):
    sizes, kernel, attrs = pool_geometry(g, 2, window(g, 2), ["sliding"])
    attrs |= {"data_format": layout(g), "pooling_type": "lp", "norm_type": g.choose(2.0, 1.0, 4.0, math.inf)}
    return g.op(op, image(g, channel_count(g), sizes, attrs["data_format"]), kernel_size=kernel, **attrs)


@generates("max_pool2d_with_index max_pool3d_with_index")
def pool_with_index(g, op):
    rank = spatial_rank(op)
    slide = window(g, rank, uneven=False, algorithms=False)
    sizes, kernel, attrs = pool_geometry(g, rank, slide, ["sliding"] * 4 + ["adaptive"] * 3 + ["global"])
    results = g.op(op, image(g, channel_count(g), sizes), results=2, kernel_size=kernel, pooling_type="max", **attrs)
    return results[: g.between(1, 2)]


@generates("unpool unpool3d")
def unpool(g, op):
    rank = spatial_rank(op)
    kernel, sizes = each_axis(g, rank, 2, 2, 3, 1), [g.between(2, 3) for _ in range(rank)]
    strides, paddings = g.choose(kernel, each_axis(g, rank, 1, 2, 3)), [g.choose(0, 0, size // 2) for size in kernel]
    axes = zip(sizes, strides, paddings, kernel, strict=True)
    wanted = [max((size - 1) * stride - 2 * pad + width + g.rarely(), size) for size, stride, pad, width in axes]
    x = image(g, channel_count(g), sizes)
    places = [g.rng.permutation(math.prod(wanted))[: math.prod(sizes)] for _ in range(math.prod(x.shape[:2]))]
    indices = g.given(np.array(places, DTYPES[g.choose("i32", "i32", "i64")]).reshape(x.shape))
    attrs = {"ksize": kernel, "strides": strides, "paddings": paddings}
    if rank == 3:
        return g.op(op, x, indices, **attrs, output_size=wanted)
    return g.op(op, x, indices, g.ints(wanted), **attrs)


@generates("unfold fold")
def patches(g, op):
    slide = window(g, 2, dilated=True, algorithms=False)
    sizes, channels = slide.input_sizes(g), g.between(1, 4)
    attrs = {"kernel_sizes": slide.kernel, "strides": slide.strides, "dilations": slide.dilations}
    attrs["paddings"] = slide.before + slide.after
    if op == "unfold":
        return g.op(op, image(g, channels, sizes, domain=ANY), **attrs)
    shape = [batch_size(g), channels * math.prod(slide.kernel), math.prod(slide.output_sizes(sizes))]
    return g.op(op, g.tensor(shape, domain=FINITE), **attrs, output_sizes=sizes)


def size_list(g, sizes):
    """As a file's list of tensors is read: an int_list, or a constant if all its members are."""
    if g.chance(0.4):
        return g.constant(sizes, g.choose("i32", "i64"))
    shape, dtype, computed = g.pick(([], [1])), DTYPES[g.choose("i32", "i64")], g.between(0, len(sizes) - 1)
    makers = [g.input if i == computed or g.chance(0.5) else g.constant for i in range(len(sizes))]
    return g.op("int_list", *(make(np.full(shape, size, dtype)) for make, size in zip(makers, sizes, strict=True)))


@generates("nearest_interp linear_interp bilinear_interp trilinear_interp bicubic_interp")
def resize(g, op):
    rank = {"linear_interp": 1, "trilinear_interp": 3, "nearest_interp": g.choose(2, 2, 2, 3)}.get(op, 2)
    data_format = g.choose("NCHW", "NHWC", *{1: (), 2: ("NHWC",), 3: ("NCDHW", "NDHWC")}[rank])
    sizes = [g.choose(g.between(2, 7 if rank < 3 else 4), 1, 6, 4, 5, 10) for _ in range(rank)]
    factors = each_axis(g, rank, *g.pick([(2.0, 2.0, 3.0, 4.0), (2.0, 1.0, 0.5, 0.25), (1.5, 0.75, 1.3, 0.7, 2.6)]))
    sizes = [max(size, math.ceil(1.01 / factor)) for size, factor in zip(sizes, factors, strict=True)]
    wanted = [int(size * factor) for size, factor in zip(sizes, factors, strict=True)]
    wanted = g.choose(wanted, [g.between(1, 12) for _ in sizes], g.shuffled([1, *wanted[1:]]))
    if op == "nearest_interp" and g.chance(0.4):  # where i * (in / out) and i / (out / in) round apart in float32
        sizes[-1], wanted[-1] = g.pick(((14, 4), (14, 16), (20, 12), (20, 24), (21, 6), (26, 28)))
    dtypes = (*FLOATS, "f32", "u8", "i32", "i64") if op == "nearest_interp" else FLOATS
    shape = laid_out(batch_size(g), g.between(1, 4), sizes, data_format)
    x = g.tensor(shape, dtypes, ANY if op == "nearest_interp" else FINITE)

    first_form = g.chance(0.15)  # which has one factor, and 0 for none
    names, unset = ("out_d", "out_h", "out_w"), g.choose(-1, 0)
    attrs = dict.fromkeys(names, unset) | {"scale": [g.choose(0.0, -1.0)] if first_form else []}
    source = g.pick(["scale"] * 3 + ["sizes"] * 2 + ["out_size"] * 2 + ["size_list"] * 2 + ["scale_tensor"])
    if source == "sizes" or (source in ("out_size", "size_list") and g.chance(0.4)):
        attrs |= dict(zip(names[-rank:], wanted, strict=True))
    # Beside out_size the factor gives only the step, and Paddle reads past the image if that is too long.
    stays_inside = all(out <= size * factor for out, size, factor in zip(wanted, sizes, factors, strict=True))
    if source == "scale" or (source == "out_size" and g.rarely() and stays_inside):
        attrs["scale"] = [max(factors)] if first_form else factors
    out_size = g.given(np.array(wanted, np.int32), g.pick(("input", "constant"))) if source == "out_size" else None
    listed = size_list(g, wanted) if source == "size_list" else None
    factors = np.array([max(factors)] if first_form or g.chance(0.5) else factors, np.float32)
    scale = g.given(factors, "constant") if source == "scale_tensor" else None
    attrs |= {"align_corners": g.rarely(), "align_mode": g.between(0, 1), "step_from_sizes": first_form}
    attrs["release"] = 2 if first_form else g.pick((2, 3))
    return g.op(op, x, out_size, listed, scale, data_format=data_format, **attrs)
