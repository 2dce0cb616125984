/* What each elementwise op means. Its arguments are its operands, and then its numeric attributes. */
#include "cpu/reference/map.h"

#include <math.h>
#include <string.h>

/* Integers wrap around, and dividing by zero gives zero: data must never be able to stop the process. */
static int64_t sum(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

static int64_t product(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a * (uint64_t)b);
}

static int64_t quotient(int64_t a, int64_t b)
{
    return b == 0 ? 0 : b == -1 ? product(a, -1) : a / b;
}

static int64_t whole_remainder(int64_t a, int64_t b)
{
    int64_t rest = b == 0 || b == -1 ? 0 : a % b;
    return rest && (rest < 0) != (b < 0) ? rest + b : rest;
}

static double real_remainder(double a, double b)
{
    double rest = fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

static double clamp(double x, double low, double high)
{
    return x < low ? low : x > high ? high : x;
}

static double logistic(double x)
{
    return 1 / (1 + exp(-x));
}

static double gelu(double x, bool approximate)
{
    return x / 2 *
           (1 +
            (approximate ? tanh(M_2_SQRTPI * M_SQRT1_2 * (x + 0.044715 * x * x * x)) : erf(x * M_SQRT1_2)));
}

static double softplus(double x, double beta, double threshold)
{
    return beta * x > threshold ? x : log1p(exp(beta * x)) / beta;
}

// clang-format off
#define X a[0]
#define Y a[1]

/* REAL(name, formula), BOTH(name, formula for reals, formula for integers), SAME(name, formula for either) */
#define FORMULAS \
    SAME(cast, X) \
    SAME(relu, X < 0 ? 0 : X) \
    SAME(sign, (X > 0) - (X < 0)) \
    SAME(logical_not, X == 0) \
    BOTH(abs, fabs(X), X < 0 ? product(X, -1) : X) \
    BOTH(square, X * X, product(X, X)) \
    BOTH(floor, floor(X), X) \
    BOTH(ceil, ceil(X), X) \
    REAL(exp, exp(X)) \
    REAL(log, log(X)) \
    REAL(sqrt, sqrt(X)) \
    REAL(rsqrt, 1 / sqrt(X)) \
    REAL(reciprocal, 1 / X) \
    REAL(sin, sin(X)) \
    REAL(cos, cos(X)) \
    REAL(tanh, tanh(X)) \
    REAL(erf, erf(X)) \
    REAL(pow, pow(X, Y)) \
    REAL(sigmoid, logistic(X)) \
    REAL(silu, X * logistic(X)) \
    REAL(swish, X * logistic(X)) \
    REAL(relu6, clamp(X, 0, 6)) \
    REAL(hardswish, X * clamp(X + 3, 0, 6) / 6) \
    REAL(hardsigmoid, clamp(X * a[1] + a[2], 0, 1)) \
    REAL(hardtanh, clamp(X, a[1], a[2])) \
    REAL(leaky_relu, X < 0 ? X * Y : X) \
    REAL(prelu, X < 0 ? X * Y : X) \
    REAL(elu, X > 0 ? X : Y * expm1(X)) \
    REAL(gelu, gelu(X, Y != 0)) \
    REAL(softplus, softplus(X, a[1], a[2])) \
    REAL(mish, X * tanh(softplus(X, 1, Y))) \
    BOTH(add, X + Y, sum(X, Y)) \
    BOTH(increment, X + Y, sum(X, Y)) \
    BOTH(subtract, X - Y, sum(X, product(Y, -1))) \
    BOTH(multiply, X * Y, product(X, Y)) \
    BOTH(divide, X / Y, quotient(X, Y)) \
    BOTH(remainder, real_remainder(X, Y), whole_remainder(X, Y)) \
    REAL(elementwise_pow, pow(X, Y)) \
    SAME(maximum, X > Y ? X : Y) \
    SAME(minimum, X < Y ? X : Y) \
    SAME(equal, X == Y) \
    SAME(not_equal, X != Y) \
    SAME(less_than, X < Y) \
    SAME(less_equal, X <= Y) \
    SAME(greater_than, X > Y) \
    SAME(greater_equal, X >= Y) \
    SAME(logical_and, X != 0 && Y != 0) \
    SAME(logical_or, X != 0 || Y != 0) \
    SAME(logical_xor, (X != 0) != (Y != 0)) \
    SAME(where, X != 0 ? a[1] : a[2]) \
    SAME(clip, X < a[1] ? a[1] : X > a[2] ? a[2] : X) \
    BOTH(scale, a[3] != 0 ? X * Y + a[2] : (X + a[2]) * Y, a[3] ? sum(product(X, Y), a[2]) : product(sum(X, a[2]), Y)) \
    REAL(normalize, (X - a[1]) / sqrt(a[2] + a[5]) * a[3] + a[4]) /* x, mean, variance, scale, bias, epsilon */

#define SAME(name, formula) BOTH(name, formula, formula)

#define REAL(name, real) static double real_##name##_of(const double *a) { return real; }
#define BOTH(name, real, whole) REAL(name, real) static int64_t whole_##name##_of(const int64_t *a) { return whole; }
FORMULAS
#undef REAL
#undef BOTH

#define REAL(name, real) {#name, real_##name##_of, NULL},
#define BOTH(name, real, whole) {#name, real_##name##_of, whole_##name##_of},
static const pfk_formula TABLE[] = {FORMULAS};
// clang-format on

const pfk_formula *pfk_formula_named(const char *name)
{
    for (size_t i = 0; i < sizeof TABLE / sizeof *TABLE; i++)
        if (strcmp(TABLE[i].name, name) == 0)
            return &TABLE[i];
    return NULL;
}
