#!/usr/bin/env python3
"""Cuts NMS off detectors, and cuts around a custom op, and has Paddle run the parts.

Usage: published_cuts.py PASSFORGE SHARED DETECTOR...
"""

import json
import sys
import tempfile
from pathlib import Path
from subprocess import PIPE, run

import numpy as np

PASSFORGE, SHARED, *DETECTORS = map(Path, sys.argv[1:])
sys.path.insert(0, str(SHARED / "tools"))

from check import Paddle, find_graph  # noqa: E402


def cut(*words):
    return json.loads(run([PASSFORGE, *words, "--json"], check=True, stdout=PIPE).stdout)["parts"]


def ops_of(part):
    return run([PASSFORGE, "inspect", part["folder"]], check=True, stdout=PIPE, text=True).stdout


def run_part(part, files):
    folder, names = Path(part["folder"]), [port["name"] for port in part["inputs"]]
    made = Paddle.run(folder / part["model"], dict(zip(names, files, strict=True)), {}, folder / "out")["outputs"]
    return {name: folder / f"out/output_{index}.npy" for index, name in enumerate(made)}


def check_detector(folder, work):
    given = json.loads((folder / "case.json").read_text())["runs"][0]["inputs"]
    names = Paddle.run(find_graph(folder), {name: folder / file for name, file in given.items()}, {}, work / "whole")
    head, tail = cut("extract", folder, "-o", work, "--before", "multiclass_nms3")
    assert " multiclass_nms3\n" not in ops_of(head) and " multiclass_nms3\n" in ops_of(tail)
    outputs = run_part(tail, run_part(head, [folder / given[name] for name in names["inputs"]]).values())
    assert list(outputs) == names["outputs"]
    for index, file in enumerate(outputs.values()):
        np.testing.assert_array_equal(np.load(file), np.load(work / f"whole/output_{index}.npy"))
    print(f"{folder.name}: head then tail equals the whole")


def check_custom_ops(work):
    """Paddle lacks the op `gap`, which is a mean over each channel, so NumPy stands in for it."""
    before, gap, after = cut("decompose", SHARED / "models/custom_op_gap", "-o", work, "--target", "paddle-2.6")
    assert [part["supported"] for part in (before, gap, after)] == [True, False, True]
    np.save(work / "x.npy", np.random.default_rng(0).standard_normal(before["inputs"][0]["shape"], "float32"))
    (features,) = run_part(before, [work / "x.npy"]).values()
    np.save(work / "means.npy", np.load(features).mean((2, 3), keepdims=True))
    (result,) = run_part(after, [work / "means.npy"]).values()
    assert np.load(result).shape == (1,) and np.isfinite(np.load(result)).all()
    for part in cut("decompose", SHARED / "models/pointpillars", "-o", work, "--target", "paddle-2.6"):
        assert ("legacy.nms_gpu" in ops_of(part)) != part["supported"]
    print("custom ops: set apart")


for detector in DETECTORS:
    with tempfile.TemporaryDirectory() as temporary:
        check_detector(detector, Path(temporary))
with tempfile.TemporaryDirectory() as temporary:
    check_custom_ops(Path(temporary))
