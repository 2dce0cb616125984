"""Recurrent layers, decoders and the ops on sequences of rows, against Paddle."""

import itertools

import numpy as np
import paddle
import pytest
from judge import LEGACY, SUFFIX
from op_cases import RANDOM, Cases, check_model, floats, ints, legacy_op, legacy_outputs
from paddle import nn
from static_ops import StaticCases

case, static_case = Cases(), StaticCases()
OFFSETS, WITH_EMPTY = [0, 3, 4, 9], [0, 0, 3, 3, 4, 9, 9]
ACTIVATIONS = ["identity", "sigmoid", "tanh", "relu"]


def flat(results):
    return paddle.utils.flatten(results)


def longs(*values):
    return np.array(values, "int64")


def small(*shape):
    return floats(*shape) / 8


class Recurrent(nn.Layer):
    def __init__(self, call, layers):
        super().__init__()
        self.call, self.layers = call, nn.LayerList(layers)

    def forward(self, inputs):
        return flat([self.call(layer, *inputs) for layer in self.layers])


def stacks():
    return [
        nn.LSTM(5, 19, 3, "bidirect", dropout=0.5),
        nn.LSTM(5, 4),
        nn.GRU(5, 18, 2, "bidirect"),
        nn.SimpleRNN(5, 3, 2),
        nn.SimpleRNN(5, 3, direction="bidirect", activation="relu"),
    ]


def time_major():
    return [kind(5, 4, direction="bidirect", time_major=True) for kind in (nn.LSTM, nn.GRU)]


def loops():
    return [nn.RNN(nn.GRUCell(5, 4)), nn.BiRNN(nn.LSTMCell(5, 4), nn.LSTMCell(5, 4))]


def from_states(layer, x, h, c):
    return layer(x, (h, c) if isinstance(layer, nn.LSTM) else h)


STATES = [floats(6, 3, 5), floats(2, 3, 4), floats(2, 3, 4)]
LAYERS = {
    "plain": (stacks, lambda layer, x: layer(x), [floats(3, 7, 5)]),
    "lengths": (stacks, lambda layer, x, n: layer(x, sequence_length=n), [floats(4, 7, 5), longs(7, 2, 0, 5)]),
    "states": (time_major, from_states, STATES),
    "double": (time_major, from_states, [x.astype("float64") for x in STATES]),
}
if LEGACY:  # Paddle 3.3.1 never finishes running its own export of such a loop.
    LAYERS["loops"] = (loops, *LAYERS["lengths"][1:])


@pytest.mark.parametrize("name", LAYERS)
def test_layers(name, tmp_path):
    """Paddle 3 cannot load these layers as its static exporter saves them."""
    make, call, given = LAYERS[name]
    paddle.disable_static()
    paddle.seed(0)
    paddle.set_default_dtype(given[0].dtype.name)
    net = Recurrent(call, make())
    paddle.set_default_dtype("float32")
    net.eval()
    inputs = {f"x{i}": x for i, x in enumerate(given)}
    specs = [
        paddle.static.InputSpec([-1, -1, x.shape[2]] if x.ndim == 3 else [-1], x.dtype, key)
        for key, x in inputs.items()
    ]
    paddle.jit.save(net, str(tmp_path / "model"), [specs])
    check_model(tmp_path / f"model{SUFFIX}", inputs)


def cells(x, h, c):
    return [*nn.LSTMCell(5, 4)(x, (h, c))[1], nn.GRUCell(5, 4)(x, h)[0], nn.SimpleRNNCell(5, 4)(x)[0]]


def masks(lengths, narrow, limit):
    mask = nn.functional.sequence_mask
    return [mask(lengths), mask(lengths, 3, "float32"), mask(narrow, dtype="bool"), mask(narrow, limit, "int32")]


def viterbi(emission, transition, lengths):
    return flat([paddle.text.viterbi_decode(emission, transition, lengths, ends) for ends in (True, False)])


case("cells", cells, floats(3, 5), floats(3, 4), floats(3, 4), dynamic_axes=[0])
case("sequence_mask", masks, longs([1, 5], [0, 2]), np.int32([4, 1]), np.int32([6]), dynamic_axes=[0])
case("viterbi", viterbi, floats(4, 7, 5), floats(5, 5), longs(6, 1, 0, 4), dynamic_axes=[0])
case(
    "viterbi_ties",
    viterbi,
    ints(4, 7, 5, low=8, dtype="float32"),
    ints(5, 5, low=8, dtype="float32"),
    longs(7, 1, 3, 4),
)
case("gather_tree", nn.functional.gather_tree, ints(5, 2, 3), RANDOM.randint(0, 3, (5, 2, 3)))


def outputs(kind, inputs, attrs, *slots, dtype="float32"):
    return legacy_outputs(kind, inputs, attrs, **dict.fromkeys(slots, dtype))


def pooled(x, kind="SUM", **attrs):
    attrs |= {"pooltype": kind, "is_test": True}
    return legacy_outputs("sequence_pool", {"X": x}, attrs, Out="float32", MaxIndex="int32")[0]


def with_offsets(*results):
    """Each result, and the sums of its sequences, which show where those are cut."""
    return [each for result in results for each in (result, pooled(result))]


def gru(x, h0, weight, bias):
    def run(inputs, **attrs):
        slots = "Hidden", "BatchGate", "BatchResetHiddenPrev", "BatchHidden"
        return outputs("gru", {"Input": x, "Weight": weight} | inputs, attrs, *slots)[0]

    given = {"H0": h0, "Bias": bias}
    results = [run({}), run(given, is_reverse=True), run(given, origin_mode=True)]
    return results + [
        run(given, activation=a, gate_activation=b) for a, b in zip(ACTIVATIONS, ACTIVATIONS[::-1], strict=True)
    ]


def lstm(x, h0, c0, weight, bias, peeping_bias):
    def run(inputs, **attrs):
        slots = "Hidden", "Cell", "BatchGate", "BatchCellPreAct"
        return outputs("lstm", {"Input": x, "Weight": weight, "Bias": peeping_bias} | inputs, attrs, *slots)[:2]

    results = run({}) + run({"H0": h0, "C0": c0}, is_reverse=True) + run({"Bias": bias}, use_peepholes=False)
    for i in range(4):
        gate, cell, candidate = (ACTIVATIONS[(i + ahead) % 4] for ahead in range(3))
        results += run({}, gate_activation=gate, cell_activation=cell, candidate_activation=candidate)
    return results


def gru_unit(x, previous, weight, bias):
    def run(inputs, **attrs):
        inputs |= {"Input": x, "HiddenPrev": previous, "Weight": weight}
        return outputs("gru_unit", inputs, attrs, "Gate", "ResetHiddenPrev", "Hidden")

    return run({}) + run({"Bias": bias}, origin_mode=True) + run({}, activation=3, gate_activation=0)


def pools(x):
    return [pooled(x, kind, pad_value=1.5) for kind in ("AVERAGE", "SUM", "SQRT", "MAX", "FIRST", "LAST")]


def lookup(ids, table):
    return with_offsets(*(legacy_op("lookup_table", {"W": table, "Ids": ids}, {"padding_idx": i}) for i in (-1, 7)))


def reset(x, y, listed):
    forms = [{"Y": y}, {"Y": listed}] + ([{}] if LEGACY else [])  # In PIR, Paddle fails without Y.
    return with_offsets(*(legacy_op("lod_reset", {"X": x} | form, {"target_lod": [0, 8, 9]}) for form in forms))


def expand(rows, x, y):
    plain = legacy_op("sequence_expand", {"X": rows, "Y": y}, {})
    return [plain, *with_offsets(legacy_op("sequence_expand", {"X": x, "Y": y}, {"ref_level": 0}))]


def convolve(x, weight, padding):
    def run(start, **inputs):
        attrs = {"contextLength": 3, "contextStart": start, "paddingTrainable": bool(inputs)}
        return legacy_op("sequence_conv", {"X": x, "Filter": weight} | inputs, attrs)

    return [run(start) for start in (-4, -1, 0, 1)] + [run(start, PaddingData=padding) for start in (-2, -1, 0)]


def rearrange(x, other, rows):
    return with_offsets(
        *outputs("sequence_reverse", {"X": x}, {}, "Y"),
        legacy_op("sequence_concat", {"X": [x, other, x]}, {}),
        legacy_op("sequence_reshape", {"X": x}, {"new_dim": 2}),
        legacy_op("sequence_expand_as", {"X": rows, "Y": x}, {}),
    )


def pad(x, number, row):
    def run(value, length):
        inputs = {"X": x, "PadValue": value}
        return legacy_outputs("sequence_pad", inputs, {"padded_length": length}, Out="float32", Length="int64")

    return run(number, -1) + run(row, 7)


def unpad(batch, matrix, lengths):
    return with_offsets(*(legacy_op("sequence_unpad", {"X": x, "Length": lengths}, {}) for x in (batch, matrix)))


def patches(x, sizes):
    attrs = {"kernels": [3, 2], "strides": [2, 1], "paddings": [1, 0, 2, 1]}
    return with_offsets(
        legacy_op("im2sequence", {"X": x}, {"kernels": [6, 1]}),
        legacy_op("im2sequence", {"X": x}, attrs),
        legacy_op("im2sequence", {"X": x, "Y": sizes}, attrs | {"out_stride": [2, 3]}),
    )


def crf(emission, transition, label, lengths=None):
    inputs = {"Emission": emission, "Transition": transition} | ({} if lengths is None else {"Length": lengths})
    return flat(
        [outputs("crf_decoding", inputs | more, {}, "ViterbiPath", dtype="int64") for more in ({}, {"Label": label})]
    )


def ctc(tokens, blanks):
    forms = itertools.product((tokens, blanks), (True, False))
    return flat(
        [
            outputs("ctc_align", {"Input": x}, {"blank": 8, "merge_repeated": merge}, "Output", dtype="int64")
            for x, merge in forms
        ]
    )


def padded_ctc(tokens, lengths):
    inputs, attrs = {"Input": tokens, "InputLength": lengths}, {"blank": 8, "padding_value": 3}
    return outputs("ctc_align", inputs, attrs, "Output", "OutputLength", dtype="int64")


def rows_case(name, function, *inputs, lod=None):
    """The first input has offsets, unless `lod` says otherwise."""
    static_case(name, function, *inputs, lod=lod or {0: OFFSETS})


rows_case("lstm", lstm, small(9, 16), floats(3, 4), floats(3, 4), small(4, 16), small(1, 16), small(1, 28))
rows_case("sequence_pool", pools, floats(9, 2, 3), lod={0: WITH_EMPTY})
rows_case("sequence_softmax", lambda x: legacy_op("sequence_softmax", {"X": x}, {}), floats(9, 1))
rows_case("sequence_conv", convolve, floats(9, 4), floats(12, 5), floats(2, 4))
rows_case("sequence_expand", expand, floats(3, 2), floats(9, 2), floats(5, 1), lod={1: OFFSETS, 2: [0, 2, 2, 5]})
rows_case("lod_reset", reset, floats(9, 2), floats(9, 1), np.int32([0, 1, 1, 9]), lod={1: OFFSETS})
rows_case("crf", crf, floats(9, 4), floats(6, 4), RANDOM.randint(0, 4, (9, 1)), lod={0: WITH_EMPTY, 2: WITH_EMPTY})
rows_case("ctc", ctc, longs(7, 7, 9, 9, 9, 8, 9, 7, 7)[:, None], np.full((9, 1), 8), lod={0: OFFSETS, 1: OFFSETS})
static_case("padded_crf", crf, floats(3, 6, 4), floats(6, 4), RANDOM.randint(0, 4, (3, 6)), longs(6, 0, 3))
static_case("padded_ctc", padded_ctc, ints(3, 9, low=7), longs([9], [0], [5]), dynamic_axes=[0])
static_case("gru_unit", gru_unit, floats(3, 12), floats(3, 4), small(4, 12), floats(1, 12))
static_case("im2sequence", patches, floats(2, 3, 6, 5), np.float32([[12, 15], [7, 8]]))
rows_case("gru", gru, small(9, 12), small(3, 4), small(4, 12), small(1, 12))
if LEGACY:
    rows_case("lookup_table", lookup, ints(9, 1, low=6), floats(10, 4))
    rows_case("rearrange", rearrange, floats(9, 4), floats(4, 4), floats(3, 2), lod={0: OFFSETS, 1: [0, 1, 1, 4]})
    rows_case("pad", pad, floats(9, 2), floats(1), floats(2))
    static_case("unpad", unpad, floats(3, 6, 2, 2), floats(3, 6), longs(6, 0, 2))


def restore_test_mode(op):
    """The exporter drops this attribute, and the outputs that a gru needs without it."""
    if op.type == "gru":
        op.desc._set_attr("is_test", True)


test_op = case.as_test()
test_static_op = static_case.as_test(check_model, restore_test_mode)
