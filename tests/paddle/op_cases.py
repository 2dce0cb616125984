"""What the op tests share: seeded data, a way to list cases, and the comparisons that every case goes through."""

import functools
import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import paddle
import pytest
from judge import LEGACY, SUFFIX, assert_agree, export, passforge, run_in_paddle, run_in_passforge
from readers import Worker

RANDOM = np.random.RandomState(0)
OTHER_PADDLE = Worker(os.environ.get("OTHER_PYTHON"), "paddle")
# The ops that `convert` may refuse, in some of their forms. docs/targets.md lists them.
NO_COUNTERPART = """
    argsort array_pop array_to_tensor cross_entropy cumprod density_prior_box gammaincc gru iou_similarity
    kldiv_loss legacy_crop legacy_generate_proposals lod_reset lp_pool2d lu_solve max_pool2d_with_index
    multiclass_nms multiclass_nms2 sequence_concat sequence_expand_as sequence_pad sequence_reshape sequence_reverse
    sequence_unpad sigmoid_cross_entropy_with_logits unique
"""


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


def check_conversion(graph, inputs, expected, lod):
    if "OTHER_PYTHON" not in os.environ:
        pytest.skip("all else agrees, but the other release of Paddle is not there to judge the conversion")
    converted = graph.parent / "converted" / ("model.json" if LEGACY else "model.pdmodel")
    try:
        passforge("convert", graph, "-o", converted)
    except AssertionError as refusal:
        listed = set(re.findall(r"^ +(\S+) \(\d+\): ", str(refusal), re.M))
        assert listed and listed <= set(NO_COUNTERPART.split()), refusal
        return
    assert_agree(dict(zip(expected, OTHER_PADDLE.run(converted, inputs, lod), strict=True)), expected)


@functools.cache
def minimal_target():
    """A target that has little but arithmetic, so that every decomposition gets used."""
    kept = """
        add subtract multiply divide remainder maximum minimum elementwise_pow exp log sin cos tanh erf floor cast
        where equal less_than greater_than greater_equal logical_and logical_or logical_not logical_xor matmul sum
        mean max min argmax reshape squeeze unsqueeze flatten transpose slice concat split_with_num expand gather
        take_along_axis shape full full_like arange assign conv2d conv2d_transpose embedding pad3d
    """
    name, ops = "legacy" if LEGACY else "pir", json.loads(passforge("ops", "--json"))["ops"]
    types = [op["spellings"][name][0] for op in ops if op["name"] in kept.split()]
    return json.dumps({"target": 1, "extends": "paddle-2.6" if LEGACY else "paddle-3.3", "ops": types})


def check_rewrites(graph, inputs, expected, lod):
    target, plain = graph.parent / "minimal.json", graph.parent / "plain" / graph.name
    target.write_text(minimal_target())
    passforge("convert", graph, "-o", plain, "--target", target, "--option", "fit_target.refuse=false")
    assert_agree(run_in_paddle(plain, inputs, lod=lod), expected)


def keep_case(graph, inputs, expected, lod):
    """Saves a case for the GPU bundle, which has no Paddle."""
    name = re.sub(r"\W+", "_", os.environ["PYTEST_CURRENT_TEST"].split("/")[-1].removesuffix(" (call)"))
    folder = Path(os.environ["KEEP_CASES"]) / f"{name}{SUFFIX.replace('.', '_')}"
    folder.mkdir(parents=True, exist_ok=True)
    for file in filter(Path.exists, (graph, graph.with_suffix(".pdiparams"))):
        shutil.copy(file, folder)
    files = {f"{key}.npy": value for key, value in inputs.items()}
    outputs = {f"output_{index}.npy": value for index, value in enumerate(expected.values())}
    for file, value in (files | outputs).items():
        np.save(folder / file, value)
    run = {"inputs": dict(zip(inputs, files, strict=True)), "outputs": list(outputs), "lod": lod or {}}
    (folder / "case.json").write_text(json.dumps({"runs": [run]}))


def check_model(graph, inputs, lod=None, convert=True, rewrite=True, gpu=True):
    """Compares with Paddle: the reference, tuned and GPU kernels, the written files, and the conversions.

    `gpu` is false where the results show how libstdc++ orders ties, which no GPU kernel imitates.
    """
    expected = run_in_paddle(graph, inputs, lod=lod)
    assert_agree(run_in_passforge(graph, inputs, expected, "--reference", lod=lod), expected)
    assert_agree(run_in_passforge(graph, inputs, expected, lod=lod), expected)
    if gpu and "STAND_IN" in os.environ:
        on_stand_in = "--device", "stand_in", "--plugin-path", os.environ["STAND_IN"]
        assert_agree(run_in_passforge(graph, inputs, expected, *on_stand_in, lod=lod), expected)
    if gpu and "KEEP_CASES" in os.environ:
        keep_case(graph, inputs, expected, lod)

    cleaned = graph.parent / f"cleaned{SUFFIX}"
    passforge("opt", graph, "-o", cleaned)
    assert_agree(run_in_paddle(cleaned, inputs, lod=lod), expected)

    # The text form has no origin records, so every op is written from the op table.
    text, generated = graph.parent / "text.pfir", graph.parent / f"generated{SUFFIX}"
    passforge("opt", graph, "-o", text, "--passes", "")
    passforge("opt", text, "-o", generated, "--passes", "")
    assert_agree(run_in_paddle(generated, inputs, lod=lod), expected)
    if convert and rewrite:
        check_rewrites(graph, inputs, expected, lod)
    if convert:
        check_conversion(graph, inputs, expected, lod)


class Cases:
    """`case = Cases()`, a call for each model, and then `test_op = case.as_test()`."""

    def __init__(self, **export_options):
        RANDOM.seed(0)
        self.export_options = export_options
        self.listed, self.checks = {}, {}

    def __call__(self, name, function, *inputs, dynamic_axes=(), lod=None, **checks):
        """`lod` gives the sequence offsets of some inputs, by position. `checks` are options of check_model."""
        assert name not in self.listed
        self.checks[name] = checks
        offsets = {f"x{i}": at for i, at in (lod or {}).items()}
        self.listed[name] = (function, {f"x{i}": x for i, x in enumerate(inputs)}, dynamic_axes, offsets)

    def as_test(self):
        @pytest.mark.parametrize("name", self.listed)
        def test(name, tmp_path):
            RANDOM.seed(1)  # A case draws the same weights, whichever ran before it.
            function, inputs, dynamic_axes, lod = self.listed[name]
            graph = export(tmp_path, function, inputs, dynamic_axes, lod, **self.export_options)
            check_model(graph, inputs, lod, **self.checks[name])

        return test
