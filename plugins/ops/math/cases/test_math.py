"""Everyday tensor maths against Paddle."""

import numpy as np
import paddle
from judge import LEGACY
from op_cases import Cases, each, floats, ints, legacy_op, legacy_outputs, weight

case = Cases()
P = paddle
X, Y, K = floats(2, 3, 5), floats(3, 1), ints(3, 4)
UNIT = np.tanh(X / 3)
ODD = np.float32([np.nan, np.inf, -np.inf, 0, -1.5, 2])

case("trigonometry", each(P.tan, P.asin, P.acos, P.atan, P.sinh, P.cosh, P.asinh, P.atanh, P.expm1), UNIT)
case("logarithms", each(P.log2, P.log10, P.log1p, P.acosh), np.abs(X) + 1)
case("functions_of_integers", each(P.log, P.log2, P.exp), ints(6, low=1))
case("rounding", each(P.round, P.trunc, P.frac), np.float32([-2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 2.4, -2.6]))
case("classes", lambda x, k: [f(a) for f in (P.isnan, P.isinf, P.isfinite) for a in (x, k)], ODD, K)
case(
    "floor_divide",
    lambda *x: [a // b for a, b in zip(x[::2], x[1::2], strict=True)],
    *(K * (2**55 + 1), np.int64([3, -3, 1, -1]), K.astype("int32"), np.int32([2])),
    *(X * 4, Y, np.float32([1, -1, 6]), np.float32([0.1, 0.1, -2])),
)
BITWISE = each(P.bitwise_and, P.bitwise_or, P.bitwise_xor, lambda a, b: P.bitwise_not(a))
case("bitwise", lambda a, b: BITWISE(a, b) + BITWISE(a > 0, b > 0) + BITWISE(a.cast("int32"), b.cast("int32")), K, K[0])
case("binary", each(P.atan2, P.fmax, P.fmin, P.heaviside, P.logaddexp, P.hypot), X.round(), floats(2, 3, 5))
case("skipping_nans", lambda a: [P.fmax(a, a[:1]), P.fmin(a, a[1:2]), P.nansum(a), P.nanmean(a[:3])], ODD[[3, 4, 5]])
case("lerp", lambda a, b, w: [P.lerp(a, b, 0.3), P.lerp(a, b, w)], X, Y, floats(5))
case("integer_powers", lambda a, b: [P.pow(a, 19), P.pow(a, 2.5), P.pow(a, b)], K, np.int64([0, 1, 2, 7]))
case(
    "closeness",
    lambda a, b: [P.isclose(a, b), P.isclose(a, b, 0.1, 0.0, True), P.allclose(a, b, 0.0, 0.5, True), P.allclose(a, b)]
    + [P.equal_all(a[3:], c) for c in (a[3:], b[3:], a[4:])],
    ODD,
    ODD * np.float32(1.01),
)


def along_axes(*functions):
    return lambda x: [f(x, axis, keep) for f in functions for axis in (None, 1, [0, -1]) for keep in (False, True)]


case("any_and_all", lambda x: along_axes(P.any)(x > 2) + along_axes(P.all)(x > -2), X)
case("reductions", along_axes(P.prod, P.amax, P.amin, P.logsumexp), X, dynamic_axes=(0,))
case("integer_prod", lambda x: [P.prod(P.shape(x)), P.prod(x, 1)], K, dynamic_axes=(0,))
case(
    "norms",
    lambda x: [P.linalg.norm(x, p, 1, p == 3) for p in (0, 1, 2, 3, 0.5, -1, np.inf, -np.inf)]
    + [P.linalg.norm(x), P.linalg.norm(x, 3), P.linalg.norm(x, "fro", [0, 2], True)],
    X,
)
case("distances", lambda a, b: [P.dist(a, b, p) for p in (0, 1, 2, np.inf)], X, Y)
case(
    "running_totals",
    lambda x, k: [P.cumprod(x, 1), P.cumprod(k, -1), P.cumsum(k), P.logcumsumexp(x * 40, 2), P.logcumsumexp(x)],
    X,
    K.astype("int32"),
)
case("moments", lambda x: [P.std(x), P.var(x, 1), P.var(x, [0, 2], False, True), P.count_nonzero(x > 0)], X)

case(
    "products",
    lambda m, v: [P.dot(v, v), P.dot(m, m + 1), P.mv(m, v), P.outer(v, v), P.inner(m, m)]
    + [P.addmm(m, m, P.outer(v, v), 0.5, 2.0), P.addmm(v[:1].reshape([1, 1]), m.t(), m)],
    X[0],
    floats(5),
)


def integer_matmul(a, b):
    if LEGACY:  # Its Python refuses integers, though its kernel takes them.
        return legacy_outputs("matmul_v2", {"X": a, "Y": b}, {}, Out=a.dtype)[0]
    return P.matmul(a, b)


case(
    "integer_products",
    lambda a, b: [integer_matmul(a, b), integer_matmul(a.cast("int32"), b.cast("int32")), P.dot(a, a)],
    K,
    ints(4, 2),
)
PAIRS = ("bij,bkj->bik", "bij,bij->", "...j,...j", "bij,ckl->lib", "...ij,...kj->k...i", "bij,cij->cjb")
case(
    "einsum",
    lambda a, b, square: [P.einsum(equation, a, b) for equation in PAIRS]
    + [P.einsum(equation, a) for equation in ("bij->jb", "...j->j...", "bij->")]
    + [P.einsum("ii->i", square), P.einsum("ii", square), P.einsum("bij,jk,clk->bilc", a, square, b)]
    + [P.einsum("...j,...j->...", a, b[0, :1])],
    *(X, floats(2, 3, 5), floats(5, 5)),
)
case("plain_einsum", lambda a, b: P.einsum("bij,bkj->bik", a, b), X, floats(2, 4, 5))

if LEGACY:
    case(
        "old_fc",
        lambda x: [
            legacy_op("fc", {"Input": x, "W": weight(15, 4)}, {}),
            legacy_op(
                "fc",
                {"Input": x, "W": weight(5, 4), "Bias": weight(1, 4)},
                {"in_num_col_dims": 2, "activation_type": "relu"},
            ),
        ],
        X,
    )
    case("old_mean", lambda x: legacy_op("mean", {"X": x}, {}), X)
    case("power_by_tensor", lambda x, y: legacy_op("pow", {"X": x, "FactorTensor": y}, {}), np.abs(X), floats(1))
else:
    case(
        "decimals",
        lambda x, k: [P.round(x, 2), P.round(x * 30, -1), P.round(k, -1)],
        np.float32([2.675, 0.125, 0.5]),
        K,
    )
    case("signs", lambda a, b, k: [P.copysign(a, b), P._C_ops.trunc_divide(k, k[:1] * 2 + 1)], X, Y, K)
    case("rint", lambda x: P._C_ops.rint(x), np.float32([-2.5, 0.5, 1.5, 2.6]))
    case(
        "fused_moments", lambda x: [P._C_ops.var(x, [0, 2], True, True, 1.0), P._C_ops.std(x, [], False, False, 0.0)], X
    )
    case("reversed_cumprod", lambda x: P._C_ops.cumprod(x, 1, True, True), X)

test_op = case.as_test()
