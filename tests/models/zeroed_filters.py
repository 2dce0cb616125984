#!/usr/bin/env python3
"""Zeroes one filter of a model at a time, and checks that `passforge verify` calls no such copy equal."""

import argparse
import collections
import math
import random
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

VERDICTS = {0: "agree", 1: "differ", 3: "inconclusive"}
WEIGHT = re.compile(r"^ *(%\S+) = weight @(\d+) : f32\[([\d,]+)\]", re.MULTILINE)
CONVOLUTION = re.compile(r"= \w*conv2d(_transpose)?\(\S+, (%[^,)]+)")
FLOAT_BYTES = 4


def filters_by_weight(text):
    """For each convolution's weight, the byte ranges that each of its output channels has."""
    weights = {name: (int(offset), shape) for name, offset, shape in WEIGHT.findall(text)}
    found = {}
    for transposed, name in CONVOLUTION.findall(text):
        offset, shape = weights[name]
        dims = [int(size) for size in shape.split(",")]
        runs, channels = (dims[0], dims[1]) if transposed else (1, dims[0])
        length = math.prod(dims) // runs // channels * FLOAT_BYTES
        found[name] = [
            [(offset + (run * channels + channel) * length, length) for run in range(runs)]
            for channel in range(channels)
        ]
    return found


def zeroed(weights, ranges):
    damaged = bytearray(weights)
    for start, length in ranges:
        damaged[start : start + length] = bytes(length)
    return damaged


def is_zero(weights, ranges):
    return not any(any(memoryview(weights)[start : start + length].cast("f")) for start, length in ranges)


def sweep(options, folder):
    sound, damaged = folder / "sound/model.pfir", folder / "damaged/model.pfir"
    subprocess.run(
        [options.passforge, "opt", options.model, "-o", sound, "--passes", ""], check=True, capture_output=True
    )
    shutil.copytree(sound.parent, damaged.parent)
    weights = sound.with_suffix(".pfweights").read_bytes()
    command = [options.passforge, "verify", sound, damaged, "--input-shape", options.shape, "--threads", "1"]
    chooser = random.Random(options.seed)
    counts = collections.Counter()
    for name, filters in filters_by_weight(sound.read_text()).items():
        for channel in chooser.sample(range(len(filters)), min(options.each, len(filters))):
            if is_zero(weights, filters[channel]):
                counts["already zero"] += 1
                continue
            damaged.with_suffix(".pfweights").write_bytes(zeroed(weights, filters[channel]))
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            verdict = VERDICTS.get(done.returncode)
            verdict = verdict if done.stderr.startswith(f"verify: {verdict}") else "error"
            counts[verdict] += 1
            if verdict in ("agree", "error"):
                print(f"filter {channel} of {name}: {done.stderr}", end="")
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("passforge")
    parser.add_argument("model")
    parser.add_argument("--each", type=int, default=1, help="filters to try of each convolution")
    parser.add_argument("--shape", default="x=1,3,32,32")
    parser.add_argument("--seed", type=int, default=0)
    with tempfile.TemporaryDirectory() as folder:
        counts = sweep(parser.parse_args(), Path(folder))
    print(", ".join(f"{count} {verdict}" for verdict, count in counts.most_common()))
    return 1 if counts["agree"] or counts["error"] or not counts["differ"] else 0


if __name__ == "__main__":
    sys.exit(main())
