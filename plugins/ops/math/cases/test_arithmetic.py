"""Elementwise arithmetic, reductions and matrix products against Paddle."""

import itertools

import numpy as np
import paddle
import paddle.nn.functional as F
from judge import LEGACY
from op_cases import Cases, each, floats, ints, legacy_op, weight

case = Cases()
X, IMAGE = floats(2, 3, 5), floats(2, 6, 9, 11)
P = paddle

case("unary", each(P.abs, P.ceil, P.cos, P.erf, P.exp, P.floor, P.sign, P.sin, P.square, P.tanh), X)
case("unary_positive", each(P.log, P.reciprocal, P.rsqrt, P.sqrt, lambda x: P.pow(x, 1.7)), np.abs(X) + 0.1)
case("activations", each(F.relu, F.relu6, F.sigmoid, F.silu, F.swish, F.hardswish, F.hardsigmoid, F.mish), X * 3)
case(
    "activations_with_attributes",
    lambda x: [F.elu(x, 0.7), F.gelu(x), F.gelu(x, True), F.leaky_relu(x, 0.3), F.hardtanh(x, -1, 2)]
    + [F.softplus(x, 2, 3), F.hardsigmoid(x, 0.3, 0.4)],
    X,
)
ARITHMETIC = (P.add, P.subtract, P.multiply, P.divide, P.remainder, P.maximum, P.minimum)
COMPARISONS = (P.equal, P.not_equal, P.less_than, P.less_equal, P.greater_than, P.greater_equal)
case("binary", each(*ARITHMETIC), floats(2, 1, 5), floats(3, 1))
case("binary_float64", each(*ARITHMETIC), floats(4, dtype="float64"), floats(3, 4, dtype="float64"))
case("binary_rank_0", each(*ARITHMETIC), floats(), floats(3))
case("binary_int64", each(*ARITHMETIC[:3], *ARITHMETIC[4:]), ints(3, 4) * (2**55 + 1), ints(4, low=1))
case("power", P.pow, np.abs(X), floats(5))
case("comparisons", each(*COMPARISONS), ints(4, 6, low=6), ints(6, low=6))
case("logic", each(P.logical_and, P.logical_or, P.logical_xor, lambda a, b: P.logical_not(a)), X > 0, X[0] < 1)
case("where", lambda a, b: P.where(a > b, a, b * 2), X, floats(2, 3, 5))
case("casts", lambda x: [P.cast(x, t) for t in ("bool", "int8", "int32", "int64", "float64")], X * 9)
case("cast_to_half", lambda x: P.cast(x, "float16"), X)
if not LEGACY:  # On a CPU, 2.6.2 cuts the last place off where every later release rounds it.
    SPREAD = floats(64) * 10.0 ** -ints(64, low=-3, dtype="float32")
    case("rounding_to_half", lambda x: (P.cast(x, "float16").cast("float32") - x) / x, SPREAD, convert=False)
case("scale", lambda x: [P.scale(x, 1.5, 2), P.scale(x, 1.5, 2, False)], X)
case("scale_by_tensor", P.scale, X, floats(1))
case("scale_integers", lambda x: P.scale(x, 2.5, 1.5), ints(5, dtype="int32"))
case("clip", lambda x, low: [P.clip(x, -1, 1.5), P.clip(x, max=0.5), P.clip(x, low, 9.0)], X, floats(1))

for axis, keep in itertools.product((None, 1, [0, -1]), (False, True)):
    case(
        f"reduce_{axis}_{keep}",
        lambda x, a=axis, k=keep: [f(x, a, keepdim=k) for f in (P.sum, P.mean, P.max, P.min)],
        X,
    )
case("sum_types", lambda x, b: [P.sum(x, 0), P.sum(b), P.sum(x, dtype="float32")], ints(3, 4, dtype="int32"), X > 0)
case("arg_extremes", lambda x: [P.argmax(x), P.argmax(x, 1, True), P.argmin(x, -1, dtype="int32")], X)

for a, b in (((5,), (5,)), ((5,), (2, 5, 3)), ((2, 4, 5), (5,)), ((2, 1, 4, 5), (3, 5, 6))):
    case(f"matmul_{a}_{b}", P.matmul, floats(*a), floats(*b))
case("matmul_transposed", lambda a, b: P.matmul(a, b, True, True), floats(2, 5, 4), floats(3, 5))
case("bmm", P.bmm, X, floats(2, 5, 4))
case("add_n", lambda a, b: P.add_n([a, b, a]), X, floats(2, 3, 5))
case("increment", lambda a, b: [P.increment(a * 2, 2.5), P.increment(b * 2)], floats(1), ints(1))
case("cumsum", lambda x, k: [P.cumsum(x), P.cumsum(x, 1), P.cumsum(k, -1)], X, ints(3, 4))
case("linear", lambda x: F.relu(P.matmul(x, weight(5, 19)) + weight(19)), X, dynamic_axes=(0,))
case("cross", lambda a, b: [P.cross(a, b), P.cross(a, b, -1)], floats(2, 3, 3), floats(2, 3, 3))
case("inverse", P.inverse, np.float32([[[0, 2, 1], [3, 1, 0], [1, 0, 4]], np.eye(3) * 2]), dynamic_axes=(0,))

if LEGACY:
    case("old_mul", lambda x: legacy_op("mul", {"X": x, "Y": weight(15, 4)}, {"x_num_col_dims": 1}), X)
    case("old_matmul", lambda x: legacy_op("matmul", {"X": x, "Y": x}, {"transpose_Y": True, "alpha": 0.3}), X)
    case(
        "old_axis",
        lambda x, y: [legacy_op("elementwise_sub", {"X": a, "Y": b}, {"axis": 1}) for a, b in ((x, y), (y, x))],
        IMAGE,
        floats(6),
    )
    case("old_cumsum", lambda x: legacy_op("cumsum", {"X": x}, {"axis": 1, "exclusive": True, "reverse": True}), X)
    case("old_reduce_all", lambda x: legacy_op("reduce_mean", {"X": x}, {"dim": [1], "reduce_all": True}), X)

if not LEGACY:  # Only CUDA builds export it by themselves.
    case("linear_v2", lambda x: [F.relu(P._C_ops.linear_v2(x, weight(5, 5), weight(5), t)) for t in (False, True)], X)


test_op = case.as_test()
