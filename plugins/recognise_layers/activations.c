/* Activations that are a polynomial in x and in one function of x, their gate. Each pattern starts at the
 * gate, and follows its users until their arithmetic equals the activation's. */
#include "polynomial.h"
#include "rules.h"

#include <math.h>

enum { FARTHEST_USER = 5 };

static const polynomial JUST_X = {{{0, 1}}};
static const polynomial X_TIMES_GATE = {{{0}, {0, 1}}};
static const polynomial HALF_X_TIMES_GATE_PLUS_ONE = {{{0, 0.5}, {0, 0.5}}};

/* gate = function(argument), where the argument is a polynomial in x. */
typedef struct {
    unknowns of;
    pf_dtype dtype;
    polynomial argument;
} gating;

/* `inner` reads the argument, and `outer` gives the gate. Mostly they are one op. */
static bool read_gating(pf_ctx *cx, pf_op inner, size_t position, pf_op outer, gating *g)
{
    *g = (gating){{.gate = pf_result(cx, outer, 0)}};
    g->dtype = pf_type_of(cx, g->of.gate).dtype;
    return expand_operand(cx, inner, position, &g->of, &g->argument);
}

/* Follows sole users from the gate's producer to the op whose result is `wanted`. None if there is no such
 * op. */
static pf_op find_result(pf_ctx *cx, gating *g, polynomial wanted)
{
    pf_op op = pf_producer(cx, g->of.gate);
    polynomial found;
    for (int i = 0; i <= FARTHEST_USER && op.id && pf_result_count(cx, op) == 1; i++) {
        if (!expand(cx, pf_result(cx, op, 0), &g->of, &found))
            break;
        if (matches(g->dtype, &found, wanted))
            return op;
        op = pf_sole_user(cx, pf_result(cx, op, 0));
    }
    return (pf_op){0};
}

static pf_status replace_by(pf_ctx *cx, pf_op op, const char *name, pf_value x, const pf_attr *attrs,
                            size_t count)
{
    if (!op.id)
        return pf_skip(cx, "the arithmetic after it is not that of %s, or has other users", name);
    pf_insert_before(cx, op);
    pf_value result = pf_build(cx, name, &x, 1, attrs, count);
    return pf_replace(cx, op, &result, 1);
}

/* x * sigmoid(x) */
static pf_status recognise_swish(pf_ctx *cx, pf_op op)
{
    gating g;
    if (!read_gating(cx, op, 0, op, &g) || !matches(g.dtype, &g.argument, JUST_X))
        return pf_skip(cx, "its argument is not plain x");
    return replace_by(cx, find_result(cx, &g, X_TIMES_GATE), "swish", g.of.x, NULL, 0);
}

/* x / (1 + exp(-x)) */
static pf_status recognise_swish_by_exp(pf_ctx *cx, pf_op op)
{
    gating g;
    if (!read_gating(cx, op, 0, op, &g) || !matches(g.dtype, &g.argument, (polynomial){{{0, -1}}}))
        return pf_skip(cx, "its argument is not -x");
    pf_op sum = find_result(cx, &g, (polynomial){{{1}, {1}}});
    pf_op quotient = sum.id ? pf_sole_user(cx, pf_result(cx, sum, 0)) : sum;
    if (!pf_op_is(cx, quotient, "divide") || pf_operand(cx, quotient, 0).id != g.of.x.id)
        return pf_skip(cx, "x is not divided by one more than it");
    return replace_by(cx, quotient, "swish", g.of.x, NULL, 0);
}

/* x / 2 * (1 + erf(x / sqrt(2))), or x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))) */
static pf_status recognise_gelu(pf_ctx *cx, pf_op op)
{
    const double root_half = 0.70710678118654752, root_two_over_pi = 0.79788456080286536;
    pf_attr approximate = pf_bool_attr("approximate", pf_op_is(cx, op, "tanh"));
    polynomial wanted = {{{0, root_half}}};
    if (approximate.integer)
        wanted = (polynomial){{{0, root_two_over_pi, 0, root_two_over_pi * 0.044715}}};
    gating g;
    if (!read_gating(cx, op, 0, op, &g) || !matches(g.dtype, &g.argument, wanted))
        return pf_skip(cx, "its argument is not gelu's");
    return replace_by(cx, find_result(cx, &g, HALF_X_TIMES_GATE_PLUS_ONE), "gelu", g.of.x, &approximate, 1);
}

/* The op that reads softplus's argument: softplus, or the exp of log(1 + exp(x)). None for anything else. */
static pf_op start_of_softplus(pf_ctx *cx, pf_op op)
{
    if (pf_op_is(cx, op, "softplus"))
        return pf_attr_float(cx, op, "beta") == 1 && pf_attr_float(cx, op, "threshold") > 0 ? op : (pf_op){0};
    bool adds_one = pf_op_is(cx, op, "log1p");
    gating g;
    if ((!adds_one && !pf_op_is(cx, op, "log")) || !read_gating(cx, op, 0, op, &g) ||
        !matches(g.dtype, &g.argument, (polynomial){{{!adds_one, 1}}}) || pf_use_count(cx, g.of.x) != 1)
        return (pf_op){0};
    return pf_op_is(cx, pf_producer(cx, g.of.x), "exp") ? pf_producer(cx, g.of.x) : (pf_op){0};
}

/* x * tanh(softplus(x)) */
static pf_status recognise_mish(pf_ctx *cx, pf_op op)
{
    pf_value softened = pf_operand(cx, op, 0);
    pf_op start = start_of_softplus(cx, pf_producer(cx, softened));
    gating g;
    if (!start.id || pf_use_count(cx, softened) != 1 || !read_gating(cx, start, 0, op, &g) ||
        !matches(g.dtype, &g.argument, JUST_X))
        return pf_skip(cx, "its argument is not a softplus of plain x");
    pf_attr threshold = pf_attr_of(cx, start, "threshold");
    pf_attr lambda = pf_float_attr("lambda", threshold.kind ? threshold.real : 20);
    return replace_by(cx, find_result(cx, &g, X_TIMES_GATE), "mish", g.of.x, &lambda, 1);
}

/* clip(slope * operand + offset, low, high) */
typedef struct {
    pf_op op;
    size_t position;
    double slope, offset, low, high;
} clipping;

static bool read_clipping(pf_ctx *cx, pf_op op, clipping *c)
{
    *c = (clipping){op, 0, 1, 0, -INFINITY, INFINITY};
    if (pf_op_is(cx, op, "clip"))
        return is_constant_number(cx, pf_operand(cx, op, 1), &c->low) &&
               is_constant_number(cx, pf_operand(cx, op, 2), &c->high);
    if (pf_op_is(cx, op, "minimum") || pf_op_is(cx, op, "maximum")) {
        double *bound = pf_op_is(cx, op, "minimum") ? &c->high : &c->low;
        c->position = is_constant_number(cx, pf_operand(cx, op, 0), bound);
        return c->position || is_constant_number(cx, pf_operand(cx, op, 1), bound);
    }
    if (pf_op_is(cx, op, "hardsigmoid"))
        *c = (clipping){op, 0, pf_attr_float(cx, op, "slope"), pf_attr_float(cx, op, "offset"), 0, 1};
    else if (pf_op_is(cx, op, "hardtanh"))
        *c = (clipping){op, 0, 1, 0, pf_attr_float(cx, op, "t_min"), pf_attr_float(cx, op, "t_max")};
    else if (pf_op_is(cx, op, "relu6") || pf_op_is(cx, op, "relu"))
        *c = (clipping){op, 0, 1, 0, 0, pf_op_is(cx, op, "relu") ? INFINITY : 6};
    else
        return false;
    return true;
}

/* The two bounds may take an op each, as in minimum(relu(x), 6). */
static bool read_both_bounds(pf_ctx *cx, pf_op op, clipping *c)
{
    clipping first;
    if (!read_clipping(cx, op, c))
        return false;
    pf_value between = pf_operand(cx, op, c->position);
    if ((isinf(c->low) || isinf(c->high)) && pf_use_count(cx, between) == 1 &&
        read_clipping(cx, pf_producer(cx, between), &first)) {
        first.low = fmax(first.low, c->low);
        first.high = fmin(first.high, c->high);
        *c = first;
    }
    return c->low < c->high && isfinite(c->high - c->low);
}

/* Unlike a hardsigmoid, these give a number for NaN in some release of Paddle. */
static bool drops_nan(pf_ctx *cx, pf_op op)
{
    return pf_op_is(cx, op, "relu") || pf_op_is(cx, op, "maximum") || pf_op_is(cx, op, "minimum");
}

/* With h = (gate - low) / (high - low), which is a hardsigmoid: x * h where that is hardswish's, or else h.
 */
static pf_status recognise_hard_activation(pf_ctx *cx, pf_op op)
{
    clipping c;
    gating g;
    if (!read_both_bounds(cx, op, &c) || !read_gating(cx, c.op, c.position, op, &g) ||
        g.argument.at[0][2] != 0 || g.argument.at[0][3] != 0)
        return PF_SKIPPED;
    double range = c.high - c.low, slope = c.slope * g.argument.at[0][1] / range;
    double offset = (c.slope * g.argument.at[0][0] + c.offset - c.low) / range;
    pf_op product = {0};
    if (is_near(g.dtype, slope, 1.0 / 6) && is_near(g.dtype, offset, 0.5))
        product = find_result(cx, &g, (polynomial){{{0, -c.low / range}, {0, 1 / range}}});
    if (product.id)
        return replace_by(cx, product, "hardswish", g.of.x, NULL, 0);
    pf_op ramp = find_result(cx, &g, (polynomial){{{-c.low / range}, {1 / range}}});
    if (ramp.id == c.op.id && g.of.x.id == pf_operand(cx, c.op, c.position).id)
        return PF_SKIPPED;
    if (drops_nan(cx, op) || drops_nan(cx, c.op))
        return pf_skip(cx, "it gives a number for NaN, where a hardsigmoid gives NaN");
    if (!(slope > 0) || !isfinite((float)slope) || fabs(offset) > 1 ||
        !is_near(g.dtype, (float)slope, slope) || !is_near(g.dtype, (float)offset, offset))
        return pf_skip(cx, "the line is not a hardsigmoid's");
    pf_attr line[] = {pf_float_attr("slope", (float)slope), pf_float_attr("offset", (float)offset)};
    return replace_by(cx, ramp, "hardsigmoid", g.of.x, line, PF_COUNT(line));
}

void add_activation_rules(pf_ctx *cx)
{
    static const char *const CLIPS[] = {"clip",    "relu6",   "hardtanh", "hardsigmoid",
                                        "minimum", "maximum", "relu"};
    for (size_t i = 0; i < PF_COUNT(CLIPS); i++)
        pf_add_pattern(cx, PASS, CLIPS[i], recognise_hard_activation);
    pf_add_pattern(cx, PASS, "sigmoid", recognise_swish);
    pf_add_pattern(cx, PASS, "exp", recognise_swish_by_exp);
    pf_add_pattern(cx, PASS, "erf", recognise_gelu);
    pf_add_pattern(cx, PASS, "tanh", recognise_gelu);
    pf_add_pattern(cx, PASS, "tanh", recognise_mish);
}
