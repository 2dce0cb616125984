"""The models under test, and what the tests do with all of them."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import readers
from models import PASSFORGE, find_cases

SECONDS = 300
SMALL_NETWORKS = ["text_detector", "pir_text_recogniser", "pir_decoder"]
GIVEN = [folder for folder in os.environ.get("PF_MODELS", "").split(":") if folder]
CASES = find_cases(GIVEN or [*SMALL_NETWORKS, str(Path(__file__).parent.parent / "cases")])


def for_each_case(wanted=lambda case: True):
    return pytest.mark.parametrize("case", list(filter(wanted, CASES)), ids=lambda case: case.name)


def paddle_is_right(case):
    """A few cases record a fault of Paddle's predictor, which therefore cannot judge them."""
    return "paddle_differs" not in case.about


def without_sequences(case):
    return paddle_is_right(case) and not case.lod


def is_real_model(case):
    """The small hand-written cases have no tolerance of their own, and may hold ops that must not be folded."""
    return "tolerance" in case.about


def given_model(name):
    """The folder of a published model, which need not be one that Paddle can run. Without it, the test is skipped."""
    folders = (folder for root in map(Path, GIVEN) for folder in (root, *root.rglob(name)) if folder.name == name)
    return next(folders, None) or pytest.skip("PF_MODELS lacks a published model that this needs")


def attempt(*words):
    return subprocess.run([PASSFORGE, *map(str, words)], capture_output=True, text=True, timeout=SECONDS)


def passforge(*words):
    done = attempt(*words)
    assert done.returncode == 0, done.stderr
    return done.stdout


def inspect(model):
    return json.loads(passforge("inspect", model, "--json"))


def text_of(model, work):
    passforge("opt", model, "-o", work / "text/model.pfir", "--passes", "")
    return (work / "text/model.pfir").read_text()


def inputs_of(run):
    return {name: np.load(file) for name, file in run.inputs.items()}


def shape_flags(run):
    return [f"--input-shape={name}={','.join(map(str, x.shape))}" for name, x in inputs_of(run).items() if x.ndim]


def paddle_for(graph):
    return readers.get("paddle-3.3" if graph.suffix == ".json" else "paddle-2.6")


def assert_expected(run, outputs, reader=None):
    """Compares as strictly as the reader allows. Paddle, the default, must give exact types and shapes."""
    expected = [np.load(file) for file in run.outputs]
    problem = (reader or paddle_for(run.graph)).compare(outputs, expected, run.rules, run.tolerance)
    assert not problem, str(problem)
