"""The commands `convert`, `opt`, `edit`, `join` and `quantize`, as calls. They work from files to files."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._library import Error, prefix
from ._model import Lods, StrPath, shape_word
from ._tensors import levels_of

DONE, INCONCLUSIVE = 0, 3


@dataclass(frozen=True)
class Written:
    """A model that was written. `verdict` is "agree" or "inconclusive", or None without `verify`."""

    __module__ = "passforge"
    path: Path
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    verdict: str | None
    messages: str

    def __fspath__(self) -> str:
        return str(self.path)


@dataclass(frozen=True)
class Quantized(Written):
    """An int8 model that was written. The further fields are those of `passforge quantize --json`."""

    __module__ = "passforge"
    quantized_share: float
    error: float
    layers: tuple[dict[str, Any], ...]


def flags(name: str, values: Iterable[object]) -> list[str]:
    if isinstance(values, str):
        raise TypeError(f"give a list for {name}, such as [{values!r}]")
    return [f"{name}={os.fspath(value) if isinstance(value, os.PathLike) else value}" for value in values]


def options(**given: object) -> list[str]:
    """A flag for each keyword. True is a switch, and None and False are left out."""
    words: list[str] = []
    for keyword, value in given.items():
        name = "--" + keyword.replace("_", "-")
        if value is not None and value is not False:
            words += [name] if value is True else flags(name, [value])
    return words


def numbers(values: ArrayLike | None) -> str | None:
    return None if values is None else ",".join(map(repr, np.asarray(values, float).ravel().tolist()))


def operand(path: StrPath) -> str:
    text = os.fspath(path)
    return f"./{text}" if text.startswith("-") else text


def write(words: list[str], inputs: Mapping[str, ArrayLike] | None, lod: Lods | None) -> Written:
    return write_and_report(words, inputs, lod)[0]


def write_and_report(words: list[str], inputs: Mapping[str, ArrayLike] | None, lod: Lods | None) -> tuple[Written, Any]:
    command = [str(prefix() / "bin" / "passforge"), *words, "--json"]
    command += flags("--lod", [f"{name}={levels_of(offsets)}" for name, offsets in (lod or {}).items()])
    with tempfile.TemporaryDirectory() as folder:
        for index, (name, value) in enumerate((inputs or {}).items()):
            np.save(f"{folder}/{index}.npy", value)
            command.append(f"--input={name}={folder}/{index}.npy")
        environment = {"PASSFORGE_PYTHON": sys.executable, **os.environ}
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", env=environment, check=False)
    if done.returncode not in (DONE, INCONCLUSIVE):
        raise Error(done.stderr.removesuffix("Try --help.\n").removeprefix("passforge: ").strip())
    report = json.loads(done.stdout)
    taken, given = (tuple(port["name"] for port in report[kind]) for kind in ("inputs", "outputs"))
    return Written(Path(report["output"]), taken, given, report.get("verify", {}).get("verdict"), done.stderr), report


def convert(
    model: StrPath,
    output: StrPath,
    *,
    optimize: bool = False,
    input_shapes: Mapping[str, Sequence[int | None]] | None = None,
    params: StrPath | None = None,
    target: StrPath | None = None,
    opset: int | None = None,
    fp16: bool = False,
    verify: bool = False,
    inputs: Mapping[str, ArrayLike] | None = None,
    lod: Lods | None = None,
    tolerance: float | None = None,
) -> Written:
    """As `passforge convert`, or with `optimize` as `passforge opt`."""
    words = ["opt" if optimize else "convert", operand(model)]
    words += flags("--input-shape", [shape_word(*item) for item in (input_shapes or {}).items()])
    words += options(output=output, params=params, target=target, opset=opset, fp16=fp16)
    return write(words + options(verify=verify, tolerance=tolerance), inputs, lod)


def edit(
    model: StrPath,
    output: StrPath,
    *,
    rename: Mapping[str, str] | None = None,
    add_outputs: Sequence[str] = (),
    drop_outputs: Sequence[str] = (),
    scale: ArrayLike | None = None,
    mean: ArrayLike | None = None,
    std: ArrayLike | None = None,
    reverse_channels: bool = False,
    uint8: bool = False,
    nhwc: bool = False,
    image: str | None = None,
    float16_weights: bool = False,
    input_shapes: Mapping[str, Sequence[int | None]] | None = None,
    params: StrPath | None = None,
    target: StrPath | None = None,
    opset: int | None = None,
    fp16: bool = False,
    verify: bool = False,
    inputs: Mapping[str, ArrayLike] | None = None,
    lod: Lods | None = None,
    tolerance: float | None = None,
) -> Written:
    """As `passforge edit`. `inputs` feed the result for `verify`, which raises Error on a difference."""
    words = ["edit", operand(model)]
    words += flags("--rename", [f"{old}={new}" for old, new in (rename or {}).items()])
    words += flags("--add-output", add_outputs) + flags("--drop-output", drop_outputs)
    words += flags("--input-shape", [shape_word(*item) for item in (input_shapes or {}).items()])
    words += options(scale=numbers(scale), mean=numbers(mean), std=numbers(std), image=image)
    words += options(reverse_channels=reverse_channels, uint8=uint8, nhwc=nhwc, float16_weights=float16_weights)
    words += options(output=output, params=params, target=target, opset=opset, fp16=fp16)
    return write(words + options(verify=verify, tolerance=tolerance), inputs, lod)


def join(
    first: StrPath,
    second: StrPath,
    output: StrPath,
    *,
    connect: Mapping[str, str] | Iterable[tuple[str, str]] = (),
    params: StrPath | None = None,
    target: StrPath | None = None,
    opset: int | None = None,
    fp16: bool = False,
    verify: bool = False,
    inputs: Mapping[str, ArrayLike] | None = None,
    lod: Lods | None = None,
    tolerance: float | None = None,
) -> Written:
    """As `passforge join`. `connect` pairs outputs of `first` with inputs of `second`."""
    pairs = connect.items() if isinstance(connect, Mapping) else connect
    words = ["join", operand(first), operand(second), *flags("--connect", [f"{a}={b}" for a, b in pairs])]
    words += options(output=output, params=params, target=target, opset=opset, fp16=fp16)
    return write(words + options(verify=verify, tolerance=tolerance), inputs, lod)


def save_samples(folder: str, samples: Iterable[Mapping[str, ArrayLike] | ArrayLike]) -> str:
    """numpy.savez would take an input named `file` for its own argument."""
    for index, sample in enumerate(samples):
        if not isinstance(sample, Mapping):
            np.save(f"{folder}/sample_{index:06}.npy", sample)
            continue
        with zipfile.ZipFile(f"{folder}/sample_{index:06}.npz", "w") as archive:
            for name, value in sample.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, value)
    return folder


def quantize(
    model: StrPath,
    output: StrPath,
    calibration: StrPath | Iterable[Mapping[str, ArrayLike] | ArrayLike],
    *,
    max_error: float | None = None,
    keep_float: Sequence[str] = (),
    reduce_range: bool = False,
    input_shapes: Mapping[str, Sequence[int | None]] | None = None,
    params: StrPath | None = None,
    target: StrPath | None = None,
    opset: int | None = None,
    threads: int | None = None,
) -> Quantized:
    """As `passforge quantize`. `calibration` is a folder, or the samples: dicts of inputs, or arrays for one input."""
    if isinstance(calibration, Mapping):
        raise TypeError("give a list of samples for calibration, such as [inputs]")
    words = ["quantize", operand(model), *flags("--keep-float", keep_float)]
    words += flags("--input-shape", [shape_word(*item) for item in (input_shapes or {}).items()])
    words += options(output=output, params=params, target=target, opset=opset, threads=threads)
    words += options(max_error=max_error, reduce_range=reduce_range)
    with tempfile.TemporaryDirectory() as folder:
        samples = calibration if isinstance(calibration, (str, os.PathLike)) else save_samples(folder, calibration)
        written, report = write_and_report(words + options(calibration=samples), None, None)
    figures = {key: report[key] for key in ("quantized_share", "error")}
    return Quantized(**vars(written), **figures, layers=tuple(report["layers"]))
