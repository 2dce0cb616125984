"""Special values, and the ops on which releases disagree. Each keeps its own release's meaning when converted."""

import numpy as np
import paddle
import pytest
from judge import LEGACY, open_in_paddle, passforge, run_in_paddle
from op_cases import Cases, check_model, each, floats, legacy_op, legacy_outputs

case = Cases()
P, F = paddle, paddle.nn.functional
NAN, INF = np.nan, np.inf


def finite(function):
    """The judge takes only finite outputs, so NaN and the infinities become numbers that no case gives."""

    def marked(y):
        if y.dtype not in (P.float32, P.float64):
            return y
        infinite = P.where(y > 0, P.full_like(y, 77), P.full_like(y, -77))
        return P.where(P.isnan(y), P.full_like(y, 99), P.where(P.abs(y) > 1e30, infinite, y))

    return lambda *inputs: [marked(y) for y in function(*inputs)]


def extremes(x, y):
    one = P.full([1], 1.0)
    pairs = (x, y), (x, one), (one * 2, x), (x[:1], y.reshape([2, 2])), (x.reshape([2, 2]), y[1:2])
    return [f(a, b) for f in (P.maximum, P.minimum) for a, b in pairs]


case("extremes", finite(extremes), np.float32([NAN, 1, NAN, 2]), np.float32([1, NAN, NAN, -INF]))
ACTIVATIONS = F.relu, F.relu6, F.leaky_relu, F.hardshrink, F.softshrink, F.thresholded_relu, P.sign
case("activations", finite(each(*ACTIVATIONS, lambda x: P.clip(x, -1, 1))), np.float32([NAN, INF, -INF, 0.5, -0.5, 3]))
ROWS = np.float32([[NAN, 1, 3, 2], [1, 3, NAN, 2], [1, 3, 2, NAN], [-INF] * 4])
case(
    "choices",
    finite(
        lambda x: [P.argmax(x, 1), P.argmin(x, 1), P.argsort(x[:3]), P.topk(x[:3], 2)[1], P.logsumexp(x, 1)]
        + [F.max_pool2d(x.reshape([1, 4, 2, 2]), 2), F.max_pool2d(x.reshape([1, 4, 2, 2]), 2, return_mask=True)[0]]
    ),
    ROWS,
)
SPECKLED = np.where(np.arange(70).reshape(1, 2, 5, 7) % 4 == 2, NAN, floats(1, 2, 5, 7)).astype("float32")
SPECKLED[0, 1, 3:, :3] = -INF


def largest_of_windows(x):
    pools = [F.max_pool2d(x, 3, 2, 1), F.max_pool2d(x, [2, 3], 2, ceil_mode=True), F.adaptive_max_pool2d(x, [2, 3])]
    return [*pools, F.maxout(x.reshape([1, 10, 7, 1]), 5), F.maxout(x.cast("float64"), 2)]


def resizes_by_one(x):
    """Paddle copies unless a size changes, and then blends along every axis."""
    sizes = {"scale_factor": 1}, {"size": [3, 3]}, {"size": [3, 5]}
    return [F.interpolate(x, mode=mode, **size) for mode in ("bilinear", "bicubic") for size in sizes]


def empty_reshapes(x):
    """Paddle 2 copies a size for each 0, and Paddle 3 does not."""
    return [P.shape(x.reshape(shape)).cast("int64") for shape in ([0, 0, 0], [0, 0, 2, 2], [2, 0, 0])]


for name, axes in (("static", ()), ("dynamic", (2, 3))):
    case(f"{name}_nan_in_windows", finite(largest_of_windows), SPECKLED, dynamic_axes=axes)
    image = np.float32([[[[1, 2, 3], [4, 5, 6], [7, INF, 9]]]])
    case(f"{name}_resizes_by_one", finite(resizes_by_one), image, dynamic_axes=axes)
case("static_empty_reshapes", empty_reshapes, floats(2, 0, 4))
case("dynamic_empty_reshapes", empty_reshapes, floats(2, 0, 4), dynamic_axes=(0, 1))
case("reshape_by_copies", lambda x: x.reshape([0, 0, 2, 2]), floats(2, 3, 4), dynamic_axes=(0, 1))
TIED = np.float32([[0, 1, 1, 0] * 150, [1, INF, NAN, NAN] * 150, [NAN] * 600])
case("best_of_long_rows", lambda x: [P.topk(x, 1)[1], P.topk(x, 1, largest=False)[1]], TIED)
case("far_logits", F.log_softmax, np.float32([[0, -100, -1], [50, 0, -50]]))
case(
    "casts_to_integers",
    lambda x: [x.cast(dtype) for dtype in ("int32", "int64", "uint8")],
    np.float32([NAN, INF, 3e9, -3e9, 300, -1.5]),
)
case(
    "casts_to_16_bits",
    finite(lambda x: [(x.cast(dtype).cast("float32") - x) / x * 1000 for dtype in ("float16", "bfloat16")]),
    np.float32([1.0007, -1.0009, 1.00048828125, 2 - 2**-23, 65510, 70000, 3.1e-6, 1.007]),
)


def resizes(x):
    factor = P.full([2], 0.7)
    nearest = [F.interpolate(x, scale_factor=scale) for scale in (0.7, [0.9, 32 / 13], 2, factor)]
    return [*nearest, F.interpolate(x, scale_factor=0.7, mode="bilinear")]


def resizes_to_one(x):
    line = {"mode": "linear", "data_format": "NCW"}
    volume = F.interpolate(x.unsqueeze(0), [2, 1, 3], mode="trilinear", data_format="NCDHW")
    return [F.interpolate(x[0], [1], **line), F.interpolate(x[0], scale_factor=0.125, **line), volume]


def nearest_samples(x, grid):
    grids = (grid, "zeros"), (grid * 2.4, "reflection")
    return [F.grid_sample(x, at, "nearest", outside, corners) for at, outside in grids for corners in (False, True)]


def cropping(x):
    modes = "constant", "reflect", "replicate", "circular"
    return [F.pad(x, pads, mode, 9.0) for mode in modes for pads in ([-1, 2, 0, 0], [2, -3, -2, 1], [-5, 2, 0, -1])]


for name, axes in (("static", ()), ("dynamic", (2, 3))):
    case(f"{name}_resizes", resizes, floats(1, 1, 10, 13), dynamic_axes=axes)
    case(f"{name}_resizes_to_one", resizes_to_one, floats(1, 1, 4, 10), dynamic_axes=axes)
case(
    "nearest_samples",
    nearest_samples,
    floats(1, 2, 4, 5),
    np.linspace(-1, 1, 18, dtype="f4").reshape(1, 3, 3, 2) // 0.25 / 4,
)
case("cropping", cropping, floats(1, 2, 4, 5))

if LEGACY:
    case("scalar_flatten2", lambda x: legacy_op("flatten2", {"X": x}, {"axis": 0}, "XShape"), floats())
    case(
        "mul_by_rank_3",
        lambda x, y: [
            legacy_op("mul", {"X": x, "Y": y}, {"y_num_col_dims": 2}),
            legacy_op("mul", {"X": x.reshape([3, 2, 2]), "Y": y}, {"x_num_col_dims": 2}),
        ],
        *(floats(2, 6), floats(2, 3, 4)),
    )
    case(
        "ties_of_old_top_k",
        lambda x: legacy_outputs("top_k", {"X": x}, {"k": 3}, Out="float32", Indices="int64"),
        floats(4, 12).round().clip(-1, 1),
        gpu=False,
    )
else:
    REDUCTIONS = P.max, P.min, P.amax, P.amin
    case("nan_in_reductions", finite(lambda x: [f(x, axis) for f in REDUCTIONS for axis in (0, 1, None)]), ROWS)
    case("exclusive_logcumsumexp", finite(lambda x: [P._C_ops.logcumsumexp(x, 0, False, True, False).exp()]), floats(4))

test_op = case.as_test()


@pytest.mark.skipif(LEGACY, reason="Paddle 2 refuses operands of two dtypes")
@pytest.mark.parametrize("dtypes", [("int32", "float32"), ("float32", "int32"), ("int64", "int32")])
def test_operands_of_two_dtypes(dtypes, tmp_path):
    """Python now refuses to make these, and the predictor still runs them."""
    inputs = {"x": np.array([1, 2.5, 3]).astype(dtypes[0]), "y": np.array([1.5, 2.5, 2]).astype(dtypes[1])}
    x, y = ({"int32": "i32", "int64": "i64", "float32": "f32"}[dtype] for dtype in dtypes)
    text, graph = tmp_path / "model.pfir", tmp_path / "model.json"
    text.write_text(
        f'pfir 1 %x = input {{name = "x"}} : {x}[3] %y = input {{name = "y"}} : {y}[3] %a = less_than(%x, %y)'
        ' %b = equal(%x, %y) output(%a) {name = "a"} output(%b) {name = "b"}'
    )
    passforge("opt", text, "-o", graph, "--passes", "")
    check_model(graph, inputs)


@pytest.mark.skipif(LEGACY, reason="Paddle 2 has the old op itself")
def test_the_oldest_nms_keeps_its_offsets(tmp_path):
    text, graph = tmp_path / "model.pfir", tmp_path / "model.json"
    text.write_text(
        'pfir 1 %b = input {name = "boxes"} : f32[?,2,4] %s = input {name = "scores"} : f32[?,1,2]'
        " %y = multiclass_nms(%b, %s) {score_threshold = 0.5, nms_top_k = -1, keep_top_k = -1, background_label = -1}"
        ' output(%y) {name = "y"}'
    )
    passforge("convert", text, "-o", graph, "--target", "paddle-3.3")
    predictor, apart = open_in_paddle(graph), np.float32([[[0, 0, 1, 1], [2, 2, 3, 3]]] * 3)
    for scores, offsets in (([1, 1, 0, 0, 1, 0], [0, 2, 2, 3]), ([0] * 6, [0, 1])):
        run_in_paddle(predictor, {"boxes": apart, "scores": np.float32(scores).reshape(3, 1, 2)})
        assert predictor.get_output_handle("y").lod() == [offsets]
