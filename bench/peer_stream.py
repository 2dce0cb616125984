"""A peer's side of stream.py, started in that peer's Python. It takes and prints what stream.c does.

Usage: peer_stream.py PEER INPUT_NAME GRAPH PIXELS.npy THREADS LAST_OUTPUT.npy
"""

import re
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
from peer_runtimes import OPENERS, open_paddle

CACHED_SHAPES = 10  # as in PaddleOCR


def peak_kib() -> int:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def main(peer: str, input_name: str, graph: str, pixel_file: str, threads: str, last_output: str) -> None:
    python_kib = peak_kib()
    pixels = np.load(pixel_file)
    opener = partial(open_paddle, cached_shapes=CACHED_SHAPES) if peer == "paddle" else OPENERS[peer]
    model = opener(Path(graph), int(threads))
    for line in sys.stdin:
        height, width = map(int, line.split())
        image = pixels[: 3 * height * width].reshape(1, 3, height, width)
        start = time.perf_counter()
        output = model({input_name: image})[0]
        print("@", 1e3 * (time.perf_counter() - start), peak_kib() - python_kib)
    np.save(last_output, output)


if __name__ == "__main__":
    main(*sys.argv[1:])
