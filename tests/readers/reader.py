"""A reader of models in another Python environment: one long-lived process, started again if a model kills it."""

import json
import os
import select
import subprocess
import tempfile
from pathlib import Path

import numpy as np

SECONDS = 300


class ReaderError(Exception):
    pass


class Reader:
    def __init__(self, python, name):
        self.command, self.process = [python, "-B", Path(__file__).with_name("worker.py"), name], None

    def start(self):
        answers, theirs = os.pipe()
        self.log = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [*self.command, str(theirs)], stdin=subprocess.PIPE, stdout=self.log, stderr=self.log, pass_fds=[theirs]
        )
        os.close(theirs)
        self.answers = os.fdopen(answers)

    def last_words(self):
        self.log.seek(0)
        return " ".join(self.log.read().decode(errors="replace").split())[-600:]

    def run(self, graph, inputs, lod=None):
        """The outputs, in order."""
        if not self.process or self.process.poll() is not None:
            self.start()
        with tempfile.TemporaryDirectory() as folder:
            for i, value in enumerate(inputs.values()):
                np.save(f"{folder}/in{i}.npy", value)
            job = {"graph": str(graph), "inputs": list(inputs), "lod": lod or {}, "folder": folder}
            self.process.stdin.write(json.dumps(job).encode() + b"\n")
            self.process.stdin.flush()
            line = select.select([self.answers], [], [], SECONDS)[0] and self.answers.readline()
            if not line:
                self.process.kill()
                self.process.wait()
                raise ReaderError(f"it crashed or hung: {self.last_words()}")
            answer = json.loads(line)
            if "error" in answer:
                raise ReaderError(answer["error"])
            return [np.load(f"{folder}/out{i}.npy") for i in range(answer["outputs"])]
