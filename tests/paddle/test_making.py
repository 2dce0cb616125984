"""Ops that make tensors from numbers, or from copies of another's elements, against Paddle."""

import numpy as np
import paddle
import paddle.nn.functional as F
from op_cases import Cases, floats, ints

case = Cases()
X = floats(4, 3, 5)
P = paddle

case(
    "ranges",
    lambda n, x: [P.arange(n), P.arange(n, -4, -3, "int32"), P.arange(x, 9.0, 0.3, "float32"), P.arange(n, n)]
    + [P.arange(0, 1, 0.1, "float64") * x.cast("float64"), P.arange(2**60, 2**60 + n, dtype="int64")],
    np.int64([7]),
    floats(1),
)
case("one_hot", lambda x, n: [F.one_hot(x, 10), F.one_hot(x.cast("int32"), n)], ints(2, 3, low=0), np.int32([12]))
case("numel", P.numel, X, open_axes=(0,))
case(
    "flips_and_rolls",
    lambda x, s: [P.flip(x, [0, -1]), P.flip(x > 0, 1), P.roll(x, 7), P.roll(x, [-5, 2], [0, -1]), P.roll(x, s, [1, 2])],
    X,
    np.int64([4, -1]),
)

test_op = case.as_test()
