/* Vectors whose lanes work in pairs, each pair on two consecutive terms of one sum. */
#ifndef PFK_PAIRS_H
#define PFK_PAIRS_H

#include "cpu/tuned/simd/vec.h"

typedef uint64_t vec_of_pairs __attribute__((vector_size(sizeof(vec))));

#define FOUR_OTHERS(n) (n), (n) + 2, (n) + 4, (n) + 6
#if PFK_LANES == 16
#define EVERY_OTHER(n) FOUR_OTHERS(n), FOUR_OTHERS((n) + 8), FOUR_OTHERS((n) + 16), FOUR_OTHERS((n) + 24)
#elif PFK_LANES == 8
#define EVERY_OTHER(n) FOUR_OTHERS(n), FOUR_OTHERS((n) + 8)
#else
#define EVERY_OTHER(n) FOUR_OTHERS(n)
#endif

#ifdef __clang__
#define ALTERNATE_LANES(a, b, first) __builtin_shufflevector(a, b, EVERY_OTHER(first))
#else
#define ALTERNATE_LANES(a, b, first) __builtin_shuffle(a, b, (vec_mask){EVERY_OTHER(first)})
#endif

/* Repeats two floats, or with a count of 1 one float and a zero. */
INLINE vec vec_splat_pair(const float *from, int count)
{
    uint64_t pair = 0;
    memcpy(&pair, from, count * sizeof(float));
    return (vec)(pair + (vec_of_pairs){0});
}

/* The sums of a's pairs, and then those of b's. */
INLINE vec vec_add_pairs(vec a, vec b)
{
#ifdef VEC_AVX2
    return (vec)_mm256_permute4x64_pd((__m256d)_mm256_hadd_ps(a, b), 0xd8);
#else
    return ALTERNATE_LANES(a, b, 0) + ALTERNATE_LANES(a, b, 1);
#endif
}

#endif
