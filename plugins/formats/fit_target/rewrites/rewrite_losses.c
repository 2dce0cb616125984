/* Decomposes losses into simpler ops. */
#include "rewrites.h"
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

static bool decompose_huber_loss(pf_ctx *cx, pf_op op, pf_value *results)
{
    results[1] = build_binary(cx, "subtract", pf_operand(cx, op, 1), pf_operand(cx, op, 0));
    results[0] = build_formula(cx, op,
                               "where(less_equal(abs(x), delta), multiply(multiply(x, x), 0.5),"
                               " multiply(subtract(abs(x), multiply(delta, 0.5)), delta))",
                               &results[1]);
    return true;
}

#define LOG_TERM "log(add(exp(multiply(abs(x), -1)), 1))"
#define LINEAR_TERM "relu(multiply(x, -1))"

static bool decompose_logistic_loss(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0), label = pf_operand(cx, op, 1), weight = pf_operand(cx, op, 2);
    const char *text = !weight.id ? "add(" LINEAR_TERM ", " LOG_TERM ")"
                       : pf_attr_bool(cx, op, "weighs_log_only")
                           ? "add(" LINEAR_TERM ", multiply(" LOG_TERM ", y))"
                           : "multiply(add(" LINEAR_TERM ", " LOG_TERM "), y)";
    pf_value losses = build_formula(cx, op, text, (pf_value[]){x, weight});
    losses = EXPRESSION(cx, "add(losses, multiply(subtract(1, label), x))", losses, label, x);
    pf_value counted = build_formula(cx, op, "not_equal(trunc(x), ignore_index)", &label);
    results[0] = EXPRESSION(cx, "where(greater_than(counted, 0), losses, 0)",
                            build_cast(cx, counted, dtype_of_value(cx, x)), losses);
    if (pf_attr_bool(cx, op, "normalize")) {
        pf_value count = build_total(cx, build_formula(cx, op, "cast(not_equal(x, ignore_index))", &label));
        results[0] = build_binary(cx, "divide", results[0], EXPRESSION(cx, "maximum(count, 1)", count));
    }
    return true;
}

static bool decompose_kldiv_loss(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0), label = build_expand_like(cx, pf_operand(cx, op, 1), x);
    pf_value losses = build_formula(cx, op,
                                    pf_attr_bool(cx, op, "log_target")
                                        ? "multiply(exp(x), subtract(x, y))"
                                        : "where(greater_than(x, 0), multiply(x, subtract(log(x), y)), 0)",
                                    (pf_value[]){label, x});
    results[0] = pf_attr_is(cx, op, "reduction", "none") ? losses : build_total(cx, losses);
    if (pf_attr_is(cx, op, "reduction", "none") || pf_attr_is(cx, op, "reduction", "sum"))
        return true;
    int rank = rank_of_value(cx, x), counted = pf_attr_is(cx, op, "reduction", "batchmean") ? rank > 0 : rank;
    pf_value count = EXPRESSION(cx, "maximum(count, 1)", build_size_product(cx, x, 0, counted));
    count = build_reshape(cx, build_cast(cx, count, dtype_of_value(cx, x)), NULL, 0);
    results[0] = build_binary(cx, "divide", results[0], count);
    return true;
}

static bool decompose_label_smooth(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value label = pf_operand(cx, op, 0), prior = pf_operand(cx, op, 1);
    pf_value classes = build_size(cx, label, rank_of_value(cx, label) - 1);
    prior = prior.id
                ? build_flat(cx, prior)
                : EXPRESSION(cx, "divide(1, classes)", build_cast(cx, classes, dtype_of_value(cx, label)));
    results[0] =
        build_formula(cx, op, "add(x, multiply(subtract(y, x), epsilon))", (pf_value[]){label, prior});
    return true;
}

/* A hard label may lack the class axis, and then so does the loss. */
static pf_value build_cross_entropy(pf_ctx *cx, pf_op op, pf_value logs, int axis)
{
    pf_value label = pf_operand(cx, op, 1);
    if (pf_attr_bool(cx, op, "soft_label")) {
        pf_value terms = EXPRESSION(cx, "multiply(multiply(logs, label), -1)", logs, label);
        return build_reduction(cx, "sum", terms, axis, true);
    }
    bool lacks_axis = rank_of_value(cx, label) < rank_of_value(cx, logs);
    label = build_cast(cx, lacks_axis ? build_unsqueeze(cx, label, axis) : label, PF_I64);
    pf_value counted = build_formula(cx, op, "not_equal(x, ignore_index)", &label);
    pf_value picked =
        build_take_along(cx, logs, EXPRESSION(cx, "multiply(label, cast(counted))", label, counted), axis);
    pf_value losses = build_formula(cx, op, "where(y, multiply(x, -1), 0)", (pf_value[]){picked, counted});
    return lacks_axis ? build_squeeze(cx, losses, axis) : losses;
}

/* Paddle keeps the logarithm of 0 finite. */
static pf_value build_bounded_log(pf_ctx *cx, pf_value x)
{
    return EXPRESSION(cx, "where(equal(x, 0), -1e20, log(x))", x);
}

static bool decompose_cross_entropy(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0);
    results[0] = build_cross_entropy(cx, op, build_bounded_log(cx, x), rank_of_value(cx, x) - 1);
    return true;
}

static bool decompose_softmax_cross_entropy(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0);
    pf_attr axis = pf_int_attr("axis", axis_attr(cx, op));
    bool logits = pf_attr_bool(cx, op, "use_softmax");
    results[0] = logits ? pf_build(cx, "softmax", &x, 1, &axis, 1) : x;
    pf_value logs = logits ? pf_build(cx, "log_softmax", &x, 1, &axis, 1) : build_bounded_log(cx, x);
    results[1] = build_cross_entropy(cx, op, logs, (int)axis.integer);
    return true;
}

const rewrite LOSS_REWRITES[] = {
    {"bce_loss", "subtract(multiply(subtract(y, 1), maximum(log(subtract(1, x)), -100)),"
                 " multiply(y, maximum(log(x), -100)))"},
    {"log_loss", "subtract(multiply(subtract(y, 1), log(add(subtract(1, x), epsilon))),"
                 " multiply(y, log(add(x, epsilon))))"},
    {"huber_loss", .build = decompose_huber_loss},
    {"sigmoid_cross_entropy_with_logits", .build = decompose_logistic_loss, .applies = has_ranked_operands},
    {"kldiv_loss", .build = decompose_kldiv_loss, .applies = has_ranked_operands},
    {"label_smooth", .build = decompose_label_smooth, .applies = has_an_axis},
    {"nll_loss", .build = decompose_nll_loss, .applies = has_an_axis},
    {"cross_entropy", .build = decompose_cross_entropy, .applies = has_an_axis},
    {"cross_entropy_with_softmax", .build = decompose_softmax_cross_entropy, .applies = has_an_axis},
    {0},
};
