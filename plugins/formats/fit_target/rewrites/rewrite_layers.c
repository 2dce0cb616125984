/* Decomposes linear layers, norms and reductions into simpler ops. */
#include "kit/ops/layers.h"
#include "kit/ops/quantization.h"
#include "kit/ops/shapes.h"
#include "rewrites.h"

static int rank_of(pf_ctx *cx, pf_op op)
{
    return pf_operand_type(cx, op, 0).rank;
}

static bool has_axes(pf_ctx *cx, pf_op op)
{
    return rank_of(cx, op) > 0;
}

static pf_ints axes_between(int first, int end)
{
    static const int64_t AXES[PF_MAX_RANK] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9};
    return (pf_ints){AXES + first, (size_t)(end - first)};
}

/* A parameter shaped to broadcast along x's axes from `first` to `end`. */
static pf_value laid_along(pf_ctx *cx, pf_value parameter, pf_value x, int first, int end)
{
    pf_value sizes[PF_MAX_RANK];
    int rank = pf_type_of(cx, x).rank;
    for (int axis = first; axis < rank; axis++)
        sizes[axis - first] = axis >= end        ? build_number(cx, 1)
                              : end - first == 1 ? build_number(cx, -1)
                                                 : build_size(cx, x, axis);
    return build_reshape(cx, build_cast(cx, parameter, pf_type_of(cx, x).dtype), sizes, rank - first);
}

static int channel_axis(pf_ctx *cx, pf_op op)
{
    return has_channels_last(cx, op) ? rank_of(cx, op) - 1 : 1;
}

/* The op's operands from `operand` on are a scale and perhaps a bias, either of which may be absent. */
static pf_value scaled_and_shifted(pf_ctx *cx, pf_op op, pf_value x, size_t operand, int first, int end)
{
    for (size_t i = operand; i < pf_operand_count(cx, op); i++)
        if (pf_operand(cx, op, i).id)
            x = build_binary(cx, i == operand ? "multiply" : "add", x,
                             laid_along(cx, pf_operand(cx, op, i), pf_operand(cx, op, 0), first, end));
    return x;
}

static pf_value over_root_mean_square(pf_ctx *cx, pf_op op, pf_value x, pf_ints axes)
{
    pf_value mean = build_reduction_over(cx, "mean", build_binary(cx, "multiply", x, x), axes, true);
    return build_formula(cx, op, "divide(x, sqrt(add(y, epsilon)))", (pf_value[]){x, mean});
}

static pf_value centred(pf_ctx *cx, pf_value x, pf_ints axes)
{
    return build_binary(cx, "subtract", x, build_reduction_over(cx, "mean", x, axes, true));
}

static bool decompose_layer_norm(pf_ctx *cx, pf_op op, pf_value *results)
{
    int rank = rank_of(cx, op), first = checked_axis(cx, pf_attr_int(cx, op, "begin_norm_axis"), rank);
    pf_ints axes = axes_between(first, rank);
    pf_value x = over_root_mean_square(cx, op, centred(cx, pf_operand(cx, op, 0), axes), axes);
    results[0] = scaled_and_shifted(cx, op, x, 1, first, rank);
    return true;
}

static bool decompose_rms_norm(pf_ctx *cx, pf_op op, pf_value *results)
{
    int rank = rank_of(cx, op), first = rank - (int)pf_attr_ints(cx, op, "normalized_shape").len;
    if (first < 0 || first == rank)
        return false;
    results[0] = scaled_and_shifted(
        cx, op, over_root_mean_square(cx, op, pf_operand(cx, op, 0), axes_between(first, rank)), 1, first,
        rank);
    return true;
}

static bool decompose_instance_norm(pf_ctx *cx, pf_op op, pf_value *results)
{
    if (rank_of(cx, op) < 3 || has_channels_last(cx, op))
        return false;
    pf_ints axes = axes_between(2, rank_of(cx, op));
    results[0] = scaled_and_shifted(
        cx, op, over_root_mean_square(cx, op, centred(cx, pf_operand(cx, op, 0), axes), axes), 1, 1, 2);
    return true;
}

static bool decompose_batch_norm(pf_ctx *cx, pf_op op, pf_value *results)
{
    if (!uses_stored_statistics(cx, op))
        return false;
    int axis = channel_axis(cx, op);
    pf_value x = pf_operand(cx, op, 0);
    pf_value values[] = {x, laid_along(cx, pf_operand(cx, op, 1), x, axis, axis + 1),
                         laid_along(cx, pf_operand(cx, op, 2), x, axis, axis + 1)};
    results[0] = scaled_and_shifted(
        cx, op, build_formula(cx, op, "divide(subtract(x, y), sqrt(add(z, epsilon)))", values), 3, axis,
        axis + 1);
    return true;
}

static bool decompose_affine_channel(pf_ctx *cx, pf_op op, pf_value *results)
{
    int axis = pf_attr_is(cx, op, "data_layout", "NCHW") ? 1 : rank_of(cx, op) - 1;
    results[0] = scaled_and_shifted(cx, op, pf_operand(cx, op, 0), 1, axis, axis + 1);
    return true;
}

static bool decompose_norm(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0);
    pf_value squares = build_reduction_over(cx, "sum", build_binary(cx, "multiply", x, x),
                                            (pf_ints){&(int64_t){pf_attr_int(cx, op, "axis")}, 1}, true);
    results[0] = build_formula(cx, op, "divide(x, sqrt(add(y, epsilon)))", (pf_value[]){x, squares});
    return true;
}

/* This is no matmul, since ONNX Runtime would fuse the matrix's transpose into that wrongly. */
static pf_value times_vector(pf_ctx *cx, pf_value matrix, pf_value vector)
{
    return build_reduction(cx, "sum", build_binary(cx, "multiply", matrix, vector), 1, false);
}

/* Estimates the weight's largest singular value by power iteration. */
static bool decompose_spectral_norm(pf_ctx *cx, pf_op op, pf_value *results)
{
    enum { MOST_ITERATIONS = 64 };
    static const char UNIT[] = "divide(x, add(sqrt(matmul(x, x)), eps))";
    pf_value weight = pf_operand(cx, op, 0), u = build_flat(cx, pf_operand(cx, op, 1));
    pf_value v = build_flat(cx, pf_operand(cx, op, 2));
    int64_t iterations = pf_attr_int(cx, op, "power_iters");
    int axis = checked_axis(cx, pf_attr_int(cx, op, "dim"), rank_of(cx, op));
    pf_value matrix = build_merge_axes(cx, build_move_axis(cx, weight, axis, 0), 1, rank_of(cx, op));
    for (int64_t i = 0; i < iterations && i < MOST_ITERATIONS; i++) {
        v = build_formula(cx, op, UNIT, (pf_value[]){build_binary(cx, "matmul", u, matrix)});
        u = build_formula(cx, op, UNIT, (pf_value[]){times_vector(cx, matrix, v)});
    }
    results[0] = EXPRESSION(cx, "divide(weight, matmul(u, product))", weight, u, times_vector(cx, matrix, v));
    return iterations <= MOST_ITERATIONS;
}

static bool decompose_prelu(pf_ctx *cx, pf_op op, pf_value *results)
{
    int rank = rank_of(cx, op), first = pf_attr_is(cx, op, "mode", "channel") ? channel_axis(cx, op) : 1;
    int end = pf_attr_is(cx, op, "mode", "channel") ? first + 1 : rank;
    pf_value x = pf_operand(cx, op, 0);
    if (pf_attr_is(cx, op, "mode", "all"))
        first = rank - 1;
    pf_value values[] = {x, laid_along(cx, pf_operand(cx, op, 1), x, first, end)};
    results[0] = build_formula(cx, op, "add(relu(x), multiply(minimum(x, 0), y))", values);
    return true;
}

static bool decompose_log_softmax(pf_ctx *cx, pf_op op, pf_value *results)
{
    int64_t axis = pf_attr_int(cx, op, "axis");
    pf_value x = pf_operand(cx, op, 0);
    x = build_binary(cx, "subtract", x, build_reduction_over(cx, "max", x, (pf_ints){&axis, 1}, true));
    pf_value total = build_reduction_over(cx, "sum", build_unary(cx, "exp", x), (pf_ints){&axis, 1}, true);
    /* Paddle holds each element within 64 of the largest. */
    results[0] = build_formula(cx, op, "subtract(clip(x, -64, 0), log(y))", (pf_value[]){x, total});
    return true;
}

static bool decompose_mean_all(pf_ctx *cx, pf_op op, pf_value *results)
{
    results[0] = build_reduction_over(cx, "mean", pf_operand(cx, op, 0), axes_between(0, 0), false);
    return true;
}

#define VARIANCE "divide(x, maximum(subtract(y, correction), 0))"

static bool decompose_spread(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0), count = build_number(cx, 1);
    pf_ints axes =
        pf_attr_ints(cx, op, "axis").len ? pf_attr_ints(cx, op, "axis") : axes_between(0, rank_of(cx, op));
    for (size_t i = 0; i < axes.len; i++)
        count = build_binary(cx, "multiply", build_size(cx, x, checked_axis(cx, axes.at[i], rank_of(cx, op))),
                             count);
    count = build_reshape(cx, build_cast(cx, count, pf_type_of(cx, x).dtype), NULL, 0);
    x = centred(cx, x, axes);
    pf_value values[] = {build_reduction_over(cx, "sum", build_binary(cx, "multiply", x, x), axes,
                                              pf_attr_bool(cx, op, "keepdim")),
                         count};
    results[0] = build_formula(cx, op, pf_op_is(cx, op, "var") ? VARIANCE : "sqrt(" VARIANCE ")", values);
    return true;
}

static bool decompose_dequantize(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0), scale = pf_operand(cx, op, 1);
    if (pf_attr_bool(cx, op, "only_observer"))
        return results[0] = x, true;
    int axis = checked_axis(cx, pf_attr_int(cx, op, "quant_axis"), rank_of(cx, op));
    x = build_cast(cx, x, pf_type_of(cx, scale).dtype);
    pf_value scaled = build_binary(cx, "multiply", x, laid_along(cx, scale, x, axis, axis + 1));
    results[0] = build_binary(cx, "divide", scaled, build_scalar_like(cx, x, levels_of(cx, op).limit));
    return true;
}

static bool decompose_extreme(pf_ctx *cx, pf_op op, pf_value *results)
{
    results[0] = build_reduction_over(cx, pf_op_name(cx, op) + 1, pf_operand(cx, op, 0),
                                      pf_attr_ints(cx, op, "axis"), pf_attr_bool(cx, op, "keepdim"));
    return true;
}

static bool decompose_argmin(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value operands[] = {pf_operand(cx, op, 0), pf_operand(cx, op, 1)};
    pf_dtype dtype = pf_type_of(cx, operands[0]).dtype;
    if (dtype == PF_U32 || dtype == PF_U64)
        return false;
    if (pf_is_integer(dtype) && pf_dtype_size(dtype) < 4) /* negating an unsigned integer would wrap */
        operands[0] = build_cast(cx, operands[0], PF_I32);
    /* The least integer has no negation, but has a complement. */
    operands[0] = build_formula(cx, op, pf_is_float(dtype) ? "multiply(x, -1)" : "subtract(-1, x)", operands);
    results[0] = pf_result(cx, build_like(cx, op, "argmax", operands, 2, "", 1), 0);
    return true;
}

static bool decompose_linear(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_attr transposed = pf_bool_attr("transpose_y", pf_attr_bool(cx, op, "transpose_weight"));
    pf_value product =
        pf_build(cx, "matmul", (pf_value[]){pf_operand(cx, op, 0), pf_operand(cx, op, 1)}, 2, &transposed, 1);
    results[0] = build_binary(cx, "add", product, pf_operand(cx, op, 2));
    return true;
}

static bool decompose_fc(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_attr axes[] = {pf_int_attr("start_axis", pf_attr_int(cx, op, "in_num_col_dims")),
                      pf_int_attr("stop_axis", -1)};
    pf_value x = pf_build(cx, "flatten", (pf_value[]){pf_operand(cx, op, 0)}, 1, axes, 2);
    x = build_binary(cx, "matmul", x, pf_operand(cx, op, 1));
    x = pf_operand(cx, op, 2).id ? build_binary(cx, "add", x, pf_operand(cx, op, 2)) : x;
    results[0] = pf_attr_is(cx, op, "activation_type", "relu") ? build_unary(cx, "relu", x) : x;
    return true;
}

static bool decompose_dropout(pf_ctx *cx, pf_op op, pf_value *results)
{
    double p;
    pf_value x = pf_operand(cx, op, 0);
    if (!pf_attr_bool(cx, op, "is_test") || !pf_known_number(cx, pf_operand(cx, op, 2), &p))
        return false;
    results[0] = dropout_factor(cx, op, p) == 1
                     ? x
                     : build_binary(cx, "multiply", x, build_scalar_like(cx, x, dropout_factor(cx, op, p)));
    return true;
}

static bool decompose_as_plain_conv(pf_ctx *cx, pf_op op, pf_value *results)
{
    size_t count = pf_operand_count(cx, op);
    pf_value operands[] = {pf_operand(cx, op, 0), pf_operand(cx, op, 1), pf_operand(cx, op, count - 1)};
    results[0] = pf_result(
        cx, build_like(cx, op, pf_op_name(cx, op) + strlen("depthwise_"), operands, count, "", 1), 0);
    return true;
}

const rewrite LAYER_REWRITES[] = {
    {"layer_norm", .build = decompose_layer_norm, .applies = has_axes},
    {"rms_norm", .build = decompose_rms_norm, .applies = has_axes},
    {"instance_norm", .build = decompose_instance_norm, .applies = has_axes},
    {"batch_norm", .build = decompose_batch_norm, .applies = has_axes},
    {"affine_channel", .build = decompose_affine_channel, .applies = has_axes},
    {"norm", .build = decompose_norm},
    {"spectral_norm", .build = decompose_spectral_norm, .applies = has_an_axis},
    {"prelu", .build = decompose_prelu, .applies = has_axes},
    {"log_softmax", .build = decompose_log_softmax, .applies = has_axes},
    {"mean_all", .build = decompose_mean_all},
    {"std", .build = decompose_spread, .applies = has_axes},
    {"var", .build = decompose_spread, .applies = has_axes},
    {"dequantize_linear", .build = decompose_dequantize, .applies = has_axes},
    {"amax", .build = decompose_extreme},
    {"amin", .build = decompose_extreme},
    {"argmin", .build = decompose_argmin},
    {"linear_v2", .build = decompose_linear},
    {"addmm", "add(multiply(matmul(y, z), alpha), multiply(x, beta))"},
    {"fc", .build = decompose_fc},
    {"dropout", .build = decompose_dropout},
    {"depthwise_conv2d", .build = decompose_as_plain_conv},
    {"depthwise_conv2d_transpose", .build = decompose_as_plain_conv},
    {0},
};
