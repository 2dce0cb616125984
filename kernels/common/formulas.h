/* What each elementwise op means. Its arguments are its operands, and then its numeric attributes. */
#ifndef PFK_FORMULAS_H
#define PFK_FORMULAS_H

#include "common/anywhere.h"

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

/* Integers wrap around, and dividing by zero gives zero: data must never be able to stop the process. */
PFK_ANYWHERE int64_t sum(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

PFK_ANYWHERE int64_t product(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a * (uint64_t)b);
}

PFK_ANYWHERE int64_t quotient(int64_t a, int64_t b)
{
    return b == 0 ? 0 : b == -1 ? product(a, -1) : a / b;
}

PFK_ANYWHERE int64_t integer_remainder(int64_t a, int64_t b)
{
    int64_t rest = b == 0 || b == -1 ? 0 : a % b;
    return rest && (rest < 0) != (b < 0) ? rest + b : rest;
}

PFK_ANYWHERE double real_remainder(double a, double b)
{
    double rest = fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

PFK_ANYWHERE int64_t integer_floor_quotient(int64_t a, int64_t b)
{
    return quotient(a, b) - (integer_remainder(a, b) != 0 && (a < 0) != (b < 0));
}

/* Through the remainder, since a / b may round up to an integer. */
PFK_ANYWHERE double real_floor_quotient(double a, double b)
{
    return b == 0 ? a / b : round((a - fmod(a, b)) / b) - (fmod(a, b) != 0 && (a < 0) != (b < 0));
}

PFK_ANYWHERE int64_t unsigned_power(int64_t base, uint64_t exponent)
{
    int64_t power = 1;
    for (; exponent; exponent >>= 1, base = product(base, base))
        power = exponent & 1 ? product(power, base) : power;
    return power;
}

PFK_ANYWHERE int64_t integer_power(int64_t base, int64_t exponent)
{
    return exponent < 0 && base != 1 && base != -1 ? 0 : unsigned_power(base, (uint64_t)exponent);
}

/* Rounds toward zero to `digits` binary digits, none of which is worth less than 2^lowest. */
PFK_ANYWHERE double with_fewer_digits(double x, int digits, int lowest)
{
    if (x == 0 || !isfinite(x))
        return x;
    int last = ilogb(x) + 1 - digits > lowest ? ilogb(x) + 1 - digits : lowest;
    return ldexp(trunc(ldexp(x, -last)), last);
}

/* A float is scaled as a float, because that decides what counts as a tie. */
PFK_ANYWHERE double rounded(double x, double decimals, bool ties_to_even)
{
    double unit = pow(10, fabs(decimals)), scaled = decimals < 0 ? x / unit : x * unit;
    if ((float)x == x && isfinite((float)scaled))
        scaled = (float)scaled;
    scaled = ties_to_even ? nearbyint(scaled) : round(scaled);
    return decimals < 0 ? scaled * unit : scaled / unit;
}

PFK_ANYWHERE bool is_close(double x, double y, double relative, double absolute, bool equal_nan)
{
    if (isnan(x) || isnan(y))
        return equal_nan && isnan(x) && isnan(y);
    return x == y || fabs(x - y) <= absolute + relative * fabs(y);
}

PFK_ANYWHERE double clamp(double x, double low, double high)
{
    return x < low ? low : x > high ? high : x;
}

PFK_ANYWHERE double logistic(double x)
{
    return 1 / (1 + exp(-x));
}

PFK_ANYWHERE double logit(double x)
{
    return log(x / (1 - x));
}

PFK_ANYWHERE double gelu(double x, bool approximate)
{
    return x / 2 *
           (1 +
            (approximate ? tanh(M_2_SQRTPI * M_SQRT1_2 * (x + 0.044715 * x * x * x)) : erf(x * M_SQRT1_2)));
}

PFK_ANYWHERE double softplus(double x, double beta, double threshold)
{
    return beta * x > threshold ? x : log1p(exp(beta * x)) / beta;
}

PFK_ANYWHERE double logistic_loss(double x, double label, double weight, bool weighs_log_only)
{
    return (1 - label) * x + fmax(-x, 0) * (weighs_log_only ? 1 : weight) + log1p(exp(-fabs(x))) * weight;
}

// clang-format off
#define X a[0]
#define Y a[1]

/* REAL(name, formula for reals), INTEGER(name, formula for integers), BOTH(name, one, the other), SAME(name, for either).
 * Each of these is the whole lowering of the op of its name: `a` holds its operands, and then its attributes. */
#define OP_FORMULAS \
    SAME(cast, X) \
    SAME(relu, X > 0 ? X : 0) /* 0 for a NaN, as in Paddle */ \
    BOTH(sign, isnan(X) ? X : (X > 0) - (X < 0), (X > 0) - (X < 0)) \
    SAME(logical_not, X == 0) \
    BOTH(abs, fabs(X), X < 0 ? product(X, -1) : X) \
    BOTH(square, X * X, product(X, X)) \
    BOTH(floor, floor(X), X) \
    BOTH(ceil, ceil(X), X) \
    BOTH(trunc, trunc(X), X) \
    BOTH(round, rounded(X, a[1], a[2] != 0), X) \
    BOTH(isnan, isnan(X) != 0, X != X) \
    BOTH(isinf, isinf(X) != 0, X != X) \
    BOTH(isfinite, isfinite(X) != 0, X == X) \
    REAL(exp, exp(X)) \
    REAL(expm1, expm1(X)) \
    REAL(log, log(X)) \
    REAL(log2, log2(X)) \
    REAL(log10, log10(X)) \
    REAL(log1p, log1p(X)) \
    REAL(sqrt, sqrt(X)) \
    REAL(rsqrt, 1 / sqrt(X)) \
    REAL(reciprocal, 1 / X) \
    REAL(sin, sin(X)) \
    REAL(cos, cos(X)) \
    REAL(tan, tan(X)) \
    REAL(asin, asin(X)) \
    REAL(acos, acos(X)) \
    REAL(atan, atan(X)) \
    REAL(sinh, sinh(X)) \
    REAL(cosh, cosh(X)) \
    REAL(tanh, tanh(X)) \
    REAL(asinh, asinh(X)) \
    REAL(acosh, acosh(X)) \
    REAL(atanh, atanh(X)) \
    REAL(erf, erf(X)) \
    BOTH(pow, pow(X, Y), integer_power(X, Y)) \
    REAL(sigmoid, logistic(X)) \
    REAL(silu, X * logistic(X)) \
    REAL(swish, X * logistic(X)) \
    REAL(relu6, clamp(X, 0, 6)) \
    REAL(hardswish, X * clamp(X + 3, 0, 6) / 6) \
    REAL(hardsigmoid, clamp(X * a[1] + a[2], 0, 1)) \
    REAL(hardtanh, clamp(X, a[1], a[2])) \
    REAL(leaky_relu, X < 0 ? X * Y : X) \
    REAL(elu, X > 0 ? X : Y * expm1(X)) \
    REAL(gelu, gelu(X, Y != 0)) \
    REAL(softplus, softplus(X, a[1], a[2])) \
    REAL(mish, X * tanh(softplus(X, 1, Y))) \
    REAL(scaled_swish, X * logistic(X * Y)) \
    REAL(scaled_hardswish, X * clamp(X + a[3], 0, a[1]) / a[2]) \
    REAL(celu, X < 0 ? Y * expm1(X / Y) : X) \
    REAL(selu, a[1] * (X > 0 ? X : a[2] * expm1(X))) \
    REAL(hardshrink, fabs(X) < Y || (fabs(X) == Y && a[2] < 3) ? 0 : X) /* a[2] is the release */ \
    REAL(softshrink, (X > Y) * (X - Y) + (X < -Y) * (X + Y)) /* Paddle masks by multiplying */ \
    REAL(tanh_shrink, X - tanh(X)) \
    REAL(softsign, X / (1 + fabs(X))) \
    REAL(logsigmoid, X == -INFINITY ? NAN : fmin(X, 0) - log1p(exp(-fabs(X)))) \
    REAL(soft_relu, log1p(exp(clamp(X, -Y, Y)))) \
    REAL(thresholded_relu, (X > a[1]) * X + (X <= a[1]) * a[2]) \
    REAL(rrelu, X < 0 ? X * (a[1] + a[2]) / 2 : X) \
    REAL(stanh, a[2] * tanh(a[1] * X)) \
    REAL(logit, logit(Y > 0 ? clamp(X, Y, 1 - Y) : X)) \
    BOTH(add, X + Y, sum(X, Y)) \
    BOTH(increment, X + Y, sum(X, Y)) \
    BOTH(subtract, X - Y, sum(X, product(Y, -1))) \
    BOTH(multiply, X * Y, product(X, Y)) \
    BOTH(divide, X / Y, quotient(X, Y)) \
    BOTH(remainder, real_remainder(X, Y), integer_remainder(X, Y)) \
    BOTH(elementwise_pow, pow(X, Y), integer_power(X, Y)) \
    BOTH(floor_divide, real_floor_quotient(X, Y), integer_floor_quotient(X, Y)) \
    BOTH(trunc_divide, trunc(X / Y), quotient(X, Y)) \
    BOTH(fmax, fmax(X, Y), X > Y ? X : Y) \
    BOTH(fmin, fmin(X, Y), X < Y ? X : Y) \
    SAME(heaviside, X == 0 ? Y : X > 0) \
    REAL(atan2, atan2(X, Y)) \
    BOTH(copysign, copysign(X, Y), (X < 0) == (Y < 0) ? X : product(X, -1)) \
    REAL(lerp, X + a[2] * (Y - X)) \
    INTEGER(bitwise_and, X & Y) \
    INTEGER(bitwise_or, X | Y) \
    INTEGER(bitwise_xor, X ^ Y) \
    BOTH(maximum, X > Y || (isnan(X) && a[2] >= 3) ? X : Y, X > Y ? X : Y) /* a[2] is the release */ \
    BOTH(minimum, X < Y || (isnan(X) && a[2] >= 3) ? X : Y, X < Y ? X : Y) \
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
    BOTH(scale, a[3] != 0 ? X * Y + a[2] : (X + a[2]) * Y, a[3] ? sum(product(X, Y), a[2]) : product(sum(X, a[2]), Y))

/* Those that other lowerings choose by name. */
#define INNER_FORMULAS \
    REAL(prelu, X < 0 ? X * Y : X) \
    REAL(isclose, is_close(X, Y, a[2], a[3], a[4] != 0)) \
    INTEGER(bitwise_not, ~X) \
    SAME(clip, X < a[1] ? a[1] : X > a[2] ? a[2] : X) \
    REAL(nan_if_infinite, isinf(X) ? NAN : X) \
    REAL(truncate_to_f16, fabsf((float)X) > 65504 ? X * INFINITY : with_fewer_digits((float)X, 11, -24)) \
    REAL(truncate_to_bf16, with_fewer_digits((float)X, 8, -133)) \
    REAL(bce_loss, (Y - 1) * fmax(log(1 - X), -100) - Y * fmax(log(X), -100)) \
    REAL(log_loss, (Y - 1) * log(1 - X + a[2]) - Y * log(X + a[2])) \
    REAL(huber_loss, fabs(Y - X) <= a[2] ? (Y - X) * (Y - X) / 2 : a[2] * (fabs(Y - X) - a[2] / 2)) \
    REAL(logistic_loss, trunc(Y) == a[3] ? 0 : logistic_loss(X, Y, a[2], a[4] != 0)) /* a[3] is the ignored label */ \
    REAL(kldiv_loss, a[2] != 0 ? exp(Y) * (Y - X) : Y > 0 ? Y * (log(Y) - X) : 0) \
    BOTH(difference_of_products, X * Y - a[2] * a[3], sum(product(X, Y), product(product(a[2], a[3]), -1))) \
    REAL(swiglu, X * logistic(X) * Y) \
    REAL(weighted_sum, X * a[1] + a[2] * a[3]) \
    REAL(over_norm, X / sqrt(a[1] * a[1] / a[2] + a[3]) * a[4]) /* x, norm, count, epsilon, scale */ \
    REAL(normalize, (X - a[1]) / sqrt(a[2] + a[5]) * a[3] + a[4]) /* x, mean, variance, scale, bias, epsilon */

/* For uint64, which does not fit the integers of the other formulas: those whose result depends on the sign. */
#define UX (uint64_t)X
#define UY (uint64_t)Y
#define UNSIGNED_FORMULAS \
    INTEGER(unsigned_relu, X) \
    INTEGER(unsigned_abs, X) \
    INTEGER(unsigned_sign, X != 0) \
    INTEGER(unsigned_heaviside, X == 0 ? Y : 1) \
    INTEGER(unsigned_elementwise_pow, unsigned_power(X, UY)) \
    INTEGER(unsigned_divide, Y ? (int64_t)(UX / UY) : 0) \
    INTEGER(unsigned_floor_divide, Y ? (int64_t)(UX / UY) : 0) \
    INTEGER(unsigned_trunc_divide, Y ? (int64_t)(UX / UY) : 0) \
    INTEGER(unsigned_remainder, Y ? (int64_t)(UX % UY) : 0) \
    INTEGER(unsigned_maximum, UX > UY ? X : Y) \
    INTEGER(unsigned_minimum, UX < UY ? X : Y) \
    INTEGER(unsigned_fmax, UX > UY ? X : Y) \
    INTEGER(unsigned_fmin, UX < UY ? X : Y) \
    INTEGER(unsigned_less_than, UX < UY) \
    INTEGER(unsigned_less_equal, UX <= UY) \
    INTEGER(unsigned_greater_than, UX > UY) \
    INTEGER(unsigned_greater_equal, UX >= UY) \
    INTEGER(unsigned_clip, UX < UY ? Y : UX > (uint64_t)a[2] ? a[2] : X)

#define FORMULAS OP_FORMULAS INNER_FORMULAS UNSIGNED_FORMULAS
#define SAME(name, formula) BOTH(name, formula, formula)

#define REAL(name, real) PFK_ANYWHERE double real_##name##_of(const double *a) { return real; }
#define INTEGER(name, integer) PFK_ANYWHERE int64_t integer_##name##_of(const int64_t *a) { return integer; }
#define BOTH(name, real, integer) REAL(name, real) INTEGER(name, integer)
FORMULAS
#undef REAL
#undef INTEGER
#undef BOTH

#define REAL(name, real) PFK_FORMULA_##name,
#define INTEGER(name, integer) PFK_FORMULA_##name,
#define BOTH(name, real, integer) PFK_FORMULA_##name,
enum { FORMULAS };
#undef REAL
#undef INTEGER
#undef BOTH
#undef X
#undef Y
#undef UX
#undef UY
// clang-format on

#endif
