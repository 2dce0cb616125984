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
from models import BENCH, PASSFORGE, Case, add_sources_argument, find_cases, peer_python
from peers import onnx_export

Timer = Callable[[Path], float | None]  # takes an empty folder to write to; None where the peer fails
PEERS = {"paddle": "Paddle", "lite": "Paddle Lite", "onnxslim": "onnxslim"}
TURNS = 5  # how many times `opt` and the copy run in each round


def succeeds(*command: str | Path) -> bool:
    return subprocess.run(command, capture_output=True).returncode == 0


def time_peer(environment: str, peer: str, graph: Path | None, work: Path) -> float | None:
    ran = graph and succeeds(peer_python(environment), "-B", BENCH / "peer_optimisers.py", peer, graph, work)
    return float((work / "seconds").read_text()) if ran else None


def timers_for(case: Case, exports: Path) -> dict[str, Timer]:
    legacy = exports / "model.pdmodel" if case.is_pir else case.graph
    if case.is_pir:
        succeeds(PASSFORGE, "convert", case.graph, "-o", legacy, "--target", "lite")
    return {
        "opt": lambda work: measure(PASSFORGE, "opt", case.graph, "-o", work / case.graph.name).seconds,
        "copy": lambda work: measure("cp", "--reflink=never", case.weights, work).seconds,
        "paddle": partial(time_peer, "p3" if case.is_pir else "p2", "paddle", case.graph),
        "lite": partial(time_peer, "lite", "lite", legacy),
        "onnxslim": partial(time_peer, "onnxslim", "onnxslim", onnx_export(case)),
    }


def best_times(timers: dict[str, Timer], rounds: int) -> dict[str, float]:
    best: dict[str, float] = {}
    for name in (["opt", "copy"] * TURNS + list(PEERS)) * rounds:
        with tempfile.TemporaryDirectory() as work:
            if (seconds := timers[name](Path(work))) is not None:
                best[name] = min(seconds, best.get(name, seconds))
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_sources_argument(parser)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print(f"| Model | `opt`, ms | {' | '.join(PEERS.values())} | `opt` over a copy |\n|---|{'--:|' * (len(PEERS) + 2)}")
    for case in (case for case in find_cases(options.sources) if case.weights.exists()):
        with tempfile.TemporaryDirectory() as exports:
            best = best_times(timers_for(case, Path(exports)), options.rounds)
        ours = best["opt"]
        ratios = " | ".join(f"{best[peer] / ours:.1f}" if peer in best else "fails" for peer in PEERS)
        print(f"| `{case.name}` | {ours * 1000:.1f} | {ratios} | {ours / best['copy']:.1f} |", flush=True)


if __name__ == "__main__":
    main()
