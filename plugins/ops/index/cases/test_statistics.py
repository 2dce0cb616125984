"""Order statistics and choices of rows against Paddle."""

import numpy as np
import paddle
from judge import LEGACY
from op_cases import Cases, floats, ints

case = Cases()
P = paddle
TIED = floats(3, 40).round().clip(-1, 1)

case("mode", lambda x, k: [*P.mode(x), *P.mode(x, 0, True), *P.mode(k, 1)], TIED, ints(2, 30, 2))
case("running_extremes", lambda x: [*P.cummax(x, 1), *P.cummin(x, 0, "int32"), *P.cummax(x)], TIED)
case("multiplex", lambda x, i: P.multiplex([x, x * 2, -x], i), floats(4, 2, 3), np.int32([[2], [0], [1], [2]]))
if not LEGACY:
    case(
        "median",
        lambda x: [P.median(x, 1), P.median(x, -1, True), P.median(x), P.median(x, 1, mode="min")[0]],
        floats(3, 6, 5),
        dynamic_axes=(1,),
    )

test_op = case.as_test()
