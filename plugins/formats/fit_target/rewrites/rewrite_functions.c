/* Decomposes the elementwise functions that readers often lack into exp, log and arc tangents. */
#include "rewrites.h"

#include <stdlib.h>

/* The series and approximations below have the precision of a float, and no more. */
static bool on_narrow_floats(pf_ctx *cx, pf_op op)
{
    return on_floats(cx, op) && pf_operand_type(cx, op, 0).dtype != PF_F64;
}

static bool has_bounds(pf_ctx *cx, pf_op op)
{
    return pf_attr_float(cx, op, "eps") > 0;
}

static bool lacks_bounds(pf_ctx *cx, pf_op op)
{
    return !has_bounds(cx, op);
}

/* Builds a formula on both operands broadcast to the result's shape, which its `where` needs. */
static pf_value build_on_both(pf_ctx *cx, pf_op op, const char *formula)
{
    pf_value x = pf_operand(cx, op, 0), y = pf_operand(cx, op, 1), like = build_binary(cx, "equal", x, y);
    pf_value values[2];
    values[0] = build_expand_like(cx, x, like);
    values[1] = build_expand_like(cx, y, like);
    return build_formula(cx, op, formula, values);
}

static bool pick_of_two(pf_ctx *cx, pf_op op, pf_value *results)
{
    results[0] =
        build_on_both(cx, op,
                      pf_op_is(cx, op, "fmax")   ? "where(logical_or(greater_than(x, y), isnan(y)), x, y)"
                      : pf_op_is(cx, op, "fmin") ? "where(logical_or(less_than(x, y), isnan(y)), x, y)"
                                                 : "where(equal(x, 0), y, cast(greater_than(x, 0)))");
    return true;
}

static bool raise_by_multiplying(pf_ctx *cx, pf_op op, pf_value *results)
{
    enum { HIGHEST_POWER = 63 };
    double power = pf_attr_float(cx, op, "y");
    if (on_floats(cx, op) || !(power >= 1 && power <= HIGHEST_POWER) || power != (int)power)
        return false;
    results[0] = pf_operand(cx, op, 0);
    for (int done = 1; done < (int)power; done++)
        results[0] = build_binary(cx, "multiply", results[0], pf_operand(cx, op, 0));
    return true;
}

static pf_value build_tolerance(pf_ctx *cx, pf_op op, size_t operand, const char *text)
{
    pf_value x = pf_operand(cx, op, 0), given = pf_operand(cx, op, operand);
    if (!given.id)
        return build_scalar_like(cx, x, strtod(pf_attr_string(cx, op, text), NULL));
    return build_reshape(cx, build_cast(cx, given, dtype_of_value(cx, x)), NULL, 0);
}

static bool decompose_isclose(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0), y = pf_operand(cx, op, 1),
             absolute = build_tolerance(cx, op, 3, "atol_text");
    results[0] = EXPRESSION(
        cx,
        "logical_or(equal(x, y), less_equal(abs(subtract(x, y)), add(absolute, multiply(relative, abs(y)))))",
        x, y, absolute, build_tolerance(cx, op, 2, "rtol_text"));
    if (pf_attr_bool(cx, op, "equal_nan"))
        results[0] = EXPRESSION(cx, "logical_or(close, logical_and(isnan(x), isnan(y)))", results[0], x, y);
    return true;
}

/* Equal magnitudes are a special case, for 0 / 0 and inf / inf. 1 / y tells -0 from 0. */
static bool decompose_atan2(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value y = pf_operand(cx, op, 1), whole = build_binary(cx, "add", pf_operand(cx, op, 0), y);
    if (!on_floats(cx, op))
        return false;
    pf_value x = build_expand_like(cx, pf_operand(cx, op, 0), whole);
    y = build_expand_like(cx, y, whole);
    pf_value acute = EXPRESSION(
        cx, "atan(where(equal(abs(x), abs(y)), cast(not_equal(x, 0)), divide(abs(x), abs(y))))", x, y);
    pf_value angle = EXPRESSION(
        cx, "where(less_than(add(y, divide(1, y)), 0), subtract(3.141592653589793, acute), acute)", y, acute);
    results[0] = build_binary(cx, "copysign", angle, x);
    return true;
}

// clang-format off
/* Horner's rule: c + t * rest. */
#define TERM(c, t, rest) "add(multiply(" t ", " rest "), " c ")"
#define IF_SMALL(bound, small, other) "where(less_than(abs(x), " bound "), " small ", " other ")"
#define WITH_SIGN(size) "where(less_than(x, 0), multiply(" size ", -1), " size ")"
#define SQUARE "multiply(x, x)"

/* erf uses Abramowitz and Stegun's formula 7.1.26. Near 0, where that loses digits, it uses the Taylor series. */
#define T "divide(1, add(multiply(abs(x), 0.3275911), 1))"
#define ERFC_FACTOR \
    TERM("0.254829592", T, TERM("-0.284496736", T, TERM("1.421413741", T, TERM("-1.453152027", T, "1.061405429"))))
#define FAR_ERF "subtract(1, multiply(multiply(" T ", " ERFC_FACTOR "), exp(multiply(" SQUARE ", -1))))"
#define NEAR_ERF "multiply(x, " TERM("1.1283791671", SQUARE, TERM("-0.3761263890", SQUARE, TERM("0.1128379167", SQUARE, \
    TERM("-0.0268661706", SQUARE, TERM("0.0052239776", SQUARE, "-0.0008548327"))))) ")"

#define NEAR_LOG1P "multiply(x, " TERM("1", "x", TERM("-0.5", "x", TERM("0.3333333333", "x", TERM("-0.25", "x", \
    TERM("0.2", "x", TERM("-0.1666666667", "x", "0.1428571429")))))) ")"
/* Kahan's way, for doubles: the ratio undoes the rounding of x + 1. */
#define ROUNDED_X "subtract(add(x, 1), 1)"
#define SCALED_LOG1P "where(equal(add(x, 1), 1), x, multiply(log(add(x, 1)), divide(x, " ROUNDED_X ")))"
/* exp(x) - 1 = 2t / (1 - t), where t = tanh(x / 2). */
#define HALF_TANH "tanh(multiply(x, 0.5))"
#define COSINE "sqrt(multiply(subtract(1, x), add(1, x)))"
#define FAR_LOG "add(log(abs(x)), 0.6931471805599453)"
#define BOUNDED "clip(x, eps, subtract(1, eps))"

const rewrite FUNCTION_REWRITES[] = {
    {"gammaln", "lgamma(x)"},
    {"erf", IF_SMALL("0.5", NEAR_ERF, WITH_SIGN(FAR_ERF)), .applies = on_narrow_floats},
    {"log1p", IF_SMALL("0.1", NEAR_LOG1P, "log(add(x, 1))"), .applies = on_narrow_floats},
    {"log1p", IF_SMALL("0.1", SCALED_LOG1P, "log(add(x, 1))"), .applies = on_floats},
    {"expm1", IF_SMALL("0.5", "divide(multiply(" HALF_TANH ", 2), subtract(1, " HALF_TANH "))", "subtract(exp(x), 1)"),
     .applies = on_floats},
    {"atan", "atan2(x, 1)", .applies = on_floats},
    {"asin", "atan2(x, " COSINE ")", .applies = on_floats},
    {"acos", "atan2(" COSINE ", x)", .applies = on_floats},
    {"atanh", "multiply(subtract(log1p(x), log1p(multiply(x, -1))), 0.5)", .applies = on_floats},
    {"asinh", WITH_SIGN(IF_SMALL("1e9", "log1p(add(abs(x), divide(" SQUARE ", add(sqrt(add(" SQUARE ", 1)), 1))))", FAR_LOG)),
     .applies = on_floats},
    {"acosh", "where(greater_than(x, 1e9), " FAR_LOG ", log1p(add(subtract(x, 1), multiply(sqrt(subtract(x, 1)), sqrt(add(x, 1))))))",
     .applies = on_floats},
    {"logit", "log(divide(" BOUNDED ", subtract(1, " BOUNDED ")))", .applies = has_bounds},
    {"logit", "log(divide(x, subtract(1, x)))", .applies = lacks_bounds},
    {"fmax fmin heaviside", .build = pick_of_two, .applies = has_ranked_operands},
    {"atan2", .build = decompose_atan2, .applies = has_ranked_operands},
    {"pow", .build = raise_by_multiplying},
    {"isclose", .build = decompose_isclose, .applies = on_floats},
    {0},
};
// clang-format on
