"""Times whole models in Passforge, Paddle Inference, ONNX Runtime and OpenVINO. bench/compare starts it.

All take turns, and each one's best round counts. A peer that fails or gives a wrong first output is left out.
Passforge must get every output right.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from models import BENCH, PASSFORGE, Case, add_sources_argument, find_cases
from peers import Entry, entries_for
from race_report import FIGURES, Race, Result, draw_chart, print_table
from readers import difference

Figures = dict[str, float]  # by the keys of FIGURES
Command = Callable[[int], list[str | Path]]  # takes the number of warm runs; with 0, the process runs the model once
ROUND_MS = 1000  # that the warm runs of one round take, about
PEER_TOLERANCE = 1e-2


class Failure(Exception):
    pass


def run_process(command: list[str | Path]) -> tuple[Figures, str]:
    """GNU time gives the peak memory, because the figure for a direct child would include this process's."""
    start = time.perf_counter()
    done = subprocess.run(["time", "--format=\n%M", *command], capture_output=True, text=True, errors="replace")
    milliseconds = 1e3 * (time.perf_counter() - start)
    *messages, peak_kib = done.stderr.split()
    if done.returncode:
        raise Failure(" ".join(messages)[-200:])
    return {"cold": milliseconds, "memory": int(peak_kib) / 1024}, done.stdout


def improve(best: Figures, command: Command) -> None:
    """Runs one round, and keeps the least of each figure."""
    repeats = min(200, max(5, int(ROUND_MS / best.get("run", ROUND_MS))))
    (median,) = re.findall(r'"median_ms": *([^,}\s]+)', run_process(command(repeats))[1])
    for figure, value in (run_process(command(0))[0] | {"run": float(median)}).items():
        best[figure] = min(value, best.get(figure, value))


def our_command(case: Case, threads: int, repeats: int) -> list[str | Path]:
    verb = ["bench", f"--repeat={repeats}", "--json"] if repeats else ["run"]
    return [PASSFORGE, *verb, case.graph, f"--threads={threads}", *case.input_flags()]


def peer_command(case: Case, threads: int, output: Path, entry: Entry, repeats: int) -> list[str | Path]:
    inputs = [f"{name}={file}" for name, file in case.inputs.items()]
    script = BENCH / "peer_race.py"
    return [entry.python, "-B", script, entry.peer, entry.graph, str(threads), str(repeats), output, *inputs]


def check_output(case: Case, index: int, file: Path, tolerance: float) -> None:
    rule = case.rules.get(str(index), "values")
    if how := difference(np.load(file), np.load(case.outputs[index]), rule, max(tolerance, case.tolerance)):
        raise Failure(f"output {index} {how}")


def race(case: Case, threads: int, rounds: int, work: Path) -> dict[str, Result]:
    """Our result for each figure. It is empty if no peer can run the model."""
    run_process([*our_command(case, threads, 0), "--output-dir", work])
    for index in range(len(case.outputs)):
        check_output(case, index, work / f"output_{index}.npy", 0)

    theirs: dict[Entry, Figures] = {entry: {} for entry in entries_for(case)}
    ours: Figures = {}
    output, bare_python = work / "peer.npy", []
    for _ in range(rounds):
        improve(ours, partial(our_command, case, threads))
        for entry in list(theirs):
            try:
                improve(theirs[entry], partial(peer_command, case, threads, output, entry))
                check_output(case, 0, output, PEER_TOLERANCE)
                bare_python.append(run_process(peer_command(case, threads, output, entry._replace(peer="none"), 0))[0])
            except Failure as error:
                print(f"{case.name}: {entry.peer} on {entry.graph.name} is left out: {error}", file=sys.stderr)
                del theirs[entry]

    results = {}
    for figure in FIGURES if theirs else ():
        winner = min(theirs, key=lambda entry: theirs[entry][figure])
        python_alone = min(figures.get(figure, 0) for figures in bare_python)
        results[figure] = Result(ours[figure], (theirs[winner][figure] - python_alone) / ours[figure], winner.peer)
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_sources_argument(parser)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--threads", type=int, action="append", help="1 and 2, unless given")
    parser.add_argument("--chart", type=Path, help="the picture to draw the ratios in")
    options = parser.parse_args()
    races: dict[int, Race] = {threads: {} for threads in options.threads or (1, 2)}
    for case in find_cases(options.sources):
        for threads, results in races.items():
            with tempfile.TemporaryDirectory() as work:
                try:
                    result = race(case, threads, options.rounds, Path(work))
                except Failure as error:
                    raise SystemExit(f"Passforge fails on {case.name}: {error}") from error
            if result:
                results[case.name] = result
                print(f"{case.name}, --threads={threads}: warm ratio {result['run'].ratio:.2f}", file=sys.stderr)
    if not all(races.values()):
        raise SystemExit("No peer can run any of the models.")
    print_table(races)
    if options.chart:
        draw_chart(races, options.chart)


if __name__ == "__main__":
    main()
