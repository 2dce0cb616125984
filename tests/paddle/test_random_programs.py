"""Seeded programs of loops, branches, copies and reused names. NumPy says what each computes; so must Paddle, on
what the writer makes of it, and Passforge, on reading that back."""

import os
import random

import numpy as np
import pytest
from judge import SUFFIX, assert_agree, passforge, run_in_paddle, run_in_passforge

OPS = {
    "tanh": np.tanh,
    "sin": np.sin,
    "assign": lambda x: x,
    "add": np.add,
    "subtract": np.subtract,
}


class Program:
    """Builds the text form, and beside it closures that do the same to a dictionary of values."""

    def __init__(self, seed):
        self.random, self.lines, self.count = random.Random(seed), [], 0

    def label(self):
        """Few names, so that values must share variables or be kept from doing so."""
        self.count += 1
        return f"%{self.random.choice(['a', 'b', 'c', 'x', 'w', 'out0'])}#{self.count + 1}"

    def labels(self, count):
        return [self.label() for _ in range(count)]

    def op(self, name, operands, function, attrs=""):
        result = self.label()
        self.lines.append(f"{result} = {name}({', '.join(operands)}) {attrs}")
        return result, lambda values: values.update({result: function(*(values[x] for x in operands))})

    def block(self, visible, depth):
        steps = []
        for _ in range(self.random.randint(0 if depth else 3, 5)):
            kind = self.random.choice([*OPS, *(["if", "while"] * 2 if depth < 2 else [])])
            if kind in OPS:
                operands = self.random.choices(visible, k=2 if kind in ("add", "subtract") else 1)
                result, step = self.op(kind, operands, OPS[kind])
                results = [result]
            else:
                results, step = (self.branch if kind == "if" else self.loop)(visible, depth + 1)
            visible = visible + results
            steps.append(step)
        return visible, lambda values: [step(values) for step in steps]

    def branch(self, visible, depth):
        flag, results, arms = self.random.choice(["%p", "%q"]), self.labels(self.random.randint(1, 3)), []
        self.lines.append(f"{', '.join(results)} = if({flag})")
        for _ in range(2):
            self.lines.append("block {")
            inner, body = self.block(visible, depth)
            yielded = self.random.choices(inner[-5:], k=len(results))
            self.lines.append(f"yield({', '.join(yielded)}) }}")
            arms.append((body, yielded))

        def step(values):
            body, yielded = arms[0 if values[flag] else 1]
            body(values)
            values.update({result: values[x] for result, x in zip(results, yielded, strict=True)})

        return results, step

    def loop(self, visible, depth):
        initial = self.random.choices(visible, k=self.random.randint(1, 3))
        results, arguments = self.labels(len(initial)), self.labels(len(initial))
        n, limit = self.count, self.random.choice(["%none", "%few"])
        self.lines.append(f"%start{n} = less_than(%zero, {limit})")
        start = self.random.choice([f"%start{n}", f"{limit}_start"])  # Loops may share their first condition.
        self.lines.append(f"%end{n}, {', '.join(results)} = while({start}, %zero, {', '.join(initial)})")
        self.lines.append(f"block(%i{n}, {', '.join(arguments)}) {{")
        inner, body = self.block(visible + arguments, depth)
        yielded = self.random.choices(inner[-5:], k=len(initial))
        self.lines.append(f"%next{n} = add(%i{n}, %one)\n%more{n} = less_than(%next{n}, {limit})")
        self.lines.append(f"yield(%more{n}, %next{n}, {', '.join(yielded)}) }}")

        def step(values):
            carried = [values[x] for x in initial]
            for _ in range(values[limit].item()):
                values.update(zip(arguments, carried, strict=True))
                body(values)
                carried = [values[x] for x in yielded]
            values.update(zip(results, carried, strict=True))

        return results, step


INPUTS = {
    "x": np.float32([0.3, -1.2, 2.0]),
    "p": np.array([True]),
    "q": np.array([False]),
    "none": np.int64([0]),
    "few": np.int64([3]),
}
TYPES = {"float32": "f32", "bool": "bool", "int64": "i64"}


def make_program(seed):
    program = Program(seed)
    program.lines += [f'%{k} = input {{name = "{k}"}} : {TYPES[x.dtype.name]}[{x.size}]' for k, x in INPUTS.items()]
    program.lines += [
        "%w = weight [0.5, 1.5, -0.25] : f32[3]",
        "%zero = constant [0] : i64[1]",
        "%one = constant [1] : i64[1]",
        "%none_start = less_than(%zero, %none)",
        "%few_start = less_than(%zero, %few)",
    ]
    visible, body = program.block(["%x", "%w"], 0)
    values = {f"%{name}": x for name, x in INPUTS.items()} | {"%w": np.float32([0.5, 1.5, -0.25])}
    body(values)
    outputs = {f"out{i}": label for i, label in enumerate([visible[-1], *program.random.choices(visible, k=3)])}
    program.lines += [f'output({label}) {{name = "{name}"}}' for name, label in outputs.items()]
    return "\n".join(["pfir 1", *program.lines]), {name: values[label] for name, label in outputs.items()}


@pytest.mark.parametrize("seed", range(int(os.environ.get("PROGRAMS", 60))))
def test_program(seed, tmp_path):
    text, expected = make_program(seed)
    source = tmp_path / "source.pfir"
    source.write_text(text)
    assert_agree(run_in_passforge(source, INPUTS, expected, "--reference"), expected)
    for step, flags in enumerate((["--passes", ""], [])):
        written = tmp_path / f"step{step}{SUFFIX}"
        passforge("opt", source, "-o", written, *flags)
        assert_agree(run_in_passforge(written, INPUTS, expected), expected)
        assert_agree(run_in_paddle(written, INPUTS, runs=2), expected)
        source = written
