/* Each function is a convergent series near zero, or a recurrence that leads away from it, and an asymptotic
 * series beyond. Equation numbers are those of NIST's Digital Library of Mathematical Functions. */
#include "cpu/reference/special.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>

enum { MOST_TERMS = 100000, BERNOULLI_COUNT = 8 };

/* B2, B4 and so on. */
static const double BERNOULLI[BERNOULLI_COUNT] = {1.0 / 6,  -1.0 / 30,     1.0 / 42, -1.0 / 30,
                                                  5.0 / 66, -691.0 / 2730, 7.0 / 6,  -3617.0 / 510};

/* Plain lgamma writes the sign to a global. */
double pfk_log_gamma(double x)
{
    return lgamma_r(x, &(int){0});
}

/* 5.5.4, 5.5.2 and 5.11.2 */
double pfk_digamma(double x)
{
    if (x <= 0)
        return x == 0 ? -1 / x : x == floor(x) ? NAN : pfk_digamma(1 - x) - M_PI / tan(M_PI * (x - round(x)));
    double total = 0, power = 1;
    for (int step = 0; step < 10 && x < 10; step++)
        total -= 1 / x++;
    for (int k = 0; k < BERNOULLI_COUNT; k++) {
        power /= x * x;
        total -= BERNOULLI[k] * power / (2 * k + 2);
    }
    return total + log(x) - 0.5 / x;
}

/* Hurwitz's zeta function, by the Euler-Maclaurin formula: 25.11.43 */
static double zeta(double s, double a)
{
    double total = 0;
    if (a <= 0 && a == floor(a))
        return INFINITY;
    for (int step = 0; a < 20 + s; step++) {
        if (step == MOST_TERMS)
            return NAN;
        total += pow(a++, -s);
    }
    double term = pow(a, -s) * s / (2 * a);
    total += pow(a, 1 - s) / (s - 1) + pow(a, -s) / 2;
    for (int k = 1; k <= BERNOULLI_COUNT; k++) {
        total += BERNOULLI[k - 1] * term;
        term *= (s + 2 * k - 1) * (s + 2 * k) / ((2 * k + 1) * (2 * k + 2) * a * a);
    }
    return total;
}

/* 25.11.12 */
double pfk_polygamma(int64_t order, double x)
{
    return (order % 2 ? 1 : -1) * tgamma((double)order + 1) * zeta((double)order + 1, x);
}

/* Below a + 1 it is the series 8.7.1. Above, it is the continued fraction 8.9.2, by Lentz's method. */
double pfk_upper_gamma(double a, double x)
{
    if (!(a >= 0 && x >= 0) || (a == 0 && x == 0))
        return NAN;
    if (a == 0 || isinf(x) || x == 0 || isinf(a))
        return a != 0 && !isinf(x);
    double factor = exp(a * log(x) - x - pfk_log_gamma(a)), total = 1 / a;
    if (x < a + 1) {
        double term = total;
        for (int k = 1; k < MOST_TERMS && term > total * DBL_EPSILON; k++)
            total += term *= x / (a + k);
        return 1 - factor * total;
    }
    double b = x + 1 - a, c = DBL_MAX, d = total = 1 / b, change = 0;
    for (int k = 1; k < MOST_TERMS && fabs(change - 1) > DBL_EPSILON; k++) {
        b += 2;
        d = 1 / (k * (a - k) * d + b);
        c = b + k * (a - k) / c;
        total *= change = c * d;
    }
    return factor * total;
}

/* 10.25.2 and 10.40.1 */
double pfk_scaled_bessel(int order, double x)
{
    double size = fabs(x), term = 1, total = 1;
    bool near = size < 25;
    for (int k = 1; fabs(term) > total * DBL_EPSILON; k++)
        total += term *= near ? size * size / (4 * k * (k + order))
                              : ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k * size);
    total *= near ? exp(-size) * (order ? size / 2 : 1) : 1 / sqrt(2 * M_PI * size);
    return order ? copysign(total, x) : total;
}

/* Halley's method, from Winitzki's approximation. Near 1 it goes by erfc, which has the digits there. */
double pfk_inverse_erf(double x)
{
    const double shape = 0.147;
    double size = fabs(x), logarithm = log1p(-size * size), middle = 2 / (M_PI * shape) + logarithm / 2;
    if (!(size < 1))
        return size == 1 ? x * INFINITY : NAN;
    double y = sqrt(fmax(sqrt(middle * middle - logarithm / shape) - middle, 0));
    for (int step = 0; step < 4; step++) {
        double error = (size < 0.5 ? erf(y) - size : (1 - size) - erfc(y)) / (M_2_SQRTPI * exp(-y * y));
        y -= error / (1 + y * error);
    }
    return copysign(y, x);
}
