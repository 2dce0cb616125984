#!/usr/bin/env python3
"""Shows that the default pipeline takes time and memory in proportion to the size of a graph.

From a file, it measures a whole `passforge opt` that writes the same format. In memory, it measures a process that
builds the graph and optimises it. It fails if ten times the ops cost more than twice as much for each.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from measure import Cost, measure

FILE_SIZES = (1_000, 10_000, 100_000)
MEMORY_SIZES = (10_000, 100_000, 1_000_000)
MOST_GROWTH = 2


def cost_of(programs: Path, source: str, ops: int, rounds: int) -> Cost:
    with tempfile.TemporaryDirectory() as work:
        command: list[str | Path] = [programs / "long_graph", str(ops)]
        if source != "memory":
            measure(*command, f"{work}/before{source}")
            command = [programs / "passforge", "opt", f"{work}/before{source}", "-o", f"{work}/after{source}"]
        return min((measure(*command) for _ in range(rounds)), key=lambda cost: cost.cpu_seconds)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="the bin folder of a build with -DPF_BENCH=ON")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print("| Source | Ops | CPU seconds | µs an op | Peak MiB | KiB an op |\n|---|--:|--:|--:|--:|--:|")
    linear = True
    for source in (".pdmodel", ".json", ".pfir", "memory"):
        last = (float("inf"), float("inf"))
        for ops in MEMORY_SIZES if source == "memory" else FILE_SIZES:
            cost = cost_of(options.programs, source, ops, options.rounds)
            each = (cost.cpu_seconds / ops * 1e6, cost.peak_bytes / ops / 1024)
            linear &= all(now <= MOST_GROWTH * before for now, before in zip(each, last, strict=True))
            last = each
            figures = f"{cost.cpu_seconds:.2f} | {each[0]:.1f} | {cost.peak_bytes / 2**20:.0f} | {each[1]:.1f}"
            print(f"| {source} | {ops:,} | {figures} |", flush=True)
    print("The cost is linear." if linear else "The cost of an op grows with the graph.")
    return not linear


if __name__ == "__main__":
    sys.exit(main())
