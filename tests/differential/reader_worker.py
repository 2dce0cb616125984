"""A fork server that runs models in one library, in that library's own Python. readers.py is its client.

The server imports the library once. A child of it runs the jobs, and is replaced when one kills it or the client asks.
Usage: reader_worker.py LIBRARY [ARGUMENT...] SOCKET_DESCRIPTOR
"""

import contextlib
import ctypes
import os
import resource
import signal
import sys
from multiprocessing.connection import Connection, Pipe
from pathlib import Path

import numpy as np

MEMORY_LIMIT = 8 << 30
WALL_TIME_FACTOR = 10  # The time limit is of processor time, which a deadlock does not use.


def pack(array):
    """NumPy 1 cannot unpickle the arrays of NumPy 2."""
    return array.dtype.str, array.shape, array.tobytes()


def unpack(dtype, shape, data):
    return np.frombuffer(bytearray(data), dtype).reshape(shape)


def load_paddle():
    from paddle import inference

    def run(graph, inputs, lod):
        weights = graph.with_suffix(".pdiparams")
        config = inference.Config(str(graph), str(weights) if weights.exists() else "")
        config.disable_glog_info()
        config.switch_ir_optim(False)
        config.set_cpu_math_library_num_threads(1)
        config.disable_mkldnn()
        predictor = inference.create_predictor(config)
        for name, value in inputs.items():
            predictor.get_input_handle(name).copy_from_cpu(value)
        for name, offsets in lod.items():
            predictor.get_input_handle(name).set_lod(offsets if np.ndim(offsets[0]) else [offsets])
        predictor.run()
        return [predictor.get_output_handle(name).copy_to_cpu() for name in predictor.get_output_names()]

    return run


def load_openvino():
    import openvino

    core = openvino.Core()
    core.set_property("CPU", {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1})
    core.set_property("CPU", {"ENABLE_CPU_PINNING": False})

    def run(graph, inputs, _):
        return [np.array(value) for value in core.compile_model(graph, "CPU")(inputs).values()]

    return run


def load_lite():
    from paddlelite import lite

    precisions = (lite.PrecisionType.FP32, lite.PrecisionType.INT32, lite.PrecisionType.INT64)
    places = [lite.Place(target, kind) for target in (lite.TargetType.X86, lite.TargetType.Host) for kind in precisions]

    def run(graph, inputs, lod):
        config = lite.CxxConfig()
        config.set_model_file(str(graph))
        config.set_param_file(str(graph.with_suffix(".pdiparams")))
        config.set_valid_places(places)
        predictor = lite.create_paddle_predictor(config)
        for name, value in inputs.items():
            predictor.get_input_by_name(name).from_numpy(value)
        for name, offsets in lod.items():
            predictor.get_input_by_name(name).set_lod([offsets])
        predictor.run()
        return [np.array(predictor.get_output(i).numpy()) for i in range(len(predictor.get_output_names()))]

    return run


def load_paddle2onnx():
    import paddle2onnx

    def run(graph, _, __):
        onnx = graph.with_suffix(".onnx")
        onnx.unlink(missing_ok=True)
        paddle2onnx.export(str(graph), str(graph.with_suffix(".pdiparams")), str(onnx), 17, optimize_tool="None")
        assert onnx.exists() and onnx.stat().st_size, "paddle2onnx wrote nothing"
        return []

    return run


def load_onnxruntime():
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1

    def run(graph, inputs, _):
        session = onnxruntime.InferenceSession(graph.with_suffix(".onnx"), options)
        return session.run(None, {port.name: inputs[port.name] for port in session.get_inputs()})

    return run


def load_onnx():
    """ONNX Runtime, for a file that must also pass ONNX's own checker."""
    from onnx import checker

    run_unchecked = load_onnxruntime()

    def run(graph, inputs, lod):
        checker.check_model(graph, full_check=True)
        return run_unchecked(graph, inputs, lod)

    return run


def load_passforge(command):
    """Not a reader: the command itself, which then costs no process start."""
    libraries = Path(command).resolve().parent.parent / "lib"
    library = ctypes.CDLL(libraries / "libpassforge.so.1")
    for plugin in sorted(libraries.glob("passforge/**/*.so")):
        if "cuda" not in plugin.name:
            ctypes.CDLL(plugin)  # It then stays loaded from call to call.

    def run(words):
        argv = [os.fsencode(word) for word in (command, *words)]
        return library.pf_host_main(len(argv), (ctypes.c_char_p * (len(argv) + 1))(*argv))

    return run


def answer_to(run, job):
    if "words" in job:
        return {"status": run(job["words"])}
    inputs = {name: unpack(*value) for name, value in job["inputs"].items()}
    return {"outputs": [pack(np.asarray(value)) for value in run(Path(job["graph"]), inputs, job["lod"])]}


def messages(connection):
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            yield connection.recv()


def run_jobs(run, server):
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT, MEMORY_LIMIT))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for fatal in (signal.SIGSEGV, signal.SIGABRT, signal.SIGFPE, signal.SIGBUS, signal.SIGILL):
        signal.signal(fatal, signal.SIG_DFL)  # Paddle's handlers take seconds to print a stack.
    for job in messages(server):
        signal.setitimer(signal.ITIMER_PROF, job["seconds"])
        signal.alarm(job["seconds"] * WALL_TIME_FACTOR)
        try:
            answer = answer_to(run, job)
        except Exception as error:
            answer = {"error": str(error) or repr(error)}
        signal.alarm(0)
        server.send(answer)


class Child:
    def __init__(self, run, client):
        self.connection, theirs = Pipe()
        self.pid = os.fork()
        if self.pid == 0:
            try:
                client.close()
                self.connection.close()
                run_jobs(run, theirs)
            finally:
                os._exit(0)
        theirs.close()

    def end(self):
        """The child's exit code, or minus the signal that it died of."""
        os.kill(self.pid, signal.SIGKILL)
        self.connection.close()
        return os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])


def serve(run, client):
    child = None
    for job in messages(client):
        if child and job["fresh"]:
            child.end()
            child = None
        fresh, child = not child, child or Child(run, client)
        try:
            child.connection.send(job)
            answer = child.connection.recv()
        except (EOFError, ConnectionError):
            answer, child = {"exit": child.end()}, None
        client.send({**answer, "fresh": fresh})
    if child:
        child.end()


if __name__ == "__main__":
    serve(globals()[f"load_{sys.argv[1]}"](*sys.argv[2:-1]), Connection(int(sys.argv[-1])))
    os._exit(0)  # The libraries' destructors only take time.
