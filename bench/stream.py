"""Times a stream of 1,000 images of changing sizes, as OCR sees, beside each peer, and follows its memory.

bench/compare starts it. It takes the first text detector and the first text recogniser among the models. Each stream
ends with its case's own input, and a peer that gets that wrong is left out.
"""

import argparse
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from models import BENCH, PASSFORGE, Case, add_sources_argument, find_cases
from peers import TITLES, entries_for

COUNT = 1000
LINE_HEIGHT = 48
Size = tuple[int, int]


class Stream(NamedTuple):
    seconds: float
    peak_mib: list[float]  # after each image


def page_sizes() -> list[Size]:
    """Detectors are given multiples of 32."""
    draw = random.Random(0)
    return [(32 * draw.randint(4, 24), 32 * draw.randint(4, 24)) for _ in range(COUNT - 1)]


def line_sizes() -> list[Size]:
    return [(LINE_HEIGHT, width) for width in random.Random(0).sample(range(32, 32 + COUNT), COUNT - 1)]


def kind_of(case: Case) -> str | None:
    """A detector maps a page to one channel of the same size. A recogniser maps a line to a sequence of scores."""
    x, y = (np.load(file, "r").shape for file in (next(iter(case.inputs.values())), case.outputs[0]))
    if len(case.inputs) != 1 or len(x) != 4 or x[:2] != (1, 3):
        return None
    return "detector" if y == (1, 1, *x[2:]) else "recogniser" if x[2] == LINE_HEIGHT and len(y) == 3 else None


def run_stream(command: list[str | Path], case: Case, sizes: list[Size]) -> Stream | None:
    image, expected = np.load(next(iter(case.inputs.values()))), np.load(case.outputs[0])
    sizes = [*sizes, image.shape[2:]]
    with tempfile.TemporaryDirectory() as work:
        pixels, last = Path(work, "pixels.npy"), Path(work, "last.npy")
        np.save(pixels, np.resize(image, max(3 * height * width for height, width in sizes)))
        lines = "".join(f"{height} {width}\n" for height, width in sizes)
        done = subprocess.run([*command, pixels, "1", last], input=lines, capture_output=True, text=True)
        if done.returncode or np.abs(np.load(last) - expected).max() > 1e-2 * np.abs(expected).max():
            cause = done.stderr[-200:] if done.returncode else "its output is wrong"
            print(f"{case.name}: {' '.join(map(str, command))} is left out: {cause}", file=sys.stderr)
            return None
    rows = [line.split()[1:] for line in done.stdout.splitlines() if line.startswith("@ ")]
    return Stream(sum(float(row[0]) for row in rows) / 1e3, [float(row[1]) / 1024 for row in rows])


def table_row(case: Case, sizes: list[Size]) -> str:
    largest = max(sizes, key=lambda size: size[0] * size[1])
    ours, alone = (run_stream([PASSFORGE.with_name("stream"), case.graph], case, some) for some in (sizes, [largest]))
    if not ours or not alone:
        raise SystemExit(1)
    theirs: dict[str, Stream | None] = dict.fromkeys(TITLES)
    for peer, python, graph in entries_for(case):
        command: list[str | Path] = [python, "-B", BENCH / "peer_stream.py", peer, *case.inputs, graph]
        theirs[peer] = theirs[peer] or run_stream(command, case, sizes)
    best = min((stream.seconds for stream in theirs.values() if stream), default=np.nan)
    cells = [f"{one.seconds:.1f} s, {one.peak_mib[-1]:.0f} MiB" if one else "fails" for one in (ours, *theirs.values())]
    memory = [f"{mib:.0f}" for mib in (ours.peak_mib[COUNT // 10], ours.peak_mib[COUNT // 2], alone.peak_mib[-1])]
    return f"| {' | '.join([f'`{case.name}`', *cells, f'{best / ours.seconds:.2f}', *memory])} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_sources_argument(parser)
    cases = find_cases(parser.parse_args().sources)
    titles = ["Model", "Passforge", *TITLES.values(), "Ratio", "Our MiB after 100", "After 500", "Largest alone"]
    print(f"| {' | '.join(titles)} |\n|---|{'--:|' * (len(titles) - 1)}")
    for kind, sizes in (("detector", page_sizes()), ("recogniser", line_sizes())):
        if case := next((case for case in cases if kind_of(case) == kind), None):
            print(table_row(case, sizes), flush=True)
        else:
            print(f"None of the models is a text {kind}.", file=sys.stderr)


if __name__ == "__main__":
    main()
