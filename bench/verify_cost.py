#!/usr/bin/env python3
"""Prints what `verify` costs, as a multiple of one optimised run of both models.

Each model is compared with what the default pipeline makes of it. Times are CPU seconds of whole processes on one
thread, the least of a few rounds. A run is `bench`'s time for one more repeat; loading is the rest of `run`.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import measure

MOST_RUNS = 5
REPEATED_SECONDS = 0.3


def input_flags(model: Path) -> list[str]:
    """The inputs of a case folder's first run. Other models get noise."""
    case = model / "case.json"
    run = json.loads(case.read_text())["runs"][0] if case.exists() else {"inputs": {}}
    flags = [f"--input={name}={model / file}" for name, file in run["inputs"].items()]
    return flags + [f"--lod={name}={offsets}" for name, offsets in run.get("lod", {}).items()]


def suffix_of(passforge: Path, model: Path) -> str:
    facts = json.loads(subprocess.check_output([passforge, "inspect", model, "--json"]))
    return ".json" if facts["format"] == "pir" else ".pdmodel"


def report(passforge: Path, model: Path, flags: list[str], rounds: int) -> bool:
    def seconds(*command: str | Path) -> float:
        return min(measure(passforge, *command, *flags, "--threads=1").cpu_seconds for _ in range(rounds))

    with tempfile.TemporaryDirectory() as work:
        result = Path(work, "model" + suffix_of(passforge, model))
        measure(passforge, "opt", model, "-o", result)
        runs = loading = 0.0
        for each in (model, result):
            whole = seconds("run", each)
            repeats = min(100, int(REPEATED_SECONDS / whole) + 1)
            more = seconds("bench", each, f"--repeat={1 + repeats}") - seconds("bench", each, "--repeat=1")
            runs += max(more, 1e-6) / repeats
            loading += whole - more / repeats
        verify = seconds("verify", model, result)
    ratio = max(verify - loading, 0) / runs
    print(f"| {model.name} | {runs:.3f} | {loading:.3f} | {verify:.3f} | {ratio:.1f} |", flush=True)
    return ratio <= MOST_RUNS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("passforge", type=Path)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--input", action="append", help="as for `verify`, instead of a case's own")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    given = [f"--input={assignment}" for assignment in options.input or []]
    print("| Model | Both runs | Loading both | `verify` | Runs, after loading |\n|---|--:|--:|--:|--:|")
    within = [report(options.passforge, model, given or input_flags(model), options.rounds) for model in options.models]
    return not all(within)


if __name__ == "__main__":
    sys.exit(main())
