/* Decomposes the ops into which oneDNN's passes fuse a bias, a residual, an activation and changes of shape.
 */
#include "decompose.h"
#include "kit/base/containers.h"
#include "kit/ops/shapes.h"

static pf_value build_activation(pf_ctx *cx, pf_op op, pf_value x)
{
    static const char *const FORMULAS[][2] = {
        {"abs mish relu relu6 sigmoid sqrt tanh", NULL},
        {"gelu gelu_erf", "gelu(x)"},
        {"clip", "clip(x, fuse_alpha, fuse_beta)"},
    };
    const char *name = pf_attr_string(cx, op, "fuse_activation");
    double alpha = pf_attr_float(cx, op, "fuse_alpha"), beta = pf_attr_float(cx, op, "fuse_beta");
    for (size_t i = 0; *name && i < PF_COUNT(FORMULAS); i++)
        if (has_word(FORMULAS[i][0], name))
            return FORMULAS[i][1] ? build_formula(cx, op, FORMULAS[i][1], &x) : build_unary(cx, name, x);
    if (strcmp(name, "gelu_tanh") == 0)
        return BUILD_WITH(cx, "gelu", ATTRS(pf_bool_attr("approximate", true)), x);
    if (strcmp(name, "leaky_relu") == 0)
        return BUILD_WITH(cx, "leaky_relu", ATTRS(pf_float_attr("negative_slope", alpha)), x);
    if (strcmp(name, "swish") == 0)
        return alpha == 1 ? build_unary(cx, "swish", x)
                          : build_formula(cx, op, "multiply(x, sigmoid(multiply(x, fuse_alpha)))", &x);
    if (strcmp(name, "hard_swish") == 0 && (float)alpha == 1.0F / 6 && beta == 0.5)
        return build_unary(cx, "hardswish", x);
    if (*name && has_word("hard_sigmoid hard_swish", name)) {
        pf_value gate = BUILD_WITH(cx, "hardsigmoid",
                                   ATTRS(pf_float_attr("slope", alpha), pf_float_attr("offset", beta)), x);
        return strcmp(name, "hard_swish") == 0 ? build_binary(cx, "multiply", x, gate) : gate;
    }
    if (*name)
        pf_fail(cx, "fuse_activation is '%s', which is not one of oneDNN's", name);
    return x;
}

/* Applies the op `name` if the attribute, which holds its shape or axes, is set. */
static pf_value build_if_listed(pf_ctx *cx, pf_op op, const char *name, pf_value x, const char *attr)
{
    pf_attr list = pf_attr_of(cx, op, attr);
    if (!list.len)
        return x;
    if (strcmp(name, "transpose") == 0)
        return build_transpose(cx, x, list.items, (int)list.len);
    return build_binary(cx, name, x, pf_constant_ints(cx, list.items, list.len));
}

static pf_value build_epilogue(pf_ctx *cx, pf_op op, pf_value x)
{
    pf_attr factor = pf_attr_of(cx, op, "fused_output_scale");
    x = build_scaled(cx, build_activation(cx, op, x), factor.kind ? factor.real : 1);
    x = build_if_listed(cx, op, "unsqueeze", x, "fused_unsqueeze2_axes");
    return build_if_listed(cx, op, "reshape", x, "fused_reshape2_shape");
}

static pf_value add_if_given(pf_ctx *cx, pf_value x, pf_value term)
{
    return term.id ? build_binary(cx, "add", x, term) : x;
}

static pf_value add_channel_bias(pf_ctx *cx, pf_op op, pf_value x, pf_value bias)
{
    int rank = rank_of_value(cx, x);
    return bias.id ? build_binary(cx, "add", x,
                                  build_along(cx, build_flat(cx, bias),
                                              has_channels_last(cx, op) ? rank - 1 : 1, rank))
                   : x;
}

void decompose_fused_conv(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value operands[] = {pf_operand(cx, op, 0), pf_operand(cx, op, 1)};
    pf_value x =
        pf_result(cx, build_sibling(cx, op, pf_op_name(cx, op) + strlen("fused_"), operands, 2, 1), 0);
    x = add_channel_bias(cx, op, x, pf_operand(cx, op, 2));
    if (pf_attr_bool(cx, op, "fuse_residual_connection"))
        x = add_if_given(cx, x, pf_operand(cx, op, 3));
    results[0] = build_epilogue(cx, op, x);
}

void decompose_biased_conv_transpose(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value operands[] = {pf_operand(cx, op, 0), pf_operand(cx, op, 1), pf_operand(cx, op, 3)};
    pf_value x = pf_result(cx, build_sibling(cx, op, "conv2d_transpose", operands, 3, 1), 0);
    x = add_channel_bias(cx, op, x, pf_operand(cx, op, 2));
    results[0] = build_epilogue(cx, op, pf_attr_bool(cx, op, "fuse_relu") ? build_unary(cx, "relu", x) : x);
}

void decompose_fused_batch_norm(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value operands[5];
    for (size_t i = 0; i < PF_COUNT(operands); i++)
        operands[i] = pf_operand(cx, op, i);
    results[0] = pf_result(cx, build_sibling(cx, op, "batch_norm", operands, PF_COUNT(operands), 1), 0);
    results[0] = pf_attr_bool(cx, op, "fuse_with_relu") ? build_unary(cx, "relu", results[0]) : results[0];
}

/* With padding_weights, the weight has four more rows and columns, to keep them out of each other's cache
 * sets. */
void decompose_fused_fc(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0), weight = pf_operand(cx, op, 1), bias = pf_operand(cx, op, 2);
    int rank = rank_of_value(cx, x), kept = checked_axis(cx, pf_attr_int(cx, op, "in_num_col_dims"), rank);
    for (int axis = 0; axis < 2 && pf_attr_bool(cx, op, "padding_weights"); axis++)
        weight = build_slice(cx, weight, axis, 0, -4);
    x = build_binary(cx, "matmul", build_merge_axes(cx, x, kept, rank), weight);
    x = add_if_given(cx, x, bias.id ? build_flat(cx, bias) : bias);
    results[0] = build_epilogue(
        cx, op, pf_attr_is(cx, op, "activation_type", "relu") ? build_unary(cx, "relu", x) : x);
}

void decompose_fused_matmul(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = build_if_listed(cx, op, "reshape", pf_operand(cx, op, 0), "fused_reshape_x");
    pf_value y = build_if_listed(cx, op, "reshape", pf_operand(cx, op, 1), "fused_reshape_y");
    x = build_if_listed(cx, op, "transpose", x, "fused_transpose_x");
    y = build_if_listed(cx, op, "transpose", y, "fused_transpose_y");
    x = pf_result(cx, build_sibling(cx, op, "matmul", (pf_value[]){x, y}, 2, 1), 0);
    x = add_if_given(cx, build_scaled(cx, x, pf_attr_float(cx, op, "matmul_alpha")), pf_operand(cx, op, 2));
    x = build_if_listed(cx, op, "transpose", build_epilogue(cx, op, x), "fused_transpose_out");
    results[0] = build_if_listed(cx, op, "reshape", x, "fused_reshape_out");
}

/* `axis` aligns the operand of lower rank with that axis of the other. */
void decompose_fused_arithmetic(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value operands[] = {pf_operand(cx, op, 0), pf_operand(cx, op, 1)};
    bool second = rank_of_value(cx, operands[0]) > rank_of_value(cx, operands[1]);
    int64_t axis = pf_attr_int(cx, op, "axis");
    while (axis >= 0 && !pf_check(cx) &&
           axis + rank_of_value(cx, operands[second]) < rank_of_value(cx, operands[!second]))
        operands[second] = build_unsqueeze(cx, operands[second], rank_of_value(cx, operands[second]));
    results[0] = build_epilogue(
        cx, op, build_binary(cx, pf_op_name(cx, op) + strlen("fused_"), operands[0], operands[1]));
}

void decompose_fused_transpose(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = build_if_listed(cx, op, "squeeze", pf_operand(cx, op, 0), "fused_squeeze2_axes");
    x = build_if_listed(cx, op, "unsqueeze", build_if_listed(cx, op, "transpose", x, "axis"),
                        "fused_unsqueeze2_axes");
    results[0] = build_if_listed(cx, op, "reshape", x, "fused_reshape2_shape");
}

void decompose_fused_softplus(pf_ctx *cx, pf_op op, pf_value *results)
{
    results[0] = build_epilogue(
        cx, op,
        pf_result(cx, build_sibling(cx, op, "softplus", (pf_value[]){pf_operand(cx, op, 0)}, 1, 1), 0));
}
