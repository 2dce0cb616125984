"""Passforge runs each model as Paddle does, and Paddle runs whatever Passforge writes of it to the same outputs."""

import random
import re
from collections import Counter

import numpy as np
import pytest
from corpus import (
    SECONDS,
    assert_expected,
    for_each_case,
    inputs_of,
    inspect,
    is_real_model,
    paddle_for,
    paddle_is_right,
    passforge,
    shape_flags,
    text_of,
    without_sequences,
)
from models import PASSFORGE

STAND_IN = PASSFORGE.parent.parent / "tests/stand_in"


def assert_equivalent(written, case, runs=None):
    for ports in ("inputs", "outputs"):
        before, after = ([port["name"] for port in inspect(model)[ports]] for model in (case.graph, written))
        assert after == before
    for run in runs or case.runs():
        assert_expected(run, paddle_for(written).run(written, inputs_of(run), run.lod, SECONDS))


def optimised(source, case, work, *flags):
    written = work / ("model.json" if case.is_pir else "model.pdmodel")
    passforge("opt", source, "-o", written, *flags)
    return written


def count_in_file(graph, op_type):
    """Of ops as the file spells them. In protobuf, an op's type is its field 3."""
    mark = f'"#":"{op_type}"' if graph.suffix == ".json" else f"\x1a{len(op_type):c}{op_type}"
    return graph.read_bytes().count(mark.encode())


def unfolded_batch_norms(text):
    """The results of convolutions that only a batch_norm uses."""
    mentions = Counter(re.findall(r"%[^\s,()]+", text))
    convolved = {value for value in re.findall(r"^(%\S+) = \w*conv2d", text, re.M) if mentions[value] == 2}
    return convolved & set(re.findall(r"= batch_norm\((%[^,]+)", text))


@for_each_case()
@pytest.mark.parametrize("device", ["cpu", "stand_in"] if STAND_IN.is_dir() else ["cpu"])
def test_run(case, device, tmp_path, monkeypatch):
    monkeypatch.setenv("PASSFORGE_CUDA_TUNE", "0")
    flags = ["--device", device, *(["--plugin-path", STAND_IN] if device == "stand_in" else [])]
    # The GPU's mock is slow, so it gets only the run with the smallest inputs.
    by_size = sorted(case.runs(), key=lambda run: sum(file.stat().st_size for file in run.inputs.values()))
    for run in by_size if device == "cpu" else by_size[:1]:
        passforge("run", run.graph, *run.input_flags(), "--output-dir", tmp_path, *flags)
        assert_expected(run, [np.load(tmp_path / f"output_{index}.npy") for index in range(len(run.outputs))])


@for_each_case()
def test_no_pass_changes_no_byte(case, tmp_path):
    assert optimised(case.graph, case, tmp_path, "--passes", "").read_bytes() == case.graph.read_bytes()


@for_each_case(paddle_is_right)
def test_default_pipeline(case, tmp_path):
    written = optimised(case.graph, case, tmp_path)
    assert_equivalent(written, case)
    assert not (is_real_model(case) and unfolded_batch_norms(text_of(written, tmp_path)))


@for_each_case(without_sequences)
def test_fixed_input_shapes(case, tmp_path):
    written = optimised(case.graph, case, tmp_path, *shape_flags(case))
    assert_equivalent(written, case, [case])
    facts = inspect(written)
    if is_real_model(case) and facts["blocks"] == 1 and not case.rules:  # In the others, sizes depend on data.
        assert "shape" not in facts["ops"]


@for_each_case(paddle_is_right)
def test_identity_clean_and_set_value(case, tmp_path):
    cleaned = optimised(case.graph, case, tmp_path / "clean", "--passes", "identity_clean")
    assert_equivalent(cleaned, case)
    for op_type, limit in case.about.get("at_most", {}).items():
        assert count_in_file(cleaned, op_type) <= limit, op_type
    if any("set_value" in op for op in inspect(case.graph)["ops"]):
        lowered = optimised(case.graph, case, tmp_path / "lower", "--passes", "set_value")
        assert_equivalent(lowered, case)
        assert not any("set_value" in op for op in inspect(lowered)["ops"])


@for_each_case(paddle_is_right)
def test_through_shuffled_text(case, tmp_path):
    """The ops of a graph of one block are shuffled, for toposort to put in order again."""
    lines = text_of(case.graph, tmp_path).splitlines()
    if inspect(case.graph)["blocks"] == 1:
        places = [index for index, line in enumerate(lines) if line.startswith("%") and " = input " not in line]
        moved = dict(zip(places, random.Random(0).sample(places, len(places)), strict=True))
        lines = [lines[moved.get(index, index)] for index in range(len(lines))]
    (tmp_path / "text/model.pfir").write_text("\n".join(lines))
    assert_equivalent(optimised(tmp_path / "text/model.pfir", case, tmp_path, "--passes", "toposort"), case)


@for_each_case(without_sequences)
def test_other_format(case, tmp_path):
    written = tmp_path / ("model.pdmodel" if case.is_pir else "model.json")
    passforge("convert", case.graph, "-o", written)
    assert_equivalent(written, case)
