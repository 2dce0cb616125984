/* Special functions, to the precision of a double. */
#ifndef PFK_SPECIAL_H
#define PFK_SPECIAL_H

#include <stdint.h>

double pfk_log_gamma(double x);
double pfk_digamma(double x);
/* The derivative of digamma of that order, which is 1 or more. */
double pfk_polygamma(int64_t order, double x);
/* The regularised upper incomplete gamma function, Q(a, x). */
double pfk_upper_gamma(double a, double x);
/* The modified Bessel function of the first kind, of order 0 or 1, times exp(-|x|). */
double pfk_scaled_bessel(int order, double x);
double pfk_inverse_erf(double x);

#endif
