"""Parts run in Paddle, and together give what the whole model does."""

import json

import numpy as np
import paddle
import pytest
import samples
from judge import LEGACY, SUFFIX, assert_agree, export, passforge, run_in_paddle
from test_random_programs import INPUTS, make_program

RANDOM = np.random.default_rng(0)
IMAGE = {"x": RANDOM.standard_normal((2, 3, 8, 8), "float32"), "gain": np.float32([[2], [3]])}


def cut(*words):
    return json.loads(passforge(*words, "--json"))["parts"]


def names(ports):
    return [port["name"] for port in ports]


def run_part(folder, part, tensors):
    graph = folder / part["folder"] / part["model"]
    outputs = run_in_paddle(graph, dict(zip(names(part["inputs"]), tensors, strict=True)))
    assert list(outputs) == names(part["outputs"])
    return outputs


def run_chain(folder, parts, inputs):
    for part in parts:
        inputs = run_part(folder, part, inputs.values())
    return inputs


def run_by_name(folder, parts, inputs, wanted):
    known = dict(inputs)
    for part in parts:
        known |= run_part(folder, part, [known[name] for name in names(part["inputs"])])
    return {name: known[name] for name in wanted}


def network(x, gain):
    """It has a skip, a computed shape, a list, and an output that later ops read."""
    first = paddle.nn.functional.relu(paddle.nn.Conv2D(3, 4, 3, padding=1)(x))
    second = paddle.nn.Conv2D(4, 4, 3, padding=1)(first) + first
    left, right = paddle.split(second, 2, axis=1)
    joined = paddle.concat([paddle.tanh(right), left], axis=1)
    flat = paddle.reshape(joined, [paddle.shape(x)[0], 256])
    return paddle.nn.Linear(256, 5)(flat) * gain, second


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    graph = export(tmp_path_factory.mktemp("network"), network, IMAGE, dynamic_axes=[0])
    return graph, run_in_paddle(graph, IMAGE)


def test_a_cut_at_every_op(model, tmp_path):
    graph, expected = model
    chain = cut("decompose", graph, "-o", tmp_path / "chain", "--parts", 99, "--chain")
    assert len(chain) > 10
    assert_agree(run_chain(tmp_path, chain, IMAGE), expected)
    loose = cut("decompose", graph, "-o", tmp_path / "loose", "--parts", 99)
    assert_agree(run_by_name(tmp_path, loose, IMAGE, expected), expected)
    weights = [name for part in loose for name in names(part["weights"])]
    assert len(weights) == len(set(weights)) == 6


def test_positions_count_the_ops_of_the_file(model):
    graph, _ = model
    if LEGACY:
        ops = [op.type for op in paddle.static.deserialize_program(graph.read_bytes()).global_block().ops]
    else:
        ops = [op["#"] for op in json.loads(graph.read_text())["program"]["regions"][0]["blocks"][0]["ops"]]
    ops = [op.split(".")[-1] for op in ops if op not in ("feed", "fetch", "p", "1.data", "1.fetch")]
    listed = json.loads(passforge("decompose", graph, "--list", "--json"))
    assert listed["positions"] == len(ops)
    for name in ("relu", "tanh", "concat"):
        assert [op["position"] for op in listed["ops"] if op["op"] == name] == [ops.index(name)]


def test_captured_tensors_are_paddles(model, tmp_path):
    graph, _ = model
    flags = []
    for name, value in IMAGE.items():
        np.save(tmp_path / f"{name}.npy", value)
        flags += ["--input", f"{name}={tmp_path / name}.npy"]
    known = dict(IMAGE)
    for part in cut("decompose", graph, "-o", tmp_path, "--parts", 3, "--capture", *flags):
        known |= run_part(tmp_path, part, [known[name] for name in names(part["inputs"])])
        for port in part["inputs"] + part["outputs"]:
            want = known[port["name"]]
            assert_agree({"value": np.load(tmp_path / part["folder"] / port["file"])}, {"value": want})
            measured = [port["statistics"][key] for key in ("min", "max", "mean", "std")]
            np.testing.assert_allclose(measured, [want.min(), want.max(), want.mean(), want.std()], atol=1e-4)


def test_head_then_tail(model, tmp_path):
    graph, expected = model
    halves = cut("extract", graph, "-o", tmp_path, "--before", "tanh")
    assert_agree(run_chain(tmp_path, halves, IMAGE), expected)


@pytest.mark.parametrize("seed", range(6))
def test_loops_and_branches_stay_whole(seed, tmp_path):
    text, expected = make_program(seed)
    (tmp_path / "source.pfir").write_text(text)
    graph = tmp_path / f"whole{SUFFIX}"
    passforge("convert", tmp_path / "source.pfir", "-o", graph)
    assert_agree(
        run_chain(tmp_path, cut("decompose", graph, "-o", tmp_path, "--parts", 5, "--chain"), INPUTS), expected
    )


@pytest.mark.skipif(LEGACY, reason="samples run in Paddle 3")
def test_a_prefix_of_a_sample_gives_the_samples_own_values(model, tmp_path):
    (whole,) = cut("decompose", model[0], "-o", tmp_path / "whole", "--parts", 1, "--format", "graphnet")
    sample = tmp_path / whole["folder"]
    ops = json.loads(passforge("decompose", sample, "--list", "--json"))["ops"]
    after_second = next(op["position"] for op in ops if op["op"].startswith("split"))
    (prefix,) = cut("decompose", sample, "-o", tmp_path, "--split-positions", f"0,{after_second}", "--use-all-inputs")
    drawn, own = samples.draw_tensors(tmp_path / prefix["folder"]), samples.draw_tensors(sample)
    assert list(drawn) == list(own)
    assert all(np.array_equal(drawn[name], own[name]) for name in own)
    second = samples.run_sample(sample)[0]
    assert second.shape == (1, 4, 8, 8) and second.any()
    assert all(np.array_equal(output, second) for output in samples.run_sample(tmp_path / prefix["folder"]))
