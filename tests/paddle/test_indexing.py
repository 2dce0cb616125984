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
    open_axes=(0,),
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


def sortings(x, k):
    found = [P.topk(x, 3), P.topk(x, k, largest=False), P.topk(x, 90), P.topk(x, 40, sorted=False), P.topk(x, 2, 0)]
    found += [P.kthvalue(x, 2), P.kthvalue(x, 77, 1, True), P.kthvalue(x, 2, 0)]
    found += [(P.sort(x, axis, down), P.argsort(x, axis, down)) for axis, down in ((0, False), (1, False), (-1, True))]
    if LEGACY:
        found += [legacy_outputs("top_k", {"X": x.cast("float32")}, {"k": 30}, Out="float32", Indices="int64")]
    else:
        found += [[P.argsort(x, descending=down, stable=True) for down in (False, True)]]
    return [result for pair in found for result in pair]


case("sorting", sortings, floats(3, 300), np.int32([4]))
case("sorting_with_ties", sortings, ints(3, 1000), np.int32([15]))

test_op = case.as_test()
