"""Prints the results of race.py as the table of docs/performance.md, and draws them as its chart."""

import statistics
from pathlib import Path
from typing import NamedTuple

import matplotlib.pyplot as plt

FIGURES = {"run": "Warm run", "cold": "Cold start", "memory": "Peak memory"}
PEERS = {"paddle": "Paddle", "onnxruntime": "ORT", "openvino": "OV"}


class Result(NamedTuple):
    ours: float
    ratio: float
    best_peer: str


Race = dict[str, dict[str, Result]]  # by model, and then by figure


def print_table(races: dict[int, Race]) -> None:
    print("| Model | Threads | Warm run, ms | Ratio | Best peer | Cold, ms | Ratio | Peak MiB | Ratio |")
    print("|---|--:|--:|--:|---|--:|--:|--:|--:|")
    for threads, race in races.items():
        for model, results in race.items():
            run, cold, memory = (results[figure] for figure in FIGURES)
            print(
                f"| `{model}` | {threads} | {run.ours:.3g} | {run.ratio:.2f} | {PEERS[run.best_peer]} "
                f"| {cold.ours:.0f} | {cold.ratio:.1f} | {memory.ours:.0f} | {memory.ratio:.1f} |"
            )
        means = [statistics.geometric_mean(results[figure].ratio for results in race.values()) for figure in FIGURES]
        print("| **Geometric mean** | {} | | **{:.2f}** | | | **{:.1f}** | | **{:.1f}** |".format(threads, *means))


def draw_chart(races: dict[int, Race], path: Path) -> None:
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "0", "font.size": 9, "font.family": "sans-serif"})
    models = [model for model in races[min(races)] if all(model in race for race in races.values())]
    height = 0.8 / len(races)
    chart, panels = plt.subplots(1, len(FIGURES), sharey=True, figsize=(10, 4.6), layout="constrained")
    for panel, (figure, title) in zip(panels, FIGURES.items(), strict=True):
        for place, (threads, race) in enumerate(races.items()):
            ratios = [race[model][figure].ratio for model in models]
            rows = [row - 0.4 + place * height for row in range(len(models))]
            bars = panel.barh(rows, ratios, height, align="edge", label=f"{threads} thread{'s' * (threads > 1)}")
            panel.bar_label(bars, fmt="%.2f" if figure == "run" else "%.1f", padding=2, fontsize=7)
        panel.axvline(1, color="black", linewidth=0.8)
        panel.set(title=title, yticks=range(len(models)), yticklabels=models, ylim=(len(models) - 0.5, -0.5))
        panel.margins(x=0.15)
        panel.spines[["top", "right"]].set_visible(False)
    chart.supxlabel("The best peer's figure over Passforge's; beyond the line, Passforge leads", fontsize=9)
    panels[-1].legend(frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    chart.savefig(path, metadata={"Date": None, "Creator": None} if path.suffix == ".svg" else None)
