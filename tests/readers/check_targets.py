"""Writes prepared models for targets, and runs them in the real readers against Paddle's outputs.

check_targets.py PASSFORGE FOLDER              the pairs in PROMISED, each of which must agree
check_targets.py --models                      the models that those need
check_targets.py PASSFORGE FOLDER --table [TARGET,... [MODEL...]]     every pair, as the table in docs/targets.md
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from reader import Reader, ReaderError

PEERS = Path(os.environ.get("PF_PEERS", Path.home() / ".cache/passforge-peers"))
TARGETS = {  # the output's ending, and the readers that it goes through
    "paddle-2.6": (".pdmodel", [("p2", "paddle")]),
    "paddle-3.0": (".json", [("p30", "paddle")]),
    "paddle-3.3": (".json", [("p3", "paddle")]),
    "openvino": (".pdmodel", [("ov", "openvino")]),
    "lite": (".pdmodel", [("lite", "lite")]),
    "paddle2onnx": (".json", [("p30", "paddle2onnx"), ("ov", "onnxruntime")]),
}
MOBILE_OCR = "pir_ppocrv4_mobile_det pir_ppocrv4_mobile_rec pir_ppocrv5_mobile_rec pir_lcnet_x0_25_textline_ori"
VERSION_4 = "pir_resnet50 pir_bert_6x768 pir_swin_tiny"
PROMISED = {
    "openvino": f"{MOBILE_OCR} pir_ppocrv5_server_det {VERSION_4}",
    "lite": f"{MOBILE_OCR} ppocrv3_det ppocr_mobile_v2_cls",
    "paddle-3.0": f"{VERSION_4} pir_decoder_loop",
    "paddle2onnx": "ppocrv3_det ppocr_mobile_v2_cls humansegv2_lite_portrait",
}
READERS = {pair: Reader(PEERS / pair[0] / "bin/python", pair[1]) for _, pairs in TARGETS.values() for pair in pairs}


def agrees(got, want, rule, tolerance):
    if rule == "ignore":
        return True
    if rule == "rows" and got.ndim == 2 and got.shape[1] == want.shape[1]:  # Near-equal scores may change places.
        close = (np.abs(got[:, None] - want[None]) <= tolerance * np.abs(want).max(0) + 1e-7).all(2)
        return min(close.any(0).sum(), close.any(1).sum()) >= 0.95 * max(len(got), len(want))
    if got.shape != want.shape:
        return False
    if rule in ("shape", "count"):
        return rule == "shape" or np.allclose(got, want, rtol=0.05)
    bound = tolerance * np.abs(want).max() + 1e-7 if want.dtype.kind == "f" else 0
    return bool(np.abs(got.astype(float) - want.astype(float)).max() <= bound)


def outcome(passforge, folder, target, words):
    """None if the reader gives Paddle's outputs; or else a word for what went wrong, and the details."""
    case = json.loads((folder / "case.json").read_text())
    run, (ending, readers) = case["runs"][0], TARGETS[target]
    inputs = {name: np.load(folder / file) for name, file in run["inputs"].items()}
    if words[-1] == "--input-shape":
        words = words[:-1] + [f"--input-shape={name}={','.join(map(str, x.shape))}" for name, x in inputs.items()]
    with tempfile.TemporaryDirectory() as work:
        graph = Path(work) / f"model{ending}"
        done = subprocess.run(
            [passforge, *words, folder, "-o", graph, "--target", target], capture_output=True, text=True
        )
        if done.returncode:
            return "lacks " + ", ".join(dict.fromkeys(re.findall(r"^  (\S+) \(\d+\)", done.stderr, re.M))), done.stderr
        try:
            outputs = [READERS[pair].run(graph, inputs, run.get("lod")) for pair in readers][-1]
        except ReaderError as error:
            return "fails", str(error)
    for i, file in enumerate(run["outputs"]):
        want, rule = np.load(folder / file), case.get("compare", {}).get(str(i))
        if i >= len(outputs) or not agrees(outputs[i], want, rule, case.get("tolerance", 1e-4)):
            return "differs", f"output {i}"
    return None


def check_promises(passforge, prepared):
    failures = 0
    for target, models in PROMISED.items():
        if not all((PEERS / peer / "ready").exists() for peer, _ in TARGETS[target][1]):
            print(target, "skipped: its reader is not installed")
            continue
        for model in models.split():
            words = ["opt", "--input-shape"] if target == "paddle2onnx" else ["convert"]
            wrong = outcome(passforge, prepared / model, target, words)
            failures += bool(wrong)
            print(target, model, *(wrong or ["agrees"]), flush=True)
    return failures


def cell(passforge, folder, target):
    for words, word in ((["convert"], "yes"), (["opt"], "opt"), (["opt", "--input-shape"], "fixed")):
        wrong = outcome(passforge, folder, target, words)
        if not wrong:
            return word
        print(folder.name, target, *words, *wrong, file=sys.stderr)
    return wrong[0]


def print_table(passforge, prepared, targets="", *models):
    targets = targets.split(",") if targets else list(TARGETS)
    print(f"| Model | {' | '.join(targets)} |\n{'|---' * (len(targets) + 1)}|")
    for model in models or sorted(case.parent.name for case in prepared.glob("*/case.json")):
        print(
            f"| `{model}` | {' | '.join(cell(passforge, prepared / model, target) for target in targets)} |", flush=True
        )


if __name__ == "__main__":
    if sys.argv[1] == "--models":
        print(*sorted({model for models in PROMISED.values() for model in models.split()}))
    elif sys.argv[3:4] == ["--table"]:
        print_table(sys.argv[1], Path(sys.argv[2]), *sys.argv[4:])
    else:
        sys.exit(check_promises(sys.argv[1], Path(sys.argv[2])) > 0)
