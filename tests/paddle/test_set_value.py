"""Slice assignment, its gradients and strided slices against Paddle, before and after the set_value pass."""

import itertools
import json

import numpy as np
import paddle
import pytest
from judge import LEGACY, SUFFIX, assert_agree, export, open_in_paddle, passforge, run_in_paddle, run_in_passforge
from op_cases import Cases, check_model, floats, ints

case = Cases()
X = floats(4, 5, 6)
S = np.s_


def assigned(x, index, value):
    return paddle.static.setitem(paddle.assign(x), index, value)


def assign_each(*indices):
    return lambda x, value: [assigned(x, index, value) for index in indices]


case("scalar", assign_each(0, S[-1, 1:3], S[..., ::2], S[::-1, 3:0:-2], S[:, None, 2], S[1, 2, 3]), X, floats(1))
case("broadcast", assign_each(S[1:3], S[:, ::-1], S[0], S[None, 1:, 2]), X, floats(6))
case("column", assign_each(S[:, :, 1:4], S[1:3, ::-1, ::2]), X, floats(5, 1))
case("open_sizes", assign_each(S[1:3, 1:3], S[-2:, 3:0:-2], S[::2, :2]), X, floats(2, 2, 6), dynamic_axes=(0, 1))
case("literals", lambda x: [assigned(x, S[1, ::2], 2.5), assigned(x, S[:, 0, 1:3], np.float32([1, -0.0]))], X)
case(
    "tensor_bounds",
    lambda x, i, j, v: [assigned(x, index, v) for index in (i, S[i:j], S[:, i:j, :], S[:, j:i:-1], S[j:j])],
    X,
    np.array(1),
    np.array(3),
    floats(6),
)
for dtype in ("bool", "int32", "int64", "float64", *(() if LEGACY else ("int8", "uint8"))):
    case(dtype, assign_each(S[1:3], S[::2, ::-1]), ints(4, 3, low=0, dtype=dtype), ints(3, low=0, dtype=dtype))


def fill_rows(x, count):
    def body(i, rows):
        return i + 1, paddle.static.setitem(rows, i, x * i.cast("float32"))

    return paddle.static.nn.while_loop(lambda i, _: i < count, body, [paddle.zeros([], "int64"), paddle.ones([4, 6])])[
        1
    ]


case("in_a_loop", fill_rows, floats(6), np.array(3))


@pytest.mark.parametrize("name", case.listed)
def test_assignment(name, tmp_path):
    function, inputs, dynamic_axes, _ = case.listed[name]
    graph = export(tmp_path, function, inputs, dynamic_axes)
    check_model(graph, inputs)
    assert_agree(run_in_paddle(lowered(graph), inputs, runs=2), run_in_paddle(graph, inputs))


def lowered(graph):
    result = graph.with_name(f"lowered{SUFFIX}")
    passforge("opt", graph, "-o", result, "--passes", "set_value")
    assert not [op for op in json.loads(passforge("inspect", result, "--json"))["ops"] if "set_value" in op]
    return result


WINDOW_OPS = """pfir 1
%x = input {name = "x"} : f32[4]
%value = input {name = "value"} : f32[1]
%start = input {name = "start"} : i64[1]
%end = input {name = "end"} : i64[1]
%step = input {name = "step"} : i64[1]
%starts = int_list(%start)
%ends = int_list(%end)
%steps = int_list(%step)
%set = set_value(%x, %value, %starts, %ends, %steps) {axes = [0], bounds = "RULE"}
%taken = strided_slice(%x, %starts, %ends, %steps) {axes = [0], bounds = "RULE"}
%x_grad, %value_grad = set_value_grad(%value, %x, %starts, %ends, %steps) {axes = [0], bounds = "RULE"}
output(%set) {name = "set"}
output(%taken) {name = "taken"}
output(%x_grad) {name = "x_grad"}
output(%value_grad) {name = "value_grad"}
""".replace("RULE", "paddle2" if LEGACY else "python")


@pytest.mark.parametrize("step", [1, 2, -1, -2])
def test_every_small_window(step, tmp_path):
    """Paddle 2 reads backward bounds in ways of its own, and refuses most windows that end before they start."""
    # Going forward from beyond the end, 2.6.2's strided_slice makes elements up.
    bounds = itertools.product(range(-5, 5 if LEGACY and step > 0 else 6), range(-6, 6))
    inputs = {"x": np.float32([1, 2, 4, 8]), "value": np.float32([-1])}
    inputs |= dict.fromkeys(("start", "end", "step"), np.int64([step]))
    text, graph = tmp_path / "windows.pfir", tmp_path / f"windows{SUFFIX}"
    text.write_text(WINDOW_OPS)
    passforge("opt", text, "-o", graph, "--passes", "")
    original, decomposed, compared = open_in_paddle(graph), open_in_paddle(lowered(graph)), 0
    for start, end in bounds:
        inputs |= {"start": np.int64([start]), "end": np.int64([end])}
        try:
            expected = run_in_paddle(original, inputs)
        except (ValueError, RuntimeError):
            continue
        assert_agree(run_in_passforge(graph, inputs, expected), expected)
        assert_agree(run_in_paddle(decomposed, inputs), expected)
        compared += 1
    assert compared > 50


slices = Cases()
slices("strided", lambda x: [x[::2], x[:, ::-1], x[3:0:-2, 1, 1::3], x[-1, ..., 4::-1]], X)
slices("open_strided", lambda x: [x[::2, ::-1], x[1::2, :, -1]], X, dynamic_axes=(0, 1))
slices("strided_by_tensors", lambda x, i: [x[i::2], paddle.strided_slice(x, [2], [i], [6], [i])], X, np.int32([2]))
test_strided_slice = slices.as_test()
