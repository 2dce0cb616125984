"""Turns what `race` printed at one thread and at two into the table and the chart of docs/performance.md.

Usage: race_report.py ONE_THREAD.txt TWO_THREADS.txt CHART.svg
"""

import re
import statistics
import sys
from pathlib import Path
from typing import NamedTuple

import matplotlib.pyplot as plt

FIGURES = {"run": "Warm run", "cold": "Cold start", "memory": "Peak memory"}
PEERS = {"paddle": "Paddle", "onnxruntime": "ORT", "openvino": "OV", "openvino-onnx": "OV"}


class Result(NamedTuple):
    ours: float
    ratio: float
    best_peer: str


Race = dict[str, dict[str, Result]]  # by model, and then by figure


def read_race(path: str) -> Race:
    race: Race = {}
    for model, figure, rest in re.findall(
        r"(?m)^(\S+) (run|cold|memory) \(\w+\): (.* ratio .*)$", Path(path).read_text()
    ):
        numbers = {who: float(number) for who, number in re.findall(r"(\S+) (\S+)", rest)}
        ours, ratio = numbers.pop("passforge"), numbers.pop("ratio")
        race.setdefault(model, {})[figure] = Result(ours, ratio, PEERS[min(numbers, key=numbers.__getitem__)])
    return race


def print_table(races: list[Race]) -> None:
    print("| Model | Threads | Warm run, ms | Ratio | Best peer | Cold, ms | Ratio | Peak MiB | Ratio |")
    print("|---|--:|--:|--:|---|--:|--:|--:|--:|")
    for threads, race in enumerate(races, 1):
        for model, results in race.items():
            run, cold, memory = (results[figure] for figure in FIGURES)
            print(
                f"| `{model}` | {threads} | {run.ours:.3g} | {run.ratio:.2f} | {run.best_peer} "
                f"| {cold.ours:.0f} | {cold.ratio:.1f} | {memory.ours:.0f} | {memory.ratio:.1f} |"
            )
        means = [statistics.geometric_mean(results[figure].ratio for results in race.values()) for figure in FIGURES]
        print("| **Geometric mean** | {} | | **{:.2f}** | | | **{:.1f}** | | **{:.1f}** |".format(threads, *means))


def draw_chart(races: list[Race], path: str) -> None:
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "0", "font.size": 9, "font.family": "sans-serif"})
    models = list(races[0])
    chart, panels = plt.subplots(1, len(FIGURES), sharey=True, figsize=(10, 4.6), layout="constrained")
    for panel, (figure, title) in zip(panels, FIGURES.items(), strict=True):
        for shift, race, label in zip((-0.2, 0.2), races, ("1 thread", "2 threads"), strict=True):
            ratios = [race[model][figure].ratio for model in models]
            bars = panel.barh([row + shift for row in range(len(models))], ratios, 0.4, label=label)
            panel.bar_label(bars, fmt="%.2f" if figure == "run" else "%.1f", padding=2, fontsize=7)
        panel.axvline(1, color="black", linewidth=0.8)
        panel.set(title=title, yticks=range(len(models)), yticklabels=models, ylim=(len(models) - 0.5, -0.5))
        panel.margins(x=0.15)
        panel.spines[["top", "right"]].set_visible(False)
    chart.supxlabel("The best peer's figure over Passforge's; beyond the line, Passforge leads", fontsize=9)
    panels[-1].legend(frameon=False)
    chart.savefig(path, metadata={"Date": None, "Creator": None} if path.endswith(".svg") else None)


if __name__ == "__main__":
    both = [read_race(path) for path in sys.argv[1:3]]
    print_table(both)
    draw_chart(both, sys.argv[3])
