"""Ops that make a tensor from a few numbers, or copy one's elements to other places."""

import numpy as np
from builder import ANY_DTYPE, FLOATS, INDICES, MAX_RANK, NUMBERS

from generators import generates

COMMON = (*FLOATS, *INDICES)


@generates("numel is_empty")
def measure(g, op):
    return g.op(op, g.tensor(dtype=ANY_DTYPE))


@generates("arange")
def arange(g, op):
    dtype = g.dtype(("i64", "i32", "f32", "f32", "f64"))
    step = g.choose(1, 2, -1, -3, *((0.5, -0.75) if dtype in FLOATS else ()))
    start = g.choose(0, 2, -3, 1.5 if dtype in FLOATS else 1)
    end = start + (1 if step > 0 else -1) * g.choose(g.between(1, 9), 7, 4, 0, -2)
    return g.op(op, *(g.scalar(number, dtype) for number in (start, end, step)), dtype=g.choose(dtype, None))


@generates("linspace")
def linspace(g, op):
    dtype = g.dtype(("f32", "f64", *INDICES))
    given = g.choose(dtype, "f32")
    start, stop = g.scalar(g.choose(0, -1, 5), given), g.scalar(g.choose(8, 1, -3), given)
    return g.op(op, start, stop, g.scalar(g.choose(5, 1, 2, 9), "i32"), dtype=dtype)


@generates("eye")
def eye(g, op):
    rows = g.choose(3, 1, 5, 0)
    columns = g.constant([-1], "i64") if g.chance(0.15) else g.integer(g.choose(rows, 2, 6))
    return g.op(op, g.integer(rows), columns, dtype=g.dtype(COMMON))


@generates("empty")
def empty(g, op):
    return g.op(op, g.ints(g.shape()), dtype=g.dtype(ANY_DTYPE))


@generates("empty_like")
def empty_like(g, op):
    x = g.tensor(dtype=ANY_DTYPE)
    return g.op(op, x, dtype=g.choose(x.dtype, None, g.pick(ANY_DTYPE)))


@generates("gaussian")
def gaussian(g, op):
    attrs = {"mean": g.choose(0.0, 2.0, -1.0), "std": g.choose(1.0, 0.5, 3.0), "seed": g.choose(0, 7)}
    return g.op(op, g.ints(g.shape()), dtype=g.dtype(FLOATS), **attrs)


@generates("uniform")
def uniform(g, op):
    low, high = g.scalar(g.choose(0, -1)), g.scalar(g.choose(1, 5))
    return g.op(op, g.ints(g.shape()), low, high, dtype=g.dtype(FLOATS), seed=g.choose(0, 7))


@generates("randint")
def randint(g, op):
    attrs = {"low": g.choose(0, -3, 1), "high": g.choose(10, 2), "seed": g.choose(0, 7)}
    return g.op(op, g.ints(g.shape()), dtype=g.dtype(INDICES), **attrs)


@generates("randperm")
def randperm(g, op):
    return g.op(op, n=g.choose(5, 1), dtype=g.dtype((*INDICES, "f32", "f64")), seed=g.choose(0, 7))


@generates("full_batch_size_like")
def full_batch_size_like(g, op):
    x, shape = g.tensor(dtype=ANY_DTYPE, ranks=(1, 5), smallest=1), g.shape((1, 5), smallest=1)
    source, target = g.choose(0, *range(x.rank)), g.choose(0, *range(len(shape)))
    shape[target] = g.choose(-1, 1)
    value = g.pick((0.0, 1.0, -2.0))
    attrs = {"value": value, "str_value": g.choose(str(value), ""), "input_dim_idx": source, "output_dim_idx": target}
    return g.op(op, x, shape=shape, dtype=g.dtype((*COMMON, "bool")), **attrs)


@generates("one_hot one_hot_v1")
def one_hot(g, op):
    depth, lenient = g.choose(5, 1, 2, 17), g.chance(0.15)
    shape = g.shape((0, 6)) if op == "one_hot" else [*g.shape((1, 4)), 1]
    x = g.indices(shape, depth + 2 * lenient, negative=lenient)
    return g.op(op, x, g.integer(depth), dtype=g.choose("f32", "f32", "i64", "i32"), allow_out_of_range=lenient)


@generates("broadcast_tensors")
def broadcast_tensors(g, op):
    x = g.tensor(dtype=ANY_DTYPE)
    shapes = [[g.pick((1, size)) for size in g.broadcastable(x.shape)] for _ in range(g.choose(1, 2))]
    operands = g.shuffled([x, *(g.tensor(shape, x.dtype) for shape in shapes)])
    return g.op(op, *operands, results=len(operands))


@generates("meshgrid")
def meshgrid(g, op):
    dtype, count = g.dtype(COMMON), g.choose(2, 1, 3, 4)
    return g.op(op, *(g.tensor(dtype=dtype, ranks=g.choose(1, 1, 1, 0)) for _ in range(count)), results=count)


@generates("expand_as")
def expand_as(g, op):
    shape = g.shape()
    x = g.tensor([g.pick((1, size)) for size in shape[g.choose(0, *range(len(shape) + 1)) :]], ANY_DTYPE)
    like = g.optional(lambda: g.tensor(shape, g.choose(x.dtype, "f32")))
    if like and like.declared:
        shape = [-1 if size == "?" else int(size) for size in like.declared[:-1].split("[")[1].split(",") if size]
    return g.op(op, x, like, target_shape=shape)


@generates("tile_as")
def tile_as(g, op):
    x = g.tensor(dtype=COMMON, ranks=(1, 4), smallest=1)
    return g.op(op, x, g.tensor([size * g.between(1, 3) for size in x.shape], x.dtype))


@generates("crop legacy_crop")
def crop(g, op):
    x = g.tensor(dtype=COMMON, ranks=(1, 6), smallest=1)
    offsets = [g.pick((0, g.between(0, size - 1))) for size in x.shape]
    shape = [g.between(1, size - offset) for size, offset in zip(x.shape, offsets, strict=True)]
    if op == "crop":
        return g.op(op, x, g.ints([g.choose(size, -1) for size in shape] if g.rarely() else shape), g.ints(offsets))
    like = g.optional(lambda: g.tensor(shape, x.dtype), plain=False)
    return g.op(op, x, like, g.constant(offsets, "i32") if g.chance(0.7) else g.input(np.int32(offsets)), shape=shape)


@generates("diag")
def diag(g, op):
    x = g.tensor(dtype=COMMON, ranks=(1, 2))
    return g.op(op, x, offset=g.choose(0, 1, 2, -1), padding_value=g.choose(0.0, 3.0))


def two_axes(g, rank, plain):
    return g.choose(plain, [g.signed(axis, rank) for axis in g.shuffled(range(rank))[:2]])


@generates("diag_embed")
def diag_embed(g, op):
    x = g.tensor(dtype=COMMON, ranks=(1, 6))
    first, second = two_axes(g, x.rank + 1, (-2, -1))
    return g.op(op, x, offset=g.choose(0, 1, 2, -1), dim1=first, dim2=second)


@generates("diagonal")
def diagonal(g, op):
    x = g.tensor(dtype=(*COMMON, "bool"), ranks=(2, 7))
    first, second = two_axes(g, x.rank, (0, 1))
    return g.op(op, x, offset=g.choose(0, 1, 2, -1, 7), axis1=first, axis2=second)


@generates("tril triu")
def triangle(g, op):
    return g.op(op, g.tensor(dtype=ANY_DTYPE, ranks=(2, 7)), diagonal=g.pick((0, 0, 0, 1, 1, 2, -1, -2, 9, -9)))


@generates("flip reverse")
def flip(g, op):
    x = g.tensor(dtype=ANY_DTYPE, ranks=(int(op == "reverse"), MAX_RANK))
    return g.op(op, x, axis=g.axes(x.rank)) if op == "flip" else g.op(op, x, g.ints(g.axes(x.rank)))


@generates("roll")
def roll(g, op):
    x = g.tensor(dtype=(*NUMBERS, "bool"), ranks=(1, 7))
    axes = g.choose(g.axes(x.rank), g.axes(x.rank, least=2), [])
    return g.op(op, x, g.ints([g.pick((1, 2, 3, -1, -3, 0, 11, -11)) for _ in axes or [0]]), axis=axes)


@generates("repeat_interleave repeat_interleave_with_tensor_index")
def repeat_interleave(g, op):
    x = g.tensor(dtype=COMMON, ranks=(1, 7))
    axis = g.axis(x.rank)
    if op == "repeat_interleave":
        return g.op(op, x, repeats=g.choose(2, 1, 3), axis=axis)
    return g.op(op, x, g.indices([x.shape[axis]], 4, negative=False), axis=axis)


@generates("unbind unstack")
def unbind(g, op):
    x = g.tensor(dtype=ANY_DTYPE, ranks=(1, 7), smallest=1)
    axis = g.axis(x.rank)
    count = x.shape[axis]
    return g.op(op, x, axis=axis, num=count if op == "unstack" else None, results=count)
