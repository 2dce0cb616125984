"""Tensor arrays. Each sample writes an array, applies the op, and reads tensors back."""

import numpy as np
from builder import ANY_DTYPE, SMALL

from generators import generates


def position(g, index):
    return g.given(np.full(g.choose([1], []), index, np.int64), "constant")


def filled(g, ranks=(0, 6), ragged_axis=None):
    """An array, and its elements. Along `ragged_axis` their sizes may differ."""
    elements = [g.tensor(dtype=ANY_DTYPE, ranks=ranks, smallest=1)]
    for _ in range(g.choose(2, 0, 1, 3)):
        shape = elements[0].shape
        if ragged_axis is not None and g.rarely():
            shape[ragged_axis] = g.between(1, 3)
        elements.append(g.tensor(shape, elements[0].dtype))
    array = g.op("create_array", dtype=g.choose(elements[0].dtype, None))
    if g.chance(0.5) or "dtype" not in g.block.ops[-1].attrs:  # as files declare it
        array.declared = f"array {elements[0].dtype}[{','.join('?' * elements[0].rank)}]"
    for index, element in enumerate(elements):
        array = g.op("array_write", array, element, position(g, index))
    return array, elements


def read_any(g, array, length):
    return g.op("array_read", array, position(g, g.between(0, length - 1)))


@generates("create_array array_read")
def array_read(g, op):
    array, elements = filled(g)
    return read_any(g, array, len(elements))


@generates("array_write")
def array_write(g, op):
    array, elements = filled(g)
    index = g.choose(len(elements), *range(len(elements)))
    written = g.op(op, array, g.tensor(elements[0].shape, elements[0].dtype), position(g, index))
    results = [g.op("array_read", written, position(g, index)), g.op("array_length", written)]
    if g.chance(0.15):  # the array as it was, which a write in place would have changed
        results.append(g.op("array_read", array, position(g, min(index, len(elements) - 1))))
    return results


@generates("array_length")
def array_length(g, op):
    return g.op(op, g.op("create_array", dtype="f32") if g.chance(0.1) else filled(g)[0])


@generates("array_pop")
def array_pop(g, op):
    array, elements = filled(g)
    rest, element = g.op(op, array, index=g.choose(-1, 0, g.axis(len(elements))), results=2)
    return [element, read_any(g, rest, len(elements) - 1) if elements[1:] else g.op("array_length", rest)]


@generates("array_to_tensor")
def array_to_tensor(g, op):
    stacked, rank = g.chance(0.5), g.rank(1, 6)
    axis = g.choose(0, g.axis(rank + stacked))
    array, _ = filled(g, rank, None if stacked else axis)
    joined, sizes = g.op(op, array, axis=axis, use_stack=stacked, results=2)
    return [joined, sizes] if g.chance(0.15) else joined


@generates("slice_array")
def slice_array(g, op):
    array, elements = filled(g)
    start = g.between(0, len(elements) - 1)
    end = g.between(start + 1, len(elements))
    bounds = g.signed(start, len(elements)), g.choose(end, end - len(elements) or 2**31 - 1)
    part = g.op(op, array, *(position(g, bound) for bound in bounds))
    return [read_any(g, part, end - start), g.op("array_length", part)]


@generates("slice_array_dense")
def slice_array_dense(g, op):
    array, elements = filled(g)
    return g.op(op, array, position(g, g.axis(len(elements))))


@generates("create_array_like add_n_array tensor_to_array")
def gradient_arrays(g, op):
    elements = [g.tensor(dtype="f32", domain=SMALL, ranks=(1, 3), smallest=1)] * g.between(1, 3)
    array = array_of(g, elements, "f32")
    if op == "tensor_to_array":
        made = g.op(op, array, g.tensor([len(elements), *elements[0].shape], "f32"), use_stack=True)
    else:
        made = g.op(op, array, array) if op == "add_n_array" else g.op(op, array, val=2.0)
    made.is_array = True
    return read_any(g, made, len(elements))


def array_of(g, elements, dtype):
    array = g.op("create_array", dtype=dtype)
    for index, element in enumerate(elements):
        array = g.op("array_write", array, element, position(g, index))
    return array


def with_two_levels(g, x):
    """Each row becomes a source with one beam."""
    offsets = g.constant(np.arange(x.shape[0] + 1), "i32")
    return g.op("lod_reset", g.op("lod_reset", x, offsets), offsets, append=True)


@generates("beam_search beam_search_decode")
def beam_search(g, op):
    sources, attrs = g.between(1, 3), {"beam_size": 2, "end_id": 0}
    ids, scores = (with_two_levels(g, g.given(np.ones([sources, 1], dtype))) for dtype in ("int64", "float32"))
    candidates = with_two_levels(g, g.given(g.rng.permutation(sources * 4).reshape(sources, 4).astype("float32")))
    chosen = g.op("beam_search", ids, scores, None, candidates, results=3, level=0, **attrs)
    if op == "beam_search":
        return chosen
    return g.op(op, array_of(g, [ids, chosen[0]], "i64"), array_of(g, [scores, chosen[1]], "f32"), results=2, **attrs)
