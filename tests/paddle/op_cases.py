"""What the op tests share: seeded data, a way to list cases, and the comparisons that every case goes through."""

import numpy as np
import paddle
import pytest
from judge import SUFFIX, assert_agree, export, passforge, run_in_paddle, run_in_passforge

RANDOM = np.random.RandomState(0)


def floats(*shape, dtype="float32"):
    return np.asarray(RANDOM.standard_normal(shape) * 2, dtype)


def ints(*shape, low=-9, dtype="int64"):
    return RANDOM.randint(low, 10, shape).astype(dtype)


def weight(*shape, positive=False):
    value = np.abs(floats(*shape)) + 0.1 if positive else floats(*shape)
    return paddle.create_parameter(shape, "float32", default_initializer=paddle.nn.initializer.Assign(value))


def each(*functions):
    return lambda *inputs: [function(*inputs) for function in functions]


def legacy_outputs(kind, inputs, attrs, **dtypes):
    """Appends an op that Paddle's Python no longer offers. Each keyword is an output slot, with its dtype or a list."""
    block = paddle.static.default_main_program().current_block()

    def variable(dtype):
        if isinstance(dtype, list):
            return [variable(item) for item in dtype]
        return block.create_var(name=paddle.utils.unique_name.generate(kind), dtype=dtype)

    outputs = {slot: variable(dtype) for slot, dtype in dtypes.items()}
    block.append_op(type=kind, inputs=inputs, outputs=outputs, attrs=attrs)
    return list(outputs.values())


def legacy_op(kind, inputs, attrs, *extras):
    return legacy_outputs(kind, inputs, attrs, **dict.fromkeys(("Out", *extras), "float32"))[0]


def check_model(graph, inputs, lod=None):
    """As the reference kernels run it, as the tuned path does, and as the writers spell it."""
    expected = run_in_paddle(graph, inputs, lod=lod)
    assert_agree(run_in_passforge(graph, inputs, expected, "--reference", lod=lod), expected)
    assert_agree(run_in_passforge(graph, inputs, expected, lod=lod), expected)

    cleaned = graph.parent / f"cleaned{SUFFIX}"
    passforge("opt", graph, "-o", cleaned)
    assert_agree(run_in_paddle(cleaned, inputs, lod=lod), expected)

    # The text form has no origin records, so every op is written from the op table.
    text, generated = graph.parent / "text.pfir", graph.parent / f"generated{SUFFIX}"
    passforge("opt", graph, "-o", text, "--passes", "")
    passforge("opt", text, "-o", generated, "--passes", "")
    assert_agree(run_in_paddle(generated, inputs, lod=lod), expected)


class Cases:
    """`case = Cases()`, a call for each model, and then `test_op = case.as_test()`."""

    def __init__(self):
        RANDOM.seed(0)
        self.listed = {}

    def __call__(self, name, function, *inputs, open_axes=(), lod=None):
        """`lod` gives the sequence offsets of some inputs, by position."""
        assert name not in self.listed
        offsets = {f"x{i}": at for i, at in (lod or {}).items()}
        self.listed[name] = (function, {f"x{i}": x for i, x in enumerate(inputs)}, open_axes, offsets)

    def as_test(self):
        @pytest.mark.parametrize("name", self.listed)
        def test(name, tmp_path):
            RANDOM.seed(1)  # A case draws the same weights, whichever ran before it.
            function, inputs, open_axes, lod = self.listed[name]
            check_model(export(tmp_path, function, inputs, open_axes, lod), inputs, lod)

        return test
