#!/usr/bin/env python3
"""Checks that `opt` leaves no more compute ops than paddle2onnx and onnxslim do together.

Usage: op_counts.py PASSFORGE FOLDER_OF_PREPARED_MODELS

A convolution's bias add is not counted, since ONNX has it inside the convolution.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

# The model, the input shape that the peers needed, and the ops that they left.
LIMITS = [
    ("ppocr_mobile_v2_cls", "x=1,3,48,192", 125),
    ("ppocrv3_det", None, 170),
    ("humansegv2_lite_portrait", "x=1,3,144,256", 159),
    ("pir_lcnet_x0_25_textline_ori", None, 71),
]
DEFINITION = re.compile(r"^ *(%.*?) = (\w+)(?:\((.*?)\))?", re.MULTILINE)


def count_compute_ops(text):
    makers, count = {}, 0
    for result, op, operands in DEFINITION.findall(text):
        makers[result] = op
        sources = [makers.get(operand, "") for operand in operands.split(", ")]
        is_bias = op == "add" and re.search("conv[23]d", sources[0]) and sources[1] in ("weight", "constant")
        count += op not in ("input", "weight", "constant") and not is_bias
    return count


def main(passforge, folder):
    failed = False
    for model, shape, limit in LIMITS:
        with tempfile.TemporaryDirectory() as work:
            written = Path(work) / "model.pfir"
            command = [passforge, "opt", Path(folder) / model, "-o", written]
            done = subprocess.run(command + (["--input-shape", shape] if shape else []), capture_output=True, text=True)
            if done.returncode:
                return done.stderr
            count = count_compute_ops(written.read_text())
        print(f"{model}: {count} compute ops, {'over' if count > limit else 'within'} the limit of {limit}")
        failed |= count > limit
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 3 else __doc__)
