/* layer_norm: (x - mean(x)) / sqrt(mean((x - mean(x))^2) + epsilon) * scale + bias, over the last axes. */
#include "kit/ops/layers.h"
#include "kit/ops/shapes.h"
#include "kit/passes/affine.h"
#include "polynomial.h"
#include "rules.h"

enum { X, SCALE, BIAS, MOST_OPS = 32 };

typedef struct {
    pf_value x, scale;
    int first_axis; /* 0 until a mean is found */
    double epsilon;
    bool has_deviation, has_variance;
    pf_op ops[MOST_OPS]; /* all that it is made of, the last one first */
    size_t op_count;
} decomposed_norm;

static bool is_matched(const decomposed_norm *s, pf_op op)
{
    for (size_t i = 0; i < s->op_count; i++)
        if (s->ops[i].id == op.id)
            return true;
    return false;
}

static bool add_matched(decomposed_norm *s, pf_op op)
{
    if (!is_matched(s, op) && s->op_count < MOST_OPS)
        s->ops[s->op_count++] = op;
    return is_matched(s, op);
}

/* Steps back from `value` over arithmetic with single numbers, which equals value * factor + shift. */
static bool read_affine(pf_ctx *cx, decomposed_norm *s, pf_value *value, double *factor, double *shift)
{
    affine_chain chain = empty_chain(*value, NO_AXIS, 1);
    while (prepend_to_chain(cx, &chain))
        if (!add_matched(s, chain.ops[0]))
            return false;
    if (chain.channels != 1 || compose_chain(cx, &chain))
        return false;
    *value = chain.x;
    *factor = chain.factors[0];
    *shift = chain.shifts[0];
    return true;
}

/* Whether a reduction is over the same last axes as any before it. Paddle's layer_norm leaves out the first.
 */
static bool reduces_last_axes(pf_ctx *cx, decomposed_norm *s, pf_op op)
{
    int rank = pf_operand_type(cx, op, 0).rank;
    unsigned axes;
    if (rank < 2 || !pf_attr_bool(cx, op, "keepdim") || !reduction_axes(cx, op, &axes) || !axes)
        return false;
    int first = __builtin_ctz(axes);
    if (first == 0 || axes != (1U << rank) - (1U << first) || (s->first_axis && s->first_axis != first))
        return false;
    s->first_axis = first;
    return add_matched(s, op);
}

/* Whether `factor` times the op's result is a mean of its operand. */
static bool is_mean(pf_ctx *cx, decomposed_norm *s, pf_op op, double factor)
{
    bool sums = pf_op_is(cx, op, "sum");
    if ((!sums && !pf_op_is(cx, op, "mean")) || !reduces_last_axes(cx, s, op))
        return false;
    pf_type type = pf_operand_type(cx, op, 0);
    int64_t count = sums ? size_product(&type, s->first_axis, type.rank) : 1;
    return count > 0 && is_near(type.dtype, factor * (double)count, 1);
}

static bool is_x(decomposed_norm *s, pf_value value)
{
    if (!s->x.id)
        s->x = value;
    return s->x.id == value.id;
}

/* x - mean(x) */
static bool is_deviation(pf_ctx *cx, decomposed_norm *s, pf_value value)
{
    pf_op op = pf_producer(cx, value);
    if (!pf_op_is(cx, op, "subtract"))
        return false;
    pf_value mean = pf_operand(cx, op, 1);
    double factor, shift;
    return is_x(s, pf_operand(cx, op, 0)) && add_matched(s, op) &&
           read_affine(cx, s, &mean, &factor, &shift) && shift == 0 &&
           is_mean(cx, s, pf_producer(cx, mean), factor) && is_x(s, pf_operand(cx, pf_producer(cx, mean), 0));
}

static bool is_squared_deviation(pf_ctx *cx, decomposed_norm *s, pf_op op)
{
    double exponent;
    bool squares = pf_op_is(cx, op, "multiply") ? is_deviation(cx, s, pf_operand(cx, op, 1))
                                                : is_power(cx, op, &exponent) && exponent == 2;
    return squares && add_matched(s, op) && is_deviation(cx, s, pf_operand(cx, op, 0));
}

/* The variance plus epsilon. */
static bool is_variance(pf_ctx *cx, decomposed_norm *s, pf_value value)
{
    const double largest_epsilon = 0.001F; /* that Paddle accepts */
    pf_dtype dtype = pf_type_of(cx, value).dtype;
    double factor;
    if (!read_affine(cx, s, &value, &factor, &s->epsilon) || s->epsilon < 0 || s->epsilon > largest_epsilon ||
        !is_near(dtype, (float)s->epsilon, s->epsilon))
        return false;
    pf_op op = pf_producer(cx, value);
    if (pf_op_is(cx, op, "var"))
        return factor == 1 && pf_attr_float(cx, op, "correction") == 0 && reduces_last_axes(cx, s, op) &&
               is_x(s, pf_operand(cx, op, 0));
    return is_mean(cx, s, op, factor) && is_squared_deviation(cx, s, pf_producer(cx, pf_operand(cx, op, 0)));
}

/* Takes value^exponent apart into a deviation, a variance^-1/2 and perhaps a scale, once each in any order.
 */
static bool read_factors(pf_ctx *cx, decomposed_norm *s, pf_value value, double exponent)
{
    pf_op op = pf_producer(cx, value);
    bool divides = pf_op_is(cx, op, "divide"), is_new = !is_matched(s, op);
    double number;
    if (is_constant_number(cx, value, &number) && number == 1)
        return true;
    if (pf_op_is(cx, op, "constant") && exponent == 1 && !s->scale.id) {
        s->scale = value;
        return true;
    }
    if (exponent == -0.5)
        return !s->has_variance && (s->has_variance = is_variance(cx, s, value));
    if (divides || pf_op_is(cx, op, "multiply"))
        return is_new && add_matched(s, op) && read_factors(cx, s, pf_operand(cx, op, 0), exponent) &&
               read_factors(cx, s, pf_operand(cx, op, 1), divides ? -exponent : exponent);
    if (is_power(cx, op, &number) && number >= -1 && number < 1) /* a square would lose the sign */
        return is_new && add_matched(s, op) && read_factors(cx, s, pf_operand(cx, op, 0), exponent * number);
    return exponent == 1 && !s->has_deviation && (s->has_deviation = is_deviation(cx, s, value));
}

/* Whether nothing else reads an inner value. */
static bool is_closed(pf_ctx *cx, const decomposed_norm *s)
{
    for (size_t i = 1; i < s->op_count; i++)
        for (pf_use use = pf_first_use(cx, pf_result(cx, s->ops[i], 0)); use.id; use = pf_next_use(cx, use))
            if (!is_matched(s, pf_user(cx, use, NULL)))
                return false;
    return true;
}

/* Whether a value is a constant with one number for each place along the normalised axes of x. */
static bool is_parameter(pf_ctx *cx, pf_value value, const pf_type *x, int first_axis)
{
    pf_type type = pf_type_of(cx, value);
    bool fits = pf_op_is(cx, pf_producer(cx, value), "constant") && type.dtype == x->dtype &&
                type.rank <= x->rank && type.rank >= x->rank - first_axis;
    for (int i = 0, axis = x->rank - type.rank; fits && i < type.rank; i++, axis++)
        fits = type.dims[i] == (axis < first_axis ? 1 : x->dims[axis]);
    return fits;
}

static pf_status replace_by_layer_norm(pf_ctx *cx, pf_op op, pf_value operands[3], double epsilon,
                                       int first_axis)
{
    for (size_t i = SCALE; i <= BIAS; i++) {
        pf_type type = pf_type_of(cx, operands[i]);
        int64_t count = pf_element_count(&type);
        if (type.rank > 1)
            operands[i] = pf_build(cx, "reshape", (pf_value[]){operands[i], pf_constant_ints(cx, &count, 1)},
                                   2, NULL, 0);
    }
    pf_attr attrs[] = {pf_float_attr("epsilon", (float)epsilon), pf_int_attr("begin_norm_axis", first_axis)};
    pf_value result = pf_build(cx, "layer_norm", operands, 3, attrs, PF_COUNT(attrs));
    return pf_replace(cx, op, &result, 1);
}

static pf_status recognise_normalising(pf_ctx *cx, pf_op op)
{
    decomposed_norm s = {0};
    if (!read_factors(cx, &s, pf_result(cx, op, 0), 1) || !s.has_deviation || !s.has_variance)
        return PF_SKIPPED;
    pf_type x = pf_type_of(cx, s.x), result = pf_type_of(cx, pf_result(cx, op, 0));
    if ((x.dtype != PF_F32 && x.dtype != PF_F64) || x.dtype != result.dtype || x.rank != result.rank)
        return pf_skip(cx, "it is not float32 or float64 throughout, or changes the rank");
    if (!is_closed(cx, &s) || (s.scale.id && !is_parameter(cx, s.scale, &x, s.first_axis)))
        return pf_skip(cx, "an inner value has other users, or the scale lies along other axes");
    return replace_by_layer_norm(cx, op, (pf_value[]){s.x, s.scale, {0}}, s.epsilon, s.first_axis);
}

/* layer_norm(x) * scale, or layer_norm(x, scale) + bias */
static pf_status absorb_parameter(pf_ctx *cx, pf_op op)
{
    size_t position = !pf_op_is(cx, pf_producer(cx, pf_operand(cx, op, 0)), "layer_norm");
    pf_value normalised = pf_operand(cx, op, position);
    pf_op norm = pf_producer(cx, normalised);
    if (!pf_op_is(cx, norm, "layer_norm"))
        return PF_SKIPPED;
    if (!pf_sole_user(cx, normalised).id)
        return pf_skip(cx, "it is not the sole user of a layer_norm");
    pf_value operands[] = {pf_operand(cx, norm, X), pf_operand(cx, norm, SCALE), pf_operand(cx, norm, BIAS)};
    size_t slot = pf_op_is(cx, op, "add") ? BIAS : SCALE;
    if (operands[slot].id || operands[BIAS].id)
        return pf_skip(cx, "the layer_norm has that parameter, or a bias, already");
    operands[slot] = pf_operand(cx, op, !position);
    pf_type x = pf_type_of(cx, normalised);
    int64_t first_axis = pf_attr_int(cx, norm, "begin_norm_axis");
    if ((x.dtype != PF_F32 && x.dtype != PF_F64) || first_axis <= 0 ||
        !is_parameter(cx, operands[slot], &x, (int)first_axis))
        return pf_skip(cx, "the other operand is not a constant along the normalised axes");
    return replace_by_layer_norm(cx, op, operands, pf_attr_float(cx, norm, "epsilon"), (int)first_axis);
}

void add_layer_norm_rules(pf_ctx *cx)
{
    pf_add_pattern(cx, PASS, "divide", recognise_normalising);
    pf_add_pattern(cx, PASS, "multiply", recognise_normalising);
    pf_add_pattern(cx, PASS, "multiply", absorb_parameter);
    pf_add_pattern(cx, PASS, "add", absorb_parameter);
}
