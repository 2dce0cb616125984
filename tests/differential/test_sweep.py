"""What the sweep learns of a mock reader with known faults, and that the real readers survive a bad model."""

import itertools
import os
import random
import re
import subprocess
import types
from pathlib import Path

import numpy as np
import pytest
import readers
from sweep.forms import Entry, FormsFile, parse
from sweep.samples import CHUNK, Sample
from sweep.search import Risks, Search
from sweep.verdicts import RIGHT, Verdict

TRAITS = {
    "x.dtype": ["f32", "f32", "f32", "f64", "i32"],
    "x.rank": ["1", "2", "3", "4"],
    "x.shape": ["static", "static", "dynamic"],
    "x.source": ["computed"],
    "adaptive": ["false", "true"],
    "layout": ["NCHW", "NCHW", "NHWC"],
    "mode": ["avg", "max"],
}
FORMS = {frozenset(map("=".join, zip(TRAITS, row, strict=True))) for row in itertools.product(*TRAITS.values())}


class MockRunner:
    """Its samples are wrong where `fault` says so of their form and seed."""

    def __init__(self, fault):
        self.fault, self.reader = fault, types.SimpleNamespace(name="mock")

    def chunk(self, op, number):
        def form(choices):
            return frozenset(f"{trait}={choices.choice(values)}" for trait, values in TRAITS.items())

        seeds = range(number * CHUNK, (number + 1) * CHUNK)
        return [Sample(op, seed, "", {}, {}, 1, b"", form(random.Random(seed))) for seed in seeds]

    def fragile_words(self, _):
        return set()

    def judge_alone(self, sample):
        return Verdict("differs") if self.fault(sample.form, sample.seed) else RIGHT

    def judge(self, samples, _):
        return {sample: self.judge_alone(sample) for sample in samples}


def learn(fault):
    search = Search("pool", MockRunner(fault), {}, Risks())
    return search.run(), search


@pytest.mark.parametrize(
    "faults",
    [
        [],
        ["x.dtype=i32"],
        ["adaptive=true x.shape=dynamic"],
        ["x.dtype=f64", "layout=NHWC mode=max", "adaptive=true mode=avg x.rank=3"],
    ],
)
def test_it_admits_just_the_right_forms(faults):
    def fault(form, _):
        return any(set(words.split()) <= form for words in faults)

    entry, search = learn(fault)
    assert {form for form in FORMS if entry.admits(form)} == {form for form in FORMS if not fault(form, 0)}
    assert not search.conflicts()


def test_a_fault_that_no_trait_names_excludes_its_whole_region():
    entry, search = learn(lambda form, seed: "adaptive=true" in form and seed % 5 < 2)
    assert {form for form in FORMS if entry.admits(form)} == {form for form in FORMS if "adaptive=false" in form}
    assert search.conflicts()


def test_an_op_that_is_never_right_has_no_entry():
    assert learn(lambda *_: True)[0] is None


def test_an_empty_result_shows_nothing_but_emptiness():
    form = frozenset({"x.dtype=f16", "x.source=computed", "x.shape=empty", "result.shape=empty"})
    assert Sample("relu", 0, "", {}, {}, 1, b"", form).shows == {"x.shape=empty", "result.shape=empty"}


def test_a_forms_file_reads_back(tmp_path):
    file = FormsFile(tmp_path / "chip.forms.json", "Chip 1")
    file.entries = {"gru": None, "relu": Entry(parse("x.dtype=f32|f64"), [parse("x.rank=0|1 x.shape=dynamic")])}
    file.save()
    assert FormsFile(file.path, "Chip 1").entries == file.entries


@pytest.mark.parametrize(
    ("got", "want", "agrees"),
    [
        ([100.005, 0.005], [100, 0], True),
        ([100, 0.02], [100, 0], False),
        ([np.nan, np.inf], [np.nan, np.inf], True),
        ([np.nan, 1], [0, 1], False),
        ([-np.inf, 1], [np.inf, 1], False),
    ],
)
def test_the_tolerance_is_a_share_of_the_largest_finite_element(got, want, agrees):
    assert (readers.difference(np.float32(got), np.float32(want)) is None) == agrees


def test_a_reader_runs_again_after_a_crash(tmp_path):
    try:
        reader = readers.get("lite")
    except readers.Unavailable as error:
        pytest.skip(str(error))
    (tmp_path / "bad.pdmodel").write_bytes(b"\xff" * 16)
    text = 'pfir 1\n%x = input {name = "x"} : f32[2]\n%y = relu(%x)\noutput(%y) {name = "y"}\n'
    (tmp_path / "relu.pfir").write_text(text)
    good, feeds = tmp_path / "good.pdmodel", {"x": np.float32([-1, 2])}
    subprocess.run(
        [os.environ["PASSFORGE"], "convert", tmp_path / "relu.pfir", "-o", good, "--target=lite"], check=True
    )
    assert reader.check(tmp_path / "bad.pdmodel", feeds, []).kind == "crashes"
    assert reader.check(good, feeds, [np.float32([0, 2])]) is None
    assert reader.check(good, feeds, [np.float32([1, 2])]).kind == "differs"


@pytest.mark.parametrize(("target", "ops"), [("paddle-2.6", []), ("paddle-3.3", []), ("lite", ["pool2d", "gather"])])
def test_admitted_forms_are_right_on_other_seeds(target, ops):
    """Without a list, it compares every op that the target has."""
    script = Path(__file__).parents[2] / "scripts/sweep-targets"
    done = subprocess.run([script, target, *ops, "--check", "--seed=500000"], capture_output=True, text=True)
    if done.returncode == 77:
        pytest.skip(done.stdout)
    assert done.returncode == 0, done.stdout + done.stderr
    assert int(re.search(r": 0 of (\d+) admitted samples are wrong", done.stdout)[1]) >= 24
