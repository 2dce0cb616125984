"""Convolution, pooling, resizing and normalisation in two dimensions, through paddle.nn.functional, against Paddle."""

import itertools
import json

import numpy as np
import paddle
import paddle.nn.functional as F
from judge import LEGACY, SUFFIX, export, passforge
from op_cases import Cases, floats, legacy_op, weight

case = Cases()
X, IMAGE, LAST = floats(2, 3, 5), floats(2, 6, 9, 11), floats(2, 9, 11, 6)
P = paddle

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
        dynamic_axes=(0,),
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
    dynamic_axes=(2,),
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
    for method, corners in itertools.product(("nearest", "bilinear"), (False, True)):
        attrs = {"scale": 1.7, "out_h": -1, "out_w": -1, "interp_method": method, "align_corners": corners}
        case(
            f"old_{method}_{corners}", lambda x, a=attrs: legacy_op(a["interp_method"] + "_interp", {"X": x}, a), IMAGE
        )


test_op = case.as_test()


def test_batch_norm_is_folded(tmp_path):
    function, inputs, *_ = case.listed["folded_batch_norm"]
    cleaned = tmp_path / f"cleaned{SUFFIX}"
    passforge("opt", export(tmp_path, function, inputs), "-o", cleaned)
    assert "batch_norm" not in json.loads(passforge("inspect", cleaned, "--json"))["ops"]
