/* Decomposes losses into simpler ops. */
#include "axes.h"
#include "traits.h"

static pf_value build_total(pf_ctx *cx, pf_value x)
{
    return build_reduction(cx, "sum", build_flat(cx, x), 0, false);
}

static bool decompose_nll_loss(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value input = pf_operand(cx, op, 0), label = pf_operand(cx, op, 1), weights = pf_operand(cx, op, 2);
    pf_dtype dtype = dtype_of_value(cx, input);
    pf_value ignored = build_scalar_like(cx, label, (double)pf_attr_int(cx, op, "ignore_index"));
    pf_value counted = build_binary(cx, "not_equal", label, ignored);
    pf_value classes =
        build_binary(cx, "multiply", label, build_cast(cx, counted, dtype_of_value(cx, label)));
    assume_nonnegative(cx, classes);
    pf_value weight = build_cast(cx, counted, dtype);
    if (weights.id) {
        pf_value of_classes = build_take(cx, build_flat(cx, weights), build_flat(cx, classes), 0);
        weight = build_binary(cx, "multiply", weight, build_reshape_like(cx, of_classes, label));
    }
    pf_value picked = build_squeeze(cx, build_take_along(cx, input, build_unsqueeze(cx, classes, 1), 1), 1);
    pf_value losses = build_formula(cx, op, "where(y, multiply(multiply(x, z), -1), 0)",
                                    (pf_value[]){picked, counted, weight});
    bool each = pf_attr_is(cx, op, "reduction", "none");
    results[1] = build_total(cx, weight);
    results[0] = each ? losses : build_total(cx, losses);
    if (pf_attr_is(cx, op, "reduction", "mean"))
        results[0] = build_formula(cx, op, "divide(x, add(y, cast(equal(y, 0))))", results);
    results[1] = each ? build_scalar_like(cx, results[1], 0) : results[1];
    return true;
}

const rewrite LOSS_REWRITES[] = {
    {"nll_loss", .build = decompose_nll_loss, .applies = has_an_axis},
    {0},
};
