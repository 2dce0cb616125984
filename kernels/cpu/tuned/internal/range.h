/* Arithmetic on sizes and index ranges. */
#ifndef PFK_RANGE_H
#define PFK_RANGE_H

#include <stddef.h>
#include <stdint.h>

enum { PFK_LINE_FLOATS = 16 }; /* one cache line, and the widest vector */

typedef struct {
    size_t begin, end;
} pfk_range;

static inline size_t pfk_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t pfk_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

static inline size_t pfk_ceil_div(size_t a, size_t b)
{
    return (a + b - 1) / b;
}

static inline size_t pfk_round_up(size_t a, size_t multiple)
{
    return pfk_ceil_div(a, multiple) * multiple;
}

/* a - b, or 0 where that would be negative. */
static inline size_t pfk_excess(size_t a, size_t b)
{
    return a > b ? a - b : 0;
}

static inline size_t pfk_length(pfk_range range)
{
    return range.end - range.begin;
}

/* The part of `range` within `bounds`; it lies within `bounds` even when it is empty. */
static inline pfk_range pfk_clip(pfk_range range, pfk_range bounds)
{
    size_t begin = pfk_min(pfk_max(range.begin, bounds.begin), bounds.end);
    return (pfk_range){begin, pfk_max(begin, pfk_min(range.end, bounds.end))};
}

/* Part `index` of [0, total) cut into `parts` nearly equal parts. */
static inline pfk_range pfk_share(size_t total, size_t parts, size_t index)
{
    return (pfk_range){total * index / parts, total * (index + 1) / parts};
}

/* An address that is only prefetched, and so may lie outside its array. */
static inline const float *pfk_beyond(const float *base, size_t offset)
{
    return (const float *)((uintptr_t)base + offset * sizeof(float));
}

/* Block `index` of [0, total) cut into blocks of `size`. */
static inline pfk_range pfk_block(size_t total, size_t size, size_t index)
{
    return (pfk_range){index * size, pfk_min(total, (index + 1) * size)};
}

#endif
