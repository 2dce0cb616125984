"""Times `passforge bench --device cuda` beside PyTorch, from inputs in host memory to outputs in host memory.

Usage: gpu_peers.py PASSFORGE CASE_FOLDER...

PyTorch is given the graph after `passforge opt` with fixed shapes, true float32, cuDNN's own timing, pinned buffers,
and its best of: eager, a CUDA graph, and torch.compile inside a CUDA graph in each of the two layouts.
"""

import json
import multiprocessing
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.fx.experimental.proxy_tensor import make_fx
from torch_model import Model

WAYS = ("eager", "graph", "compiled", "compiled NHWC")
REPEAT = 200
DEVICE = "cuda"


def first_run(case: Path) -> tuple[dict[str, Path], list[Path], float]:
    about = json.loads((case / "case.json").read_text())
    run = about["runs"][0]
    inputs = {name: case / file for name, file in run["inputs"].items()}
    return inputs, [case / file for file in run["outputs"]], about["tolerance"]


def shape_flags(case: Path) -> list[str]:
    shapes = {name: ",".join(map(str, np.load(file).shape)) for name, file in first_run(case)[0].items()}
    return [f"--input-shape={name}={shape}" for name, shape in shapes.items()]


def prepared(case: Path, text_form: Path, way: str) -> tuple[Callable[..., Any], list[Any]]:
    """The function, run once, and its inputs on the GPU."""
    torch.set_grad_enabled(False)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    model = Model(text_form, DEVICE, "NHWC" in way)
    inputs = [torch.from_numpy(np.load(first_run(case)[0][op.attrs["name"]])).to(DEVICE) for op in model.inputs]
    function: Callable[..., Any] = make_fx(lambda *tensors: model(*tensors))(*inputs)
    if "compiled" in way:
        torch.compiler.reset()
        options = {"layout_optimization": "NHWC" in way, "force_layout_optimization": "NHWC" in way}
        function = torch.compile(function, fullgraph=True, dynamic=False, options=options)
    function(*inputs)
    return function, inputs


def fill_compiler_cache(case: Path, text_form: Path, way: str) -> None:
    prepared(case, text_form, way)


def time_torch(case: Path, text_form: Path, way: str) -> float:
    function, on_gpu = prepared(case, text_form, way)
    given = [tensor.cpu() for tensor in on_gpu]
    staged = [tensor.pin_memory() for tensor in given]
    graph, results = torch.cuda.CUDAGraph(), function(*on_gpu)
    fetched = [torch.empty(result.shape, dtype=result.dtype, pin_memory=True) for result in results]
    if way != "eager":
        with torch.cuda.graph(graph):
            results = function(*on_gpu)
    times = []
    for _ in range(REPEAT):
        start = time.perf_counter()
        for source, pinned, target in zip(given, staged, on_gpu, strict=True):
            target.copy_(pinned.copy_(source), non_blocking=True)
        if way == "eager":
            results = function(*on_gpu)
        else:
            graph.replay()
        for result, pinned in zip(results, fetched, strict=True):
            pinned.copy_(result, non_blocking=True)
        torch.cuda.synchronize()
        times.append(1000 * (time.perf_counter() - start))
    _, expected, tolerance = first_run(case)
    for got, want in zip(fetched, map(np.load, expected), strict=True):
        np.testing.assert_allclose(got.numpy(), want, rtol=0, atol=tolerance * np.abs(want).max() + 1e-7)
    return statistics.median(times)


def time_passforge(passforge: str, case: Path) -> float:
    inputs = [f"--input={name}={file}" for name, file in first_run(case)[0].items()]
    command = [passforge, "bench", str(case), "--device=cuda", f"--repeat={REPEAT}", "--json", *shape_flags(case)]
    return float(json.loads(subprocess.check_output(command + inputs))["median_ms"])


def main(passforge: str, cases: list[Path], work: Path) -> None:
    texts = {case: work / f"{case.name}.pfir" for case in cases}
    for case, text in texts.items():
        subprocess.run([passforge, "opt", case, "-o", text, *shape_flags(case)], check=True, capture_output=True)
    with multiprocessing.get_context("spawn").Pool(2 * len(cases)) as pool:
        pool.starmap(fill_compiler_cache, [(case, texts[case], way) for case in cases for way in WAYS[2:]])
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}; median milliseconds of {REPEAT} runs")
    print(f"{'model':26}{'passforge':>10}", *(f"{way:>13}" for way in WAYS), "best / ours")
    for case in cases:
        theirs = [time_torch(case, texts[case], way) for way in WAYS]
        ours = time_passforge(passforge, case)
        print(f"{case.name:26}{ours:10.3f}", *(f"{one:13.3f}" for one in theirs), f"{min(theirs) / ours:11.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], [Path(case) for case in sys.argv[2:]], Path(folder))
