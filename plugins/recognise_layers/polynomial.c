/* Multiplies out the few ops above a value. */
#include "polynomial.h"

#include "kit/ops/constants.h"
#include "kit/passes/affine.h"

#include <math.h>

enum { DEEPEST = 6 };

bool is_near(pf_dtype dtype, double number, double wanted)
{
    return fabs(number - wanted) <= (dtype == PF_F64 ? 1e-13 : 5e-6) * fabs(wanted);
}

bool matches(pf_dtype dtype, const polynomial *found, polynomial wanted)
{
    for (int i = 0; i < GATE_POWERS; i++)
        for (int j = 0; j < X_POWERS; j++)
            if (!is_near(dtype, found->at[i][j], wanted.at[i][j]))
                return false;
    return true;
}

bool is_constant_number(pf_ctx *cx, pf_value value, double *number)
{
    return pf_known_number(cx, value, number) && is_immutable(cx, value);
}

bool is_power(pf_ctx *cx, pf_op op, double *exponent)
{
    static const struct {
        const char *op;
        double exponent;
    } FIXED[] = {{"square", 2}, {"sqrt", 0.5}, {"rsqrt", -0.5}, {"reciprocal", -1}};
    for (size_t i = 0; i < PF_COUNT(FIXED); i++) {
        *exponent = FIXED[i].exponent;
        if (pf_op_is(cx, op, FIXED[i].op))
            return true;
    }
    if (!pf_op_is(cx, op, "pow"))
        return pf_op_is(cx, op, "elementwise_pow") && is_constant_number(cx, pf_operand(cx, op, 1), exponent);
    *exponent = pf_attr_float(cx, op, "y");
    return true;
}

static polynomial combination(double p, const polynomial *a, double q, const polynomial *b)
{
    polynomial sum;
    for (int i = 0; i < GATE_POWERS; i++)
        for (int j = 0; j < X_POWERS; j++)
            sum.at[i][j] = p * a->at[i][j] + q * b->at[i][j];
    return sum;
}

/* False where a power would be too high. */
static bool multiply(polynomial a, polynomial b, polynomial *product)
{
    enum { TERMS = GATE_POWERS * X_POWERS };
    *product = (polynomial){0};
    for (int m = 0; m < TERMS; m++)
        for (int n = 0; n < TERMS; n++) {
            double term = a.at[m / X_POWERS][m % X_POWERS] * b.at[n / X_POWERS][n % X_POWERS];
            int i = m / X_POWERS + n / X_POWERS, j = m % X_POWERS + n % X_POWERS;
            if (i < GATE_POWERS && j < X_POWERS)
                product->at[i][j] += term;
            else if (term != 0)
                return false;
        }
    return true;
}

static bool expand_value(pf_ctx *cx, pf_value value, unknowns *of, int depth, polynomial *expanded);

/* An op whose second operand, if it has one, must be a number. */
static bool expand_function(pf_ctx *cx, pf_op op, unknowns *of, int depth, polynomial *expanded)
{
    static const polynomial ONE = {{{1}}};
    polynomial x;
    double number, bias = 0;
    if (is_power(cx, op, &number))
        return (number == 2 || number == 3) && expand_value(cx, pf_operand(cx, op, 0), of, depth, &x) &&
               multiply(x, x, expanded) && (number == 2 || multiply(*expanded, x, expanded));
    bool scales = pf_op_is(cx, op, "scale");
    if ((!scales && !pf_op_is(cx, op, "divide")) || !is_constant_number(cx, pf_operand(cx, op, 1), &number) ||
        !expand_value(cx, pf_operand(cx, op, 0), of, depth, &x))
        return false;
    if (scales)
        bias = shift_of_scale(cx, op, number);
    *expanded = combination(scales ? number : 1 / number, &x, bias, &ONE);
    return true;
}

static bool expand_op(pf_ctx *cx, pf_op op, unknowns *of, int depth, polynomial *expanded)
{
    bool multiplies = pf_op_is(cx, op, "multiply"), adds = pf_op_is(cx, op, "add");
    if (!multiplies && !adds && !pf_op_is(cx, op, "subtract"))
        return expand_function(cx, op, of, depth, expanded);
    polynomial a, b;
    if (!expand_value(cx, pf_operand(cx, op, 0), of, depth, &a) ||
        !expand_value(cx, pf_operand(cx, op, 1), of, depth, &b))
        return false;
    if (multiplies)
        return multiply(a, b, expanded);
    *expanded = combination(1, &a, adds ? 1 : -1, &b);
    return true;
}

static bool expand_value(pf_ctx *cx, pf_value value, unknowns *of, int depth, polynomial *expanded)
{
    *expanded = (polynomial){0};
    if (value.id == of->gate.id) {
        expanded->at[1][0] = 1;
        return true;
    }
    if (is_constant_number(cx, value, &expanded->at[0][0]))
        return true;
    pf_value x = of->x;
    bool is_inner = value.id != x.id && depth < DEEPEST && (depth == 0 || pf_use_count(cx, value) == 1);
    if (is_inner && expand_op(cx, pf_producer(cx, value), of, depth + 1, expanded))
        return true;
    of->x = x.id ? x : value;
    *expanded = (polynomial){{{0, 1}}};
    return of->x.id == value.id;
}

static bool expand_from(pf_ctx *cx, pf_value value, unknowns *of, int depth, polynomial *expanded)
{
    pf_type type = pf_type_of(cx, value);
    if ((type.dtype != PF_F32 && type.dtype != PF_F64) || type.rank == PF_UNKNOWN ||
        !expand_value(cx, value, of, depth, expanded))
        return false;
    pf_type x = pf_type_of(cx, of->x);
    return x.dtype == type.dtype && x.rank == type.rank;
}

bool expand(pf_ctx *cx, pf_value value, unknowns *of, polynomial *expanded)
{
    return expand_from(cx, value, of, 0, expanded);
}

bool expand_operand(pf_ctx *cx, pf_op op, size_t i, unknowns *of, polynomial *expanded)
{
    return expand_from(cx, pf_operand(cx, op, i), of, 1, expanded);
}
