"""What paddle.jit.save writes for everyday Python that computes nothing: detach, moves between devices, PyLayer."""

import numpy as np
import paddle
import pytest
from judge import SUFFIX, passforge
from op_cases import check_model, floats


class Gate(paddle.autograd.PyLayer):
    @staticmethod
    def forward(ctx, x, y):
        squashed = paddle.tanh(x)
        ctx.save_for_backward(squashed, y)
        return squashed * y, squashed + 1

    @staticmethod
    def backward(ctx, first, second):
        squashed, y = ctx.saved_tensor()
        return first * y + second, first * squashed


def detached(x):
    return x.detach() * 2 + x, x.detach()


def moved(x):
    return x.cpu() + x


def printed(x):
    return paddle.static.Print(x, message="x") + 1


def gated(x):
    first, second = Gate.apply(x, x + 1)
    return first, second * x


def gated_in_a_branch(x):
    if x.sum() < 1000:
        x = Gate.apply(x, x + 1)[0]
    return x + 1


class Net(paddle.nn.Layer):
    def __init__(self, function):
        super().__init__()
        self.function, self.factor = function, self.create_parameter([3])

    def forward(self, x):
        return self.function(x * self.factor)


@pytest.mark.parametrize("function", [detached, moved, printed, gated, gated_in_a_branch])
def test_export(function, tmp_path):
    paddle.disable_static()
    spec = paddle.static.InputSpec([-1, 3], np.float32, "x")
    paddle.jit.save(paddle.jit.to_static(Net(function), [spec], full_graph=True), str(tmp_path / "model"))
    graph, copy = tmp_path / f"model{SUFFIX}", tmp_path / f"copy{SUFFIX}"
    passforge("opt", graph, "-o", copy, "--passes", "")
    assert copy.read_bytes() == graph.read_bytes()
    check_model(graph, {"x": floats(2, 3)})
