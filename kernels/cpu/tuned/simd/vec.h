/* A vector of PFK_LANES floats, and the few operations on it that C's operators do not give.
 *
 * Only this file and pairs.h know instructions. Each operation has a portable form, so any width builds for
 * any CPU. */
#ifndef PFK_VEC_H
#define PFK_VEC_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if PFK_LANES == 16 && defined(__AVX512F__)
#define VEC_AVX512
#define INTRINSIC(name) _mm512_##name##_ps
#include <immintrin.h>
#elif PFK_LANES == 8 && defined(__AVX2__)
#define VEC_AVX2
#define INTRINSIC(name) _mm256_##name##_ps
#include <immintrin.h>
#elif PFK_LANES == 4 && defined(__SSE2__)
#define INTRINSIC(name) _mm_##name##_ps
#include <xmmintrin.h>
#elif PFK_LANES == 4 && defined(__aarch64__)
#define VEC_NEON
#include <arm_neon.h>
#endif

/* Loops over register tiles are written once, with constant bounds that inlining supplies and unrolling
 * removes. Builds made only to check the logic force neither, which would be most of their compile time. */
#if defined(PFK_ROLLED)
#define INLINE static inline
#else
#define INLINE static inline __attribute__((always_inline))
#endif
#if defined(PFK_ROLLED)
#define UNROLL
#elif defined(__clang__)
#define UNROLL _Pragma("clang loop unroll(full)")
#else
#define UNROLL _Pragma("GCC unroll 32")
#endif

/* For the loop around a tile's steps. Its own instructions cost a tenth where another thread shares the core.
 * Arm's cores are not shared, and their loops take several steps by lane. */
#if defined(PFK_ROLLED) || defined(VEC_NEON)
#define UNROLL_STEPS
#else
#define UNROLL_STEPS _Pragma("GCC unroll 4")
#endif

enum { LANES = PFK_LANES };

/* The vector registers that tiles are sized for. */
#if PFK_LANES == 16 || defined(VEC_NEON)
enum { REGISTERS = 32 };
#else
enum { REGISTERS = 16 };
#endif

typedef float vec __attribute__((vector_size(LANES * sizeof(float))));
typedef int32_t vec_mask __attribute__((vector_size(sizeof(vec)))); /* what comparisons give */
typedef uint32_t vec_bits __attribute__((vector_size(sizeof(vec))));
typedef float vec_in_memory __attribute__((vector_size(sizeof(vec)), aligned(sizeof(float))));

INLINE vec vec_splat(float x)
{
    return x - (vec){0}; /* unlike adding zero, this keeps -0 and so costs nothing */
}

INLINE vec vec_load(const float *from)
{
    return *(const vec_in_memory *)from;
}

INLINE void vec_store(float *to, vec x)
{
    *(vec_in_memory *)to = x;
}

INLINE vec vec_select(vec_mask condition, vec yes, vec no)
{
    return (vec)((condition & (vec_mask)yes) | (~condition & (vec_mask)no));
}

INLINE bool vec_any(vec_mask mask)
{
#if defined(VEC_AVX512)
    return _mm512_test_epi32_mask((__m512i)mask, (__m512i)mask);
#elif defined(INTRINSIC)
    return INTRINSIC(movemask)((vec)mask);
#elif defined(VEC_NEON)
    return vmaxvq_u32((uint32x4_t)mask);
#else
    int32_t any = 0;
    for (int i = 0; i < LANES; i++)
        any |= mask[i];
    return any;
#endif
}

/* True in the first `count` lanes. */
INLINE vec_mask vec_first(size_t count)
{
    static const int32_t edge[32] = {-1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1};
    vec_mask mask;
    memcpy(&mask, edge + 16 - count, sizeof mask);
    return mask;
}

/* Reads `count` floats, 1 to LANES, and no more. The other lanes are zero. */
INLINE vec vec_load_first(const float *from, size_t count)
{
    if (count == LANES)
        return vec_load(from);
#if defined(VEC_AVX512)
    return _mm512_maskz_loadu_ps((__mmask16)((1u << count) - 1), from);
#elif defined(VEC_AVX2)
    return _mm256_maskload_ps(from, (__m256i)vec_first(count));
#elif PFK_LANES == 4
    return (vec){from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, 0};
#else
    vec x = {0};
    memcpy(&x, from, count * sizeof(float));
    return x;
#endif
}

/* Writes `count` floats, 1 to LANES, and no more. */
INLINE void vec_store_first(float *to, vec x, size_t count)
{
    if (count == LANES) {
        vec_store(to, x);
        return;
    }
#if defined(VEC_AVX512)
    _mm512_mask_storeu_ps(to, (__mmask16)((1u << count) - 1), x);
#elif defined(VEC_AVX2) /* masked stores are slow on AMD's cores */
    __m128 rest = _mm256_castps256_ps128(x);
    if (count & 4) {
        _mm_storeu_ps(to, rest);
        rest = _mm256_extractf128_ps(x, 1);
    }
    if (count & 2) {
        _mm_storeu_si64(to + (count & 4), (__m128i)rest);
        rest = _mm_movehl_ps(rest, rest);
    }
    if (count & 1)
        to[count - 1] = rest[0];
#elif PFK_LANES == 4
    to[0] = x[0];
    if (count > 1)
        to[1] = x[1];
    if (count > 2)
        to[2] = x[2];
#else
    memcpy(to, &x, count * sizeof(float));
#endif
}

/* Asks for `count` floats at `base + offset`, which may lie outside the array, to be brought into the cache.
 */
INLINE void prefetch_floats(const float *base, size_t offset, int count)
{
    UNROLL
    for (int i = 0; i < count; i += 64 / sizeof(float))
        __builtin_prefetch((const void *)((uintptr_t)base + (offset + i) * sizeof(float)));
}

/* a * b + c */
INLINE vec vec_fma(vec a, vec b, vec c)
{
#if defined(VEC_AVX512) || defined(VEC_AVX2)
    return INTRINSIC(fmadd)(a, b, c);
#elif defined(VEC_NEON)
    return vfmaq_f32(c, a, b);
#else
    return a * b + c;
#endif
}

/* a[lane] * b + c. Where FMA_BY_LANE is set, a constant lane makes this one instruction. */
#ifdef VEC_NEON
enum { FMA_BY_LANE = true };

INLINE vec vec_fma_lane(vec a, int lane, vec b, vec c)
{
    return lane == 0   ? vfmaq_laneq_f32(c, b, a, 0)
           : lane == 1 ? vfmaq_laneq_f32(c, b, a, 1)
           : lane == 2 ? vfmaq_laneq_f32(c, b, a, 2)
                       : vfmaq_laneq_f32(c, b, a, 3);
}
#else
enum { FMA_BY_LANE = false };

INLINE vec vec_fma_lane(vec a, int lane, vec b, vec c)
{
    return vec_fma(vec_splat(a[lane]), b, c);
}
#endif

/* Both give `x` when either is NaN, so that a NaN passes through a bound. */
INLINE vec vec_max(vec bound, vec x)
{
#ifdef INTRINSIC
    return INTRINSIC(max)(bound, x);
#else
    return vec_select(bound > x, bound, x);
#endif
}

INLINE vec vec_min(vec bound, vec x)
{
#ifdef INTRINSIC
    return INTRINSIC(min)(bound, x);
#else
    return vec_select(bound < x, bound, x);
#endif
}

INLINE vec vec_clamp(vec x, float low, float high)
{
#ifdef VEC_NEON /* its instructions would pass on a bound that is NaN */
    return vminq_f32(vec_splat(fminf(high, INFINITY)), vmaxq_f32(vec_splat(fmaxf(low, -INFINITY)), x));
#else
    return vec_min(vec_splat(high), vec_max(vec_splat(low), x));
#endif
}

INLINE vec vec_sqrt(vec x)
{
#if defined(INTRINSIC)
    return INTRINSIC(sqrt)(x);
#elif defined(VEC_NEON)
    return vsqrtq_f32(x);
#else
    for (int i = 0; i < LANES; i++)
        x[i] = sqrtf(x[i]);
    return x;
#endif
}

INLINE float vec_sum(vec x)
{
#if defined(VEC_AVX512)
    return _mm512_reduce_add_ps(x);
#elif defined(VEC_AVX2)
    __m128 half = _mm256_castps256_ps128(x) + _mm256_extractf128_ps(x, 1);
    half += _mm_movehl_ps(half, half);
    return half[0] + half[1];
#elif defined(VEC_NEON)
    return vaddvq_f32(x);
#else
    float even = 0, odd = 0;
    UNROLL
    for (int i = 0; i < LANES; i += 2) {
        even += x[i];
        odd += x[i + 1];
    }
    return even + odd;
#endif
}

INLINE float vec_largest(vec x)
{
    float largest = x[0];
    UNROLL
    for (int i = 1; i < LANES; i++)
        largest = largest > x[i] ? largest : x[i];
    return largest;
}

#endif
