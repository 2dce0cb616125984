"""Ops that measure and rearrange tensors, and slice assignment."""

import math

import numpy as np
from builder import ANY_DTYPE, FLOATS, INDICES, MAX_RANK, NUMBERS

from generators import generates
from generators.ops_array import filled, position, read_any
from generators.signals_and_statistics import complex_tensor

INT_MAX = 2**31 - 1


@generates("assign c_identity share_data memcpy memcpy_d2h memcpy_h2d print shape shape64")
def whole_tensor(g, op):
    if op == "assign" and g.rarely():
        array, elements = filled(g)
        return read_any(g, g.op(op, array), len(elements))
    return g.op(op, g.tensor(dtype=ANY_DTYPE))


@generates("select_input")
def select_input(g, op):
    if g.rarely():
        array, elements = filled(g)
        longer = g.op("array_write", g.op("assign", array), elements[0], position(g, len(elements)))
        return g.op("array_length", g.op(op, g.given(np.full([1], g.between(0, 1), np.int32)), array, longer))
    first, count = g.tensor(dtype=ANY_DTYPE), g.choose(2, 3)
    shapes = [g.choose(first.shape, g.shape(first.rank)) for _ in range(count - 1)]
    mask = g.given(np.full(g.choose([1], []), g.between(0, count - 1), np.int32))
    return g.op(op, mask, first, *(g.tensor(shape, first.dtype) for shape in shapes))


def fill_value(g, dtype):
    """A scalar operand for a result of that dtype."""
    numbers = (0, 1) if dtype == "bool" else (0, 1, 1, 7) if dtype == "u8" else (0, 1, -3, 7)
    if dtype in FLOATS:
        numbers += (0.5, -1e4) + ((math.inf, -math.inf, math.nan) if g.special else (0.25,))
    return g.scalar(g.pick(numbers), g.pick(("f32", dtype)))


@generates("full")
def full(g, op):
    dtype = g.dtype(ANY_DTYPE)
    return g.op(op, fill_value(g, dtype), g.ints(g.shape()), dtype=dtype)


@generates("full_like")
def full_like(g, op):
    x = g.tensor(dtype=ANY_DTYPE)
    dtype = g.choose(x.dtype, None, g.pick(ANY_DTYPE), g.pick(ANY_DTYPE))
    return g.op(op, x, fill_value(g, dtype or x.dtype), dtype=dtype)


def regrouped(g, shape):
    """Another shape with as many elements."""
    if 0 in shape:
        return g.shuffled(shape)
    kept = g.between(0, max(len(shape) - 1, 0))
    left, sizes = math.prod(shape[kept:]), shape[:kept]
    for _ in range(g.between(0, min(3, MAX_RANK - 1 - kept))):
        sizes.append(g.pick(size for size in range(1, min(left, 64) + 1) if left % size == 0))
        left //= sizes[-1]
    return sizes if left == 1 and g.chance(0.5) else [*sizes, left]


@generates("reshape")
def reshape(g, op):
    x = g.tensor([1] * g.between(0, 2) if g.chance(0.08) else None, ANY_DTYPE)
    sizes = regrouped(g, x.shape)
    if sizes and x.array.size:
        if g.chance(0.4):
            sizes = [0 if x.shape[axis : axis + 1] == [size] else size for axis, size in enumerate(sizes)]
        if g.chance(0.5):
            sizes[g.between(0, len(sizes) - 1)] = -1
    return g.op(op, x, g.ints(sizes))


@generates("squeeze")
def squeeze(g, op):
    x = g.tensor([g.pick((1, 1, size)) for size in g.shape()], ANY_DTYPE)
    ones = [g.signed(axis, x.rank) for axis, size in enumerate(x.shape) if size == 1]
    return g.op(op, x, g.ints(g.choose(g.shuffled(ones)[: g.choose(1, 2, 3)], [], g.axes(x.rank))))


@generates("unsqueeze")
def unsqueeze(g, op):
    x = g.tensor(dtype=ANY_DTYPE, ranks=(0, 6))
    count = min(g.choose(1, 2, 2, 3, 0), MAX_RANK - x.rank)
    return g.op(op, x, g.ints([g.axis(x.rank + 1 + i) for i in range(count)]))


@generates("flatten")
def flatten(g, op):
    x = g.tensor(dtype=ANY_DTYPE)
    first = g.between(0, max(x.rank - 1, 0))
    last = g.choose(max(x.rank - 1, 0), *range(first, x.rank))
    return g.op(op, x, start_axis=g.signed(first, x.rank), stop_axis=g.signed(last, x.rank))


@generates("flatten2")
def flatten2(g, op):
    x = g.tensor(dtype=ANY_DTYPE)
    return g.op(op, x, axis=g.between(0, x.rank))


@generates("transpose")
def transpose(g, op):
    if g.chance(0.1):
        x, shape = complex_tensor(g)
        return g.op("as_real", g.op(op, x, perm=g.shuffled(range(len(shape)))))
    x = g.tensor(dtype=ANY_DTYPE)
    perm = g.shuffled(range(x.rank))
    return g.op(op, x, perm=[g.signed(axis, x.rank) for axis in perm] if g.rarely() else perm)


def bounds(g, size, step):
    """A start and an end, as Python would take them. Some count from the end, lie outside, or give nothing."""
    start = g.between(0, max(size - 1, 0))
    end = g.between(start + 1, max(size, 1))
    if step < 0:
        start, end = end - 1, start - 1 if start else g.pick((-size - 1, -INT_MAX))
    if g.chance(0.06):
        end = g.pick((start, start - step))
    start = g.choose(start, start - size, start - size, 0 if step > 0 else -1, -size - 2 if step > 0 else INT_MAX)
    if step > 0:
        return start, g.choose(end, end - size or INT_MAX, INT_MAX, size + 2, size)
    return start, g.choose(end, end - size if end >= 0 else end)


def window(g, shape, strided):
    """The axes, starts, ends and steps of a slice, and the axes that an integer index drops."""
    axes, rows, dropped = g.axes(len(shape), g.choose(1, 2, 3)), [], []
    if g.chance(0.1):  # as in x[0::2, 1::2]
        step = 2 if strided else 1
        starts, end = [g.pick((0, 0, 1)) for _ in axes], g.pick((INT_MAX, min(shape), -1))
        return sorted(axis % len(shape) for axis in axes), starts, [end] * len(axes), [step] * len(axes), []
    index_share = g.choose(0.25, 0.9)
    if not g.chance(0.15):
        axes = [axis % len(shape) for axis in axes]
    for axis in axes:
        if shape[axis] and g.chance(index_share):
            index = g.signed(g.between(0, shape[axis] - 1), shape[axis])
            rows.append((index, index + 1 or g.pick((INT_MAX, shape[axis])), 1))
            dropped.append(axis % len(shape))
        else:
            step = g.pick((1, 1, 2, 2, 3, -1, -2)) if strided else 1
            rows.append((*bounds(g, shape[axis], step), step))
    return axes, *map(list, zip(*rows, strict=True)), dropped


def bound_operands(g, *lists):
    if g.rarely():
        dtype = g.pick(INDICES)
        return [g.ints(numbers, dtype) for numbers in lists] if g.rarely() else [g.ints(each) for each in lists]
    return [g.ints(lists[0]), *(g.constant(numbers, "i64") for numbers in lists[1:])]


@generates("slice")
def slice_(g, op):
    x = g.tensor(dtype=ANY_DTYPE, ranks=(1, 7))
    axes, starts, ends, _, dropped = window(g, x.shape, strided=False)
    if not dropped and g.chance(0.2):  # an empty window, whose bounds meet or cross
        starts[0] = g.between(0, x.shape[axes[0]])
        ends[0] = g.choose(starts[0], g.between(0, starts[0]))
    operands = bound_operands(g, starts, ends)
    computed = any(not operand.name.startswith("c") for operand in operands)
    flags = g.choose([-1 if computed else 1] * len(axes), [])
    return g.op(op, x, *operands, axes=axes, infer_flags=flags, decrease_axis=dropped)


@generates("strided_slice")
def strided_slice(g, op):
    x = g.tensor(dtype=ANY_DTYPE, ranks=(1, 7))
    axes, *lists, dropped = window(g, x.shape, strided=True)
    rule = g.pick(("python", "paddle2"))
    dropped = g.choose(dropped, []) if rule == "paddle2" else g.choose([], dropped)
    return g.op(op, x, *bound_operands(g, *lists), axes=axes, decrease_axis=dropped, bounds=rule)


def assignment(g):
    """A tensor, the shape of a value to put in it, and the bounds and attributes that say where."""
    x = g.tensor(dtype=ANY_DTYPE, ranks=(1, 7))
    axes, starts, ends, steps, dropped = window(g, x.shape, strided=g.rarely())
    shape, rule = x.shape, g.pick(("python", "paddle2"))
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        shape[axis] = len(range(shape[axis])[start:end:step])
        rule = "python" if step < 0 and (end == -1 or min(start, end) < -x.shape[axis]) and g.chance(0.8) else rule
    shape = [size for axis, size in enumerate(shape) if axis not in dropped]
    shape = g.choose(g.pick((shape, [1], [])), g.broadcastable(shape))
    attrs = {"axes": axes, "decrease_axes": sorted(dropped), "bounds": rule}
    if not dropped and x.rank < MAX_RANK and g.chance(0.2):
        attrs["none_axes"] = [g.between(0, x.rank) if math.prod(shape) == 1 else 0]
    return x, shape, bound_operands(g, starts, ends, steps), attrs


@generates("set_value")
def set_value(g, op):
    if g.chance(0.05):  # x[...] = value
        x, nothing = g.tensor(dtype=ANY_DTYPE), g.constant([], "i64")
        return g.op(op, x, g.tensor(g.broadcastable(x.shape), x.dtype), nothing, nothing, nothing, axes=[])
    x, shape, operands, attrs = assignment(g)
    return g.op(op, x, g.tensor(shape, x.dtype, plain=g.pick(("input", "constant"))), *operands, **attrs)


@generates("set_value_grad")
def set_value_grad(g, op):
    gradient, shape, operands, attrs = assignment(g)
    return g.op(op, g.tensor(shape, gradient.dtype), gradient, *operands, results=2, **attrs)


@generates("set_value_grad_copy")
def set_value_grad_copy(g, op):
    return g.op(op, g.tensor())


@generates("concat")
def concat(g, op):
    first = g.tensor(dtype=ANY_DTYPE, ranks=(1, 7))
    axis, parts = g.axis(first.rank), [first]
    for _ in range(g.choose(1, 0, 2, 4)):
        shape = first.shape
        shape[axis] = g.choose(g.between(1, 3), shape[axis], 0)
        parts.append(g.tensor(shape, first.dtype))
    return g.op(op, *g.shuffled(parts), g.integer(axis))


@generates("stack")
def stack(g, op):
    first = g.tensor(dtype=ANY_DTYPE, ranks=(0, 6))
    others = [g.tensor(first.shape, first.dtype) for _ in range(g.choose(1, 0, 2, 4))]
    return g.op(op, first, *others, axis=g.axis(first.rank + 1))


@generates("split")
def split(g, op):
    x = g.tensor(dtype=ANY_DTYPE, ranks=(1, 7))
    axis = g.axis(x.rank)
    size, count = x.shape[axis], g.choose(2, 1, 3, 4)
    cuts = g.shuffled(range(1, size)) if g.chance(0.9) else [g.between(0, size) for _ in range(count)]
    sections = np.diff([0, *sorted(cuts[: count - 1]), size]).tolist()
    if g.rarely():
        sections[g.between(0, len(sections) - 1)] = -1
    return g.op(op, x, g.ints(sections), g.integer(axis), results=len(sections))


@generates("split_with_num")
def split_with_num(g, op):
    x = g.tensor(dtype=ANY_DTYPE, ranks=(1, 7))
    axis = g.axis(x.rank)
    counts = [count for count in range(2, 7) if x.shape[axis] % count == 0]
    count = g.pick(counts) if counts and g.chance(0.9) else 1
    return g.op(op, x, g.integer(axis), num=count, results=count)


@generates("expand")
def expand(g, op):
    shape = g.shape()
    x = g.tensor([g.pick((1, size)) for size in shape[g.choose(0, *range(len(shape) + 1)) :]], ANY_DTYPE)
    for back in range(-x.rank, 0) if g.rarely() else ():
        shape[back] = -1 if shape[back] == x.shape[back] else shape[back]
    return g.op(op, x, g.ints(shape))


@generates("tile")
def tile(g, op):
    x = g.tensor(dtype=ANY_DTYPE)
    count = g.choose(x.rank, g.between(0, 7))
    return g.op(op, x, g.ints([g.choose(1, 2, 3) if count > 3 else g.between(1, 3) for _ in range(count)]))


def paddings(g, sizes, widest):
    """Two for each size. A few are negative, which crops."""
    crops = g.chance(0.1)
    return [
        -1 if crops and size > 2 and g.chance(0.5) else g.pick((0, g.between(0, widest(size))))
        for size in sizes
        for _ in range(2)
    ]


@generates("pad")
def pad(g, op):
    x = g.tensor(dtype=NUMBERS, ranks=(1, 7))
    value = g.scalar(g.choose(0, 1, 2.5 if x.dtype in FLOATS else 7), "f32")
    return g.op(op, x, value, paddings=paddings(g, x.shape, lambda size: 1 if x.rank > 4 else 3))


@generates("pad3d")
def pad3d(g, op):
    mode, layout = g.pick(("constant", "constant", "reflect", "replicate", "circular")), g.choose("NCDHW", "NDHWC")
    sizes = [g.pick((1, 1, 3)), g.pick((1, 3, 4, 5)), g.between(2, 6)]  # 1-D and 2-D pads are written with ones
    batch, channels = g.choose(g.between(1, 2), 1, 1, 0), g.between(1, 3)
    shape = [batch, channels, *sizes] if layout == "NCDHW" else [batch, *sizes, channels]
    x = g.tensor(shape, (*FLOATS, *INDICES))
    beyond = mode in ("constant", "replicate") and g.rarely()
    widths = paddings(g, sizes[::-1], lambda size: 3 if beyond else size - 1)
    value = g.choose(0.0, 1.0, -2.5 if x.dtype in FLOATS else -2.0)
    return g.op(op, x, g.ints(widths), mode=mode, pad_value=value, data_format=layout)


@generates("embedding")
def embedding(g, op):
    rows = g.between(1, 9)
    table = g.weight([rows, g.choose(4, 1, 17)], FLOATS)
    ids = g.indices(g.shape((0, 5)), rows, negative=False)
    return g.op(op, ids, table, padding_idx=g.choose(-1, 0, rows - 1), sparse=g.choose(False, False, True))


@generates("assert")
def assertion(g, op):
    x = g.tensor(dtype="f32", ranks=(1, 3))
    g.op(op, g.given(np.ones([1], bool)), x, results=0)
    g.subject = g.op("assign", x)
    return g.subject
