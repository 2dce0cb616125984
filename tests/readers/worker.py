"""Runs models in one reader, in that reader's own Python. Takes a JSON job on each line, and answers on a pipe."""

import json
import os
import sys
from pathlib import Path

import numpy as np

os.environ.setdefault("GLOG_minloglevel", "2")


def run_paddle(graph, inputs, lod):
    from paddle import inference

    weights = graph.with_suffix(".pdiparams")
    config = inference.Config(str(graph), str(weights) if weights.exists() else "")
    config.disable_glog_info()
    config.switch_ir_optim(False)
    config.disable_mkldnn()
    predictor = inference.create_predictor(config)
    for name, value in inputs.items():
        predictor.get_input_handle(name).copy_from_cpu(value)
    for name, offsets in lod.items():
        predictor.get_input_handle(name).set_lod([offsets])
    predictor.run()
    return [predictor.get_output_handle(name).copy_to_cpu() for name in predictor.get_output_names()]


def run_openvino(graph, inputs, _):
    import openvino

    compiled = openvino.Core().compile_model(graph, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    return [np.array(value) for value in compiled(inputs).values()]


def run_lite(graph, inputs, lod):
    from paddlelite import lite

    config = lite.CxxConfig()
    config.set_model_file(str(graph))
    config.set_param_file(str(graph.with_suffix(".pdiparams")))
    precisions = (lite.PrecisionType.FP32, lite.PrecisionType.INT32, lite.PrecisionType.INT64)
    places = [lite.Place(target, kind) for target in (lite.TargetType.X86, lite.TargetType.Host) for kind in precisions]
    config.set_valid_places(places)
    predictor = lite.create_paddle_predictor(config)
    for name, value in inputs.items():
        predictor.get_input_by_name(name).from_numpy(value)
    for name, offsets in lod.items():
        predictor.get_input_by_name(name).set_lod([offsets])
    predictor.run()
    return [np.array(predictor.get_output(i).numpy()) for i in range(len(predictor.get_output_names()))]


def run_paddle2onnx(graph, _, __):
    import paddle2onnx

    onnx = graph.with_suffix(".onnx")
    paddle2onnx.export(str(graph), str(graph.with_suffix(".pdiparams")), str(onnx), 17, optimize_tool="None")
    assert onnx.exists() and onnx.stat().st_size, "paddle2onnx wrote nothing"
    return []


def run_onnxruntime(graph, inputs, _):
    import onnxruntime

    session = onnxruntime.InferenceSession(graph.with_suffix(".onnx"))
    return session.run(None, {one.name: inputs[one.name] for one in session.get_inputs()})


def serve(run, answers):
    for line in sys.stdin:
        job = json.loads(line)
        folder = Path(job["folder"])
        try:
            inputs = {name: np.load(folder / f"in{i}.npy") for i, name in enumerate(job["inputs"])}
            outputs = run(Path(job["graph"]), inputs, job["lod"])
            for i, value in enumerate(outputs):
                np.save(folder / f"out{i}.npy", value)
            answer = {"outputs": len(outputs)}
        except Exception as error:
            answer = {"error": " ".join(str(error).split())[-600:]}
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    serve(globals()[f"run_{sys.argv[1]}"], os.fdopen(int(sys.argv[2]), "w"))
