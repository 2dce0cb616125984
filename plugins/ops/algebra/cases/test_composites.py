"""Composite products, norms, diagonals, shifts and statistics, against Paddle."""

import numpy as np
import paddle as P
from judge import LEGACY
from op_cases import RANDOM, Cases, check_model, each, floats, ints, legacy_op, legacy_outputs
from static_ops import StaticCases

# Paddle 2 crashes on a nanmedian from which its exporter has clipped the indices.
case, static_case = Cases(clip_extra=False), StaticCases()


def with_nans(*shape):
    x = floats(*shape)
    x[RANDOM.random(shape) < 0.3] = np.nan
    x[..., 0, 0] = x[0] = 1
    return x


def chains(a, b, c, v):
    return [P.linalg.multi_dot(factors) for factors in ([a, b], [a, b, c], [a, b, v], [v, c, b.T])]


def triangles(x):
    made = [P.tril_indices(4, 3, -1), P.triu_indices(3, 5, 1, "int32"), P.tril_indices(2, 2, 5), P.triu_indices(4)]
    return [*made, P.logspace(x[0, 0], 3, 5, 2), P.logspace(0, 2, 3, 10, "float64")]


def histograms(x, n):
    return [P.histogram(x, 7), P.histogram(x, 4, -1, 2), P.histogram(n, 5), P.histogram(n, 3, 0, 6)]


def medians(x):
    return [P.nanmedian(x, axis, keep) for axis, keep in ((1, False), ([1, 2], True), (None, False))]


case("kron", P.kron, floats(2, 3), floats(2, 2, 4), dynamic_axes=[0])
case("kron_of_integers", P.kron, ints(2, 3), ints(3))
case("multi_dot", chains, floats(2, 3), floats(3, 4), floats(4, 4), floats(4))
case("renorm", each(lambda x: P.renorm(x, 2, 1, 3), lambda x: P.renorm(x, 1, -1, 9)), floats(2, 3, 4), dynamic_axes=[0])
case("trace", each(P.trace, lambda x: P.trace(x, 1, -1, 0), lambda x: P.trace(x, -2, 1, 2)), floats(3, 4, 5))
case("trace_of_integers", P.trace, ints(3, 4, 2, dtype="int32"))
case("triangles", triangles, floats(1, 1))
case("shard_index", lambda x: [P.shard_index(x, 10, 3, shard, -7) for shard in range(3)], ints(8, 1, low=0))
case("bincount", lambda x, w: [P.bincount(x), P.bincount(x, w, 14), P.bincount(x, x)], ints(30, low=0), floats(30))
case("histogram", histograms, floats(5, 9), ints(40), dynamic_axes=[0])
case("nanmedian", medians, with_nans(3, 6, 4))
case("accuracy", lambda x, y: P.metric.accuracy(x, y, 2), floats(9, 4), RANDOM.randint(0, 4, (9, 1)))


def shifts(x, y):
    return [shift(x, y, signed) for shift in (P.bitwise_left_shift, P.bitwise_right_shift) for signed in (True, False)]


def weighted_histograms(x, w):
    return [P.histogram(x, 5, -2, 2, w), P.histogram(x, 4, density=True), P.histogram(x, 3, 0, 4, w, True)]


def reductions(x):
    made = [P._C_ops.variance(x, [1], True), P._C_ops.variance(x, [0, 2], False)]
    return [*made, P.reduce_as(x, x[0, :, :1]), P.reduce_as(x, x[:1])]


def nansums(x):
    return [P._C_ops.nansum(x, [1], x.dtype, True), P._C_ops.nansum(x, [], P.float64, False)]


def median_indices(x, y):
    return [*P.median(x, 1, mode="min"), *P.median(x, -1, True, "min"), *P.nanmedian(y, 1, mode="min")]


if not LEGACY:
    case("baddbmm", lambda c, a, b: P.baddbmm(c, a, b, 0.5, -2), floats(2, 3, 5), floats(2, 3, 4), floats(2, 4, 5))
    for dtype in ("int8", "uint8", "int32", "int64"):
        counts = np.array([0, 1, 3, 6, 7, 8, 31, 32, 63, 64, -1]).astype(dtype)
        case(f"shifts_of_{dtype}", shifts, (ints(4, 1) * 13).astype(dtype), counts)
    case("weighted_histogram", weighted_histograms, floats(40), abs(floats(40)))
    case("reductions", reductions, floats(2, 3, 4), dynamic_axes=[0])
    case("nansum", nansums, with_nans(3, 4, 2))
    case("median_indices", median_indices, floats(3, 4, 5), np.where(floats(3, 6) > 2, np.nan, floats(3, 6)))
    case("fill", lambda x: P._C_ops.fill(x, 2.5), floats(2, 3), dynamic_axes=[0])


def norms(x):
    return [legacy_op(kind, {"X": x}, {}) for kind in ("l1_norm", "squared_l2_norm")]


def diagonals(x, cube):
    forms = [(x, 0, False), (x, 1, True), (x, -1, True), (cube, 0, False)]
    return [legacy_op("fill_diagonal", {"X": y}, {"value": 7.5, "offset": at, "wrap": wrap}) for y, at, wrap in forms]


def diagonal_tensor(x, y):
    forms = [(y, 0, 0, 2), (y[:, :2], -1, 0, 2), (y, -1, 2, 0)]
    return [
        legacy_op("fill_diagonal_tensor", {"X": x, "Y": values}, {"offset": at, "dim1": first, "dim2": second})
        for values, at, first, second in forms
    ]


def products(x, y):
    scaled = legacy_op("matmul", {"X": x, "Y": y}, {"alpha": 0.5, "transpose_Y": True})
    return [scaled, legacy_op("mul", {"X": x, "Y": y}, {"x_num_col_dims": 1, "y_num_col_dims": 2})]


def features(x, y):
    made = [legacy_outputs("cvm", {"X": x, "CVM": y}, {"use_cvm": used}, Y="float32")[0] for used in (True, False)]
    for kind in ("partial_concat", "partial_sum"):
        made += [legacy_op(kind, {"X": [x, y]}, {"start_index": 1, "length": length}) for length in (2, -1)]
    return made


def dequantize(x, scale, table):
    scaled = legacy_op("dequantize_abs_max", {"X": x, "Scale": scale}, {"max_range": 127.0})
    return [scaled, legacy_op("dequantize_log", {"X": x, "Dict": table}, {})]


def encodings(x):
    return [legacy_op("add_position_encoding", {"X": y}, {"alpha": 0.5, "beta": 2.0}) for y in (x, x[..., :2])]


static_case("norms", norms, floats(3, 4))
static_case("fill_diagonal", diagonals, floats(9, 3), floats(3, 3, 3))
static_case("fill_diagonal_tensor", diagonal_tensor, floats(3, 2, 4), floats(2, 3))
static_case("products", products, floats(3, 3, 4), floats(3, 4, 4))
static_case("features", features, abs(floats(3, 5)), floats(3, 5))
static_case("dequantize", dequantize, (ints(3, 4) * 14).astype("int8"), floats(1), floats(128))
static_case("position_encoding", encodings, floats(2, 5, 8))
test_op = case.as_test()
test_static_op = static_case.as_test(check_model)
