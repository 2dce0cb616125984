/* Decomposes the losses that are compositions of other ops. */
#include "kit/ops/layers.h"
#include "kit/passes/composite.h"
#include "losses.h"

void decompose_hinge_loss(pf_ctx *cx, pf_op op, pf_value *results)
{
    results[0] = EXPRESSION(cx, "maximum(subtract(1, multiply(x, subtract(multiply(label, 2), 1))), 0)",
                            pf_operand(cx, op, 0), pf_operand(cx, op, 1));
}

void decompose_identity_loss(pf_ctx *cx, pf_op op, pf_value *results)
{
    enum { SUM, MEAN, NONE };
    int64_t reduction = attr_within(cx, op, "reduction", SUM, NONE);
    pf_value x = pf_operand(cx, op, 0);
    results[0] = reduction == NONE
                     ? build_unary(cx, "assign", x)
                     : build_reduction_over(cx, reduction == SUM ? "sum" : "mean", x, (pf_ints){0}, false);
}

/* The logits are cosines. That of the true class gets the margins before the softmax. */
void decompose_margin_cross_entropy(pf_ctx *cx, pf_op op, pf_value *results)
{
    if (!require_rank(cx, op, 0, 2, 2))
        return;
    pf_value x = pf_operand(cx, op, 0),
             labels = build_unsqueeze(cx, build_cast(cx, build_flat(cx, pf_operand(cx, op, 1)), PF_I64), 1);
    pf_value own = build_take_along(cx, x, labels, 1);
    if (pf_attr_float(cx, op, "margin1") != 1 || pf_attr_float(cx, op, "margin2") != 0)
        own = build_formula(cx, op, "cos(add(multiply(acos(x), margin1), margin2))", &own);
    own = build_formula(cx, op, "subtract(x, margin3)", &own);
    x = build_select(cx, build_binary(cx, "not_equal", build_positions_along(cx, x, 1), labels), x, own);
    x = build_scaled(cx, x, pf_attr_float(cx, op, "scale"));
    results[0] = build_unary(cx, "softmax", x);
    pf_value total = build_reduction(cx, "logsumexp", x, 1, true);
    results[1] = build_binary(cx, "subtract", total, build_scaled(cx, own, pf_attr_float(cx, op, "scale")));
}

/* In the default tree, a class's code is its number in a heap, whose ancestors are the code's prefixes. */
static void build_default_paths(pf_ctx *cx, pf_op op, pf_value *nodes, pf_value *bits)
{
    int64_t classes = attr_within(cx, op, "num_classes", 2, INT32_MAX), powers[32];
    size_t depth = 0;
    for (; (classes - 1) >> depth; depth++)
        powers[depth] = (int64_t)1 << depth;
    pf_value labels = build_unsqueeze(cx, build_cast(cx, build_flat(cx, pf_operand(cx, op, 1)), PF_I64), 1);
    pf_value prefixes = EXPRESSION(cx, "floor_divide(add(label, classes), power)", labels,
                                   build_number(cx, classes), pf_constant_ints(cx, powers, depth));
    *nodes = EXPRESSION(cx, "subtract(floor_divide(prefix, 2), 1)", prefixes);
    *bits = EXPRESSION(cx, "remainder(prefix, 2)", prefixes);
}

/* A path ends at its first negative node. As in Paddle, each step beyond the end still costs softplus(0). */
void decompose_hsigmoid_loss(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0), bias = pf_operand(cx, op, 3), nodes = pf_operand(cx, op, 4),
             bits = pf_operand(cx, op, 5);
    if (!nodes.id || !bits.id)
        build_default_paths(cx, op, &nodes, &bits);
    if (!require_rank(cx, op, 0, 2, 2) || !require_rank(cx, op, 2, 2, 2) ||
        (pf_operand(cx, op, 4).id && !require_rank(cx, op, 4, 2, 2)))
        return;
    pf_value ends = build_cumsum(cx, EXPRESSION(cx, "cast(less_than(node, 0))", nodes), 1);
    pf_value inside = build_cast(cx, EXPRESSION(cx, "equal(ends, 0)", ends), dtype_of_value(cx, x));
    nodes = EXPRESSION(cx, "maximum(node, 0)", nodes);
    pf_value scores =
        build_squeeze(cx,
                      build_binary(cx, "matmul", build_take(cx, pf_operand(cx, op, 2), nodes, 0),
                                   build_unsqueeze(cx, x, 2)),
                      2);
    if (bias.id)
        scores = build_binary(cx, "add", scores, build_take(cx, build_flat(cx, bias), nodes, 0));
    scores = EXPRESSION(cx, "multiply(clip(score, -40, 40), inside)", scores, inside);
    results[1] = EXPRESSION(cx, "log(add(exp(score), 1))", scores);
    results[0] = build_reduction(
        cx, "sum", EXPRESSION(cx, "subtract(soft, multiply(score, cast(bit)))", results[1], scores, bits), 1,
        true);
}
