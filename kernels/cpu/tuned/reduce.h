/* Sums along one axis. */
#ifndef PFK_TUNED_REDUCE_H
#define PFK_TUNED_REDUCE_H

#include "cpu/tuned/cpu.h"

/* y[o, i] = (the sum over k of x[o, k, i]) / divisor. Totals are doubles, as in the reference kernel. */
void pfk_sum(const pfk_cpu *cpu, size_t outer, size_t length, size_t inner, double divisor, const float *x,
             float *y);

#endif
