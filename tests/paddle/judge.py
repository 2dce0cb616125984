"""Saves and runs models with whichever Paddle is installed, and runs passforge on them."""

import os
import subprocess
from pathlib import Path

os.environ.setdefault("GLOG_minloglevel", "2")

import numpy as np
import paddle
from paddle import inference

LEGACY = paddle.__version__.startswith("2.")
SUFFIX = ".pdmodel" if LEGACY else ".json"


def passforge(*words):
    done = subprocess.run([os.environ["PASSFORGE"], *map(str, words)], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


def levels_of(offsets):
    return offsets if np.ndim(offsets[0]) else [offsets]


def declare(name, x, dynamic_axes, levels):
    shape = [-1 if axis in dynamic_axes else size for axis, size in enumerate(x.shape)]
    return paddle.static.data(name, shape, x.dtype, levels)


def export(folder, function, inputs, dynamic_axes=(), lod=(), **options):
    """Saves the static graph of `function`, which takes the inputs by position. `options` are for the exporter."""
    paddle.enable_static()
    paddle.seed(0)
    main, startup = paddle.static.Program(), paddle.static.Program()
    with paddle.static.program_guard(main, startup), paddle.utils.unique_name.guard():
        fed = [
            declare(name, x, dynamic_axes, len(levels_of(lod[name])) if name in lod else 0)
            for name, x in inputs.items()
        ]
        fetched = function(*fed)
    executor = paddle.static.Executor(paddle.CPUPlace())
    with paddle.static.scope_guard(paddle.static.Scope()):
        executor.run(startup)
        fetched = list(fetched) if isinstance(fetched, (list, tuple)) else [fetched]
        paddle.static.save_inference_model(str(folder / "model"), fed, fetched, executor, program=main, **options)
    return folder / f"model{SUFFIX}"


def open_in_paddle(graph):
    """A predictor with its optimisations off."""
    weights = graph.with_suffix(".pdiparams")
    config = inference.Config(str(graph), str(weights) if weights.exists() else "")
    config.disable_glog_info()
    config.switch_ir_optim(False)
    if hasattr(config, "disable_mkldnn"):
        config.disable_mkldnn()
    return inference.create_predictor(config)


def run_in_paddle(graph, inputs, runs=1, lod=None):
    """The outputs by name, from the last of several runs. `graph` may be a predictor already."""
    predictor = open_in_paddle(graph) if isinstance(graph, Path) else graph
    assert predictor.get_input_names() == list(inputs)
    for _ in range(runs):
        for name, value in inputs.items():
            predictor.get_input_handle(name).copy_from_cpu(value)
        for name, offsets in (lod or {}).items():
            predictor.get_input_handle(name).set_lod(levels_of(offsets))
        predictor.run()
    return {name: predictor.get_output_handle(name).copy_to_cpu() for name in predictor.get_output_names()}


def run_in_passforge(graph, inputs, names, *flags, lod=None):
    folder = graph.parent / "run"
    folder.mkdir(exist_ok=True)
    for name, value in inputs.items():
        np.save(folder / f"{name}.npy", value)
        flags += ("--input", f"{name}={folder / name}.npy")
    for name, offsets in (lod or {}).items():
        flags += ("--lod", f"{name}={'/'.join(','.join(map(str, level)) for level in levels_of(offsets))}")
    passforge("run", graph, "--output-dir", folder, *flags)
    return {name: np.load(folder / f"output_{index}.npy") for index, name in enumerate(names)}


def assert_agree(actual, expected):
    assert list(actual) == list(expected)
    for name, want in expected.items():
        got = actual[name]
        assert (got.dtype, got.shape) == (want.dtype, want.shape), name
        relative, floor = {"float16": (2e-3, 1e-6), "float32": (1e-4, 1e-7), "float64": (1e-10, 0)}.get(
            want.dtype.name, (0, 0)
        )
        if relative:
            assert np.isfinite(want).all(), name
            np.testing.assert_allclose(got, want, rtol=0, atol=relative * np.abs(want).max(initial=0) + floor)
        else:
            np.testing.assert_array_equal(got, want)
