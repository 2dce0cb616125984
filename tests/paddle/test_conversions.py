"""Forms that some release of Paddle misreads or refuses, converted for this release and run in it."""

import numpy as np
import pytest
from judge import SUFFIX, assert_agree, passforge, run_in_paddle

X = np.arange(72, dtype=np.float32).reshape(1, 3, 4, 6)
LAST = np.array([-1, 0, -6], np.int64)
AT_LAST = np.full((1, 3, 4, 1), -1)


def replaced(array, index, value):
    copy = array.copy()
    copy[index] = value
    return copy


# Each has the input %x, and %i with the elements of LAST.
CASES = {
    "gather_negative_axis": (
        "%k = constant [2, 0] : i64[2] %a = constant [-1] : i32[1] %y = gather(%x, %k, %a)",
        X[..., [2, 0]],
    ),
    "gather_negative_index": ("%a = constant [3] : i32[1] %y = gather(%x, %i, %a)", X[..., LAST]),
    "take_constant_negative_index": (
        f"%k = constant {AT_LAST.ravel().tolist()} : i64[1,3,4,1] %y = take_along_axis(%x, %k) {{axis = 3}}",
        X[..., -1:],
    ),
    "gather_nd_negative_index": ("%y = gather_nd(%x, %j)", X[-1, 0, -1]),
    "scatter_negative_index": (
        "%f = constant [72] : i64[1] %v = reshape(%x, %f) %u = constant [-1.0, -2.0, -3.0] : f32[3]"
        " %y = scatter(%v, %i, %u)",
        replaced(X.ravel(), LAST, [-1, -2, -3]),
    ),
    "split_negative_axis": (
        "%s = constant [1, 5] : i64[2] %a = constant [-1] : i32[1] %y, %rest = split(%x, %s, %a)",
        X[..., :1],
    ),
    "swish_with_beta": ("%y = scaled_swish(%x) {beta = 2.0}", X / (1 + np.exp(-2 * X))),
    "pad2d": ("%p = constant [0, 0, 1, 0] : i64[4] %y = pad2d(%x, %p)", np.pad(X, [(0, 0)] * 3 + [(1, 0)])),
    "quantised_weight": (
        "%w = weight [0.25, 1.0] : f32[2,1,1,1] %s = weight [1.0] : f32[1] %z = weight [0.0] : f32[1]"
        " %q = quantize_linear(%w, %s, %z, _, _) {quant_axis = -1} %y = multiply(%x, %q)",
        X * np.array([32, 127], np.float32).reshape(2, 1, 1, 1),
    ),
    "rank_7": ("%a = constant [0, 1, 2] : i64[3] %y = unsqueeze(%x, %a)", X[None, None, None]),
    "slice_by_number_and_tensor": (
        "%z = constant [0] : i64[1] %o = constant [1] : i64[1] %t = slice(%j, %z, %o) {axes = [0]}"
        " %n = abs(%t) %e = add(%n, %o) %starts = int_list(%z, %n) %ends = int_list(%o, %e)"
        " %y = slice(%x, %starts, %ends) {axes = [0, 1], infer_flags = [1, -1], decrease_axis = [0, 1]}",
        X[0, 1],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_converted_form(name, tmp_path):
    body, expected = CASES[name]
    ports = '%x = input {name = "x"} : f32[1,3,4,6] %i = input {name = "i"} : i64[3] %j = input {name = "j"} : i64[3]'
    (tmp_path / "m.pfir").write_text(f'pfir 1\n{ports}\n{body}\noutput(%y) {{name = "y"}}')
    passforge("convert", tmp_path / "m.pfir", "-o", tmp_path / f"m{SUFFIX}")
    inputs = {"x": X, "i": LAST, "j": np.array([-1, 0, -1], np.int64)}
    assert_agree(run_in_paddle(tmp_path / f"m{SUFFIX}", inputs), {"y": expected})
