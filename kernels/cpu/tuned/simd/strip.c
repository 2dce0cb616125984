/* The inner loop of matrix products: rows of a times one panel of b, a register tile at a time. */
#include "cpu/tuned/simd/finish.h"

enum { MOST_ROWS = 8 }; /* each row takes an address register */

/* The prefetches of a strip are spread evenly over its steps, at most a cache line apart. */
typedef struct {
    const char *at;
    size_t step;
} prefetcher;

/* Only the last vector of a row can be partial. */
INLINE size_t lanes_in(int vector, int width, size_t last_lanes)
{
    return vector == width - 1 ? last_lanes : LANES;
}

INLINE void add_matrix(vec *sums, int height, int width, const float *from, size_t stride, size_t last_lanes)
{
    UNROLL
    for (int i = 0; i < height; i++, from += stride) {
        UNROLL
        for (int j = 0; j < width; j++)
            sums[i * width + j] += vec_load_first(from + j * LANES, lanes_in(j, width, last_lanes));
    }
}

INLINE void store_matrix(const vec *sums, int height, int width, float *to, size_t stride, size_t last_lanes)
{
    UNROLL
    for (int i = 0; i < height; i++, to += stride) {
        UNROLL
        for (int j = 0; j < width; j++)
            vec_store_first(to + j * LANES, sums[i * width + j], lanes_in(j, width, last_lanes));
    }
}

INLINE void multiply_step(vec *sums, int height, int width, const float *a, size_t a_stride, const float *b)
{
    vec weights[PANEL_VECTORS];
    UNROLL
    for (int j = 0; j < width; j++)
        weights[j] = vec_load(b + j * LANES);
    UNROLL
    for (int i = 0; i < height; i++) {
        vec x = vec_splat(a[i * a_stride]);
        UNROLL
        for (int j = 0; j < width; j++)
            sums[i * width + j] = vec_fma(x, weights[j], sums[i * width + j]);
    }
}

INLINE void multiply_tile(const pfk_strip *s, size_t row, int height, int width, prefetcher *ahead)
{
    vec sums[TILE_SUMS];
    size_t last_lanes = s->columns - (width - 1) * LANES, corner = row * s->c_stride;
    UNROLL
    for (int i = 0; i < height * width; i++)
        sums[i] = s->bias ? vec_load(s->bias + i % width * LANES) : vec_splat(0);

    const float *b = s->b;
    for (size_t run = 0; run <= s->extra_runs; run++) {
        const float *a = s->a + row * s->a_stride + run * s->run_stride;
        for (const float *end = a + s->depth; a != end; a++, b += width * LANES) {
            __builtin_prefetch(ahead->at, 0, 2);
            ahead->at += ahead->step;
            multiply_step(sums, height, width, a, s->a_stride, b);
        }
    }

    if (!s->bias)
        add_matrix(sums, height, width, s->c + corner, s->c_stride, last_lanes);
    if (s->residual)
        add_matrix(sums, height, width, s->residual + corner, s->c_stride, last_lanes);
    if (s->epilogue)
        finish_sums(s->epilogue, sums, height * width);
    if (last_lanes == LANES)
        store_matrix(sums, height, width, s->c + corner, s->c_stride, LANES);
    else
        store_matrix(sums, height, width, s->c + corner, s->c_stride, last_lanes);
}

INLINE void multiply_strip(const pfk_strip *s, int width)
{
    const int height = TILE_SUMS / width < MOST_ROWS ? TILE_SUMS / width : MOST_ROWS;
    size_t steps = s->rows / height * s->depth * (1 + s->extra_runs), row = 0;
    prefetcher ahead = {(const char *)s->upcoming,
                        steps ? pfk_min(s->upcoming_floats * sizeof(float) / steps, 64) : 0};
    for (; row + height <= s->rows; row += height)
        multiply_tile(s, row, height, width, &ahead);
    ahead.step = 0;
    if (height > 4 && row + 4 <= s->rows) {
        multiply_tile(s, row, 4, width, &ahead);
        row += 4;
    }
    if (row + 2 <= s->rows) {
        multiply_tile(s, row, 2, width, &ahead);
        row += 2;
    }
    if (row < s->rows)
        multiply_tile(s, row, 1, width, &ahead);
}

void VARIANT(strip)(const pfk_strip *strip)
{
    size_t width = pfk_ceil_div(strip->columns, LANES);
    if (width == 1)
        multiply_strip(strip, 1);
    else if (width == 2)
        multiply_strip(strip, 2);
    else if (PANEL_VECTORS > 3 && width == 3)
        multiply_strip(strip, 3);
    else if (PANEL_VECTORS > 2)
        multiply_strip(strip, PANEL_VECTORS);
}
