"""Samples against Paddle 3, which runs them as GraphNet does."""

import importlib
import json
import os
import re
import shutil
import subprocess
import textwrap

import numpy as np
import paddle
import pytest
from judge import LEGACY, assert_agree, export, passforge, run_in_paddle, run_in_passforge
from op_cases import RANDOM
from samples import draw_tensors, metas_in, run_sample

pytestmark = pytest.mark.skipif(LEGACY, reason="samples call Paddle 3")

# A sample has no loop and no complex constant, Paddle has no function for anchor_generator, and a median's indices
# are not read.
UNSAYABLE = {"in_a_loop", "newer_ops", "priors", "median_indices"}
SUITES = """
    arithmetic complex composites detection fourier functional indexing layers linalg losses making math messages
    set_value shapes special statistics structured_losses vision
"""
OP_CASES = {
    f"{suite}-{name}": (function, inputs)
    for suite in SUITES.split()
    for name, (function, inputs, _, lod) in importlib.import_module(f"test_{suite}").case.listed.items()
    if not lod and name not in UNSAYABLE
}


def numbered(outputs):
    return dict(enumerate(outputs))


def run_ours(folder, count, given=None):
    return run_in_passforge(folder / "model.py", given or {}, range(count))


def real_weights(graph, folder):
    metas, scope = metas_in(folder / "weight_meta.py"), paddle.static.Scope()
    if metas:
        with paddle.static.scope_guard(scope):
            paddle.static.load_inference_model(str(graph.with_suffix("")), paddle.static.Executor(paddle.CPUPlace()))
    return {m.name: np.array(scope.find_var(m.original_name).get_tensor()) for m in metas if m.data is None}


@pytest.mark.parametrize("name", OP_CASES)
def test_written_and_read(name, tmp_path):
    RANDOM.seed(1)
    function, inputs = OP_CASES[name]
    graph, folder = export(tmp_path, function, inputs), tmp_path / "sample"
    passforge("convert", graph, "-o", folder / "model.py")
    expected = numbered(run_in_paddle(graph, inputs).values())
    assert_agree(numbered(run_sample(folder, real_weights(graph, folder) | inputs)), expected)
    assert_agree(run_ours(folder, len(expected), inputs), numbered(run_sample(folder, inputs)))


def meta(name, shape, dtype="float32", **fields):
    lines = {"name": name, "shape": shape, "dtype": dtype, "data": None} | fields
    return f"class Meta_{name}:\n" + "".join(f"    {key} = {value!r}\n" for key, value in lines.items())


def make_sample(folder, weights, inputs, body):
    """In `body`, C stands for the module of ops, and HERE for the place."""
    folder.mkdir()
    (folder / "graph_net.json").write_text('{"framework": "paddle"}')
    (folder / "weight_meta.py").write_text("".join(weights))
    (folder / "input_meta.py").write_text("".join(inputs))
    body = body.replace("C.", "paddle._C_ops.").replace("HERE", "paddle.framework._current_expected_place()")
    (folder / "model.py").write_text(
        "import paddle\n\nclass GraphModule(paddle.nn.Layer):\n"
        f"    def forward(self, {', '.join(draw_tensors(folder))}):" + textwrap.indent(textwrap.dedent(body), " " * 8)
    )
    return folder


def check_sample(folder):
    """As it is read, and as it is written again."""
    expected = numbered(run_sample(folder))
    assert_agree(run_ours(folder, len(expected)), expected)
    passforge("opt", folder, "-o", folder / "again/model.py", "--passes", "identity_clean")
    assert_agree(numbered(run_sample(folder / "again")), expected)


def test_draws(tmp_path):
    spread = {"mean": 0.5, "std": 4.0}
    metas = [
        meta("odd", [7], min_val=-0.5, max_val=1.0, **spread),
        meta("flags", [700], "bool", min_val=0, max_val=2),
        meta("after_a_spare", [3, None], "float64", **spread),
        meta("one_value", [5], "int32", min_val=4, max_val=4),
        meta("wide", [9], "int64", min_val=-(2**40), max_val=2**61 + 1),
        meta("every_word", [9], "int64", min_val=0, max_val=2**32 - 1),
        meta("mean_alone", [], max_val=9.0, mean=1.0),
        meta("bytes", [40], "uint8", min_val=0, max_val=255),
        meta("halves", [6], "float16"),
        meta("empty", [0, 3]),
        meta("last", [1000], "int32", min_val=-5, max_val=1000),
    ]
    names = re.findall(r"class Meta_(\w+)", "".join(metas))
    folder = make_sample(tmp_path / "s", metas[:4], metas[4:], f"\nreturn {', '.join(names)}")
    for actual, expected in zip(run_ours(folder, len(metas)).values(), draw_tensors(folder).values(), strict=True):
        np.testing.assert_array_equal(actual, expected, strict=True)


def test_special_forms(tmp_path):
    weights = [meta(name, [4], min_val=0.5, max_val=1.5) for name in "mvsb"]
    inputs = [meta("x", [2, 4, 3], mean=0.0, std=5.0, min_val=-9.0), meta("ids", [5], "int64", max_val=20)]
    body = """
        a, a1, a2, a3, a4, a5 = (lambda x, f: f(x))(
            C.batch_norm(x, m, v, s, b, False, float("0.9"), float("1e-05"), "NCHW", False, False),
            lambda out: (out if isinstance(out, (list, tuple)) else (out, None, None, None, None, None)),
        )
        p = C.full([1], float("0"), paddle.float32, paddle.core.CPUPlace())
        kept, mask = (lambda x, f: f(x))(
            C.dropout(a, None, p, False, "upscale_in_train", 0, False),
            lambda out: out if isinstance(out, (list, tuple)) else (out, None),
        )
        del (a, a1, mask,)
        n = C.full([1], float("6"), paddle.int32, paddle.core.CPUPlace())
        hot = C.one_hot(ids % paddle.cast(n, ids.dtype), n)
        ramp = paddle.arange(p, n, C.full([1], float("1.5"), paddle.float64, HERE), dtype="float32")
        blank = C.full([2], float("0"), paddle.int64, HERE)
        sizes = C.assign_value_(blank, [2], paddle.int64, [float("8"), float("3")], HERE)
        first = C.slice(sizes, [0], [0], [1], [1], [0])
        rest = C.full([], float("-1"), paddle.int64, HERE)
        shape = [first, rest]
        rows = C.reshape(kept, [x.reshape([]) for x in shape])
        alias = rows
        zero = [0]
        two = [2]
        one = [1]
        C.set_value_with_tensor_(alias, C.slice(ramp, [0], [0], [3], [1], []), zero, two, one, [0], [], [])
        # pd_op.split: ([8x1xf32, 8x2xf32]) <- (8x3xf32, 2xi64, 1xi32)
        pieces = C.split(rows, [1, 2], 1)
        last = pieces[-1]
        ratios = C.divide(ids, first)
        mixed = C.multiply(ramp, first)
        widened = C.add(ramp, C.cast(ramp, paddle.float64))
        return hot, last, ratios, mixed, widened, C.argmax(rows, None, False, paddle.int64)
    """
    check_sample(make_sample(tmp_path / "s", weights, inputs, body))


def test_recurrent_and_priors(tmp_path):
    shapes = {"wi": [12, 5], "wh": [12, 3], "bi": [12], "bh": [12]}
    weights = [meta(name, shape, min_val=-0.5, max_val=0.5) for name, shape in shapes.items()]
    inputs = [meta("x", [4, 2, 5]), meta("h", [1, 2, 3]), meta("map", [1, 2, 3, 4]), meta("image", [1, 3, 9, 12])]
    body = """
        same = x
        state = C.full([], float("0"), paddle.uint8, paddle.core.CPUPlace())
        # pd_op.rnn_: (4x2x3xf32, xui8, [1x2x3xf32, 1x2x3xf32], xui8) <- (4x2x5xf32)
        out, r1, r2, r3 = (lambda x, f: f(x))(
            C.rnn(same, [h, h], [wi, wh, bi, bh], None, state, float("0"), False, 5, 3, 1, "LSTM", 0, True),
            lambda out: out if isinstance(out, (list, tuple)) else (out, None, None, None),
        ) + (None,)
        hidden, cell = r2
        boxes, spreads = C.prior_box(
            map, image, [2.0], [4.0], [1.0, 2.0], [0.1, 0.1, 0.2, 0.2], True, False, 3.0, 2.0, 0.5, True
        )
        return out, cell, boxes, spreads
    """
    check_sample(make_sample(tmp_path / "s", weights, inputs, body))


def test_random_ops(tmp_path):
    """Their numbers are not Paddle's, so both are held to the same laws."""
    body = """
        same = x
        dropped = C.dropout(same, None, 0.25, False, "upscale_in_train", 0, False)
        even = C.uniform([9000], paddle.float32, 2.0, 3.0, 0, HERE)
        return dropped, even, C.randint(-2, 1, [9000], paddle.int64, HERE)
    """
    folder = make_sample(tmp_path / "s", [], [meta("x", [9000], min_val=3.0, max_val=3.0)], body)
    passforge("opt", folder, "-o", tmp_path / "again/model.py")
    for dropped, even, integers in (run_ours(folder, 3).values(), run_sample(tmp_path / "again")):
        assert set(dropped) == {0, 4} and abs(dropped.mean() - 3) < 0.15
        assert 2 <= even.min() < 2.01 and 2.99 < even.max() < 3
        assert set(integers) == {-2, -1, 0}


def test_dropout_between_recurrent_layers(tmp_path):
    """Two layers that each hand their input on."""
    weights = [meta("one", [1, 1], data=[1]), meta("none", [1, 1], data=[0]), meta("bias", [1], data=[0])]
    inputs = [meta("x", [1, 9000, 1], min_val=3.0, max_val=3.0), meta("h", [2, 9000, 1])]
    body = """
        state = C.full([], 0, paddle.uint8, HERE)
        # pd_op.rnn: (1x9000x1xf32, 0xf32, [2x9000x1xf32], 0xf32) <- ()
        out, _, last = C.rnn(
            x, [h], [one, none, one, none, bias, bias, bias, bias], None, state,
            0.25, False, 1, 1, 2, "RNN_RELU", 0, False,
        )
        return out
    """
    folder = make_sample(tmp_path / "s", weights, inputs, body)
    for out in (run_ours(folder, 1)[0], run_sample(folder)[0]):
        assert set(out.flat) == {0, 4} and abs(out.mean() - 3) < 0.15


def test_a_prefix_gives_its_parents_values(tmp_path):
    weights = [meta("late", [6, 2]), meta("w", [5, 6], mean=0.0, std=3.0, min_val=-9.0, original_name="linear.w")]
    inputs = [meta("bias", [2]), meta("mask", [3], mean=0.0, std=1.5).replace("1.5", "float('nan')"), meta("x", [3, 5])]
    body = """
        product = C.matmul(x, w, False, False)
        both = [product, product]
        total = C.add_n(both)
        hidden = C.tanh(total)
        out = C.add(C.matmul(hidden, late, False, False), bias)
        return out
    """
    parent = make_sample(tmp_path / "s", weights, inputs, body)
    passforge(
        "decompose", parent, "-o", tmp_path, "--split-positions", "0,3", "--use-all-inputs", "--format", "graphnet"
    )
    drawn, part = draw_tensors(parent), tmp_path / "part_0"
    for outputs in (run_sample(part), run_sample(part, static=True), run_ours(part, 1).values()):
        assert_agree(numbered(outputs), {0: 2 * drawn["x"] @ drawn["w"]})
    assert [meta.original_name for meta in metas_in(part / "weight_meta.py")] == ["late", "linear.w"]


@pytest.mark.skipif(not shutil.which("parallel"), reason="GNU parallel is not installed")
def test_a_sweep_under_gnu_parallel(tmp_path):
    """The recipe of docs/graphnet.md. The login `:` is this machine, without ssh."""
    (tmp_path / "samples").mkdir()
    for name in ("a", "b's copy", "c"):
        make_sample(tmp_path / "samples" / name, [], [meta("x", [4])], "\nreturn C.relu(x)")
    make_sample(tmp_path / "samples/damaged", [], [], "\nreturn y")
    (tmp_path / "machines").write_text("2/:\n")
    recipe = """
        passforge score samples --list > models.txt
        parallel --sshloginfile ./machines --workdir . --joblog sweep.log --resume-failed \\
            passforge score {} -o - --threads 1 :::: models.txt >> results.jsonl
        passforge score --merge results.jsonl --json
    """
    path = os.pathsep.join([os.path.dirname(os.path.abspath(os.environ["PASSFORGE"])), os.environ["PATH"]])
    for _ in range(2):
        printed = subprocess.check_output(
            ["sh", "-ec", recipe], cwd=tmp_path, env=os.environ | {"PATH": path, "HOME": str(tmp_path)}, timeout=120
        )
        assert json.loads(printed)["statuses"]["ran"] == 3 and b"line 5: y is not defined" in printed
        assert len((tmp_path / "results.jsonl").read_text().splitlines()) == 4
