"""Passes in Python, in this interpreter and in one that the command embeds."""

import json
import os
import subprocess
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import passforge
import pytest

MODEL = """pfir 1
%x = input {name = "x"} : f32[?,3]
%w = constant [1.0, 2.0, 3.0, 4.0, 5.0, 6.0] : f32[3,2]
%p = matmul(%x, %w)
%k = constant [0.5] : f32[1]
%y = scale(%p, %k)
output(%y) {name = "y"}
"""
LOOP = """pfir 1
%x = input {name = "x"} : f32[2,3]
%w = constant [0.5, 1.0, 0.0, -1.0, 0.25, 2.0, 0.0, 1.5, 1.0] : f32[3,3]
%zero = constant [0] : i64[1]
%one = constant [1] : i64[1]
%three = constant [3] : i64[1]
%start = less_than(%zero, %three)
%rounds, %y = while(%start, %zero, %x) block(%i, %h) {
  %p = matmul(%h, %w)
  %next = add(%i, %one)
  %again = less_than(%next, %three)
  yield(%again, %next, %p)
}
output(%y) {name = "y"}
"""
X, W = np.float32([[1, -2, 0.5], [3, 0, 4]]), np.float32([[1, 2], [3, 4], [5, 6]])


@pytest.fixture
def plugin(tmp_path):
    """Writes a plugin with the pass `mine` into a folder whose name would break careless quoting."""

    def write(source, model=MODEL):
        folder = tmp_path / 'it\'s 100%s "odd"'
        folder.mkdir(exist_ok=True)
        options = [{"name": "factor", "default": 1.0}, {"name": "label", "default": "none"}]
        manifest = {
            "manifest": 1,
            "name": "mine",
            "python": "mine.py",
            "passes": [{"name": "mine", "options": options}],
        }
        (folder / "plugin.json").write_text(json.dumps(manifest))
        (folder / "mine.py").write_text("from passforge.passes import *\n" + textwrap.dedent(source).lstrip())
        (tmp_path / "model.pfir").write_text(model)
        step = {"pass": "mine", "options": {"factor": 3.0}}
        (tmp_path / "mine.json").write_text(json.dumps({"pipeline": 1, "steps": [step]}))
        return folder

    return write


def optimised(folder):
    model = passforge.Model(folder.parent / "model.pfir", plugin_paths=[folder])
    model.optimize(folder.parent / "mine.json")
    return model


def opt(folder, *flags, **environment):
    words = ["opt", "model.pfir", "-o", "out.pfir", "--plugin-path", folder, "--pipeline", "mine.json", *flags]
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    command = passforge.prefix() / "bin/passforge"
    return subprocess.run(
        [command, *words], cwd=folder.parent, env=inherited | environment, capture_output=True, text=True
    )


FOLD = """
    @pattern("scale")
    def mine(graph, op):
        product, k = op.operands
        if product.producer.name != "matmul" or product.sole_user != op:
            raise Skip("no product")
        x, w = product.producer.operands
        folded = graph.constant(w.numpy() * k.numpy() * graph.option("factor", float), w.dtype, weight=True)
        return graph.build("matmul", x, folded, **product.producer.attrs)
"""


def test_a_pass_computes_on_weights_in_this_interpreter(plugin):
    folder = plugin(FOLD)
    with ThreadPoolExecutor(3) as threads:
        for [y] in threads.map(lambda _: optimised(folder).run({"x": X}), range(6)):
            np.testing.assert_allclose(y, X @ W * 1.5)


def test_the_command_embeds_python_with_its_environment(plugin):
    folder = plugin(FOLD)
    (folder.parent / "numpy.py").write_text("raise SystemExit('the working directory was searched')")
    done = opt(folder)
    assert done.returncode == 0, done.stderr
    assert "scale" not in (folder.parent / "out.pfir").read_text()
    np.testing.assert_allclose(passforge.Model(folder.parent / "out.pfir").run({"x": X})[0], X @ W * 1.5)


def test_a_graph_pass_reads_and_edits_inside_a_loop(plugin):
    source = """
        @graph_pass
        def mine(graph):
            [loop] = [op for op in graph.body.ops if op.name == "while"]
            [body] = loop.blocks
            assert body.parent == loop and loop.parent == graph.body and len(body.arguments) == len(loop.results)
            assert set(graph.ops) == {*graph.body.ops, *body.ops} and graph.option("label", str) == "none"
            product = next(op for op in body.ops if op.name == "matmul")
            graph.insert_before(product)
            wide = graph.build("cast", product.operands[0], dtype="float64")
            assert wide.dtype == wide.producer["dtype"] == "float64" and wide.numpy() is None
            turned = graph.build("transpose", graph.build("cast", wide, dtype="float32"), perm=(1, 0))
            assert turned.producer["perm"] == [1, 0] and turned.shape == wide.shape[::-1] and not turned.users
            product.set_operand(0, turned)
            product["transpose_x"] = True
            print("edited", product.name)
    """
    folder = plugin(source, LOOP)
    done = opt(folder, "--verify")
    assert (done.returncode, done.stdout) == (0, "edited matmul\n"), done.stderr
    assert "transpose_x = true" in (folder.parent / "out.pfir").read_text()


def test_a_reason_reaches_why_as_text(plugin):
    done = opt(plugin('@pattern()\ndef mine(graph, op):\n    raise Skip(f"100%s {op.name}")'), "--why", "mine")
    assert done.returncode == 0 and "100%s matmul" in done.stderr


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("raise SystemExit(0)", "SystemExit"),
        ("op['nothing']", "scale has no attribute nothing"),
        ("op['bias'] = 'text'", "TypeError"),
        ("graph.build('rleu', x)", "no plugin defines the op rleu"),
        ("graph.build('add', x, 2.0)", "graph.constant makes one"),
        ("graph.build('softmax', x, axis=2**64)", "does not fit in 64 bits"),
        ("graph.build('matmul', x, graph.constant([[1.0]] * 5, 'float32'))", "5"),
        ("op.erase()", "used"),
        ("op.set_operand(7, x)", "7"),
    ],
)
def test_a_failure_names_its_line_and_undoes_the_pass(plugin, statement, message):
    source = f"@pattern('scale')\ndef mine(graph, op):\n    x = op.operands[0]; op['bias'] = 9\n    {statement}"
    folder = plugin(source)
    model = passforge.Model(folder.parent / "model.pfir", plugin_paths=[folder])
    with pytest.raises(passforge.Error, match=f"pass mine: op scale.*mine.py:5: .*{message}"):
        model.optimize(folder.parent / "mine.json")
    np.testing.assert_allclose(model.run({"x": X})[0], X @ W * 0.5)


def test_an_op_that_is_kept_too_long_is_an_error(plugin):
    folder = plugin("seen = []\n@pattern()\ndef mine(graph, op):\n    seen.append(op)\n    seen[0].name")
    with pytest.raises(passforge.Error, match="only by the call of the pass"):
        optimised(folder)


@pytest.mark.parametrize(
    ("source", "environment", "message"),
    [
        ("def mine(:", {}, "SyntaxError"),
        ("import not_installed", {}, "mine.py:2: ModuleNotFoundError"),
        ("def mine(graph): ...", {}, "its manifest lists the pass mine"),
        ("@pattern\ndef mine(graph, op): ...", {}, "write @pattern"),
        (FOLD, {"PASSFORGE_PYTHON": "/no/such python"}, "Python did not start"),
    ],
)
def test_a_plugin_that_cannot_load_is_rejected_with_the_cause(plugin, source, environment, message):
    folder = plugin(source)
    done = opt(folder, **environment)
    assert done.returncode == 1 and message in done.stderr, done.stderr
    assert not (folder.parent / "out.pfir").exists()
