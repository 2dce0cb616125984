"""A legacy program with gradient blocks, changed by passes, must train as before and keep its blocks' links and its
variables' flags."""

import numpy as np
import paddle
import pytest
from judge import LEGACY, passforge
from paddle.static.nn import cond, while_loop

pytestmark = pytest.mark.skipif(not LEGACY, reason="PIR files hold no gradient blocks")
FEED = {"x": np.float32([[0.5, -1.0, 2.0]]), "flag": np.array([True])}


def training_program():
    paddle.enable_static()
    main = paddle.static.Program()
    with paddle.static.program_guard(main, paddle.static.Program()), paddle.utils.unique_name.guard():
        x, flag = paddle.static.data("x", [1, 3], lod_level=1), paddle.static.data("flag", [1], "bool")
        w = paddle.create_parameter([1, 3], "float32", "w")
        rate = cond(flag, lambda: paddle.full([1], 0.5), lambda: paddle.full([1], 2.0))
        rate.stop_gradient = True
        fixed = paddle.scale(paddle.assign(x.tanh()))  # The blocks read what the passes remove.

        def body(i, h):
            return i + 1, (h * w + fixed).sin()

        _, h = while_loop(lambda i, _: i < 3, body, [paddle.zeros([1], "int64"), x * w])
        loss = (cond(flag, lambda: h * fixed, lambda: h.exp()) * rate).sum()
        paddle.optimizer.SGD(0.1).minimize(loss)
    return main


def trained(path):
    program, scope = paddle.static.deserialize_program(path.read_bytes()), paddle.static.Scope()
    scope.var("w").get_tensor().set(np.float32([[0.3, 0.7, -0.2]]), paddle.CPUPlace())
    scope.var("learning_rate_0").get_tensor().set(np.float32(0.1), paddle.CPUPlace())
    for flag in (True, False):
        paddle.static.Executor().run(program, FEED | {"flag": np.array([flag])}, scope=scope)
    return program, np.array(scope.find_var("w").get_tensor())


def links(program):
    """Each gradient block's ops, with those of its forward block and the op that its parent starts with."""

    def kinds(index):
        return [op.type for op in program.block(index).ops]

    graded = [block for block in program.blocks if block.forward_block_idx > 0]
    return sorted((kinds(b.idx), kinds(b.forward_block_idx), b.parent_idx == 0) for b in graded)


def flags(program):
    found = [program.global_block().var(name).desc for name in ("x", "w", "learning_rate_0")]
    return [(v.is_parameter(), v.stop_gradient(), v.persistable(), v.lod_level()) for v in found]


@pytest.mark.parametrize("through_text", [False, True])
def test_gradient_blocks_survive_a_change(through_text, tmp_path):
    original, changed = tmp_path / "original.pdmodel", tmp_path / "changed.pdmodel"
    original.write_bytes(training_program().desc.serialize_to_string())
    middle = tmp_path / "text.pfir" if through_text else changed
    passforge("opt", original, "-o", middle)
    passforge("opt", middle, "-o", changed, "--passes", "")
    assert changed.read_bytes() != original.read_bytes()

    (before, expected), (after, actual) = trained(original), trained(changed)
    assert np.abs(expected - [0.3, 0.7, -0.2]).min() > 1e-3
    np.testing.assert_allclose(actual, expected, rtol=1e-6)
    assert len(links(before)) == 3 and links(after) == links(before)
    if not through_text:
        assert flags(after) == flags(before)
