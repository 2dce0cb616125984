#!/usr/bin/env python3
"""Finds or makes the models that the benchmarks and tests/models use, and prints their folders.

Each model is used as a case: a folder with the model, and a case.json that lists input files and Paddle's outputs.
A source is the name of a network in networks.py, which Paddle exports with seeded weights, or a folder. A folder is
searched for cases, and for models without a case.json, which get seeded inputs. With no source, every network is made.
"""

import argparse
import functools
import hashlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

BENCH = Path(__file__).resolve().parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "passforge/models"
PASSFORGE = Path(os.environ.get("PASSFORGE", BENCH.parent / "build/bin/passforge"))
# Paddle 3.3 exports those named pir_*, and Paddle 2.6 the others.
NETWORKS = (
    "mobilenet_v3",
    "text_detector",
    "pir_text_recogniser",
    "pir_mobilenet_v2",
    "pir_resnet50",
    "pir_encoder",
    "pir_decoder",
)


@functools.cache
def peer_python(name: str) -> Path:
    """The Python of one of the environments of scripts/peer-env, which is installed if it is missing."""
    return Path(subprocess.check_output([BENCH.parent / "scripts/peer-env", name], text=True).strip()) / "bin/python"


def graph_in(folder: Path) -> Path | None:
    pir = [weights.with_suffix(".json") for weights in sorted(folder.glob("*.pdiparams"))]
    candidates = [*sorted(folder.glob("*.pdmodel")), *pir, folder / "__model__", folder / "model.json"]
    return next(filter(Path.is_file, candidates), None)


class Case:
    """A model with inputs and expected outputs. `inputs`, `outputs` and `lod` are those of one of its runs."""

    def __init__(self, folder: Path, run: int = 0) -> None:
        self.folder, self.name, self.graph = folder, folder.name, graph_in(folder) or folder
        self.weights, self.is_pir = self.graph.with_suffix(".pdiparams"), self.graph.suffix == ".json"
        self.about: dict[str, Any] = json.loads((folder / "case.json").read_text())
        self.rules: dict[str, str] = self.about.get("compare", {})
        self.tolerance: float = self.about.get("tolerance", 1e-4)
        listed = self.about["runs"][run]
        self.inputs: dict[str, Path] = {name: folder / file for name, file in listed["inputs"].items()}
        self.outputs: list[Path] = [folder / file for file in listed["outputs"]]
        self.lod: dict[str, list[int]] = listed.get("lod", {})

    def runs(self) -> list["Case"]:
        return [Case(self.folder, run) for run in range(len(self.about["runs"]))]

    def input_flags(self) -> list[str]:
        files = [f"--input={name}={file}" for name, file in self.inputs.items()]
        return files + [f"--lod={name}={','.join(map(str, offsets))}" for name, offsets in self.lod.items()]


def make_case(name: str, key: str, is_pir: bool, *arguments: str | Path) -> Path:
    """Runs make_case.py, unless the cache holds what the present scripts make for this key."""
    scripts = [(BENCH / script).read_text() for script in ("make_case.py", "networks.py")]
    folder = CACHE / hashlib.sha256("".join([*scripts, key]).encode()).hexdigest()[:16] / name
    if folder.exists():
        return folder
    print(f"Preparing {name} with Paddle", file=sys.stderr)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as work:
        made, python = Path(work, name), peer_python("p3" if is_pir else "p2")
        subprocess.run([python, "-B", BENCH / "make_case.py", made, *arguments], check=True, capture_output=True)
        if not folder.exists():  # Another process may have made it meanwhile.
            made.rename(folder)
    return folder


def cases_under(root: Path) -> Iterator[Path]:
    for folder in sorted(Path(path) for path, _, _ in os.walk(root.resolve(), followlinks=True)):
        if (folder / "case.json").exists():
            yield folder
        elif graph := graph_in(folder):
            stamps = [(file, file.stat().st_mtime_ns) for file in sorted(folder.iterdir()) if file.exists()]
            try:
                yield make_case(folder.name, str(stamps), graph.suffix == ".json", graph, PASSFORGE)
            except subprocess.CalledProcessError as error:
                cause = " ".join(error.stderr.decode(errors="replace").split())[-200:]
                print(f"{folder} is left out, since Paddle cannot run it on seeded inputs: {cause}", file=sys.stderr)


def find_cases(sources: Iterable[str]) -> list[Case]:
    folders: list[Path] = []
    for source in list(sources) or NETWORKS:
        if source in NETWORKS and not Path(source).is_dir():
            try:
                folders.append(make_case(source, "", source.startswith("pir_")))
            except subprocess.CalledProcessError as error:
                raise SystemExit(f"Paddle cannot make {source}:\n{(error.stderr or b'').decode()}") from error
        elif Path(source).is_dir():
            folders += cases_under(Path(source))
        else:
            raise SystemExit(f"{source} is neither a folder nor one of {', '.join(NETWORKS)}")
    if not folders:
        raise SystemExit("The folders hold no model that Paddle can run.")
    return [Case(folder) for folder in folders]


def add_sources_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sources", nargs="*", help=f"folders of models, or some of {', '.join(NETWORKS)} (the default)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    add_sources_argument(parser)
    for case in find_cases(parser.parse_args().sources):
        print(case.folder)
