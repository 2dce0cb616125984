/* Decomposes the ops that recommenders and older text models apply to rows of features. */
#include "decompose.h"
#include "kit/base/containers.h"

/* The first two columns count shows and clicks. */
void decompose_cvm(pf_ctx *cx, pf_op op, pf_value *results)
{
    if (!require_rank(cx, op, 0, 2, 2))
        return;
    pf_value x = pf_operand(cx, op, 0), parts[3];
    parts[0] = EXPRESSION(cx, "log(add(shows, 1))", build_slice(cx, x, 1, 0, 1));
    parts[1] = EXPRESSION(cx, "subtract(log(add(clicks, 1)), shows)", build_slice(cx, x, 1, 1, 2), parts[0]);
    parts[2] = build_slice(cx, x, 1, 2, INT32_MAX);
    results[0] = pf_attr_bool(cx, op, "use_cvm") ? build_concat(cx, parts, 3, 1) : parts[2];
}

void decompose_partial(pf_ctx *cx, pf_op op, pf_value *results)
{
    int64_t start = pf_attr_int(cx, op, "start_index"), length = pf_attr_int(cx, op, "length");
    value_list parts = {0};
    for (size_t i = 0; i < pf_operand_count(cx, op) && require_rank(cx, op, i, 2, 2); i++) {
        pf_value rest = build_slice(cx, pf_operand(cx, op, i), 1, start, INT32_MAX);
        PUSH(cx, parts, length < 0 ? rest : build_slice(cx, rest, 1, 0, length));
    }
    if (!parts.len)
        pf_fail(cx, "it has no operands");
    else
        results[0] = pf_op_is(cx, op, "partial_sum") ? pf_build(cx, "add_n", parts.at, parts.len, NULL, 0)
                                                     : build_concat(cx, parts.at, parts.len, 1);
}

void decompose_position_encoding(pf_ctx *cx, pf_op op, pf_value *results)
{
    if (!require_rank(cx, op, 0, 3, 3))
        return;
    pf_value x = pf_operand(cx, op, 0), half = EXPRESSION(cx, "floor_divide(width, 2)", build_size(cx, x, 2));
    pf_value steps = build_cast(cx, build_positions_along(cx, x, 1), PF_F64),
             features = build_cast(cx, build_positions(cx, half), PF_F64);
    /* A single pair of features has the longest period. */
    pf_value shares =
        EXPRESSION(cx, "add(divide(features, maximum(subtract(half, 1), 1)), cast(equal(half, 1)))", features,
                   build_cast(cx, half, PF_F64));
    pf_value angles = EXPRESSION(cx, "divide(steps, elementwise_pow(10000, shares))", steps, shares);
    pf_value waves[] = {build_unary(cx, "sin", angles), build_unary(cx, "cos", angles)};
    pf_value encoding =
        build_cast(cx, build_scaled(cx, build_concat(cx, waves, 2, 2), pf_attr_float(cx, op, "beta")),
                   dtype_of_value(cx, x));
    results[0] = build_binary(cx, "add", build_scaled(cx, x, pf_attr_float(cx, op, "alpha")), encoding);
}
