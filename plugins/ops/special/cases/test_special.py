"""Gamma, Bessel and other special functions, against Paddle."""

import numpy as np
import paddle as P
from judge import LEGACY
from op_cases import Cases, each, floats

case = Cases()


def gammas(x):
    return [P.lgamma(x), P.digamma(x), *(P.polygamma(x.abs(), n) for n in (1, 2, 5))]


for dtype in ("float32", "float64"):
    X, Y = floats(4, 9, dtype=dtype), floats(4, 9, dtype=dtype)
    case(f"gamma_{dtype}", gammas, X * 3, dynamic_axes=[0])
    case(f"bessel_{dtype}", each(P.i0, P.i1, P.i0e, P.i1e, lambda x: P.i0e(x * 40), lambda x: P.i1e(x * 40)), X)
    case(f"erfinv_{dtype}", P.erfinv, np.tanh(X / 2))
    case(f"nextafter_{dtype}", lambda x, y: P.nextafter(x, y) - x, X, Y)
    if not LEGACY:
        INCOMPLETE = each(P._C_ops.gammaincc, lambda x, y: P.gammaln(x))
        case(f"incomplete_gamma_{dtype}", INCOMPLETE, abs(X) * 5 + 0.1, abs(Y) * 5)
test_op = case.as_test()
