"""Ops that sort and search, and that read or write the elements that indices pick."""

import math

import numpy as np
from builder import ANY_DTYPE, FINITE, FLOATS, INDICES, MAX_RANK, SMALL
from graph import DTYPES

from generators import generates

COMMON = (*FLOATS, *INDICES)


def size_along(x, axis):
    return x.shape[axis] if x.rank else 1


def rows_to_sort(g, dtypes, last=False):
    """A tensor and an axis of it. Many have rows long enough for each of Paddle's methods, and full of ties.

    Paddle's order of ties is not kept in rows that are dynamic or very long, so those have none."""
    if not g.dynamic and g.chance(0.5):
        x = g.tensor(dtype=dtypes, ranks=(int(last), MAX_RANK), smallest=1)
        return x, -1 if last else g.choose(-1, g.axis(x.rank), g.axis(x.rank))
    shape = [g.between(1, 3) for _ in range(g.between(1, 4))]
    axis = -1 if last else g.choose(-1, g.axis(len(shape)))
    shape[axis] = g.pick((3, 5, 12, 20, 40, 100, 300, 300, 600, 600))
    if g.dynamic or shape[axis] == 600:
        array = np.argsort(g.rng.random(shape), axis) - shape[axis] // 2
    else:
        array = g.rng.integers(-3, 4, shape)
    return g.given(array.astype(DTYPES[g.dtype(dtypes)])), axis


def count_along(g, x, axis):
    return g.pick((1, g.between(1, min(size_along(x, axis), 5)), g.between(1, size_along(x, axis))))


@generates("argsort")
def argsort(g, op):
    x, axis = rows_to_sort(g, COMMON)
    attrs = {"axis": axis, "descending": g.chance(0.4), "stable": g.choose(False, True)}
    return g.op(op, x, results=2, **attrs)


@generates("topk")
def topk(g, op):
    x, axis = rows_to_sort(g, COMMON)
    k = g.integer(count_along(g, x, axis))
    return g.op(op, x, k, axis=axis, largest=g.choose(True, False), sorted=g.choose(True, False), results=2)


@generates("topk_v1")
def topk_v1(g, op):
    x, axis = rows_to_sort(g, ("f32", "f64"), last=True)
    return g.op(op, x, g.scalar(count_along(g, x, axis), "i32"), results=2)


@generates("kthvalue")
def kthvalue(g, op):
    x, axis = rows_to_sort(g, COMMON)
    return g.op(op, x, k=count_along(g, x, axis), axis=axis, keepdim=g.chance(0.4), results=2)


@generates("unique unique_consecutive")
def unique(g, op):
    x = g.tensor(dtype=("i64", "i32", "f32", "f32", "f64"), domain=SMALL, ranks=g.choose(1, (0, 4), (2, 3)))
    names = ["return_index"] * (op == "unique") + ["return_inverse", "return_counts"]
    attrs = {name: g.chance(0.4) for name in names}
    axis = [g.axis(x.rank)] if x.rank and g.rarely() else []
    is_sorted = True if op == "unique" else None
    out, *others = g.op(op, x, axis=axis, dtype=g.dtype(INDICES), is_sorted=is_sorted, results=len(names) + 1, **attrs)
    return [out, *(result for result, name in zip(others, names, strict=True) if attrs[name])]


@generates("searchsorted")
def searchsorted(g, op):
    values = g.tensor(dtype=COMMON, domain=FINITE, ranks=(1, 4))
    rows = g.data([*g.choose([], values.shape[:-1]), g.between(1, 7)], values.dtype, FINITE)
    return g.op(op, g.given(np.sort(rows)), values, out_int32=g.choose(False, True), right=g.chance(0.4))


@generates("nonzero")
def nonzero(g, op):
    return g.op(op, g.tensor(dtype=("bool", *ANY_DTYPE), ranks=(1, 7)))


def mask_for(g, shape):
    """Some masks pick nothing, or everything."""
    return g.given(np.full(shape, g.rarely())) if g.chance(0.1) else g.tensor(shape, "bool")


@generates("masked_select")
def masked_select(g, op):
    x = g.tensor(dtype=ANY_DTYPE)
    return g.op(op, x, mask_for(g, g.choose(x.shape, g.broadcastable(x.shape))))


@generates("masked_fill")
def masked_fill(g, op):
    x = g.tensor(dtype=ANY_DTYPE)
    value = g.tensor(g.choose([], [1], g.broadcastable(x.shape)), x.dtype, plain="constant")
    return g.op(op, x, mask_for(g, g.broadcastable(x.shape)), value)


def count(g):
    """How many indices."""
    return g.choose(g.between(2, 5), 1, 1, 0, 9)


@generates("gather")
def gather(g, op):
    x = g.tensor(dtype=ANY_DTYPE, ranks=(1, 7), smallest=1)
    axis = g.pick((0, g.axis(x.rank), g.axis(x.rank)))
    return g.op(op, x, g.indices(g.choose([count(g)], [], [count(g), 1]), x.shape[axis]), g.integer(axis))


@generates("index_select")
def index_select(g, op):
    x = g.tensor(dtype=ANY_DTYPE, ranks=(1, 7), smallest=1)
    axis = g.axis(x.rank)
    return g.op(op, x, g.indices([count(g)], x.shape[axis]), axis=axis)


@generates("index_add")
def index_add(g, op):
    x = g.tensor(dtype=COMMON, ranks=(1, 7), smallest=1)
    axis, shape = g.axis(x.rank), x.shape
    shape[axis] = count(g)
    return g.op(op, x, g.indices([shape[axis]], x.shape[axis]), g.tensor(shape, x.dtype), axis=axis)


def coordinates(g, x):
    depth = g.between(1, x.rank)
    batch = g.choose([count(g)], g.shape((0, min(3, MAX_RANK - x.rank + depth))))
    return g.indices([*batch, depth], np.array(x.shape[:depth]))


@generates("gather_nd")
def gather_nd(g, op):
    x = g.tensor(dtype=ANY_DTYPE, ranks=(1, 7), smallest=1)
    return g.op(op, x, coordinates(g, x))


@generates("scatter_nd_add")
def scatter_nd_add(g, op):
    x = g.tensor(dtype=COMMON, ranks=(1, 7), smallest=1)
    index = coordinates(g, x)
    return g.op(op, x, index, g.tensor(index.shape[:-1] + x.shape[index.shape[-1] :], x.dtype))


@generates("scatter")
def scatter(g, op):
    x = g.tensor(dtype=COMMON, ranks=(1, 7), smallest=1)
    distinct = g.chance(0.5)
    rows = min(count(g), x.shape[0]) if distinct else count(g)
    index = g.indices(g.choose([rows], [rows, 1], []), x.shape[0], distinct=distinct)
    updates = g.tensor(index.shape[:1] + x.shape[1:], x.dtype)
    return g.op(op, x, index, updates, overwrite=g.choose(True, False))


@generates("index_sample")
def index_sample(g, op):
    x = g.tensor(dtype=COMMON, ranks=2, smallest=1)
    return g.op(op, x, g.indices([x.shape[0], count(g)], x.shape[1], negative=False))


def indices_along(g, x, axis):
    shape = x.shape if g.chance(0.8) else [g.between(1, size) for size in x.shape]
    shape[axis] = count(g)
    return g.indices(shape, x.shape[axis])


@generates("take_along_axis")
def take_along_axis(g, op):
    x = g.tensor(dtype=(*COMMON, "u8"), ranks=(1, 7), smallest=1)
    axis = g.axis(x.rank)
    return g.op(op, x, indices_along(g, x, axis), axis=axis)


@generates("put_along_axis")
def put_along_axis(g, op):
    reduce = g.pick(("assign", "assign", "assign", "add", "add", "mul", "multiply", "mean", "amax", "amin"))
    x = g.tensor(dtype=COMMON, domain=FINITE, ranks=(1, 7), smallest=1)
    axis = g.axis(x.rank)
    index = indices_along(g, x, axis)
    values = g.tensor(index.shape if g.chance(0.85) else g.broadcastable(index.shape), x.dtype, SMALL)
    return g.op(op, x, index, values, axis=axis, reduce=reduce, include_self=g.choose(True, False))


@generates("index_put")
def index_put(g, op):
    x = g.tensor(dtype=(*COMMON, "bool"), ranks=(1, 6), smallest=1)
    depth, accumulate = g.choose(1, *range(1, x.rank + 1)), x.dtype != "bool" and g.choose(False, True)
    if g.rarely():
        indices = [mask_for(g, x.shape[:depth])]
        shape = g.choose([], [1], x.shape[depth:], [int(indices[0].array.sum()), *x.shape[depth:]])
    else:
        # Which of two writes to one place is kept is not defined, so only sums have repeated places.
        places, batch = math.prod(x.shape[:depth]), g.choose([count(g)], [2, 2])
        if not accumulate and math.prod(batch) > places:
            batch = [places]
        flat = g.index_data(batch, places, negative=False, distinct=not accumulate)
        dtype, wraps = DTYPES[g.dtype(INDICES)], g.chance(0.4)
        columns = zip(np.unravel_index(flat, x.shape[:depth]), x.shape, strict=False)
        columns = [each - size * wraps * (g.rng.random(batch) < 0.6) for each, size in columns]
        indices = [g.with_evident_sign(g.given(each.astype(dtype))) for each in columns]
        shape = g.choose(batch + x.shape[depth:], [], [1], x.shape[depth:])
    return g.op(op, x, *indices, g.tensor(shape, x.dtype), accumulate=accumulate)
