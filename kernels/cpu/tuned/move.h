/* Moves values without changing them: permuting axes, and joining tensors. */
#ifndef PFK_MOVE_H
#define PFK_MOVE_H

#include "common/view.h"
#include "cpu/tuned/broadcast.h"
#include "cpu/tuned/cpu.h"

/* Axis i of y is axis order[i] of x, whose sizes are `shape`; `rank` is at most PFK_MAX_RANK. The order
 * {0, 2, 3, 1} turns NCHW into NHWC, and {0, 3, 1, 2} turns it back. */
void pfk_permute(const pfk_cpu *cpu, size_t rank, const size_t *shape, const size_t *order, const float *x,
                 float *y);

typedef struct {
    const float *values;
    size_t columns;
} pfk_concat_part;

/* Sets matrices of `rows` rows side by side. */
void pfk_concat(const pfk_cpu *cpu, size_t rows, const pfk_concat_part *parts, size_t count, float *y);

/* As pfk_ref_copy, between views of one element type, which may be any. No two elements of `to` may coincide.
 */
void pfk_copy(const pfk_cpu *cpu, const pfk_view *from, const pfk_view *to);

#endif
