/* Softmax and layer normalisation. The output may be the input. */
#ifndef PFK_NORMALIZE_H
#define PFK_NORMALIZE_H

#include "cpu/tuned/cpu.h"

/* Along the middle axis of [outer][count][inner]. */
void pfk_softmax(const pfk_cpu *cpu, size_t outer, size_t count, size_t inner, const float *x, float *y);

/* Along each row. `scale` and `bias` each have a value for every column, or are NULL. */
void pfk_layer_norm(const pfk_cpu *cpu, size_t rows, size_t columns, const float *x, const float *scale,
                    const float *bias, float epsilon, float *y);

#endif
