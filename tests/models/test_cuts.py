"""Paddle runs the parts of a model that `decompose` and `extract` write."""

import json
from pathlib import Path

import numpy as np
from corpus import (
    SECONDS,
    assert_expected,
    for_each_case,
    given_model,
    inputs_of,
    inspect,
    is_real_model,
    paddle_for,
    passforge,
)

LEAST_OPS = 20


def cut(*words):
    return json.loads(passforge(*words, "--json"))["parts"]


def run_part(part, values):
    graph, names = Path(part["folder"], part["model"]), [port["name"] for port in part["inputs"]]
    return paddle_for(graph).run(graph, dict(zip(names, values, strict=True)), seconds=SECONDS)


def inputs_in_order(case):
    given = inputs_of(case)
    return {port["name"]: given[port["name"]] for port in inspect(case.graph)["inputs"]}


def assert_chain_is_the_whole(parts, case):
    assert len(parts) > 1
    values = inputs_in_order(case).values()
    for part in parts:
        values = run_part(part, values)
    assert [port["name"] for port in parts[-1]["outputs"]] == [port["name"] for port in inspect(case.graph)["outputs"]]
    assert_expected(case, values)


def is_long(case):
    return is_real_model(case) and not case.lod and sum(inspect(case.graph)["ops"].values()) >= LEAST_OPS


@for_each_case(is_long)
def test_chained_parts(case, tmp_path):
    assert_chain_is_the_whole(cut("decompose", case.graph, "-o", tmp_path, "--parts", 3, "--chain"), case)


@for_each_case(is_long)
def test_first_ops_with_all_inputs(case, tmp_path):
    (part,) = cut("decompose", case.graph, "-o", tmp_path, "--split-positions", "0,8", "--use-all-inputs")
    inputs = inputs_in_order(case)
    assert [port["original_name"] for port in part["inputs"]] == list(inputs)
    assert len(run_part(part, inputs.values())) == len(part["outputs"])


@for_each_case(lambda case: "multiclass_nms3" in inspect(case.graph)["ops"])
def test_a_detector_cut_before_nms(case, tmp_path):
    parts = cut("extract", case.graph, "-o", tmp_path, "--before", "multiclass_nms3")
    assert ["multiclass_nms3" in inspect(part["folder"])["ops"] for part in parts] == [False, True]
    assert_chain_is_the_whole(parts, case)


def test_a_custom_op_gets_its_own_part(tmp_path):
    """Paddle lacks the op `gap`, which is a mean over each channel, so NumPy computes it."""
    before, gap, after = cut("decompose", given_model("custom_op_gap"), "-o", tmp_path, "--target", "paddle-2.6")
    assert [part["supported"] for part in (before, gap, after)] == [True, False, True]
    x = np.random.default_rng(0).standard_normal(before["inputs"][0]["shape"], "float32")
    (features,) = run_part(before, [x])
    (result,) = run_part(after, [features.mean((2, 3), keepdims=True)])
    assert result.shape == (1,) and np.isfinite(result).all()


def test_a_custom_op_inside_a_branch(tmp_path):
    for part in cut("decompose", given_model("pointpillars"), "-o", tmp_path, "--target", "paddle-2.6"):
        assert ("legacy.nms_gpu" in inspect(part["folder"])["ops"]) != part["supported"]
