"""Composite products, norms, diagonals, shifts, statistics and message passing."""

import numpy as np
from builder import FINITE, INDICES, INTEGERS, NOT_NEGATIVE, SMALL, Domain

from generators import generates
from generators.signals_and_statistics import WIDE_FLOATS, WIDE_NUMBERS


def sizes(g, count):
    return [g.between(1, 4) for _ in range(count)]


@generates("baddbmm")
def baddbmm(g, op):
    (batch, m, k, n), dtype = sizes(g, 4), g.dtype(WIDE_FLOATS)
    operands = [g.tensor([batch, *shape], dtype, SMALL) for shape in ([m, n], [m, k], [k, n])]
    return g.op(op, *operands, beta=g.choose(1.0, 0.5), alpha=g.choose(1.0, -2.0))


@generates("kron")
def kron(g, op):
    x = g.tensor(sizes(g, g.between(1, 3)), WIDE_NUMBERS, SMALL)
    return g.op(op, x, g.tensor(sizes(g, g.between(1, 3)), x.dtype, SMALL))


@generates("multi_dot legacy_matmul")
def chain(g, op):
    sides, dtype = sizes(g, g.between(3, 5) if op == "multi_dot" else 3), g.dtype(WIDE_FLOATS)
    factors = [g.tensor(sides[i : i + 2], dtype, SMALL) for i in range(len(sides) - 1)]
    return g.op(op, *factors, alpha=None if op == "multi_dot" else g.choose(1.0, 0.5))


@generates("matmul_with_flatten")
def flattening_matmul(g, op):
    x = g.tensor(sizes(g, 3), WIDE_FLOATS, SMALL)
    return g.op(op, x, g.tensor([x.shape[1] * x.shape[2], *sizes(g, g.between(1, 2))], x.dtype, SMALL))


@generates("l1_norm squared_l2_norm")
def whole_norm(g, op):
    return g.op(op, g.tensor(dtype="f32", domain=SMALL, ranks=(1, 4), smallest=1))


@generates("renorm")
def renorm(g, op):
    x = g.tensor(dtype=WIDE_FLOATS, domain=SMALL, ranks=(2, 4), smallest=1)
    return g.op(op, x, p=g.choose(2.0, 1.0), axis=g.axis(x.rank), max_norm=g.choose(2.25, 9.25))


@generates("trace")
def trace(g, op):
    x = g.tensor(dtype=WIDE_NUMBERS, domain=SMALL, ranks=(2, 4), smallest=2)
    first, second = g.axes(x.rank, 2)[:2]
    return g.op(op, x, offset=g.choose(0, 1, -1), axis1=first, axis2=second, sorts_axes=g.chance(0.5))


@generates("tril_indices triu_indices")
def triangle_indices(g, op):
    return g.op(
        op,
        rows=g.between(3, 6),
        cols=g.between(3, 6),
        offset=g.between(-1, 1) * g.between(1, 2),
        dtype=g.dtype(INDICES),
    )


@generates("fill")
def fill(g, op):
    return g.op(op, g.tensor(dtype=WIDE_NUMBERS, ranks=(1, 4)), g.scalar(g.between(-3, 3)))


@generates("fill_diagonal")
def fill_diagonal(g, op):
    x = g.tensor([g.between(2, 9), g.between(2, 4)], WIDE_NUMBERS)
    return g.op(op, x, value=7.0, offset=g.choose(0, 1, -1), wrap=g.rarely())


@generates("fill_diagonal_tensor")
def fill_diagonal_tensor(g, op):
    x, offset = g.tensor(dtype=WIDE_NUMBERS, ranks=(2, 4), smallest=2), g.choose(0, 1, -1)
    first, second = (axis % x.rank for axis in g.axes(x.rank, 2)[:2])
    y = g.tensor(np.empty(x.shape).diagonal(offset, first, second).shape, x.dtype)
    return g.op(op, x, y, offset=offset, dim1=first, dim2=second)


@generates("logspace")
def logspace(g, op):
    operands = [g.scalar(g.between(-2, 0)), g.scalar(2), g.constant([g.between(2, 6)], "i32"), g.scalar(3)]
    return g.op(op, *operands, dtype=g.dtype(WIDE_FLOATS))


@generates("bitwise_left_shift bitwise_right_shift")
def shift(g, op):
    x = g.tensor(dtype=INTEGERS, ranks=(1, 4), smallest=1)
    return g.op(op, x, g.tensor(g.broadcastable(x.shape), x.dtype, Domain(0, 9)), is_arithmetic=not g.rarely())


@generates("shard_index")
def shard_index(g, op):
    x = g.tensor([g.between(1, 6), 1], INDICES, Domain(0, 9))
    return g.op(op, x, index_num=10, nshards=3, shard_id=g.between(0, 2), ignore_value=g.choose(-1, 99))


@generates("dequantize_abs_max dequantize_log")
def dequantize(g, op):
    x, scaled = g.tensor(dtype="i8", ranks=(1, 4), smallest=1), op == "dequantize_abs_max"
    return g.op(op, x, g.weight([1 if scaled else 128]), max_range=127.0 if scaled else None)


@generates("bincount")
def bincount(g, op):
    x = g.tensor(dtype=INDICES, domain=Domain(0, 9), ranks=1, smallest=1)
    return g.op(op, x, g.optional(lambda: g.tensor(x.shape, WIDE_FLOATS, SMALL), False), g.integer(g.choose(0, 12)))


@generates("histogram")
def histogram(g, op):
    """Its elements are whole, and no edge of a bin is."""
    x = g.given(g.data(g.shape((1, 3), 1), "i64", SMALL).astype("float32"))
    weights = g.optional(lambda: g.tensor(x.shape, "f32", SMALL), False)
    return g.op(op, x, weights, bins=g.choose(5, 2), min=-4.0, max=g.choose(3.0, 7.0))


@generates("nansum variance nanmedian median_with_indices")
def statistic(g, op):
    x = g.tensor(dtype=WIDE_FLOATS, domain=SMALL, ranks=(1, 4), smallest=1)
    attrs = {"axis": g.axes(x.rank), "keepdim": g.chance(0.4)}
    if "median" in op:  # Which of equal elements is meant is open, so the indices are not compared.
        return g.op(op, x, results=2, mode=g.choose("avg", "min"), **attrs)[0]
    return g.op(op, x, **attrs)


@generates("reduce_as")
def reduce_as(g, op):
    x = g.tensor(dtype=WIDE_FLOATS, domain=SMALL, ranks=(1, 4), smallest=1)
    return g.op(op, x, g.tensor(g.broadcastable(x.shape), x.dtype))


@generates("accuracy")
def accuracy(g, op):
    scores = g.tensor(dtype="f32", ranks=2, smallest=1)
    guesses, labels = (g.tensor(shape, "i64", Domain(0, 3)) for shape in (scores.shape, [scores.shape[0], 1]))
    return g.op(op, scores, guesses, labels, results=3)


@generates("cvm")
def cvm(g, op):
    x = g.tensor(dtype=WIDE_FLOATS, domain=NOT_NEGATIVE, ranks=2, smallest=3)
    return g.op(op, x, g.tensor([x.shape[0], 2], x.dtype), use_cvm=not g.rarely())


@generates("partial_concat partial_sum")
def partial(g, op):
    x = g.tensor(dtype=WIDE_FLOATS, domain=FINITE, ranks=2, smallest=3)
    return g.op(op, x, g.tensor(x.shape, x.dtype, FINITE), start_index=g.between(0, 1), length=g.choose(-1, 2))


@generates("add_position_encoding")
def position_encoding(g, op):
    x = g.tensor([*sizes(g, 2), 2 * g.between(1, 4)], WIDE_FLOATS, SMALL)
    return g.op(op, x, alpha=g.choose(1.0, 0.5), beta=g.choose(1.0, 2.0))


@generates("segment_pool send_u_recv send_ue_recv send_uv")
def messages(g, op):
    x, edges = g.tensor(dtype=WIDE_FLOATS, domain=SMALL, ranks=(2, 3), smallest=1), g.between(1, 7)
    reduction, dtype = g.pick(("SUM", "MEAN", "MAX", "MIN")), g.dtype(INDICES)
    if op == "segment_pool":
        return g.op(op, x, g.given(np.sort(g.data(x.shape[:1], dtype, Domain(0, 3)))), pooltype=reduction)
    nodes = [g.indices([edges], x.shape[0], negative=False, dtype=dtype) for _ in range(2)]
    count = g.constant([g.choose(0, x.shape[0] + 1)], "i64")
    if op == "send_u_recv":
        return g.op(op, x, *nodes, count, reduce_op=reduction)
    y = g.tensor(x.shape if op == "send_uv" else [edges, *x.shape[1:]], x.dtype, SMALL)
    if op == "send_uv":
        return g.op(op, x, y, *nodes, message_op=g.pick(("ADD", "MUL")))
    return g.op(op, x, y, *nodes, count, message_op=g.pick(("ADD", "MUL")), reduce_op=reduction)
