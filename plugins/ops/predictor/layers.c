/* Decomposes the layers that the predictor's own passes fuse, with oneDNN or without. */
#include "decompose.h"

static pf_value build_dense_relu(pf_ctx *cx, pf_value product, pf_value bias)
{
    return EXPRESSION(cx, "relu(add(product, bias))", product, build_flat(cx, bias));
}

void decompose_fusion_gru(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value gates = build_binary(cx, "matmul", pf_operand(cx, op, 0), pf_operand(cx, op, 2));
    pf_value operands[] = {gates, pf_operand(cx, op, 1), pf_operand(cx, op, 3), pf_operand(cx, op, 4)};
    results[0] = pf_result(cx, build_sibling(cx, op, "gru", operands, PF_COUNT(operands), 1), 0);
}

void decompose_fusion_lstm(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value gates = build_binary(cx, "matmul", pf_operand(cx, op, 0), pf_operand(cx, op, 1));
    pf_value operands[] = {gates, pf_operand(cx, op, 4), pf_operand(cx, op, 5), pf_operand(cx, op, 2),
                           pf_operand(cx, op, 3)};
    pf_op layer = build_sibling(cx, op, "lstm", operands, PF_COUNT(operands), 2);
    results[0] = pf_result(cx, layer, 0);
    results[1] = pf_result(cx, layer, 1);
}

void decompose_sequence_conv_relu(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value operands[] = {pf_operand(cx, op, 0), pf_no_value(), pf_operand(cx, op, 1)};
    results[0] = build_dense_relu(
        cx, pf_result(cx, build_sibling(cx, op, "sequence_conv", operands, 3, 1), 0), pf_operand(cx, op, 2));
}

void decompose_repeated_fc(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_range weights = pf_operands_at(cx, op, 1), biases = pf_operands_at(cx, op, 2);
    if (weights.count != biases.count)
        pf_fail(cx, "it has %zu weights and %zu biases", weights.count, biases.count);
    results[0] = pf_operand(cx, op, 0);
    for (size_t i = 0; i < weights.count && !pf_check(cx); i++)
        results[0] = build_dense_relu(
            cx, build_binary(cx, "matmul", results[0], pf_operand(cx, op, weights.first + i)),
            pf_operand(cx, op, biases.first + i));
}

void decompose_squared_matmul(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value operands[] = {pf_operand(cx, op, 0), pf_operand(cx, op, 1)};
    results[0] = build_formula(
        cx, op, "multiply(subtract(square(matmul(x, y)), matmul(square(x), square(y))), scalar)", operands);
}

/* x is [batch][steps][query, key, value][heads][width], and the result has no third axis. */
void decompose_self_attention(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value parts[3];
    if (!require_rank(cx, op, 0, 5, 5))
        return;
    pf_op apart = pf_create(cx, "unstack", (pf_value[]){pf_operand(cx, op, 0)}, 1,
                            ATTRS(pf_int_attr("axis", 2), pf_int_attr("num", 3)), 3);
    pf_infer(cx, apart);
    for (size_t i = 0; i < PF_COUNT(parts); i++)
        parts[i] = build_move_axis(cx, pf_result(cx, apart, i), 1, 2);
    pf_value scores = BUILD_WITH(cx, "matmul", ATTRS(pf_bool_attr("transpose_y", true)),
                                 build_scaled(cx, parts[0], pf_attr_float(cx, op, "alpha")), parts[1]);
    results[0] =
        build_move_axis(cx, EXPRESSION(cx, "matmul(softmax(scores), values)", scores, parts[2]), 2, 1);
}
