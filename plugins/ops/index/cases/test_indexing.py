"""Indexing, sorting and searching against Paddle."""

import numpy as np
import paddle
from judge import LEGACY
from op_cases import Cases, floats, ints, legacy_outputs

case = Cases()
X, ROWS = floats(4, 3, 5), np.int64([2, 0, 2])
P = paddle

case(
    "gathers",
    lambda x, i, column, one, axis: [P.gather(x, i), P.gather(x, i, 2), P.gather(x, column), P.gather(x, one, 1)]
    + [P.gather(x, i, axis), P.gather(x.cast("int64"), i), P.index_select(x, i, -1), P.index_select(x, i, 1)],
    X,
    ROWS,
    np.int32([[3], [1]]),
    np.array(2),
    np.int32([1]),
)
case(
    "gathers_by_coordinates",
    lambda x, i: [P.gather_nd(x, i[..., :depth]) for depth in (1, 2, 3)] + [P.gather_nd(x > 0, i[0, 0])],
    X,
    ints(2, 4, 3, low=0) % 3,
    dynamic_axes=(0,),
)
case(
    "gathers_of_elements",
    lambda x, i: [P.take_along_axis(x, i, 1), P.take_along_axis(x, i[:, :1, :1], -1), P.index_sample(x[:, 0], i[:, 0])],
    X,
    ints(4, 7, 5, low=0) % 3,
)
case(
    "scatters",
    lambda x, i, u, at: [P.scatter(x, i, u), P.scatter(x, i, u, False), P.scatter(x * 2, i[:, None], u)]
    + [P.scatter_nd_add(x, at, u[:, 0]), P.scatter_nd(at, u[:, 0, 0].cast("int64"), [4, 3])],
    X,
    ROWS,
    floats(3, 3, 5),
    np.int32([[3, 1], [0, 2], [3, 1]]),
)
REDUCTIONS = ("assign", "add", "mul", "mean", "amax", "amin")
case(
    "puts_along_an_axis",
    lambda x, i, v: [P.put_along_axis(x, i, v, 1, how, itself) for how in REDUCTIONS for itself in (True, False)]
    + [P.put_along_axis(x, i[:2, :, :3], v, -1, broadcast=False), P.put_along_axis(i * 9, i, i[:1] + 2, 0, "mean")],
    X,
    ints(4, 3, 5, low=0) % 3,
    floats(4, 3, 5),
)
case(
    "index_puts",
    lambda x, i, mask, v: [P.index_put(x, (i,), v), P.index_put(x, (i, i - 2), v, True), P.index_put(x, (mask,), v)]
    + [P.index_put(x, (i[:, None], i), v[:1]), P.index_put(x, (i[:2], mask[0]), v), P.index_put(x, (x > 99,), v[:1])]
    + [P.index_add(x, i, 2, x[:, :, :3]), P.index_fill(x, i, 1, 2.5)],
    X,
    ROWS,
    np.arange(12).reshape(4, 3) % 2 == 0,
    floats(5),
)


def subscripts(i, mask):
    every = slice(None)
    return [i, (every, i), (i, i), (i, slice(1, None), i), mask, mask[:, :, 0], (every, every, mask[0, 0])]


case("subscripts", lambda x, i: [x[at] for at in subscripts(i, x > 0)], X, ROWS)
case("assignments", lambda x, i: [P.static.setitem(x * 2, at, 2.5) for at in subscripts(i, x > 0)], X, ROWS)
case(
    "masks",
    lambda x: [P.nonzero(x > 0), P.nonzero(x.cast("int32")[0, 0]), P.nonzero(x > 99), P.masked_select(x, x > 0)]
    + [P.masked_select(x[0], x > 1), P.masked_select(x, x > 99), P.masked_fill(x, x[0] > 0, -3.0)]
    + [P.gather(x, P.nonzero(x[:, 0, 0] > 0)), P.gather_nd(x, P.nonzero(x > 99))],
    X,
    dynamic_axes=(0,),
)
case(
    "searches_in_sorted_rows",
    lambda rows, v: [P.searchsorted(rows, v), P.searchsorted(rows, v, True, True), P.bucketize(P.log(v), rows[0])]
    + [P.bucketize(v.cast("int64"), rows[1].cast("int64"), right=True)],
    np.sort(ints(3, 9, dtype="float32")),
    ints(3, 20, dtype="float32"),
)


def distinct(x):
    found = [P.unique(x, True, True, True), P.unique(x, True, True, True, 0, "int32"), [P.unique(x.cast("float32"))]]
    found += [P.unique(x, True, True, True, 1), P.unique_consecutive(x, True, True)]
    found += [P.unique_consecutive(x, True, True, 0), [P.unique_consecutive(x[0])]]
    if LEGACY:
        found += [legacy_outputs("unique", {"X": x.flatten()}, {"dtype": 2}, Out="int64", Index="int32")]
    return [result for results in found for result in results]


case("distinct", distinct, ints(14, 3, low=0) // 4 % 2 * 5 - ints(14, 1, low=8))
case("distinct_along_a_late_axis", lambda x: P.unique(x, True, True, True, 2), ints(3, 2, 12, 2, low=0) // 5)


def sortings(x, k, shows_ties=False):
    found = [P.topk(x, 3), P.topk(x, k, largest=False), P.topk(x, 90), P.topk(x, 2, 0)]
    found += [P.kthvalue(x, 2), P.kthvalue(x, 77, 1, True), P.kthvalue(x, 2, 0)]
    found += [(P.sort(x, axis, down), P.argsort(x, axis, down)) for axis, down in ((0, False), (1, False), (-1, True))]
    if LEGACY:
        found += [legacy_outputs("top_k", {"X": x.cast("float32")}, {"k": 30}, Out="float32", Indices="int64")]
    else:
        found += [[P.argsort(x, descending=down, stable=True) for down in (False, True)]]
    found += [P.topk(x, 40, sorted=False)] if shows_ties else [map(P.sort, P.topk(x, 40, sorted=False))]
    return [result for pair in found for result in pair]


# Decomposed, sorts of such rows are tens of thousands of ops, which Paddle 3 takes many minutes to load.
case("sorting", sortings, floats(3, 300), np.int32([4]), rewrite=False)
# The old top_k breaks ties in a way of its own, and rewrites keep the order of ties only in rows of up to 511.
TIES = ints(3, 1000), np.int32([15])
case("sorting_with_ties", lambda x, k: sortings(x, k, True), *TIES, convert=not LEGACY, rewrite=False, gpu=False)
case(
    "short_rows_with_ties", lambda x: [*P.topk(x, 3), P.argsort(x[:, :4]), P.kthvalue(x[:, :3], 2)[1]], ints(3, 5) // 4
)

test_op = case.as_test()
