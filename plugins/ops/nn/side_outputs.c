/* Layers whose side outputs are used. Each is the plain layer, and ops that compute the others. */
#include "infer.h"
#include "kit/base/containers.h"
#include "kit/ops/shapes.h"
#include "kit/passes/composite.h"

static pf_value build_plain_layer(pf_ctx *cx, pf_op op)
{
    const char *name = pf_op_name(cx, op);
    value_list operands = {0};
    for (size_t i = 0; i < pf_operand_count(cx, op); i++)
        PUSH(cx, operands, pf_operand(cx, op, i));
    name = pf_text(cx, "%.*s", (int)(strstr(name, "_with_") - name), name);
    return pf_result(cx, build_sibling(cx, op, name, operands.at, operands.len, 1), 0);
}

/* The mean and the variance over x's axes from `first` on, in float32 at least. */
static void build_moments(pf_ctx *cx, pf_value x, int first, pf_value *moments)
{
    x = build_merge_axes(cx, x, first, rank_of_value(cx, x));
    x = build_cast(cx, x, dtype_of_value(cx, x) == PF_F64 ? PF_F64 : PF_F32);
    pf_value mean = build_reduction(cx, "mean", x, first, true);
    moments[0] = build_squeeze(cx, mean, first);
    moments[1] =
        build_reduction(cx, "mean", EXPRESSION(cx, "square(subtract(x, mean))", x, mean), first, false);
}

static pf_value build_channels_first(pf_ctx *cx, pf_op op)
{
    pf_value x = pf_operand(cx, op, 0);
    return has_channels_last(cx, op) ? build_move_axis(cx, x, rank_of_value(cx, x) - 1, 1) : x;
}

static void decompose_layer_norm(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0);
    results[0] = build_plain_layer(cx, op);
    build_moments(cx, x, checked_axis(cx, pf_attr_int(cx, op, "begin_norm_axis"), rank_of_value(cx, x)),
                  results + 1);
}

static void decompose_group_norm(pf_ctx *cx, pf_op op, pf_value *results)
{
    results[0] = build_plain_layer(cx, op);
    pf_value x = build_channels_first(cx, op), groups = build_number(cx, pf_attr_int(cx, op, "groups"));
    build_moments(
        cx,
        build_split_axis(cx, x, 1, groups, build_binary(cx, "floor_divide", build_size(cx, x, 1), groups)), 2,
        results + 1);
}

/* Paddle's "saved variance" is the reciprocal of the deviation. */
static void decompose_instance_norm(pf_ctx *cx, pf_op op, pf_value *results)
{
    results[0] = build_plain_layer(cx, op);
    build_moments(cx, build_merge_axes(cx, pf_operand(cx, op, 0), 0, 2), 1, results + 1);
    results[2] = build_formula(cx, op, "rsqrt(add(x, epsilon))", &results[2]);
}

/* In inference mode, the running statistics are unchanged, and those of the batch are zeros. */
static void decompose_batch_norm(pf_ctx *cx, pf_op op, pf_value *results)
{
    results[0] = build_plain_layer(cx, op);
    pf_set_attr(cx, pf_producer(cx, results[0]), pf_bool_attr("is_test", true));
    for (size_t i = 1; i <= 2; i++) {
        results[i] = build_unary(cx, "assign", pf_operand(cx, op, i));
        results[i + 2] = build_full_like(cx, results[i], dtype_of_value(cx, results[i]), 0);
    }
}

static void decompose_rms_norm(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0), moments[2];
    results[0] = build_plain_layer(cx, op);
    if (pf_check(cx))
        return;
    build_moments(cx, x, rank_of_value(cx, x) - (int)pf_attr_ints(cx, op, "normalized_shape").len, moments);
    results[1] = build_formula(cx, op, "rsqrt(add(add(square(x), y), epsilon))", moments);
}

static void decompose_norm(pf_ctx *cx, pf_op op, pf_value *results)
{
    results[0] = build_plain_layer(cx, op);
    pf_value squares =
        build_reduction(cx, "sum", build_unary(cx, "square", pf_operand(cx, op, 0)), axis_attr(cx, op), true);
    results[1] = build_formula(cx, op, "sqrt(add(x, epsilon))", &squares);
}

static void decompose_lrn(pf_ctx *cx, pf_op op, pf_value *results)
{
    results[0] = build_plain_layer(cx, op);
    pf_value x = pf_operand(cx, op, 0), size = build_number(cx, pf_attr_int(cx, op, "n"));
    int axis = has_channels_last(cx, op) ? rank_of_value(cx, x) - 1 : 1;
    if (pf_check(cx))
        return;
    pf_value windows = EXPRESSION(cx, "subtract(add(channel, tap), floor_divide(subtract(size, 1), 2))",
                                  build_unsqueeze(cx, build_positions(cx, build_size(cx, x, axis)), 1),
                                  build_positions(cx, size), size);
    pf_value sums = build_reduction(
        cx, "sum", build_take_or_fill(cx, build_unary(cx, "square", x), windows, axis, 0), axis + 1, false);
    results[1] = build_formula(cx, op, "add(multiply(x, alpha), k)", &sums);
}

// clang-format off
#define LAYOUT "data_format: string = \"NCHW\""
#define NORM "x, scale?, bias? -> out, mean, variance {epsilon: float = 1e-5, "
#define STATISTICS " -> Y, MeanOut, VarianceOut, SavedMean, SavedVariance, ~ReserveSpace:bytes"
#define TESTING "+is_test:bool=true, +trainable_statistics:bool=false} @side_outputs"

static const pf_op_def OPS[] = {
    COMPOSITE("layer_norm_with_moments", NORM "begin_norm_axis: int = 1}", decompose_layer_norm,
              "pir layer_norm @side_outputs; legacy layer_norm(X, Scale, Bias) -> Y, Mean, Variance @side_outputs"),
    COMPOSITE("group_norm_with_moments", NORM "groups: int, " LAYOUT "}", decompose_group_norm,
              "pir group_norm {epsilon:f32>4} @side_outputs;"
              "legacy group_norm(X, Scale, Bias) -> Y, Mean, Variance {data_format=data_layout} @side_outputs"),
    COMPOSITE("instance_norm_with_moments", "x, scale?, bias? -> out, mean, inverse_deviation {epsilon: float = 1e-5}", decompose_instance_norm,
              "pir instance_norm @side_outputs; legacy instance_norm(X, Scale, Bias) -> Y, SavedMean, SavedVariance @side_outputs"),
    COMPOSITE("batch_norm_with_moments", "x, mean, variance, scale?, bias? -> out, next_mean, next_variance, batch_mean, batch_variance {"
              LAYOUT ", epsilon: float = 1e-5, momentum: float = 0.9, use_global_stats: bool = false}", decompose_batch_norm,
              "pir batch_norm" STATISTICS " {" TESTING "; pir batch_norm_" STATISTICS " {" TESTING),
    COMPOSITE("rms_norm_with_moments", "x, scale? -> out, inverse_root {normalized_shape: ints, epsilon: float}", decompose_rms_norm,
              "pir rms_norm {normalized_shape:i64s, epsilon:f64} @side_outputs"),
    COMPOSITE("norm_with_divisor", "x -> out, divisor {axis: int, epsilon: float = 1e-10}", decompose_norm,
              "pir norm {+is_test:bool=false} @side_outputs; legacy norm(X) -> Out, Norm {+is_test:bool=false} @side_outputs"),
    COMPOSITE("lrn_with_divisor", "x -> out, base {n: int = 5, k: float = 2, alpha: float = 1e-4, beta: float = 0.75, " LAYOUT "}", decompose_lrn,
              "pir lrn @side_outputs; legacy lrn(X) -> Out, MidOut @side_outputs"),
};
// clang-format on

void add_side_output_ops(pf_ctx *cx)
{
    pf_add_ops(cx, OPS, PF_COUNT(OPS));
}
