"""A predictor's settings. Each is honoured, refused, or has no effect on results in Paddle either."""

from __future__ import annotations

import operator
import os
from pathlib import Path

from .._library import cpu_count
from .._model import Model, StrPath
from ._enums import PrecisionType
from ._unsupported import ListsWhatIsSupported, refusal, unsupported

GPU_PRECISIONS = {PrecisionType.Float32: "f32", PrecisionType.Half: "fp16", PrecisionType.Bfloat16: "bf16"}
OWN_PRECISION = "it computes in the model's own types, so leave this setting out"
OWN_KERNELS = "it runs its own kernels on the CPU or on a CUDA GPU, so leave this setting out"


def first_bytes(buffer: bytes, size: int) -> bytes:
    if not 0 <= size <= len(buffer):
        raise ValueError(f"a buffer of {len(buffer)} bytes was given the size {size}")
    return bytes(buffer[:size])


class Config(ListsWhatIsSupported):
    """Takes a graph file and its weight file, a folder and a file prefix, a folder alone, or a Config to copy."""

    __module__ = "passforge.inference"

    Precision = PrecisionType
    Float32, Int8, Half, Bfloat16 = PrecisionType

    def __init__(self, model: StrPath | Config | None = None, params: StrPath | None = None) -> None:
        self._model_dir = self._prog_file = self._params_file = ""
        self._buffers: tuple[bytes, bytes] | None = None
        self._threads: int | None = None
        self._use_gpu, self._gpu_id, self._gpu_pool_mb = False, 0, 100
        self._gpu_precision = "f32"
        self._ir_optim, self._onednn, self._new_ir, self._quiet = True, True, False, False
        self._bfloat16 = False
        if isinstance(model, Config):
            vars(self).update(vars(model))
        elif model is not None:
            self.set_model(model, params)

    # The model.

    def set_model(self, model: StrPath, params: StrPath | None = None) -> None:
        self._buffers = None
        self._model_dir = self._prog_file = self._params_file = ""
        if params is None:
            self._model_dir = os.fspath(model)
        elif os.path.isdir(model):
            pir, legacy, weights = (Path(model, f"{params}.{suffix}") for suffix in ("json", "pdmodel", "pdiparams"))
            self._prog_file, self._params_file = str(pir if pir.exists() else legacy), str(weights)
        else:
            self._prog_file, self._params_file = os.fspath(model), os.fspath(params)

    def set_prog_file(self, path: StrPath) -> None:
        self._prog_file, self._buffers = os.fspath(path), None

    def set_params_file(self, path: StrPath) -> None:
        self._params_file, self._buffers = os.fspath(path), None

    def set_model_buffer(self, graph: bytes | str, graph_size: int, params: bytes, params_size: int) -> None:
        encoded = graph.encode() if isinstance(graph, str) else graph
        self._buffers = (first_bytes(encoded, graph_size), first_bytes(params or b"", params_size))

    def model_dir(self) -> str:
        return self._model_dir

    def prog_file(self) -> str:
        return self._prog_file

    def params_file(self) -> str:
        return self._params_file

    def model_from_memory(self) -> bool:
        return self._buffers is not None

    # The device.

    def set_cpu_math_library_num_threads(self, count: int) -> None:
        self._threads = operator.index(count)

    def cpu_math_library_num_threads(self) -> int:
        return cpu_count() if self._threads is None else self._threads

    def enable_use_gpu(
        self, memory_pool_init_size_mb: int, device_id: int = 0, precision_mode: PrecisionType = PrecisionType.Float32
    ) -> None:
        """Device memory is allocated as it is needed, whatever the pool's size."""
        if precision_mode not in GPU_PRECISIONS:
            raise unsupported(f"the precision {PrecisionType(precision_mode).name}", "use PrecisionType.Half")
        self._gpu_precision = GPU_PRECISIONS[precision_mode]
        self._use_gpu, self._gpu_id, self._gpu_pool_mb = True, operator.index(device_id), memory_pool_init_size_mb

    def disable_gpu(self) -> None:
        self._use_gpu = False

    def use_gpu(self) -> bool:
        return self._use_gpu

    def gpu_device_id(self) -> int:
        return self._gpu_id

    def memory_pool_init_size_mb(self) -> int:
        return self._gpu_pool_mb

    def enable_onednn_bfloat16(self) -> None:
        """As in Paddle, it applies only on the CPU, and not after disable_onednn."""
        self._bfloat16 = True

    enable_mkldnn_bfloat16 = enable_onednn_bfloat16

    def summary(self) -> str:
        model = "in memory" if self._buffers else self._prog_file or self._model_dir
        return f"model: {model}\ndevice: {self._device()}\nthreads: {self._thread_count()}\n"

    # Settings that would change the results, or need hardware or an engine that Passforge lacks.

    enable_mkldnn_int8 = enable_onednn_int8 = refusal("computing in int8", OWN_PRECISION)
    enable_quantizer = refusal("quantising at load", OWN_PRECISION)
    enable_tensorrt_engine = refusal("TensorRT", OWN_KERNELS)
    enable_onnxruntime = refusal("ONNX Runtime", OWN_KERNELS)
    enable_openvino_engine = refusal("OpenVINO", OWN_KERNELS)
    enable_lite_engine = refusal("Paddle Lite", OWN_KERNELS)
    enable_custom_device = refusal("Paddle's custom devices", OWN_KERNELS)
    enable_xpu = refusal("XPUs", OWN_KERNELS)
    enable_ipu = refusal("IPUs", OWN_KERNELS)
    enable_custom_passes = refusal("Paddle's custom passes", "`passforge opt` runs passes on a model's files")

    def enable_low_precision_io(self, x: bool = True) -> None:
        if x:
            raise unsupported("inputs and outputs of lower precision", OWN_PRECISION)

    # Settings that only tune Paddle's own passes, executor and log. Those that have a getter are remembered for it.

    def _tune(self, *arguments: object, **keywords: object) -> None:
        """Has no effect: Passforge chooses its own passes, kernels and buffers."""

    delete_pass = enable_cinn = enable_memory_optim = enable_new_executor = _tune
    disable_mkldnn_fc_passes = disable_onednn_fc_passes = disable_onnxruntime = _tune
    exp_disable_mixed_precision_ops = exp_enable_mixed_precision_ops = exp_enable_use_cutlass = _tune
    set_mkldnn_cache_capacity = set_onednn_cache_capacity = set_mkldnn_op = set_onednn_op = _tune
    set_optim_cache_dir = set_optimization_level = _tune
    switch_ir_debug = switch_specify_input_names = switch_use_feed_fetch_ops = _tune

    def switch_ir_optim(self, x: bool = True) -> None:
        self._ir_optim = bool(x)

    def ir_optim(self) -> bool:
        return self._ir_optim

    def enable_new_ir(self, x: bool = True) -> None:
        self._new_ir = bool(x)

    def new_ir_enabled(self) -> bool:
        return self._new_ir

    def enable_onednn(self) -> None:
        self._onednn = True

    def disable_onednn(self) -> None:
        self._onednn = False

    def onednn_enabled(self) -> bool:
        return self._onednn

    enable_mkldnn, disable_mkldnn, mkldnn_enabled = enable_onednn, disable_onednn, onednn_enabled

    def disable_glog_info(self) -> None:
        self._quiet = True

    def glog_info_disabled(self) -> bool:
        return self._quiet

    def _never_enabled(self) -> bool:
        return False

    tensorrt_engine_enabled = onnxruntime_enabled = openvino_engine_enabled = use_xpu = _never_enabled
    mkldnn_int8_enabled = onednn_int8_enabled = _never_enabled

    def _device(self) -> str:
        return f"cuda:{self._gpu_id}" if self._use_gpu else "cpu"

    def _thread_count(self) -> int:
        """More threads than CPUs only slow a run down, and PaddleOCR asks for 10 on any machine."""
        return max(1, min(self.cpu_math_library_num_threads(), cpu_count()))

    def _prepared_model(self) -> Model:
        if self._buffers:
            model = Model.from_bytes(self._buffers[0], self._buffers[1] or None)
        elif self._prog_file or self._model_dir:
            model = Model(self._prog_file or self._model_dir, params=self._params_file or None)
        else:
            raise ValueError("the Config has no model; call set_model or set_model_buffer")
        precision = self._gpu_precision if self._use_gpu else "bf16" if self._bfloat16 and self._onednn else "f32"
        model.prepare(device=self._device(), threads=self._thread_count(), precision=precision)
        return model
