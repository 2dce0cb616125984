"""Layers written as primitive ops must be recognised as the expected ops, and keep their outputs in Paddle."""

import math
import re

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest
from judge import LEGACY, assert_agree, export, passforge, run_in_paddle


def weight(*shape, like):
    values = np.random.default_rng(sum(shape)).uniform(0.5, 1.5, shape)
    dtype = "float64" if "64" in str(like.dtype) else "float32"
    start = paddle.nn.initializer.Assign(values.astype(dtype))
    return paddle.create_parameter(list(shape), dtype, default_initializer=start)


def layer_norm(x, axes):
    deviation = x - x.mean(axes, keepdim=True)
    variance = (deviation**2).mean(axes, keepdim=True)
    shape = [x.shape[axis] for axis in axes]
    return weight(*shape, like=x) * (deviation / paddle.sqrt(variance + 2**-16)) + weight(*shape, like=x)


def convolution(x, **options):
    inner = F.conv2d(x * weight(4, 1, 1, like=x) + 0.25, weight(6, 2, 3, 3, like=x), groups=2, **options)
    return (inner + weight(6, 1, 1, like=x)) / weight(1, 6, 1, 1, like=x) - 0.5


def old_matmul(x):
    """Its factor is an attribute of the op, which must not be written again once it is in the matrix."""
    block = x.block
    out = block.create_var(name="product", dtype=x.dtype)
    block.append_op(
        type="matmul", inputs={"X": x, "Y": weight(5, 3, like=x)}, outputs={"Out": out}, attrs={"alpha": 0.25}
    )
    return out


def old_mul(x):
    return paddle.static.nn.fc(x * 3 + 1, 3, num_flatten_dims=3) * 0.5


CASES = {
    "hardswish": (lambda x: x * F.relu6(x + 3) / 6, "hardswish"),
    "hardswish_by_clip": (lambda x: paddle.clip(3 + x, 0, 6) / 6 * x, "hardswish"),
    "swish": (lambda x: F.sigmoid(x) * x, "swish"),
    "gelu": (lambda x: x * 0.5 * (1 + paddle.erf(x / math.sqrt(2))), "gelu"),
    "gelu_tanh": (lambda x: 0.5 * x * (1 + paddle.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))), "gelu"),
    "hardsigmoid": (lambda x: paddle.clip(x + 3, 0, 6) / 6, "hardsigmoid"),
    "mish": (lambda x: x * paddle.tanh(F.softplus(x)), "mish"),
    "layer_norm": (lambda x: layer_norm(x, [-1]), "layer_norm"),
    "layer_norm_of_planes": (lambda x: layer_norm(x, [2, 3]), "layer_norm"),
    "image_mean": (lambda x: F.adaptive_avg_pool2d(x, 1).flatten(1), "mean"),
    "convolution": (convolution, "conv2d add"),
    "padded_convolution": (lambda x: convolution(x, padding=1), "add conv2d add"),
    "matmul": (lambda x: paddle.matmul(x - weight(5, like=x), weight(5, 3, like=x)) * 0.5, "matmul add"),
    "linear": (lambda x: F.linear(x * 2, weight(5, 3, like=x), weight(3, like=x)) * 0.5, "matmul add|linear_v2"),
}
if LEGACY:
    CASES |= {"old_matmul": (old_matmul, "matmul"), "old_mul": (old_mul, "matmul add")}
# A file rounds the other cases' numbers to float32, which in float64 makes them other functions.
WIDE = ["swish", "mish", "layer_norm", "image_mean", "convolution", "matmul"]


@pytest.mark.parametrize(
    ("name", "dtype"), [(name, "float32") for name in CASES] + [(name, "float64") for name in WIDE]
)
def test_comes_to_the_expected_ops(tmp_path, name, dtype):
    function, expected = CASES[name]
    inputs = {"x": np.random.default_rng(0).normal(0, 3, (2, 4, 6, 5)).astype(dtype)}
    graph = export(tmp_path, function, inputs, dynamic_axes=[0])
    written, text = tmp_path / f"written{graph.suffix}", tmp_path / "written.pfir"
    # The add that stays before padding enforces no number of channels, so those have to be given.
    passforge("opt", graph, "-o", written, *(["--input-shape", "x=-1,4,6,5"] if "padded" in name else []))
    passforge("opt", written, "-o", text, "--passes", "")
    assert re.fullmatch(expected, " ".join(re.findall(r"= (\w+)\(", text.read_text())))
    assert_agree(run_in_paddle(written, inputs), run_in_paddle(graph, inputs))
