"""Losses over alignments, trees and margins, against Paddle."""

import numpy as np
import paddle as P
import paddle.nn.functional as F
from judge import SUFFIX, assert_agree, export, passforge, run_in_passforge
from op_cases import RANDOM, Cases, check_model, floats, legacy_op, legacy_outputs
from static_ops import StaticCases

case, static_case = Cases(), StaticCases()
LABELS = np.int32([[1, 1, 3], [2, 4, 0], [4, 0, 0]])


def ctc(x, labels, lengths, label_lengths):
    return [F.ctc_loss(x, labels, lengths, label_lengths, 0, reduction) for reduction in ("none", "mean")]


def transducer(x, labels, lengths, label_lengths):
    return [F.rnnt_loss(F.log_softmax(x), labels, lengths, label_lengths, 0, rate, "none") for rate in (0.0, 0.25)]


def distances(x, y, lengths, label_lengths):
    inputs = {"Hyps": x, "Refs": y, "HypsLength": lengths, "RefsLength": label_lengths}
    forms = [{"normalized": flag} for flag in (False, True)]
    return P.utils.flatten(
        [legacy_outputs("edit_distance", inputs, it, Out="float32", SequenceNum="int64") for it in forms]
    )


def trees(x, label, weight, bias, paths, codes):
    return [F.hsigmoid_loss(x, label, 6, weight, bias), F.hsigmoid_loss(x, label, 5, weight, None, paths, codes)]


def simple(x, y):
    hinge = legacy_outputs("hinge_loss", {"Logits": x, "Labels": y}, {}, Loss="float32")
    return hinge + [legacy_op("identity_loss", {"X": x}, {"reduction": kind}) for kind in range(3)]


PATHS, CODES = np.int64([[0, 2, -1], [0, 1, 3], [4, -1, -1]]), np.int64([[1, 0, -1], [0, 1, 1], [1, -1, -1]])
case("ctc", ctc, floats(7, 3, 5), LABELS, np.int64([7, 4, 1]), np.int64([3, 2, 1]))
case("transducer", transducer, floats(3, 6, 4, 5), LABELS, np.int32([6, 4, 1]), np.int32([3, 2, 1]))
static_case(
    "edit_distance",
    distances,
    RANDOM.randint(0, 4, (3, 6)),
    LABELS.astype("int64"),
    np.int64([6, 0, 3]),
    np.int64([3, 2, 1]),
)
case("hsigmoid", trees, floats(3, 4), np.int64([[0], [5], [3]]), floats(5, 4), floats(5, 1), PATHS, CODES)
static_case("hinge_and_identity", simple, floats(5, 1), np.float32([[0], [1], [1], [0], [1]]))
test_op = case.as_test()
test_static_op = static_case.as_test(check_model)


def test_margin_cross_entropy(tmp_path):
    """Paddle has no CPU kernel for it, so ArcFace's formula judges."""
    inputs = {"x": np.tanh(floats(4, 6)), "label": np.int64([0, 5, 2, 2])}
    graph = export(tmp_path, lambda x, y: F.margin_cross_entropy(x, y, 1.5, 0.25, 0.125, 8, False, True, None), inputs)
    logits, own = inputs["x"].copy(), (np.arange(4), inputs["label"])
    logits[own] = np.cos(np.arccos(logits[own]) * 1.5 + 0.25) - 0.125
    softmax = np.exp(8 * logits) / np.exp(8 * logits).sum(1, keepdims=True)
    expected = {"loss": -np.log(softmax[own])[:, None], "softmax": softmax}
    passforge("opt", graph, "-o", tmp_path / "text.pfir", "--passes", "")
    passforge("opt", tmp_path / "text.pfir", "-o", tmp_path / f"written{SUFFIX}", "--passes", "")
    for model in (graph, tmp_path / f"written{SUFFIX}"):
        assert_agree(run_in_passforge(model, inputs, expected), expected)
