/* The input and output transforms of Winograd's F(4x4, 3x3), a vector of channels at a time. */
#include "cpu/tuned/simd/finish.h"

enum { IN = PFK_WINOGRAD_IN, OUT = PFK_WINOGRAD_OUT };

static const float a = PFK_WINOGRAD_NEAR, b = PFK_WINOGRAD_FAR;

INLINE vec add_scaled(vec sum, float factor, vec x)
{
    return vec_fma(vec_splat(factor), x, sum);
}

/* Six pixels to the points 0, a, -a, b, -b and infinity. */
INLINE void to_points(const vec *d, vec *points)
{
    vec even_a = add_scaled(d[4], -b * b, d[2]), odd_a = add_scaled(d[3], -b * b, d[1]);
    vec even_b = add_scaled(d[4], -a * a, d[2]), odd_b = add_scaled(d[3], -a * a, d[1]);
    points[0] = add_scaled(even_a, -a * a, add_scaled(d[2], -b * b, d[0]));
    points[1] = add_scaled(even_a, a, odd_a);
    points[2] = add_scaled(even_a, -a, odd_a);
    points[3] = add_scaled(even_b, b, odd_b);
    points[4] = add_scaled(even_b, -b, odd_b);
    points[5] = add_scaled(add_scaled(d[5], -b * b, d[3]), -a * a, odd_a);
}

INLINE void to_pixels(const vec *m, vec *pixels)
{
    vec even_a = m[1] + m[2], odd_a = m[1] - m[2], even_b = m[3] + m[4], odd_b = m[3] - m[4];
    pixels[0] = m[0] + even_a + even_b;
    pixels[1] = add_scaled(a * odd_a, b, odd_b);
    pixels[2] = add_scaled(a * a * even_a, b * b, even_b);
    pixels[3] = add_scaled(add_scaled(m[5], a * a * a, odd_a), b * b * b, odd_b);
}

INLINE bool contains(pfk_range range, size_t i)
{
    return i >= range.begin && i < range.end;
}

INLINE void transform_input(pfk_winograd_tile tile, const float *pixels, float *points, size_t lanes)
{
    vec half[IN][IN], line[IN], result[IN];
    for (size_t y = 0; y < IN; y++) {
        size_t row = (y - tile.rows.begin) * tile.row_stride;
        UNROLL
        for (size_t x = 0; x < IN; x++)
            line[x] = contains(tile.rows, y) && contains(tile.columns, x)
                          ? vec_load_first(pixels + row + (x - tile.columns.begin) * tile.channels, lanes)
                          : vec_splat(0);
        to_points(line, result);
        UNROLL
        for (size_t x = 0; x < IN; x++)
            half[x][y] = result[x];
    }
    for (size_t x = 0; x < IN; x++) {
        to_points(half[x], result);
        UNROLL
        for (size_t y = 0; y < IN; y++)
            vec_store(points + (y * IN + x) * tile.point_stride, result[y]);
    }
}

void VARIANT(winograd_input)(const pfk_winograd_tile *tile, const float *pixels, float *points)
{
    size_t channel = 0;
    if (pfk_length(tile->rows) == IN && pfk_length(tile->columns) == IN) {
        pfk_winograd_tile whole = *tile;
        whole.rows = whole.columns = (pfk_range){0, IN}; /* as constants, which removes every test */
        for (; channel + LANES <= tile->channels; channel += LANES) {
            for (size_t y = 0; y < IN; y++) /* this vector's share of the next tile */
                prefetch_floats(pixels, y * whole.row_stride + IN * whole.channels + OUT * channel,
                                OUT * LANES);
            transform_input(whole, pixels + channel, points + channel, LANES);
        }
    }
    for (; channel < tile->channels; channel += LANES)
        transform_input(*tile, pixels + channel, points + channel, pfk_min(LANES, tile->channels - channel));
}

INLINE void transform_output(pfk_winograd_tile tile, const float *points, vec bias, const float *residual,
                             const pfk_epilogue *epilogue, float *pixels, size_t lanes)
{
    vec half[OUT][IN], line[IN], result[OUT];
    for (size_t x = 0; x < IN; x++) {
        UNROLL
        for (size_t y = 0; y < IN; y++)
            line[y] = vec_load(points + (y * IN + x) * tile.point_stride);
        to_pixels(line, result);
        UNROLL
        for (size_t y = 0; y < OUT; y++)
            half[y][x] = result[y];
    }
    for (size_t y = 0; y < tile.rows.end; y++) {
        to_pixels(half[y], result);
        UNROLL
        for (size_t x = 0; x < OUT; x++) {
            result[x] += bias;
            if (residual && x < tile.columns.end)
                result[x] += vec_load_first(residual + y * tile.row_stride + x * tile.channels, lanes);
        }
        finish_sums(epilogue, result, OUT);
        UNROLL
        for (size_t x = 0; x < OUT; x++)
            if (x < tile.columns.end)
                vec_store_first(pixels + y * tile.row_stride + x * tile.channels, result[x], lanes);
    }
}

void VARIANT(winograd_output)(const pfk_winograd_tile *tile, const float *points, const float *bias,
                              const float *residual, const pfk_epilogue *epilogue, float *pixels)
{
    for (size_t channel = 0; channel < tile->channels; channel += LANES)
        transform_output(*tile, points + channel, vec_load(bias + channel),
                         residual ? residual + channel : NULL, epilogue, pixels + channel,
                         pfk_min(LANES, tile->channels - channel));
}
