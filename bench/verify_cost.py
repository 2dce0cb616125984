#!/usr/bin/env python3
"""Prints what `verify` costs, as a multiple of one optimised run of both models.

Each model is compared with what the default pipeline makes of it. Times are CPU seconds of whole processes on one
thread, the least of a few rounds. A run is `bench`'s time for one more repeat; loading is the rest of `run`.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from measure import measure
from models import PASSFORGE, Case, add_sources_argument, find_cases

MOST_RUNS = 5
REPEATED_SECONDS = 0.3


def report(case: Case, flags: list[str], rounds: int) -> bool:
    def seconds(*command: str | Path) -> float:
        return min(measure(PASSFORGE, *command, *flags, "--threads=1").cpu_seconds for _ in range(rounds))

    with tempfile.TemporaryDirectory() as work:
        model, result = case.graph, Path(work, "model.json" if case.is_pir else "model.pdmodel")
        measure(PASSFORGE, "opt", model, "-o", result)
        runs = loading = 0.0
        for each in (model, result):
            whole = seconds("run", each)
            repeats = min(100, int(REPEATED_SECONDS / whole) + 1)
            more = seconds("bench", each, f"--repeat={1 + repeats}") - seconds("bench", each, "--repeat=1")
            runs += max(more, 1e-6) / repeats
            loading += whole - more / repeats
        verify = seconds("verify", model, result)
    ratio = max(verify - loading, 0) / runs
    print(f"| {case.name} | {runs:.3f} | {loading:.3f} | {verify:.3f} | {ratio:.1f} |", flush=True)
    return ratio <= MOST_RUNS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_sources_argument(parser)
    parser.add_argument("--input", action="append", help="as for `verify`, instead of a case's own")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    given = [f"--input={assignment}" for assignment in options.input or []]
    print("| Model | Both runs | Loading both | `verify` | Runs, after loading |\n|---|--:|--:|--:|--:|")
    within = [report(case, given or case.input_flags(), options.rounds) for case in find_cases(options.sources)]
    return not all(within)


if __name__ == "__main__":
    sys.exit(main())
