"""Times a stream of 1,000 images of changing sizes, as OCR sees, beside each peer, and follows its memory.

Usage: stream.py STREAM_PROGRAM PEERS_FOLDER THREADS DETECTOR_CASE RECOGNISER_CASE

The cases need the ONNX exports that `race` leaves. Each stream ends with its case's own input, and whoever gets that
wrong is left out.
"""

import random
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from optimisers import graph_in

COUNT = 1000
PEERS = {"paddle": "Paddle", "onnxruntime": "ONNX Runtime", "openvino": "OpenVINO"}
Size = tuple[int, int]


class Stream(NamedTuple):
    seconds: float
    peak_mib: list[float]  # after each image


def page_sizes() -> list[Size]:
    """Detectors are given multiples of 32."""
    draw = random.Random(0)
    return [(32 * draw.randint(4, 24), 32 * draw.randint(4, 24)) for _ in range(COUNT - 1)]


def line_sizes() -> list[Size]:
    return [(48, width) for width in random.Random(0).sample(range(32, 32 + COUNT), COUNT - 1)]


def follow(command: list[str | Path], case: Path, threads: str, sizes: list[Size], room: int) -> Stream | None:
    image, expected = np.load(case / "run0_in0.npy"), np.load(case / "run0_out0.npy")
    with tempfile.TemporaryDirectory() as work:
        pixels, last = Path(work, "pixels.npy"), Path(work, "last.npy")
        np.save(pixels, np.resize(image, max(room, image.size)))
        typed = "".join(f"{height} {width}\n" for height, width in [*sizes, image.shape[2:]])
        words = [*command, graph_in(case), pixels, threads, last]
        done = subprocess.run(words, input=typed, capture_output=True, text=True)
        if done.returncode or np.abs(np.load(last) - expected).max() > 1e-2 * np.abs(expected).max():
            print(f"{case.name}: {command[-1]} is left out: {done.stderr[-200:] or 'a wrong output'}", file=sys.stderr)
            return None
    rows = [line.split()[1:] for line in done.stdout.splitlines() if line.startswith("@ ")]
    return Stream(sum(float(row[0]) for row in rows) / 1e3, [float(row[1]) / 1024 for row in rows])


def compare(program: str, peers: Path, threads: str, case: Path, sizes: list[Size]) -> str:
    largest = max(sizes, key=lambda size: size[0] * size[1])
    room = 3 * largest[0] * largest[1]
    ours, alone = (follow([program], case, threads, some, room) for some in (sizes, [largest]))
    if not ours or not alone:
        raise SystemExit(1)
    script, paddle = Path(__file__).with_name("peer_stream.py"), "p3" if graph_in(case).suffix == ".json" else "p2"
    theirs = {}
    for peer in PEERS:
        python = peers / (paddle if peer == "paddle" else "ov") / "bin/python"
        theirs[peer] = follow([python, "-B", script, peer], case, threads, sizes, room)
    best = min(stream.seconds for stream in theirs.values() if stream)
    cells = [f"{one.seconds:.1f} s, {one.peak_mib[-1]:.0f} MiB" if one else "fails" for one in (ours, *theirs.values())]
    memory = [f"{mib:.0f}" for mib in (ours.peak_mib[COUNT // 10], ours.peak_mib[COUNT // 2], alone.peak_mib[-1])]
    return f"| {' | '.join([case.name, *cells, f'{best / ours.seconds:.2f}', *memory])} |"


def main(program: str, peers: str, threads: str, detector: str, recogniser: str) -> None:
    titles = ["Model", "Passforge", *PEERS.values(), "Ratio", "Our MiB after 100", "After 500", "Largest alone"]
    print(f"| {' | '.join(titles)} |\n|---|{'--:|' * (len(titles) - 1)}")
    for case, sizes in ((detector, page_sizes()), (recogniser, line_sizes())):
        print(compare(program, Path(peers), threads, Path(case), sizes), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
