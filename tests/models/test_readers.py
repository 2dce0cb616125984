"""Each model is converted for each target, and run in that target's real reader. A refusal shows as a skip."""

import re

import pytest
import readers
from corpus import (
    SECONDS,
    SMALL_NETWORKS,
    assert_expected,
    attempt,
    for_each_case,
    inputs_of,
    inspect,
    shape_flags,
    without_sequences,
)

MOBILE_OCR = "pir_ppocrv4_mobile_det pir_ppocrv4_mobile_rec pir_ppocrv5_mobile_rec pir_lcnet_x0_25_textline_ori"
VERSION_4 = "pir_resnet50 pir_bert_6x768 pir_swin_tiny"
# The published models that a target must not refuse. No target may refuse one of SMALL_NETWORKS.
PROMISED = {
    "openvino": f"{MOBILE_OCR} pir_ppocrv5_server_det {VERSION_4}",
    "lite": f"{MOBILE_OCR} ppocrv3_det ppocr_mobile_v2_cls",
    "paddle-3.0": f"{VERSION_4} pir_decoder_loop",
    "paddle2onnx": "ppocrv3_det ppocr_mobile_v2_cls humansegv2_lite_portrait",
}


def overrides_declared_sizes(run):
    """Paddle takes other sizes than a file declares. The other readers must be told of them."""
    given = inputs_of(run)
    ports = [port for port in inspect(run.graph)["inputs"] if port["name"] in given]
    pairs = [pair for port in ports for pair in zip(port["shape"] or [], given[port["name"]].shape, strict=False)]
    return any(declared not in (-1, size) for declared, size in pairs)


def convert(run, target, written):
    """Converts with dynamic dimensions if it can, and else with the run's shapes. Returns a refusal's text, or None."""
    for flags in [shape_flags(run)] if overrides_declared_sizes(run) else [[], shape_flags(run)]:
        done = attempt("convert", run.graph, "-o", written, "--target", target, *flags)
        if done.returncode == 0:
            return None
        assert done.returncode == 1 and done.stderr and not written.exists(), done.stderr
    return done.stderr


@for_each_case(without_sequences)
@pytest.mark.parametrize("target", readers.TARGETS)
def test_right_or_refused(case, target, tmp_path):
    try:
        reader = readers.get(target)
    except readers.Unavailable as error:
        pytest.skip(str(error))
    for number, run in enumerate(case.runs()):
        written = tmp_path / f"{number}/model{reader.suffix}"
        if refusal := convert(run, target, written):
            assert case.name not in [*SMALL_NETWORKS, *PROMISED.get(target, "").split()], refusal
            ops = dict.fromkeys(re.findall(r"^  (\S+) \(\d+\)", refusal, re.M))
            pytest.skip(f"{target} refuses {case.name}: {', '.join(ops) or refusal}")
        assert_expected(run, reader.run(written, inputs_of(run), seconds=SECONDS), reader)
