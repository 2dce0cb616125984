"""Antialiased resizing, fractional pooling and correlation, against Paddle."""

import numpy as np
import paddle.nn.functional as F
import pytest
from judge import LEGACY, assert_agree, run_in_passforge
from op_cases import Cases, floats, legacy_outputs
from static_ops import export_static

case = Cases()


def resized(mode):
    def forms(x, size):
        given = [{"size": [4, 15]}, {"scale_factor": 0.4}, {"size": [3, 5], "align_corners": True}, {"size": size}]
        return [F.interpolate(x, mode=mode, antialias=True, **options) for options in given]

    return forms


def pooled(pool):
    return lambda x: [*pool(x, 3, None, 0.3, True), *pool(x, 4, 2, 0.8, True), pool(x, 2, None, 0.5)]


if not LEGACY:
    for mode in ("bilinear", "bicubic"):
        case(f"antialias_{mode}", resized(mode), floats(2, 3, 11, 13), np.int32([7, 2]))
    case("fractional_2d", pooled(F.fractional_max_pool2d), floats(2, 2, 11, 9), dynamic_axes=[0])
    case("fractional_3d", pooled(F.fractional_max_pool3d), floats(1, 2, 7, 9, 8))
test_op = case.as_test()


@pytest.mark.parametrize(("pad", "kernel", "stride"), [(2, 1, 1), (4, 3, 2)])
def test_correlation(pad, kernel, stride, tmp_path):
    """Paddle has no CPU kernel for it, so FlowNet's definition judges."""
    attrs = {"pad_size": pad, "kernel_size": kernel, "max_displacement": 2, "stride1": stride, "stride2": stride}
    inputs = {"x": floats(2, 3, 6, 7), "y": floats(2, 3, 6, 7)}

    def layer(x, y):
        return legacy_outputs("correlation", {"Input1": x, "Input2": y}, attrs, Output="float32")

    x, y = (np.pad(image, [(0, 0)] * 2 + [(pad + kernel // 2,) * 2] * 2) for image in inputs.values())
    rows, columns = (range(2, size + 2 * pad - kernel - 1, stride) for size in (6, 7))

    def mean_product(i, j, down, across):
        first, second = x[:, :, i:, j:], y[:, :, i + down :, j + across :]
        return (first[..., :kernel, :kernel] * second[..., :kernel, :kernel]).mean((1, 2, 3))

    shifts = range(-2, 3, stride)
    planes = [[[mean_product(i, j, d, a) for j in columns] for i in rows] for d in shifts for a in shifts]
    graph = export_static(tmp_path, lambda op: None, layer, inputs)
    assert_agree(run_in_passforge(graph, inputs, ["out"]), {"out": np.moveaxis(np.array(planes), -1, 0)})
