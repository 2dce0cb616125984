"""Runs a GraphNet sample in Paddle 3 by GraphNet's rules: NumPy draws the tensors, and `forward` takes them by name."""

import importlib.util

import numpy as np
import paddle


def load_module(path):
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def metas_in(path):
    return [meta for meta in vars(load_module(path)).values() if isinstance(meta, type)]


def draw_one(meta, random):
    shape = [1 if size is None else size for size in meta.shape]
    low, high = getattr(meta, "min_val", 0), getattr(meta, "max_val", 2)
    mean, std = getattr(meta, "mean", None), getattr(meta, "std", None)
    if meta.data is not None:
        return np.array(meta.data, meta.dtype).reshape(shape)
    if meta.dtype == "bool":
        return random.randint(0, 2, shape, "int32")
    if meta.dtype in ("int32", "int64"):
        return random.randint(low, high + 1, shape, "int64")
    if mean is None or std is None:
        return random.uniform(low, high, shape)
    return np.clip(random.normal(0, 1, shape) * std * 0.2 + mean, low, high)


def draw_tensors(folder):
    random = np.random.RandomState(123)
    metas = metas_in(folder / "weight_meta.py") + metas_in(folder / "input_meta.py")
    return {meta.name: np.asarray(draw_one(meta, random)).astype(meta.dtype) for meta in metas}


def run_sample(folder, given=(), static=False):
    """The outputs in order. `given` replaces drawn tensors, by name. GraphNet both runs eagerly and traces."""
    paddle.disable_static()
    tensors = {name: paddle.to_tensor(value) for name, value in (draw_tensors(folder) | dict(given)).items()}
    model = load_module(folder / "model.py").GraphModule()
    model = paddle.jit.to_static(model, full_graph=True, backend=None) if static else model
    model.eval()
    outputs = model(**tensors)
    return [output.numpy() for output in (outputs if isinstance(outputs, (list, tuple)) else [outputs])]
