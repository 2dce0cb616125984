"""Recurrent layers, decoders, and ops on sequences of rows."""

import itertools

import numpy as np
from builder import ANY, FINITE, INDICES, SMALL, Domain
from graph import DTYPES

from generators import generates
from generators.windows import window

WIDE_FLOATS = ("f32", "f32", "f64")
ROW_DTYPES = ("f32", "f32", "f64", "i64", "i32")
UNIT = Domain(-1, 1)
GATES = {"LSTM": 4, "GRU": 3, "RNN_TANH": 1, "RNN_RELU": 1}
ACTIVATIONS = ("identity", "sigmoid", "tanh", "relu")


def offsets(g, count=None):
    return [0, *itertools.accumulate(g.between(1, 4) for _ in range(count or g.between(1, 3)))]


def rows(g, lod, row, dtype=WIDE_FLOATS, domain=FINITE):
    """Sequences of rows of that shape."""
    return g.given(g.data([lod[-1], *row], g.dtype(dtype), domain), lod=lod)


def row_shape(g):
    return g.choose([g.between(1, 5)], [2, 3], [2, 1, 2], [])


def lengths(g, batch, longest, dtype="i64"):
    """One of them is the longest, unless all the sequences are padded."""
    array = g.rng.integers(1, longest, batch, endpoint=True)
    if not g.rarely():
        array[g.between(0, batch - 1)] = longest
    return g.given(array.astype(DTYPES[g.dtype(dtype)]))


@generates("rnn")
def rnn(g, op):
    mode = g.pick(("LSTM", "LSTM", "LSTM", "GRU", "GRU", "RNN_TANH", "RNN_RELU"))
    layers, directions, size = g.pick((1, 1, 2, 3)), g.between(1, 2), g.choose(g.between(2, 5), 1, 16)
    x = g.tensor(dtype=WIDE_FLOATS, domain=SMALL, ranks=3, smallest=1)
    steps, batch, features = x.shape
    cells, width = layers * directions, GATES[mode] * size
    states = [g.tensor([cells, batch, size], x.dtype, UNIT) for _ in range(2 if mode == "LSTM" else 1)]
    shapes = []
    for cell in range(cells):
        shapes += [[width, features if cell < directions else directions * size], [width, size]]
    make = g.input if g.chance(0.1) else lambda array: g.constant(array, weight=True)
    weights = [make(g.data(shape, x.dtype, UNIT) / 2) for shape in shapes + [[width]] * 2 * cells]
    limits = g.optional(lambda: lengths(g, batch, steps, ("i32", "i64")), plain=False)
    seed_state = g.constant(np.zeros(g.pick((0, 1))), "u8", weight=True) if g.rarely() else None
    attrs = {"mode": mode, "num_layers": layers, "is_bidirec": directions == 2, "is_test": not g.rarely()}
    attrs |= {"input_size": features, "hidden_size": size, "operand_counts": [len(states), len(weights)]}
    attrs["dropout_prob"] = g.choose(0.0, 0.25) if attrs["is_test"] else 0.0
    out, _, *final_states = g.op(op, x, *states, *weights, limits, seed_state, results=2 + len(states), **attrs)
    return g.pick(([out], [out, *final_states]))


def legacy_layer(g, gates, states, biases):
    """The input's product, the initial states, the weight and the bias."""
    lod, size = offsets(g), g.choose(g.between(1, 5), 8, 16)
    x = rows(g, lod, [gates * size], domain=SMALL)
    given = g.rarely()
    initial = [g.tensor([len(lod) - 1, size], x.dtype, UNIT) if given else None for _ in range(states)]
    return x, *initial, g.weight([size, gates * size], x.dtype, UNIT), g.weight([1, biases * size], x.dtype, UNIT)


@generates("gru")
def gru(g, op):
    *operands, bias = legacy_layer(g, 3, 1, 3)
    attrs = {"activation": g.choose("tanh", *ACTIVATIONS), "gate_activation": g.choose("sigmoid", "sigmoid", "tanh")}
    attrs |= {"is_reverse": g.chance(0.5), "origin_mode": g.rarely(), "is_test": g.chance(0.5)}
    return g.op(op, *operands, g.choose(bias, None), **attrs)


@generates("lstm")
def lstm(g, op):
    peepholes = g.chance(0.5)
    attrs = {name: g.choose("tanh", "tanh", *ACTIVATIONS) for name in ("cell_activation", "candidate_activation")}
    attrs |= {"gate_activation": g.choose("sigmoid", *ACTIVATIONS), "use_peepholes": peepholes}
    operands = legacy_layer(g, 4, 2, 7 if peepholes else 4)
    return g.op(op, *operands, results=2, is_reverse=g.chance(0.5), is_test=g.chance(0.5), **attrs)


@generates("gru_unit")
def gru_unit(g, op):
    previous = g.tensor(dtype=WIDE_FLOATS, domain=UNIT, ranks=2, smallest=1)
    (batch, size), dtype = previous.shape, previous.dtype
    x, weight = g.tensor([batch, 3 * size], dtype, SMALL), g.weight([size, 3 * size], dtype, UNIT)
    bias = g.optional(lambda: g.weight([1, 3 * size], dtype, UNIT))
    attrs = {"activation": g.choose(2, 0, 1, 3), "gate_activation": g.choose(1, 0, 2, 3), "origin_mode": g.rarely()}
    return g.op(op, x, previous, weight, bias, results=3, **attrs)[g.pick((0, 2)) :]


@generates("lookup_table")
def lookup_table(g, op):
    count = g.between(2, 6)
    table = g.weight([count, g.between(1, 5)], WIDE_FLOATS)
    lod = offsets(g) if g.chance(0.5) else ()
    shape = [lod[-1], 1] if lod else [*g.shape((1, 3), 1), 1]
    ids = g.given(g.rng.integers(0, count, shape), lod=lod)
    return g.op(op, table, ids, padding_idx=g.choose(-1, 0, 1, count - 1), is_sparse=g.rarely())


@generates("lod_reset")
def lod_reset(g, op):
    """Pooling makes the new offsets show in the elements."""
    lod, source = offsets(g), g.pick(("attribute", "offsets", "elements"))
    x = g.tensor([lod[-1], *g.shape((1, 3), 1)], domain=FINITE, dtype="f32")
    if source == "attribute":
        reset = g.op(op, x, None, target_lod=lod)
    else:
        y = rows(g, lod, g.choose([1], [2, 3]), "f32") if source == "offsets" else g.given(np.array(lod, np.int32))
        reset = g.op(op, x, y, target_lod=g.pick((None, [0], offsets(g, g.between(1, 6)))))  # y overrides it
    return g.op("sequence_pool", reset, pooltype="SUM")


@generates("sequence_pool")
def sequence_pool(g, op):
    pooltype = g.pick(("AVERAGE", "SUM", "SQRT", "MAX", "MIN", "FIRST", "LAST"))
    lod = offsets(g)
    with_empty = g.chance(0.2) and lod[-1] >= len(lod)  # Paddle wants no more sequences than rows.
    x = rows(g, [0, *lod] if with_empty else lod, row_shape(g))
    return g.op(op, x, pooltype=pooltype, is_test=g.chance(0.5), pad_value=g.choose(0.0, 1.5, -1.0))


@generates("sequence_softmax")
def sequence_softmax(g, op):
    return g.op(op, rows(g, offsets(g), g.choose([1], [])))


@generates("sequence_conv")
def sequence_conv(g, op):
    width, length = g.between(1, 4), g.choose(3, 1, 2, 4)
    x, start = rows(g, offsets(g), [width]), g.choose(-(length // 2), 0, 1 - length, 1)
    padded_rows = max(-start, 0) + max(start + length - 1, 0)
    padding = g.weight([padded_rows, width], x.dtype) if padded_rows and g.chance(0.15) else None
    weight = g.weight([length * width, g.between(1, 4)], x.dtype)
    return g.op(op, x, padding, weight, context_length=length, context_start=start, padding_trainable=bool(padding))


@generates("sequence_expand sequence_expand_as")
def sequence_expand(g, op):
    lod, row = offsets(g), g.choose([g.between(1, 4)], [2, 3])
    if op == "sequence_expand" and g.chance(0.5):
        x = rows(g, offsets(g, len(lod) - 1), row, ROW_DTYPES, ANY)
    else:
        x = g.tensor([len(lod) - 1, *row], ROW_DTYPES)
    y = rows(g, lod, [g.between(1, 3)], x.dtype)
    return g.op(op, x, y, ref_level=g.choose(-1, 0) if op == "sequence_expand" else None)


@generates("sequence_reverse")
def sequence_reverse(g, op):
    return g.op(op, rows(g, offsets(g), g.choose([g.between(1, 4)], [2, 3]), ROW_DTYPES, ANY))


@generates("sequence_concat")
def sequence_concat(g, op):
    count, row, dtype = g.between(1, 3), row_shape(g), g.dtype(ROW_DTYPES)
    return g.op(op, *(rows(g, offsets(g, count), row, dtype, ANY) for _ in range(g.choose(2, 3))))


@generates("sequence_reshape")
def sequence_reshape(g, op):
    width = g.between(1, 3)
    x = rows(g, [2 * offset for offset in offsets(g)], [2 * width], ROW_DTYPES, ANY)
    return g.op(op, x, new_dim=g.pick((1, width, 2 * width, 4 * width)))


@generates("sequence_pad")
def sequence_pad(g, op):
    row = g.choose([g.between(1, 4)], [2, 3])
    x = rows(g, offsets(g), row, ROW_DTYPES, ANY)
    padding = g.tensor(g.choose([1], row), x.dtype, SMALL, plain="constant")
    return g.op(op, x, padding, results=2, padded_length=g.choose(-1, 4, 6))


@generates("sequence_unpad")
def sequence_unpad(g, op):
    x = g.tensor(dtype=ROW_DTYPES, ranks=(2, 4), smallest=1)
    return g.op(op, x, lengths(g, *x.shape[:2]))


@generates("sequence_mask")
def sequence_mask(g, op):
    counts = g.tensor(dtype=INDICES, domain=Domain(1, 6), ranks=(0, 3), smallest=1)
    longest = g.pick((-1, 1, g.between(2, 8), g.between(2, 8)))
    limit = g.constant([longest], g.pick(INDICES)) if longest < 0 else g.scalar(longest, g.choose("i32", "i64"))
    return g.op(op, counts, limit, out_dtype=g.pick(("i64", "f32", "bool", "i32", "f64")))


@generates("im2sequence")
def im2sequence(g, op):
    slide = window(g, 2, algorithms=False)
    sizes, batch = slide.input_sizes(g), g.between(1, 3)
    x = g.tensor([batch, g.between(1, 3), *sizes], "f32")
    attrs = {"kernels": slide.kernel, "strides": slide.strides, "paddings": slide.before + slide.after}
    if g.chance(0.7):
        return g.op(op, x, None, **attrs)
    out_stride = [g.between(1, 3) for _ in sizes]
    real_sizes = g.given(np.array([np.multiply(sizes, out_stride)] * batch, np.float32))
    return g.op(op, x, real_sizes, out_stride=out_stride, **attrs)


def scores(g, shape, dtype, plain="input", lod=()):
    """Without ties, among which a decoder may take any path."""
    return g.given(g.rng.uniform(-2, 2, shape).astype(DTYPES[dtype]), plain, lod)


@generates("crf_decoding")
def crf_decoding(g, op):
    tags, dtype, lod = g.choose(g.between(2, 6), 17), g.dtype(WIDE_FLOATS), () if g.chance(0.5) else offsets(g)
    shape = [lod[-1], 1] if lod else [g.between(1, 3), g.between(1, 5)]
    emission = scores(g, [*shape[: 1 if lod else 2], tags], dtype, lod=lod)
    label = g.optional(lambda: g.given(g.rng.integers(0, tags, shape), lod=lod), plain=False)
    return g.op(op, emission, scores(g, [tags + 2, tags], dtype, "weight"), label, None if lod else lengths(g, *shape))


@generates("viterbi_decode")
def viterbi_decode(g, op):
    batch, steps, tags, dtype = g.between(1, 3), g.between(1, 5), g.between(3, 6), g.dtype(WIDE_FLOATS)
    emission = scores(g, [batch, steps, tags], dtype)
    transition = scores(g, [tags, tags], dtype, g.choose("weight", "input"))
    return g.op(op, emission, transition, lengths(g, batch, steps), results=2, include_bos_eos_tag=g.chance(0.5))


@generates("ctc_align")
def ctc_align(g, op):
    attrs = {"blank": g.choose(0, 1, 2), "merge_repeated": not g.rarely()}
    if g.chance(0.5):
        return g.op(op, rows(g, offsets(g), [1], INDICES, Domain(0, 3)), None, results=2, **attrs)[0]
    x = g.tensor(dtype=INDICES, domain=Domain(0, 3), ranks=2, smallest=1)
    counts = g.given(g.rng.integers(1, x.shape[1], [x.shape[0], 1], endpoint=True).astype(x.array.dtype))
    return g.op(op, x, counts, results=2, padding_value=g.choose(0, -1, 1, 5), **attrs)


@generates("gather_tree")
def gather_tree(g, op):
    ids = g.tensor(dtype=INDICES, domain=Domain(0, 9), ranks=3, smallest=1)
    return g.op(op, ids, g.tensor(ids.shape, ids.dtype, Domain(0, ids.shape[2] - 1)))
