"""The layers of paddle.nn, as each release exports them in eval mode, against Paddle."""

import itertools

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest
from judge import LEGACY, assert_agree, export, run_in_paddle, run_in_passforge
from op_cases import Cases, each, floats, legacy_op
from paddle import nn
from paddle.base.proto import framework_pb2

case = Cases()
P = paddle
LINE, IMAGE, VOLUME, ROWS = floats(2, 6, 11), floats(2, 6, 8, 10), floats(2, 6, 5, 6, 7), floats(4, 6)
DRAWN = P.ParamAttr(initializer=nn.initializer.Uniform(0.5, 2))
AFFINE = {"weight_attr": DRAWN, "bias_attr": DRAWN}


def apply(layers, *inputs):
    """The outputs of each layer, in one list."""
    outputs = []
    for layer in layers:
        layer.eval()
        outputs += P.utils.flatten(layer(*inputs))
    return outputs


def last(x):
    return np.ascontiguousarray(np.moveaxis(x, 1, -1))


def in_both_layouts(name, layers, x, layouts):
    """`layers` makes a list of them for a data_format."""
    first, second = layouts.split()
    case(name, lambda a, b: apply(layers(first), a) + apply(layers(second), b), x, last(x), dynamic_axes=(0,))


def convolutions(plain, transposed, stride, uneven):
    windows = ({}, {"stride": stride, "padding": 1, "dilation": 2}, {"padding": uneven, "groups": 3})
    windows += ({"stride": 2, "padding": "SAME", "groups": 6}, {"stride": 2, "padding": "VALID"})
    return lambda layout: [
        kind(6, 12, 3, data_format=layout, bias_attr=DRAWN, **window)
        for kind in (plain, transposed)
        for window in windows
    ] + [transposed(6, 2, 2, 3, output_padding=2, data_format=layout)]


in_both_layouts("conv1d", convolutions(nn.Conv1D, nn.Conv1DTranspose, 2, [1, 2]), LINE, "NCL NLC")
in_both_layouts(
    "conv3d", convolutions(nn.Conv3D, nn.Conv3DTranspose, [1, 2, 3], [0, 1, 2, 1, 1, 0]), VOLUME, "NCDHW NDHWC"
)
case(
    "conv_options",
    lambda x, v: apply([nn.Conv2D(6, 4, 3, padding=2, padding_mode=m) for m in ("reflect", "replicate", "circular")], x)
    + [nn.Conv3DTranspose(6, 2, 2, 2)(v, output_size=[11, 12, 15])],
    IMAGE,
    VOLUME,
)

POOLINGS = ({}, {"stride": 2, "padding": 1}, {"stride": 2, "ceil_mode": True}, {"stride": 2, "padding": "SAME"})
case(
    "pool1d",
    lambda x: apply([kind(3, **window) for kind in (nn.MaxPool1D, nn.AvgPool1D) for window in POOLINGS], x)
    + apply([nn.AdaptiveAvgPool1D(4), nn.AdaptiveMaxPool1D(4, True)], x),
    LINE,
)
in_both_layouts(
    "pool3d",
    lambda layout: [nn.MaxPool3D([2, 3, 4], data_format=layout, **window) for window in POOLINGS]
    + [nn.AvgPool3D([2, 3, 4], exclusive=e, data_format=layout, **w) for w in POOLINGS for e in (True, False)]
    + [nn.AdaptiveAvgPool3D(size, layout) for size in (1, [2, 4, 9])],
    VOLUME,
    "NCDHW NDHWC",
)
case(
    "pool_with_index",
    lambda x, v: apply([nn.MaxPool2D(3, 2, 1, return_mask=True), nn.AdaptiveMaxPool2D([3, 4], True)], x)
    + apply([nn.AdaptiveMaxPool2D(1), nn.MaxPool2D(3, 2, return_mask=True, ceil_mode=not LEGACY)], x)
    + apply([nn.MaxPool3D([2, 3, 3], 2, 1, return_mask=True), nn.AdaptiveMaxPool3D([2, 4, 3], True)], v),
    IMAGE.round(),
    VOLUME,
    dynamic_axes=(0,),
)
case(
    "unpool",
    lambda s, x, v: [
        nn.MaxUnPool1D(2)(*F.max_pool1d(s[:, :, :10], 2, return_mask=True)),
        nn.MaxUnPool2D(4, 2, 1)(*F.max_pool2d(x, 4, 2, 1, return_mask=True)),
        nn.MaxUnPool3D(2, output_size=[5, 6, 7])(*F.max_pool3d(v, 2, return_mask=True)),
    ],
    *(LINE, IMAGE, VOLUME),
)


def upsamplings(mode, sizes, factors):
    targets = ({"size": sizes}, {"scale_factor": 2}, {"scale_factor": factors})
    if LEGACY or mode == "bicubic":  # In the other modes, 3.3.1 takes a lone pixel from the middle, not the start.
        targets += ({"size": [1] * len(sizes)},)
    alignments = ({}, {"align_mode": 1}, {"align_corners": True})
    return lambda layout: [
        nn.Upsample(mode=mode, data_format=layout, **target, **alignment)
        for target, alignment in itertools.product(targets, alignments)
    ]


in_both_layouts("linear", upsamplings("linear", [17], [0.6]), LINE, "NCW NWC")
in_both_layouts("bicubic", upsamplings("bicubic", [5, 23], [1.7, 0.6]), IMAGE, "NCHW NHWC")
in_both_layouts("trilinear", upsamplings("trilinear", [7, 3, 7], [1.7, 0.6, 2.0]), VOLUME, "NCDHW NDHWC")
case(
    "other_resizing",
    lambda x, v, s: apply([nn.Upsample([3, 4], mode="area"), nn.UpsamplingBilinear2D(scale_factor=2)], x)
    + [
        F.interpolate(v, *target, data_format=layout)
        for target in (([7, 3, 9],), (None, 2), (s,))
        for layout in ("NCDHW", "NDHWC")
    ]
    + [F.interpolate(v, [s[0], 4, s[2]], mode="trilinear", data_format="NCDHW")],
    *(IMAGE, VOLUME, np.int32([3, 8, 5])),
)

in_both_layouts(
    "norms",
    lambda layout: [nn.GroupNorm(groups, 6, 1e-3, data_format=layout, **AFFINE) for groups in (1, 3, 6)]
    + [nn.GroupNorm(2, 6, weight_attr=False, bias_attr=False, data_format=layout)]
    + [nn.LocalResponseNorm(size, 0.3, data_format=layout) for size in (3, 4)],
    IMAGE,
    "NCHW NHWC",
)
case(
    "norms_of_other_ranks",
    lambda s, x, v: apply([nn.InstanceNorm1D(6, **AFFINE), nn.BatchNorm1D(6, **AFFINE), nn.GroupNorm(2, 6)], s)
    + apply([nn.InstanceNorm2D(6, 1e-2, weight_attr=False, bias_attr=False), nn.BatchNorm(6, "relu")], x)
    + apply([nn.InstanceNorm3D(6, **AFFINE), nn.BatchNorm3D(6, **AFFINE), nn.GroupNorm(3, 6, **AFFINE)], v),
    *(LINE, IMAGE, VOLUME),
    dynamic_axes=(0,),
)
case("spectral_norm", lambda x: apply([nn.SpectralNorm(x.shape, *how) for how in ((0, 1), (1, 3), (0, 0))], x), IMAGE)
case(
    "activations",
    lambda x: apply(
        [nn.CELU(0.7), nn.SELU(), nn.SELU(1.2, 0.4), nn.Hardshrink(), nn.Hardshrink(2), nn.Softshrink(1.5)]
        + [nn.Tanhshrink(), nn.Softsign(), nn.LogSigmoid(), nn.ThresholdedReLU(0.5)]
        + [nn.LogSoftmax(), nn.LogSoftmax(1), nn.Softmax2D(), nn.Maxout(3), nn.Maxout(2, 3)],
        x,
    )
    + [F.glu(x, 1), P.stanh(x, 0.5, 2.0), P.logit(x, 0.1), P.logit(F.sigmoid(x / 4)), F.log_sigmoid(x * 50)],
    IMAGE,
)
in_both_layouts(
    "shuffles",
    lambda layout: [nn.PixelShuffle(2, layout), nn.PixelUnshuffle(3, layout), nn.ChannelShuffle(3, layout)],
    floats(2, 12, 6, 9),
    "NCHW NHWC",
)
case(
    "temporal_shift",
    lambda x: [F.temporal_shift(x, n, 0.3, data_format=layout) for n in (1, 3) for layout in ("NCHW", "NHWC")],
    floats(6, 9, 2, 7),
)
PATCHES = ({}, {"strides": [2, 3], "paddings": [1, 2], "dilations": [2, 1]})
case(
    "patches",
    lambda x: [nn.Fold([8, 10], [2, 3], **window)(nn.Unfold([2, 3], **window)(x)) for window in PATCHES]
    + apply([nn.Unfold([2, 3], **window) for window in (*PATCHES, {"paddings": [1, 2, 0, 3]})], x),
    IMAGE,
)
MODES = ("constant", "reflect", "replicate", "circular")
case(
    "pads",
    lambda s, x, v: apply([nn.Pad1D([1, 2], mode, 0.5) for mode in MODES], s)
    + apply([nn.Pad2D([1, 0, 2, 3], "reflect"), nn.ZeroPad2D(2)], x)
    + apply([nn.Pad3D([1, 0, 2, 3, 1, 2], mode, data_format="NDHWC") for mode in MODES], v),
    *(LINE, IMAGE, VOLUME),
)
case(
    "similarities",
    lambda a, b: apply([nn.CosineSimilarity(), nn.PairwiseDistance(), nn.PairwiseDistance(1, keepdim=True)], a, b)
    + apply([nn.Bilinear(6, 4, 3, bias_attr=bias) for bias in (DRAWN, False)], a, b[:, :4])
    + [F.normalize(a), F.normalize(b, 1.5, 0)],
    ROWS,
    floats(4, 6),
)
case(
    "dropouts",
    lambda x, v: apply([nn.Sequential(nn.Dropout(0.3, axis=1, mode="downscale_in_infer"), nn.Dropout2D())], x)
    + apply([nn.Sequential(nn.AlphaDropout(), nn.Dropout3D(), nn.Tanh())], v),
    IMAGE,
    VOLUME,
)
case(
    "transformers",
    lambda x, y, mask: apply([nn.MultiHeadAttention(8, 2, 0.1, need_weights=True)], y, x, x, mask > 0)
    + apply([nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 16, normalize_before=True), 2)], x)
    + apply([nn.TransformerDecoder(nn.TransformerDecoderLayer(8, 2, 16, activation="gelu"), 1)], y, x, None, mask),
    *(floats(2, 5, 8), floats(2, 3, 8), floats(2, 1, 3, 5)),
    dynamic_axes=(0,),
)

if LEGACY:
    case(
        "old_layers",
        lambda x: [
            legacy_op("lrn", {"X": x}, {"n": 5, "k": 1.5, "alpha": 0.2}, "MidOut"),
            legacy_op("lrn", {"X": x}, {"n": 3, "data_format": "NHWC"}, "MidOut"),
            legacy_op("norm", {"X": x}, {"axis": 1, "epsilon": 0.5}, "Norm"),
            legacy_op("shuffle_channel", {"X": x}, {"group": 2}),
            legacy_op("soft_relu", {"X": x}, {"threshold": 2.0}),
        ],
        IMAGE,
    )
    case(
        "old_resizing",
        lambda *xs: [
            legacy_op(f"{method}_interp", {"X": x}, {"scale": 1.7, "interp_method": method, "align_corners": corners})
            for method, x in zip(("linear", "bicubic", "trilinear"), xs, strict=True)
            for corners in (False, True)
        ],
        *(LINE, IMAGE, VOLUME),
    )
else:
    in_both_layouts(
        "lp_pool", lambda f: [nn.LPPool2D(p, 3, 2, 1, p == 3, f) for p in (1, 3, np.inf)], np.abs(IMAGE), "NCHW NHWC"
    )
    case(
        "newer_layers",
        lambda x: [P.incubate.nn.functional.swiglu(x), P.incubate.nn.functional.swiglu(x, x + 1)]
        + apply([nn.RReLU(0.1, 0.4)], x)  # 2.6.2 cannot run its own export of it.
        + [F.thresholded_relu(x, 0.5, -2.0), nn.LPPool1D(2, 2)(x[0]), P._C_ops.shuffle_channel(x, 2)]
        + [P._C_ops.norm(x, 1, 0.5, False)[0]],
        IMAGE,
    )

test_op = case.as_test()


def edit_legacy_ops(graph, edit):
    program = framework_pb2.ProgramDesc.FromString(graph.read_bytes())
    for op in program.blocks[0].ops:
        edit(op)
    graph.write_bytes(program.SerializeToString())


def test_sync_batch_norm_runs_as_batch_norm(tmp_path):
    """Only GPU builds have it, so the op is renamed in an exported file."""

    def rename(op):
        op.type = op.type.replace("batch_norm", "sync_batch_norm")

    inputs = {"x": IMAGE}
    graph = export(tmp_path, lambda x: apply([nn.BatchNorm2D(6, **AFFINE)], x), inputs)
    expected = run_in_paddle(graph, inputs)
    if LEGACY:
        edit_legacy_ops(graph, rename)
    else:
        graph.write_text(graph.read_text().replace('"1.batch_norm_"', '"1.sync_batch_norm_"'))
    assert b"sync_batch_norm" in graph.read_bytes()
    assert_agree(run_in_passforge(graph, inputs, expected), expected)


def check_against_numpy(graph, x, *wanted):
    for flags in ((), ("--reference",)):
        expected = dict(enumerate(wanted))
        assert_agree(run_in_passforge(graph, {"x": x}, expected, *flags), expected)


@pytest.mark.skipif(not LEGACY, reason="PIR has no such constants")
def test_old_activations_keep_their_constants(tmp_path):
    """2.6.2 neither writes these constants nor heeds them, so they are put into an exported file."""
    constants = {
        "swish": {"beta": 1.5},
        "relu6": {"threshold": 2},
        "hard_swish": {"threshold": 4, "scale": 5, "offset": 1},
    }

    def set_constants(op):
        if op.type in constants:
            del op.attrs[:]
            for name, value in constants[op.type].items():
                op.attrs.add(name=name, type=framework_pb2.FLOAT, f=value)

    x = IMAGE
    graph = export(tmp_path, each(F.swish, F.relu6, F.hardswish), {"x": x})
    edit_legacy_ops(graph, set_constants)
    check_against_numpy(graph, x, x / (1 + np.exp(-1.5 * x)), x.clip(0, 2), x * (x + 1).clip(0, 4) / 5)


@pytest.mark.skipif(not LEGACY, reason="PIR has no pad2d")
@pytest.mark.parametrize("mode", ["constant", "reflect", "edge"])
def test_old_pad2d(mode, tmp_path):
    """2.6.2 can write it, but has no kernel for it."""
    attrs = {"paddings": [1, 2, 3, 0], "mode": mode}
    graph = export(
        tmp_path,
        lambda x: [legacy_op("pad2d", {"X": x}, attrs | {"data_format": layout}) for layout in ("NCHW", "NHWC")],
        {"x": IMAGE},
    )
    none, sides = (0, 0), ((1, 2), (3, 0))
    check_against_numpy(
        graph, IMAGE, np.pad(IMAGE, (none, none, *sides), mode), np.pad(IMAGE, (none, *sides, none), mode)
    )
