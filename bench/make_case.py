"""Makes one case for models.py, in Paddle's Python. The expected outputs are Paddle's, with its optimisations off.

make_case.py FOLDER                    exports the network that the folder is named after
make_case.py FOLDER GRAPH PASSFORGE    links to an existing model, whose inputs `passforge inspect` describes
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import networks
import numpy as np
import paddle
from models import graph_in
from peer_runtimes import Tensors, open_paddle

RANDOM = np.random.RandomState(0)
IMAGE_SIZE, SEQUENCE_LENGTH = 224, 16  # for the dynamic dimensions of a given model


def noise(shape: list[int], dtype: str) -> Any:
    values = RANDOM.standard_normal(shape) if "float" in dtype else RANDOM.randint(0, networks.VOCABULARY, shape)
    return values.astype(dtype)


def export_network(folder: Path) -> list[Tensors]:
    paddle.seed(0)
    network = networks.build(folder.name)
    # Batch norms learn their statistics from noise. With the initial ones, the signal would vanish on its way.
    if norms := [layer for layer in network.layer.sublayers() if isinstance(layer, paddle.nn.BatchNorm2D)]:
        for norm in norms:
            norm._momentum = 0.0
        with paddle.no_grad():
            network.layer(paddle.to_tensor(noise([2, *network.shapes[-1][1:]], network.dtype)))
    network.layer.eval()
    spec = [paddle.static.InputSpec(network.declared, network.dtype, "x")]
    paddle.jit.save(paddle.jit.to_static(network.layer, spec, full_graph=True), str(folder / "model"))
    return [{"x": noise(shape, network.dtype)} for shape in network.shapes]


def input_for(port: dict[str, Any]) -> Any:
    """Noise for an image. Ones for the rest, which are valid as token ids, lengths and scale factors."""
    is_image = len(port["shape"]) >= 4
    dynamic = IMAGE_SIZE if is_image else SEQUENCE_LENGTH
    shape = [size if size >= 0 else dynamic if axis else 1 for axis, size in enumerate(port["shape"])]
    return noise(shape, port["dtype"]) if is_image else np.ones(shape, port["dtype"])


def link_model(folder: Path, graph: Path, passforge: str) -> list[Tensors]:
    weights = graph.with_suffix(".pdiparams")
    for file in (graph, weights) if weights.exists() else graph.parent.iterdir():
        (folder / file.name).symlink_to(file)
    ports = json.loads(subprocess.check_output([passforge, "inspect", graph, "--json"]))["inputs"]
    return [{port["name"]: input_for(port) for port in ports}]


def perturbed(x: Any) -> Any:
    return (x * (1 + 1e-6 * RANDOM.standard_normal(x.shape))).astype(x.dtype) if x.dtype.kind == "f" else x


def save(folder: Path, file: str, value: Any) -> str:
    np.save(folder / file, value)
    return file


def write_case(folder: Path, samples: list[Tensors]) -> None:
    """Some models magnify rounding, so the tolerance is at least ten times the effect of perturbing the inputs."""
    model, runs, tolerance = open_paddle(graph_in(folder) or folder, 1, optimise=False), [], 1e-4
    for run, inputs in enumerate(samples):
        outputs = model(inputs)
        for y, moved in zip(outputs, model({name: perturbed(x) for name, x in inputs.items()}), strict=True):
            if y.dtype.kind == "f" and y.any() and y.shape == moved.shape:
                tolerance = max(tolerance, 10 * float(np.abs(moved - y).max() / np.abs(y).max()))
        input_files = {name: save(folder, f"run{run}_in{i}.npy", inputs[name]) for i, name in enumerate(inputs)}
        output_files = [save(folder, f"run{run}_out{i}.npy", y) for i, y in enumerate(outputs)]
        runs.append({"inputs": input_files, "outputs": output_files})
    (folder / "case.json").write_text(json.dumps({"runs": runs, "tolerance": tolerance}, indent=1))


if __name__ == "__main__":
    out = Path(sys.argv[1])
    out.mkdir()
    write_case(out, link_model(out, Path(sys.argv[2]), sys.argv[3]) if sys.argv[2:] else export_network(out))
