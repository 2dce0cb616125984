"""Sequences with two levels of offsets, and the beam search that makes them, against Paddle."""

import numpy as np
import paddle
from judge import LEGACY
from op_cases import RANDOM, check_model, floats, legacy_op, legacy_outputs
from static_ops import StaticCases

static_case = StaticCases()
NESTED = [[0, 1, 3], [0, 3, 4, 9]]
BEAMS, SEARCH = [[0, 2, 4], [0, 1, 2, 3, 4]], {"beam_size": 2, "end_id": 0}


def pooled_twice(x):
    sentences = legacy_op(
        "sequence_pool", {"X": legacy_op("tanh", {"X": x}, {})}, {"pooltype": "SUM", "is_test": True}, "MaxIndex"
    )
    return [sentences, legacy_op("sequence_pool", {"X": sentences}, {"pooltype": "MAX", "is_test": True}, "MaxIndex")]


def expanded(y, documents, sentences):
    levels = enumerate((documents, sentences))
    return [legacy_op("sequence_expand", {"X": x, "Y": y}, {"ref_level": level}) for level, x in levels]


def step(ids, scores, candidates, accumulated=True):
    inputs = {"pre_ids": ids, "pre_scores": scores, "scores": candidates}
    attrs = SEARCH | {"level": 0, "is_accumulated": accumulated}
    return legacy_outputs(
        "beam_search", inputs, attrs, selected_ids="int64", selected_scores="float32", parent_idx="int32"
    )


def steps(*inputs):
    return [*step(*inputs), *step(*inputs, accumulated=False)]


def decoded(ids, scores, first, second):
    chosen = [(ids, scores), step(ids, scores, first)[:2]]
    chosen += [step(*chosen[1], legacy_op("lod_reset", {"X": second, "Y": chosen[1][0]}, {}))[:2]]
    arrays = [paddle.tensor.create_array(part[0].dtype, list(part)) for part in zip(*chosen, strict=True)]
    inputs = dict(zip(("Ids", "Scores"), arrays, strict=True))
    return legacy_outputs("beam_search_decode", inputs, SEARCH, SentenceIds="int64", SentenceScores="float32")


IDS, SCORES = np.int64([[3], [0], [1], [2]]), np.float32([[0.5], [0.75], [0.25], [0.125]])
CHANCES = [RANDOM.uniform(0.05, 0.95, (4, 5)).astype("float32") for _ in range(2)]
ROWS = {"dynamic_axes": [0], "convert": False}
static_case("pool", pooled_twice, floats(9, 2), lod={0: NESTED}, **ROWS)
static_case("expand", expanded, floats(9, 1), floats(2, 2), floats(3, 2), lod={0: NESTED}, **ROWS)
static_case("beam_search", steps, IDS, SCORES, CHANCES[0], lod=dict.fromkeys(range(3), BEAMS), **ROWS)
if LEGACY:  # Paddle 3 refuses the arrays that its own op takes.
    static_case("decode", decoded, IDS + 1, SCORES, *CHANCES, lod=dict.fromkeys(range(3), BEAMS), **ROWS)
test_static_op = static_case.as_test(check_model)
