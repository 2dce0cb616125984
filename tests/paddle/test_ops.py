"""Arithmetic, shapes and two-dimensional layers against Paddle."""

import itertools
import json

import numpy as np
import paddle
import paddle.nn.functional as F
from judge import LEGACY, SUFFIX, export, passforge
from op_cases import Cases, each, floats, ints, legacy_op, weight

case = Cases()
X, IMAGE, LAST = floats(2, 3, 5), floats(2, 6, 9, 11), floats(2, 9, 11, 6)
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
case("linear", lambda x: F.relu(P.matmul(x, weight(5, 19)) + weight(19)), X, open_axes=(0,))

case(
    "reshapes",
    lambda x: [x.reshape([0, -1]), x.flatten(1), x.unsqueeze([0, -1]), x[:, :1].squeeze(1)],
    X,
    open_axes=(0,),
)
case(
    "reshape_by_tensors",
    lambda x: [x.reshape([P.shape(x)[0], -1, 1]), x.flatten().reshape(P.shape(x))],
    X,
    open_axes=(0,),
)
case("transpose", lambda x: x.transpose([2, 0, 1]), X)
case("slices", lambda x: [x[1], x[-1, 1:], x[:, -2:99, 1:-1], x[0, 1, 2], P.slice(x, [2], [3], [3])], X)
case("slice_by_tensors", lambda x, i: [P.slice(x, [1], [i], [9]), P.slice(x, [2], i, i + 2)], X, np.int32([1]))
case("concat_and_stack", lambda a, b: [P.concat([a, b, a], -2), P.stack([a, b], 1), P.stack([a, b], -1)], X, -X)
case("splits", lambda x: P.split(x, 3, 1) + P.split(x, [1, -1, 2], -1), X)
case("expand_and_tile", lambda x: [x.expand([2, -1, 4]), x.tile([2, 3]), x.tile([2, 1, 2])], floats(3, 1))
case(
    "fills",
    lambda x: [P.full(P.shape(x), 2.5) + x, P.full_like(x, 3, "int32"), P.full([40, 1, 30, 1, 1], 0.1) + x[0]],
    floats(1, 2),
    open_axes=(0,),
)
case("literals", lambda x: [x + P.assign(np.float32([1, 2, 3, 4, 5])), x.cast("int64") + P.assign(ints(5))], X)
case("pad", lambda x: F.pad(x, [0, 1, 2, 0, 1, 1], value=1.5), X)
for mode in ("constant", "reflect", "replicate", "circular"):
    case(f"pad3d_{mode}", lambda x, m=mode: [F.pad(x, [1, 2, 3, 0], m, 0.5, f) for f in ("NCHW", "NHWC")], IMAGE)
case("embedding", lambda ids: [F.embedding(ids, weight(10, 4), pad) for pad in (None, 7)], ints(3, 9, low=0))

WINDOWS = {
    "plain": {},
    "strided": {"stride": [2, 3], "padding": [1, 2]},
    "uneven": {"padding": [0, 1, 2, 1]},
    "same": {"stride": 2, "padding": "SAME"},
    "valid": {"stride": 2, "padding": "VALID"},
}
for (name, window), (layout, x) in itertools.product(WINDOWS.items(), (("NCHW", IMAGE), ("NHWC", LAST))):
    flags = window | {"data_format": layout}
    case(
        f"conv_{name}_{layout}",
        lambda x, f=flags: [F.conv2d(x, weight(12, 6 // g, 3, 2), weight(12), groups=g, **f) for g in (1, 2, 6)]
        + [F.conv2d(x, weight(6, 1, 3, 3), dilation=2, groups=6, **f), F.conv2d(x, weight(5, 6, 1, 1), **f)],
        x,
        open_axes=(0,),
    )
    case(
        f"conv_transpose_{name}_{layout}",
        lambda x, f=flags: [
            F.conv2d_transpose(x, weight(6, o, 3, 4), groups=g, **f) for g, o in ((1, 5), (2, 2), (6, 1))
        ],
        x,
    )
    case(
        f"pool_{name}_{layout}",
        lambda x, f=flags: [F.max_pool2d(x, [3, 4], **f)]
        + [F.avg_pool2d(x, [3, 4], exclusive=exclusive, **f) for exclusive in (True, False)],
        x,
    )
case(
    "conv_transpose_padded", lambda x: F.conv2d_transpose(x, weight(6, 2, 3, 3), None, 3, 1, [1, 2], dilation=2), IMAGE
)
case("conv_transpose_sized", lambda x: F.conv2d_transpose(x, weight(6, 2, 2, 2), stride=2, output_size=[19, 22]), IMAGE)
case(
    "pool_rounded_up",
    lambda x: [
        F.max_pool2d(x, 2, 2, ceil_mode=True),
        F.avg_pool2d(x, 4, 3, 1, True),
        F.avg_pool2d(x, 4, 3, 1, True, False),
    ],
    IMAGE,
)
case(
    "pool_larger_than_input",
    lambda x: [F.avg_pool2d(x, [3, 2], [3, 2]), F.max_pool2d(x, [3, 2])],
    floats(2, 6, 2, 8),
    open_axes=(2,),
)
case("pool_adaptive", lambda x: [F.adaptive_avg_pool2d(x, size) for size in (1, [4, 3], [1, 11], [13, 20])], IMAGE)

SIZES = ({"size": [5, 20]}, {"size": [1, 1]}, {"size": [9, 4]}, {"scale_factor": 2}, {"scale_factor": [1.7, 0.6]})
SAMPLINGS = (("nearest", False, 0), ("bilinear", False, 0), ("bilinear", False, 1), ("bilinear", True, 0))
for (i, size), (mode, corners, align) in itertools.product(enumerate(SIZES), SAMPLINGS):
    flags = size | {"mode": mode, "align_corners": corners, "align_mode": align}
    case(
        f"resize_{i}_{mode}_{corners}_{align}",
        lambda x, f=flags: [F.interpolate(x, data_format=layout, **f) for layout in ("NCHW", "NHWC")],
        IMAGE,
    )
case(
    "resize_by_tensors",
    lambda x, s: [F.interpolate(x, s, mode="bilinear"), F.interpolate(x, [s[0], 5])],
    IMAGE,
    np.int32([12, 7]),
)


def norm(x, channels, layout="NCHW"):
    statistics = [weight(channels), weight(channels, positive=True), weight(channels), weight(channels)]
    return F.batch_norm(x, *statistics, training=False, epsilon=1e-3, data_format=layout)


case("batch_norm", lambda x, y, z: [norm(x, 6), norm(y, 6, "NHWC"), norm(z, 5)], IMAGE, LAST, floats(4, 5))
case(
    "folded_batch_norm",
    lambda x, y: [norm(F.conv2d(x, weight(6, 6 // g, 3, 3), weight(6), groups=g), 6) for g in (1, 3, 6)]
    + [norm(F.conv2d_transpose(x, weight(6, 2, 2, 2), stride=2, groups=g), 2 * g) for g in (1, 3, 6)]
    + [norm(F.conv2d(y, weight(4, 6, 1, 1), weight(4), data_format="NHWC"), 4, "NHWC")],
    IMAGE,
    LAST,
)
case("layer_norm", lambda x: [F.layer_norm(x, 5, weight(5), weight(5)), F.layer_norm(x, [3, 5], epsilon=1e-3)], X)
case("softmax", lambda x: [F.softmax(x, axis) for axis in (0, 1, -1)], X * 20)
case("prelu", lambda x, y: [F.prelu(x, weight(1)), F.prelu(x, weight(6)), F.prelu(y, weight(6), "NHWC")], IMAGE, LAST)
case(
    "dropout",
    lambda x: [F.dropout(x, 0.3, None, False, mode) for mode in ("upscale_in_train", "downscale_in_infer")],
    X,
)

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
    case("old_flatten", lambda x: [legacy_op("flatten2", {"X": x}, {"axis": axis}, "XShape") for axis in (0, 2)], X)
    case("old_reduce_all", lambda x: legacy_op("reduce_mean", {"X": x}, {"dim": [1], "reduce_all": True}), X)
    for method, corners in itertools.product(("nearest", "bilinear"), (False, True)):
        attrs = {"scale": 1.7, "out_h": -1, "out_w": -1, "interp_method": method, "align_corners": corners}
        case(
            f"old_{method}_{corners}", lambda x, a=attrs: legacy_op(a["interp_method"] + "_interp", {"X": x}, a), IMAGE
        )


if not LEGACY:  # Only CUDA builds export it by themselves.
    case("linear_v2", lambda x: [F.relu(P._C_ops.linear_v2(x, weight(5, 5), weight(5), t)) for t in (False, True)], X)


test_op = case.as_test()


def test_batch_norm_is_folded(tmp_path):
    function, inputs, *_ = case.listed["folded_batch_norm"]
    cleaned = tmp_path / f"cleaned{SUFFIX}"
    passforge("opt", export(tmp_path, function, inputs), "-o", cleaned)
    assert "batch_norm" not in json.loads(passforge("inspect", cleaned, "--json"))["ops"]
