/* Reductions along one axis. */
#ifndef PFK_TUNED_REDUCE_H
#define PFK_TUNED_REDUCE_H

#include <stdbool.h>

#include "cpu/tuned/cpu.h"

/* y[o, i] = (the sum over k of x[o, k, i]) / divisor. Totals are doubles, as in the reference kernel. */
void pfk_sum(const pfk_cpu *cpu, size_t outer, size_t length, size_t inner, double divisor, const float *x,
             float *y);

/* y[i] = the greatest or least x[k, i], or NaN if there is one. There must be a row. */
void pfk_column_extremes(size_t rows, size_t columns, bool greatest, const float *x, float *y);

/* y[o, i] = the first k at which x[o, k, i] is greatest, as an int64_t if `wide` and else as an int32_t. NaNs
 * are passed over. */
void pfk_argmax(const pfk_cpu *cpu, size_t outer, size_t length, size_t inner, const float *x, bool wide,
                void *y);

typedef struct {
    double sum, squares;
} pfk_moments;

/* moments[o, i] are those of x[o, k, i] over k. The array also serves as workspace, so it must be longer. */
size_t pfk_moments_count(size_t outer, size_t length, size_t inner);
void pfk_find_moments(const pfk_cpu *cpu, size_t outer, size_t length, size_t inner, const float *x,
                      pfk_moments *moments);

#endif
