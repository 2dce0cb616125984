/* Draws from other distributions by transforming uniform and normal numbers. */
#include "rewrites.h"

#include <float.h>

static pf_value build_uniform(pf_ctx *cx, pf_op op, pf_value shape, pf_dtype dtype, double low, double high)
{
    pf_value operands[] = {shape, pf_constant_number(cx, PF_F32, low), pf_constant_number(cx, PF_F32, high)};
    return pf_build(
        cx, "uniform", operands, PF_COUNT(operands),
        ATTRS(pf_dtype_attr("dtype", dtype), pf_int_attr("seed", pf_attr_of(cx, op, "seed").integer)));
}

/* From 0 up to 1, one for each of x's elements. */
static pf_value build_fractions(pf_ctx *cx, pf_op op, pf_value x)
{
    return build_uniform(cx, op, build_unary(cx, "shape", x), dtype_of_value(cx, x), 0, 1);
}

/* Exponential, and never 0. */
static pf_value build_waiting_times(pf_ctx *cx, pf_op op, pf_value x)
{
    return EXPRESSION(cx, "maximum(multiply(log(subtract(1, fraction)), -1), least)",
                      build_fractions(cx, op, x), build_scalar_like(cx, x, FLT_MIN));
}

static bool draw_bernoulli(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0);
    results[0] = EXPRESSION(cx, "cast(less_than(fraction, chance))", build_fractions(cx, op, x), x);
    return true;
}

static bool draw_exponential(pf_ctx *cx, pf_op op, pf_value *results)
{
    results[0] = build_scaled(cx, build_waiting_times(cx, op, pf_operand(cx, op, 0)),
                              1 / pf_attr_float(cx, op, "lambda"));
    return true;
}

static bool draw_uniform_like(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0), sizes[PF_MAX_RANK];
    pf_attr listed = pf_attr_of(cx, op, "shape");
    for (size_t axis = 0; axis < listed.len; axis++)
        sizes[axis] = (int64_t)axis == pf_attr_int(cx, op, "output_dim_idx")
                          ? build_size(cx, x, (int)pf_attr_int(cx, op, "input_dim_idx"))
                          : build_number(cx, ((const int64_t *)listed.items)[axis]);
    pf_value shape = listed.kind ? build_list(cx, sizes, listed.len) : build_unary(cx, "shape", x);
    results[0] = build_uniform(cx, op, shape, result_dtype(cx, op), pf_attr_float(cx, op, "min"),
                               pf_attr_float(cx, op, "max"));
    return true;
}

static bool counts_axes_from_the_start(pf_ctx *cx, pf_op op)
{
    return has_an_axis(cx, op) && pf_attr_of(cx, op, "input_dim_idx").integer >= 0 &&
           pf_attr_of(cx, op, "output_dim_idx").integer >= 0;
}

static bool draw_at_own_shape(pf_ctx *cx, pf_op op, pf_value *results)
{
    bool is_normal = pf_op_is(cx, op, "gaussian_like");
    attr_list attrs = attrs_of(cx, op, "");
    PUSH(cx, attrs, pf_dtype_attr("dtype", is_normal ? result_dtype(cx, op) : PF_I64));
    pf_value shape = build_unary(cx, "shape", pf_operand(cx, op, 0));
    results[0] =
        build_cast(cx, pf_build(cx, is_normal ? "gaussian" : "randint", &shape, 1, attrs.at, attrs.len),
                   result_dtype(cx, op));
    return true;
}

static bool draw_gumbel_softmax(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0);
    pf_value scores = build_formula(cx, op, "divide(subtract(x, log(y)), temperature)",
                                    (pf_value[]){x, build_waiting_times(cx, op, x)});
    int axis = axis_attr(cx, op);
    if (!pf_attr_bool(cx, op, "hard")) {
        results[0] = BUILD_WITH(cx, "softmax", ATTRS(pf_int_attr("axis", axis)), scores);
        return true;
    }
    pf_value best =
        BUILD_WITH(cx, "argmax", ATTRS(pf_bool_attr("keepdims", true)), scores, build_number(cx, axis));
    results[0] = build_cast(cx, build_binary(cx, "equal", build_positions_along(cx, x, axis), best),
                            dtype_of_value(cx, x));
    return true;
}

/* Each category gets a waiting time at its own rate, and the first to arrive are drawn. With replacement,
 * each sample is a race of its own. */
static bool draw_multinomial(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0), count = build_item(cx, pf_operand(cx, op, 1), 0);
    int last = rank_of_value(cx, x) - 1;
    if (!pf_attr_bool(cx, op, "replacement")) {
        pf_op first = pf_create(
            cx, "topk", (pf_value[]){build_binary(cx, "divide", x, build_waiting_times(cx, op, x)), count}, 2,
            NULL, 0, 2);
        pf_infer(cx, first);
        results[0] = pf_result(cx, first, 1);
        return true;
    }
    pf_value sizes[] = {build_size(cx, x, 0), count, build_size(cx, x, last)};
    x = build_expand(cx, build_unsqueeze(cx, x, last), sizes + !last, last + 2);
    results[0] = BUILD(cx, "argmax", build_binary(cx, "divide", x, build_waiting_times(cx, op, x)),
                       build_number(cx, last + 1));
    return true;
}

/* Paddle 2 fixes the bounds at two deviations, and Paddle 3 takes them as numbers. */
static bool give_bounds_as_numbers(pf_ctx *cx, pf_op op, pf_value *results)
{
    double mean = pf_attr_float(cx, op, "mean"), deviation = pf_attr_float(cx, op, "std");
    pf_attr bounds[] = {pf_float_attr("a", mean + deviation * pf_attr_float(cx, op, "a")),
                        pf_float_attr("b", mean + deviation * pf_attr_float(cx, op, "b")),
                        pf_bool_attr("in_deviations", false)};
    return pf_attr_bool(cx, op, "in_deviations") &&
           give_results(cx, op, build_changed(cx, op, (value_list){0}, bounds, PF_COUNT(bounds)), results);
}

const rewrite SAMPLING_REWRITES[] = {
    {"bernoulli", .build = draw_bernoulli, .applies = on_floats},
    {"exponential", .build = draw_exponential, .applies = on_floats},
    {"uniform_like", .build = draw_uniform_like, .applies = on_floats},
    {"uniform_batch_size_like", .build = draw_uniform_like, .applies = counts_axes_from_the_start},
    {"gaussian_like randint_like", .build = draw_at_own_shape},
    {"gumbel_softmax", .build = draw_gumbel_softmax, .applies = has_an_axis},
    {"multinomial", .build = draw_multinomial, .applies = has_an_axis},
    {"truncated_gaussian", .build = give_bounds_as_numbers},
    {0},
};
