"""Writes prepared models for targets, and runs them in the real readers against Paddle's outputs.

check_targets.py PASSFORGE FOLDER              the pairs in PROMISED, each of which must agree
check_targets.py --models                      the models that those need
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import readers

SECONDS = 300
MOBILE_OCR = "pir_ppocrv4_mobile_det pir_ppocrv4_mobile_rec pir_ppocrv5_mobile_rec pir_lcnet_x0_25_textline_ori"
VERSION_4 = "pir_resnet50 pir_bert_6x768 pir_swin_tiny"
PROMISED = {
    "openvino": f"{MOBILE_OCR} pir_ppocrv5_server_det {VERSION_4}",
    "lite": f"{MOBILE_OCR} ppocrv3_det ppocr_mobile_v2_cls",
    "paddle-3.0": f"{VERSION_4} pir_decoder_loop",
    "paddle2onnx": "ppocrv3_det ppocr_mobile_v2_cls humansegv2_lite_portrait",
}


def outcome(passforge, folder, target, words):
    """None if the reader gives Paddle's outputs; or else a word for what went wrong, and the details."""
    case = json.loads((folder / "case.json").read_text())
    run, reader = case["runs"][0], readers.get(target)
    inputs = {name: np.load(folder / file) for name, file in run["inputs"].items()}
    if words[-1] == "--input-shape":
        words = words[:-1] + [f"--input-shape={name}={','.join(map(str, x.shape))}" for name, x in inputs.items()]
    with tempfile.TemporaryDirectory() as work:
        graph = Path(work) / f"model{reader.suffix}"
        done = subprocess.run(
            [passforge, *words, folder, "-o", graph, "--target", target], capture_output=True, text=True
        )
        if done.returncode:
            return "lacks " + ", ".join(dict.fromkeys(re.findall(r"^  (\S+) \(\d+\)", done.stderr, re.M))), done.stderr
        expected, tolerance = [np.load(folder / file) for file in run["outputs"]], case.get("tolerance", 1e-4)
        problem = reader.check(graph, inputs, expected, run.get("lod"), case.get("compare"), tolerance, SECONDS)
    return problem and ("differs" if problem.kind == "differs" else "fails", problem.message)


def check_promises(passforge, prepared):
    failures = 0
    for target, models in PROMISED.items():
        try:
            readers.get(target)
        except readers.Unavailable as error:
            print(target, "skipped:", error)
            continue
        for model in models.split():
            words = ["opt", "--input-shape"] if target == "paddle2onnx" else ["convert"]
            wrong = outcome(passforge, prepared / model, target, words)
            failures += bool(wrong)
            print(target, model, *(wrong or ["agrees"]), flush=True)
    return failures


if __name__ == "__main__":
    if sys.argv[1] == "--models":
        print(*sorted({model for models in PROMISED.values() for model in models.split()}))
    else:
        sys.exit(check_promises(sys.argv[1], Path(sys.argv[2])) > 0)
