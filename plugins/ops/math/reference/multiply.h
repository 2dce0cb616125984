/* Batched matrix products on wide copies in the workspace. A wide copy holds doubles, or int64s for an
 * integer result. */
#ifndef CPU_MATH_MULTIPLY_H
#define CPU_MATH_MULTIPLY_H

#include "kit/lowering/reference.h"

/* The unused part of the workspace. */
typedef struct {
    char *free;
    pfk_dtype dtype;
} wide_memory;

wide_memory wide_memory_of(const pf_call *call);
/* Returns a dense wide copy of a view. */
pfk_view widened(wide_memory *memory, pfk_view view);
/* Multiplies dense wide views shaped [batch...][rows][columns], with their batches broadcast, into another.
 */
pfk_view multiply(pf_ctx *cx, wide_memory *memory, pfk_view a, pfk_view b);

#endif
