"""A peer's side of stream.py, started in that peer's Python. It takes and prints what stream.c does.

Usage: peer_stream.py PEER GRAPH PIXELS.npy THREADS LAST_OUTPUT.npy
"""

import re
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

Model = Callable[[Any], Any]


def open_paddle(graph: Path, threads: int) -> Model:
    from paddle import inference

    config = inference.Config(str(graph), str(graph.with_suffix(".pdiparams")))
    config.disable_glog_info()
    config.enable_mkldnn()
    config.set_mkldnn_cache_capacity(10)  # as PaddleOCR does
    config.set_cpu_math_library_num_threads(threads)
    predictor = inference.create_predictor(config)

    def run(image: Any) -> Any:
        predictor.get_input_handle(predictor.get_input_names()[0]).copy_from_cpu(image)
        predictor.run()
        return predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()

    return run


def open_onnxruntime(graph: Path, threads: int) -> Model:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(graph.with_name("peer.onnx"), options)
    return lambda image: session.run(None, {session.get_inputs()[0].name: image})[0]


def open_openvino(graph: Path, threads: int) -> Model:
    import openvino

    settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY"}
    readable = graph.with_name("peer.onnx") if graph.suffix == ".json" else graph
    request = openvino.Core().compile_model(readable, "CPU", settings).create_infer_request()
    return lambda image: request.infer([image], share_inputs=True, share_outputs=True)[0]


def peak_kib() -> int:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def main(peer: str, graph: str, pixel_file: str, threads: str, last_output: str) -> None:
    python_kib = peak_kib()
    pixels = np.load(pixel_file)
    opener = {"paddle": open_paddle, "onnxruntime": open_onnxruntime, "openvino": open_openvino}[peer]
    model = opener(Path(graph), int(threads))
    for line in sys.stdin:
        height, width = map(int, line.split())
        image = pixels[: 3 * height * width].reshape(1, 3, height, width)
        start = time.perf_counter()
        output = model(image)
        print("@", 1e3 * (time.perf_counter() - start), peak_kib() - python_kib)
    np.save(last_output, output)


if __name__ == "__main__":
    main(*sys.argv[1:])
