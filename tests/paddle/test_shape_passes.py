"""Paddle runs what the shape and structure passes leave, with dynamic dimensions and with fixed ones."""

import numpy as np
import paddle
import pytest
from judge import SUFFIX, assert_agree, export, passforge, run_in_paddle
from op_cases import floats
from paddle.nn import functional


def heads(x):
    batch, channels, height, width = (paddle.shape(x)[axis] for axis in range(4))
    split = x.reshape([batch, channels, height * width]).transpose([0, 2, 1]).reshape([batch, -1, 2, channels // 2])
    return split @ split.transpose([0, 1, 3, 2]), x.reshape([batch, channels, width, height])


def resizes(x):
    shape = paddle.shape(x)
    small = functional.interpolate(x, size=[shape[2] // 2, shape[3] - 1], mode="bilinear")
    return small, functional.interpolate(small, size=shape[2:].astype("int32"), mode="nearest")


def fills(x):
    shape = paddle.shape(x)
    row = paddle.mean(x, [0, 2, 3], keepdim=True)
    return (
        paddle.full_like(x, 0.1) + x,
        paddle.full_like(x, 7, "int64"),
        paddle.full_like(x, True, "bool"),
        paddle.full([shape[0], 3], 2.5),
        paddle.expand(row, [shape[0], shape[1], 2, 2]),
        paddle.expand_as(row, x),
        paddle.tile(row, [shape[0], 1, 1, 1]),
        paddle.arange(shape[3]),
        paddle.numel(x),
    )


def slices(x):
    shape = paddle.shape(x)
    last = shape[1] - 5  # -1
    return x[:, :, 1 : shape[2]], x[:, last], x[:, last, ::2], x[:, :, :, : shape[3] // 2 : 2]


def repeats(x):
    return paddle.exp(x) * paddle.exp(x), x.unsqueeze(1).squeeze(1), x.flatten(2).unsqueeze(2).transpose([0, 2, 1, 3])


def branches(x):
    def body(i, total, unused):
        return i + 1, total.flatten().reshape(paddle.shape(total)) + x, unused * 2

    y = paddle.static.nn.cond(paddle.shape(x)[0] > 1, lambda: paddle.sin(x), lambda: paddle.cos(x))
    start = paddle.zeros([], "int64")
    return paddle.static.nn.while_loop(
        lambda i, *_: i < paddle.shape(x)[0].astype("int64"), body, [start, y, paddle.ones([2])]
    )[1]


@pytest.mark.parametrize("function", [heads, resizes, fills, slices, repeats, branches])
def test_dynamic_and_fixed(function, tmp_path):
    inputs = {"x": floats(2, 4, 6, 5)}
    graph = export(tmp_path, function, inputs, dynamic_axes=(0, 2, 3))
    dynamic, fixed, text = (tmp_path / name for name in (f"open{SUFFIX}", f"fixed{SUFFIX}", "fixed.pfir"))

    passforge("opt", graph, "-o", dynamic)
    for given in (inputs, {"x": floats(1, 4, 4, 7)}):
        assert_agree(run_in_paddle(dynamic, given, runs=2), run_in_paddle(graph, given))

    for written in (fixed, text):
        passforge("opt", graph, "-o", written, "--input-shape", "x=2,4,6,5")
    assert_agree(run_in_paddle(fixed, inputs, runs=2), run_in_paddle(graph, inputs))
    assert not [op for op in ("= shape(", "= shape64(", "= numel(", "= int_list(", "= if(") if op in text.read_text()]


def test_no_rows_are_found(tmp_path):
    def rows(x):
        found = paddle.masked_select(x, x > 0)
        return paddle.shape(found.reshape([paddle.shape(found)[0] // 2, 2]))

    inputs = {"x": -np.ones((2, 4), "float32")}
    graph, cleaned = export(tmp_path, rows, inputs, dynamic_axes=(0,)), tmp_path / f"cleaned{SUFFIX}"
    passforge("opt", graph, "-o", cleaned)
    assert_agree(run_in_paddle(cleaned, inputs), run_in_paddle(graph, inputs))
