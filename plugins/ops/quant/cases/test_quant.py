"""The quantisation ops against Paddle. Each is fed directly, and must agree to the last bit."""

import itertools

import numpy as np
import paddle
from judge import LEGACY, run_in_paddle, run_in_passforge
from op_cases import check_model, floats, ints, legacy_op, legacy_outputs
from static_ops import StaticCases

case = StaticCases()
ROUNDINGS = [{"bit_length": bits, "round_type": rounding} for bits, rounding in [(8, 0), (8, 1), (4, 0), (16, 1)]]


def scales(*values):
    return np.array(values, "float32")


def awkward(*shape):
    """Noise, with every tie between the levels of scale 127, the floats beside those, and a channel of zeros."""
    ties = np.arange(-130, 130, dtype="float32") + 0.5
    x = floats(*shape) * 20
    x.flat[: 3 * ties.size] = np.concatenate([ties, np.nextafter(ties, ties * 0), np.nextafter(ties, ties * 2)])
    x[-1] = x[:, -1] = 0
    return x


def measured(x, clipped):
    kinds = [(f"fake_{kind}_abs_max", {}) for kind in ("quantize", "quantize_dequantize")]
    kinds += [(name.replace("fake", "fake_channel_wise"), {"quant_axis": axis}) for name, _ in kinds for axis in (0, 1)]
    return [
        result
        for (kind, attrs), rounding, source in itertools.product(kinds, ROUNDINGS, (x, clipped))
        for result in legacy_outputs(kind, {"X": source}, attrs | rounding, Out="float32", OutScale="float32")
    ]


def with_stored_scale(kind, x, scale, attrs):
    """As legacy exporters write it, the op names its scale as an output too."""
    if not LEGACY:
        return legacy_op(kind, {"X": x, "InScale": scale}, attrs | {"is_test": True}, "OutScale")
    block = paddle.static.default_main_program().current_block()
    out = block.create_var(name=paddle.utils.unique_name.generate(kind), dtype="float32")
    inputs, outputs = {"X": x, "InScale": scale}, {"Out": out, "OutScale": scale}
    block.append_op(type=kind, inputs=inputs, outputs=outputs, attrs=attrs | {"is_test": True})
    return out


def stored(x, *given):
    kinds = ["quantize_moving_average", "quantize_dequantize_moving_average", "quantize_range"]
    return [
        with_stored_scale(f"fake_{kind}_abs_max", x, scale, rounding)
        for kind, rounding, scale in itertools.product(kinds, ROUNDINGS, given)
    ]


def dequantized(x, one, three, four, five):
    def by_channel(given, **attrs):
        return legacy_op("fake_channel_wise_dequantize_max_abs", {"X": x, "Scales": given}, attrs)

    return [
        legacy_op("fake_dequantize_max_abs", {"X": x, "Scale": one}, {"max_range": 50070.75}),
        by_channel([three]),
        by_channel([four], quant_axis=1, quant_bits=[4]),
        by_channel([four, one], quant_bits=[8, 6]),
        by_channel([five, one], quant_bits=[8, 8], x_num_col_dims=2),
        legacy_op("moving_average_abs_max_scale", {"X": x}, {"is_test": True}, "OutScale"),
    ]


def linear(kind, x, scale, zero, **attrs):
    if not LEGACY:
        limit = 2 ** (attrs.get("bit_length", 8) - 1)
        attrs |= {"qmin": -limit, "qmax": limit - 1}
    return legacy_outputs(kind, {"X": x, "Scale": scale, "ZeroPoint": zero}, attrs, Y="float32")[0]


def linear_forms(kind):
    def function(x, zero, *given):
        forms = itertools.product(zip((-1, 0, 1), given, strict=True), ROUNDINGS)
        results = [linear(kind, x, scale, zero, quant_axis=axis, **rounding) for (axis, scale), rounding in forms]
        return [*results, linear(kind, x, given[0], zero, quant_axis=-1, only_observer=True)]

    return function


X = awkward(3, 4, 1500)
case("measured", measured, X, X.clip(-127, 127), dynamic_axes=[2])
case("stored", stored, X, scales(127), scales(31.7), scales(0), dynamic_axes=[0])
case("dequantized", dequantized, floats(3, 4, 5), scales(2.7), floats(3), floats(4), floats(5))
LINEAR = scales(3), scales(127), scales(127, 0.3, 0), scales(127, 1, 77.7, 0)
case("quantize_linear", linear_forms("quantize_linear"), X, *LINEAR)
if LEGACY:  # In PIR, Paddle 3.3.1 runs quantize_linear's kernel for this op.
    case("dequantize_linear", linear_forms("dequantize_linear"), X, *LINEAR)
    case(
        "dequantize_int8",
        lambda *given: linear("dequantize_linear", *given),
        ints(3, 4, dtype="int8"),
        floats(3),
        floats(3),
    )


def check_exactly(graph, inputs, lod):
    check_model(graph, inputs, lod)
    expected = run_in_paddle(graph, inputs)
    for name, actual in run_in_passforge(graph, inputs, expected).items():
        np.testing.assert_array_equal(actual, expected[name], name)


def keep_measuring(op):
    """The exporter sets is_test, with which this op wants its scales stored beforehand."""
    if op.type == "fake_channel_wise_quantize_abs_max":
        op.desc._set_attr("is_test", False)


test_op = case.as_test(check_exactly, keep_measuring)
