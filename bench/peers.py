"""Which Python and which file each peer needs in order to run a case."""

import functools
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from models import Case, peer_python

EXPORTS = tempfile.TemporaryDirectory()  # noqa: SIM115 (it lasts as long as the process)
TITLES = {"paddle": "Paddle", "onnxruntime": "ONNX Runtime", "openvino": "OpenVINO"}


class Entry(NamedTuple):
    peer: str  # a key of TITLES
    python: Path
    graph: Path


@functools.cache
def onnx_export(case: Case) -> Path | None:
    """paddle2onnx's export of the model. It fails on some models beside one Paddle release and not beside another."""
    onnx = Path(tempfile.mkdtemp(dir=EXPORTS.name), "model.onnx")
    files = [f"--model_dir={case.folder}", f"--model_filename={case.graph.name}", f"--save_file={onnx}"]
    options = [f"--params_filename={case.weights.name}", "--opset_version=17", "--optimize_tool=None"]
    for environment in ("p3-onnx", "p30"):
        subprocess.run([peer_python(environment).with_name("paddle2onnx"), *files, *options], capture_output=True)
        if onnx.exists() and onnx.stat().st_size:
            return onnx
    print(f"{case.name}: paddle2onnx cannot export it, so the peers that need ONNX are left out", file=sys.stderr)
    return None


def entries_for(case: Case) -> list[Entry]:
    """OpenVINO is entered twice where it can be: with the legacy file, and with the ONNX export."""
    entries = [Entry("paddle", peer_python("p3" if case.is_pir else "p2"), case.graph)]
    if not case.is_pir:
        entries.append(Entry("openvino", peer_python("ov"), case.graph))
    if onnx := onnx_export(case):
        entries += [Entry(peer, peer_python("ov"), onnx) for peer in ("onnxruntime", "openvino")]
    return entries
