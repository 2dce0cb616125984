"""Makes tiny_det/: a small network of the shape of a text detector, with seeded weights, an input, and the output
that Paddle gives. Needs paddlepaddle 2.6.2."""

from pathlib import Path
from typing import Any

import numpy as np
import paddle
from paddle import nn
from paddle.nn import functional

FOLDER = Path(__file__).with_name("tiny_det")
RANDOM = np.random.RandomState(0)


def seeded(low: float, high: float, *shape: int) -> Any:
    values = RANDOM.uniform(low, high, shape).astype("float32")
    return paddle.create_parameter(shape, "float32", default_initializer=nn.initializer.Assign(values))


def normalise(x: Any) -> Any:
    size = x.shape[1]
    mean, variance, scale, bias = (
        seeded(-0.2, 0.2, size),
        seeded(0.5, 1.5, size),
        seeded(1, 2, size),
        seeded(0, 1, size),
    )
    return functional.batch_norm(x, mean, variance, scale, bias, training=False)


def convolve(x: Any, channels: int, kernel: int, stride: int = 1, groups: int = 1) -> Any:
    inputs = x.shape[1] // groups
    bound = (3 / (inputs * kernel * kernel)) ** 0.5
    weight = seeded(-bound, bound, channels, inputs, kernel, kernel)
    return functional.hardswish(normalise(functional.conv2d(x, weight, None, stride, kernel // 2, groups=groups)))


def network(x: Any) -> Any:
    fine = convolve(x, 8, 3, stride=2)
    coarse = convolve(convolve(fine, 8, 3, stride=2, groups=8), 8, 1)
    merged = functional.dropout(fine + functional.interpolate(coarse, scale_factor=2), 0.1, training=False)
    return functional.sigmoid(normalise(functional.conv2d_transpose(merged, seeded(-0.2, 0.2, 8, 1, 2, 2), stride=2)))


def main() -> None:
    paddle.enable_static()
    x = paddle.static.data("x", [-1, 3, -1, -1], "float32")
    y = network(x)
    program = paddle.static.default_main_program()
    executor = paddle.static.Executor(paddle.CPUPlace())
    executor.run(paddle.static.default_startup_program())
    image = RANDOM.standard_normal((1, 3, 24, 32)).astype("float32")
    np.save(FOLDER / "x.npy", image)
    np.save(FOLDER / "expected.npy", executor.run(program, {"x": image}, [y])[0])

    exported = paddle.static.normalize_program(program, [x], [y])
    for op in exported.global_block().ops:
        op._remove_attr("op_callstack")  # it would hold the folders of whoever ran this
    (FOLDER / "model.pdmodel").write_bytes(exported.desc.serialize_to_string())
    (FOLDER / "model.pdiparams").write_bytes(paddle.static.serialize_persistables([x], [y], executor))


if __name__ == "__main__":
    main()
