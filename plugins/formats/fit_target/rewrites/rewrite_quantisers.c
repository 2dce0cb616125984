/* Decomposes simulated quantisation into arithmetic. As in Paddle, zero points are not used. */
#include "kit/ops/quantization.h"
#include "rewrites.h"
#include "traits.h"

static pf_value build_scales_along(pf_ctx *cx, pf_op op, pf_value scales, pf_value x)
{
    int axis = scale_axis_of(cx, op);
    pf_tensor known;
    if (pf_known(cx, scales, &known)) /* arithmetic on a weight would not be folded */
        scales = pf_constant(cx, known.type, known.data);
    scales = build_flat(cx, build_cast(cx, scales, dtype_of_value(cx, x)));
    if (rank_of_value(cx, x) == 0)
        return build_reshape(cx, scales, NULL, 0);
    return axis == WHOLE_TENSOR ? scales : build_along(cx, scales, axis, rank_of_value(cx, x));
}

static pf_value build_computed_scales(pf_ctx *cx, pf_op op, pf_value x)
{
    int axis = scale_axis_of(cx, op);
    x = build_unary(cx, "abs", x);
    if (axis == WHOLE_TENSOR)
        return build_reduction(cx, "max", build_flat(cx, x), 0, true);
    x = build_merge_axes(cx, build_move_axis(cx, x, axis, 0), 1, rank_of_value(cx, x));
    return build_reduction(cx, "max", x, 1, false);
}

/* Quantises x as even_level() and outer_level() do in the kernels. */
static pf_value build_levels(pf_ctx *cx, pfk_levels levels, pf_value x, pf_value scale)
{
    pf_value limit = build_scalar_like(cx, x, levels.limit);
    pf_value per_unit = EXPRESSION(
        cx, "multiply(divide(1, add(scale, multiply(cast(less_equal(scale, 1e-30)), 1e-6))), limit)", scale,
        limit);
    if (!levels.ties_to_even) {
        pf_value least = EXPRESSION(cx, "multiply(scale, -1)", scale);
        if (!may_be_nan(cx, scale))
            assume_no_nan(cx, least);
        x = EXPRESSION(cx, "minimum(maximum(x, least), scale)", x, least, scale);
    }
    x = build_binary(cx, "multiply", x, per_unit);
    pf_attr ties = pf_bool_attr("ties_to_even", levels.ties_to_even);
    x = pf_build(cx, "round", &x, 1, &ties, 1);
    return levels.ties_to_even ? EXPRESSION(cx, "minimum(maximum(x, subtract(-1, limit)), limit)", x, limit)
                               : x;
}

static pf_value build_dequantised(pf_ctx *cx, pf_value levels, pf_value scale, double limit)
{
    return EXPRESSION(cx, "divide(multiply(levels, scale), limit)", levels, scale,
                      build_scalar_like(cx, levels, limit));
}

/* A quantiser with a second result computes its scales from x. Any other takes them as an operand. */
static bool decompose_quantise(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0), scale;
    if (pf_result_count(cx, op) > 1)
        scale = results[1] = build_computed_scales(cx, op, x);
    else
        scale = pf_operand(cx, op, 1);
    scale = build_scales_along(cx, op, scale, x);
    if (pf_result_count(cx, op) > 1 && !may_be_nan(cx, x))
        assume_no_nan(cx, scale);
    results[0] = build_levels(cx, levels_of(cx, op), x, scale);
    if (strstr(pf_op_name(cx, op), "dequantize"))
        results[0] = build_dequantised(cx, results[0], scale, levels_of(cx, op).limit);
    return true;
}

static bool decompose_dequantise(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = build_cast(cx, pf_operand(cx, op, 0), dtype_of_value(cx, pf_result(cx, op, 0)));
    pf_value scale = build_scales_along(cx, op, pf_operand(cx, op, 1), x);
    double limit = 1;
    if (pf_op_is(cx, op, "dequantize_linear")) {
        limit = levels_of(cx, op).limit;
    } else if (pf_op_is(cx, op, "fake_dequantize_max_abs")) {
        limit = pf_attr_float(cx, op, "max_range");
    } else {
        for (size_t i = 1; i < pf_operand_count(cx, op); i++)
            limit *= highest_level(cx, pf_attr_ints(cx, op, "quant_bits").at[i - 1]);
        if (pf_operand_count(cx, op) > 2) {
            x = build_binary(cx, "multiply", x, scale);
            scale = build_flat(cx, pf_operand(cx, op, 2));
        }
    }
    results[0] = build_dequantised(cx, x, scale, limit);
    return true;
}

static bool observe_nothing(pf_ctx *cx, pf_op op, pf_value *results)
{
    results[0] = pf_operand(cx, op, 0);
    return pf_op_is(cx, op, "moving_average_abs_max_scale") || pf_attr_bool(cx, op, "only_observer");
}

static bool changes_its_input(pf_ctx *cx, pf_op op)
{
    return !pf_attr_of(cx, op, "only_observer").integer && has_ranked_operands(cx, op);
}

const rewrite QUANTISER_REWRITES[] = {
    {"moving_average_abs_max_scale quantize_linear dequantize_linear", .build = observe_nothing},
    {"quantize_linear fake_quantize_abs_max fake_channel_wise_quantize_abs_max fake_quantize_range_abs_max "
     "fake_quantize_moving_average_abs_max fake_quantize_dequantize_abs_max "
     "fake_channel_wise_quantize_dequantize_abs_max fake_quantize_dequantize_moving_average_abs_max",
     .build = decompose_quantise, .applies = changes_its_input},
    {"dequantize_linear fake_dequantize_max_abs fake_channel_wise_dequantize_max_abs",
     .build = decompose_dequantise, .applies = changes_its_input},
    {0},
};
