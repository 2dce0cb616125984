"""Cleans, converts and runs PaddlePaddle models, with NumPy arrays in and out.

model = passforge.Model("det/inference.pdmodel")
[mask] = model.run({"x": image})
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ._library import Error, cpu_count, prefix, version

if TYPE_CHECKING:
    from ._dlpack import DeviceArray
    from ._model import Model, Port, Runner
    from ._surgery import Quantized, Written, convert, edit, join, quantize

__all__ = [
    "DeviceArray",
    "Error",
    "Model",
    "Port",
    "Quantized",
    "Runner",
    "Written",
    "convert",
    "cpu_count",
    "edit",
    "join",
    "prefix",
    "quantize",
    "version",
]

if not TYPE_CHECKING:

    def __getattr__(name):
        """Imports on first use, so that the `passforge` command does not wait for NumPy."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = "._model" if name in ("DeviceArray", "Model", "Port", "Runner") else "._surgery"
        return getattr(import_module(module, __name__), name)

    def __dir__():
        return __all__
