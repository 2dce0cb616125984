"""`opt` leaves no more compute ops in published models than paddle2onnx and onnxslim do together.

A convolution's bias add is not counted, since ONNX has it inside the convolution.
"""

import re

import pytest
from corpus import given_model, passforge

# The model, the input shape that the peers needed, and the ops that they left.
LIMITS = [
    ("ppocr_mobile_v2_cls", "x=1,3,48,192", 125),
    ("ppocrv3_det", None, 170),
    ("humansegv2_lite_portrait", "x=1,3,144,256", 159),
    ("pir_lcnet_x0_25_textline_ori", None, 71),
]
DEFINITION = re.compile(r"^ *(%.*?) = (\w+)(?:\((.*?)\))?", re.MULTILINE)


def count_compute_ops(text):
    producers, count = {}, 0
    for result, op, operands in DEFINITION.findall(text):
        producers[result] = op
        sources = [producers.get(operand, "") for operand in operands.split(", ")]
        is_bias = op == "add" and re.search("conv[23]d", sources[0]) and sources[1] in ("weight", "constant")
        count += op not in ("input", "weight", "constant") and not is_bias
    return count


@pytest.mark.parametrize(("model", "shape", "limit"), LIMITS)
def test_op_count(model, shape, limit, tmp_path):
    passforge("opt", given_model(model), "-o", tmp_path / "model.pfir", *(["--input-shape", shape] if shape else []))
    assert count_compute_ops((tmp_path / "model.pfir").read_text()) <= limit
