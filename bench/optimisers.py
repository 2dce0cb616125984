#!/usr/bin/env python3
"""Times `passforge opt`, as a whole process, beside other optimisers and beside a plain copy of the weight file.

Each reads a model's files and writes an optimised model. Paddle Lite reads no PIR, so it gets such a model converted,
and onnxslim gets paddle2onnx's export; neither conversion is timed. All take turns, and each one's best time counts.
"""

import argparse
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from measure import measure

Timer = Callable[[Path], float | None]  # takes an empty folder to write to; None where the peer fails
PEERS = {"paddle": "Paddle", "lite": "Paddle Lite", "onnxslim": "onnxslim"}
TURNS = 5  # that the quick processes have in each round


def succeeds(*command: str | Path) -> bool:
    return subprocess.run(command, capture_output=True).returncode == 0


def time_peer(environment: Path, peer: str, graph: Path, work: Path) -> float | None:
    ran = succeeds(environment / "bin/python", "-B", Path(__file__).with_name("peer_optimisers.py"), peer, graph, work)
    return float((work / "seconds").read_text()) if ran else None


def timers_for(passforge: Path, peers: Path, graph: Path, exports: Path) -> dict[str, Timer]:
    weights, legacy, onnx = graph.with_suffix(".pdiparams"), graph, exports / "model.onnx"
    if graph.suffix == ".json":
        legacy = exports / "model.pdmodel"
        succeeds(passforge, "convert", graph, "-o", legacy, "--target", "lite")
    names = ("--model_dir", graph.parent, "--model_filename", graph.name, "--params_filename", weights.name)
    for release in ("p3", "p30"):  # paddle2onnx fails on some models beside one, and works beside the other
        if not onnx.exists():
            succeeds(peers / release / "bin/paddle2onnx", *names, "--save_file", onnx, "--optimize_tool", "None")
    return {
        "opt": lambda work: measure(passforge, "opt", graph, "-o", work / graph.name).seconds,
        "copy": lambda work: measure("cp", "--reflink=never", weights, work).seconds,
        "paddle": partial(time_peer, peers / ("p3" if graph.suffix == ".json" else "p2"), "paddle", graph),
        "lite": partial(time_peer, peers / "lite", "lite", legacy),
        "onnxslim": partial(time_peer, peers / "ov", "onnxslim", onnx),
    }


def best_times(timers: dict[str, Timer], rounds: int) -> dict[str, float]:
    best: dict[str, float] = {}
    for name in (["opt", "copy"] * TURNS + list(PEERS)) * rounds:
        with tempfile.TemporaryDirectory() as work:
            if (seconds := timers[name](Path(work))) is not None:
                best[name] = min(seconds, best.get(name, seconds))
    return best


def graph_in(folder: Path) -> Path:
    for weights in folder.glob("*.pdiparams"):
        for suffix in (".json", ".pdmodel"):
            if weights.with_suffix(suffix).exists():
                return weights.with_suffix(suffix)
    raise SystemExit(f"{folder} holds no graph with a weight file")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("passforge", type=Path)
    parser.add_argument("models", type=Path, nargs="+", help="folders that each hold a graph and its weights")
    parser.add_argument("--peers", type=Path, default=Path.home() / ".cache/passforge-peers", help="their Pythons")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print(f"| Model | `opt`, ms | {' | '.join(PEERS.values())} | `opt` over a copy |\n|---|{'--:|' * (len(PEERS) + 2)}")
    for folder in options.models:
        graph = graph_in(folder)
        with tempfile.TemporaryDirectory() as exports:
            best = best_times(timers_for(options.passforge, options.peers, graph, Path(exports)), options.rounds)
        ours = best["opt"]
        ratios = " | ".join(f"{best[peer] / ours:.1f}" if peer in best else "fails" for peer in PEERS)
        print(f"| {folder.name} | {ours * 1000:.1f} | {ratios} | {ours / best['copy']:.1f} |", flush=True)


if __name__ == "__main__":
    main()
