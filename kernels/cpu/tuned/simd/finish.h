/* Applies an epilogue to sums that are still in registers. */
#ifndef PFK_FINISH_H
#define PFK_FINISH_H

#include "cpu/tuned/simd/functions.h"
#include "cpu/tuned/simd/variant.h"

enum { MOST_FINISHED = 24 };

/* The activations that cheap layers use most are applied in place. The others would repeat long code in every
 * tile and need the registers anyway, so they go through memory. */
INLINE void finish_sums(const pfk_epilogue *epilogue, vec *sums, int count)
{
    if (epilogue->activation == PFK_RELU) {
        UNROLL
        for (int i = 0; i < count; i++)
            sums[i] = vec_relu(sums[i]);
    } else if (epilogue->activation == PFK_HARDSWISH) {
        UNROLL
        for (int i = 0; i < count; i++)
            sums[i] *= vec_hardsigmoid(sums[i], epilogue->alpha, epilogue->beta);
    } else if (__builtin_expect(epilogue->activation != PFK_IDENTITY, 0)) {
        _Alignas(vec) float spilled[MOST_FINISHED * LANES];
        UNROLL
        for (int i = 0; i < count; i++)
            vec_store(&spilled[i * LANES], sums[i]);
        VARIANT(activate)(epilogue, spilled, spilled, count * LANES);
        UNROLL
        for (int i = 0; i < count; i++)
            sums[i] = vec_load(&spilled[i * LANES]);
        return;
    }
    if (epilogue->affine) {
        UNROLL
        for (int i = 0; i < count; i++)
            sums[i] = vec_fma(sums[i], vec_splat(epilogue->scale), vec_splat(epilogue->shift));
    }
}

#endif
