/* The inner loops of pooling and resizing, which make each pixel from a few others, channel by channel. */
#include <float.h>

#include "cpu/tuned/simd/variant.h"

enum { POOL_VECTORS = 4 }; /* enough independent sums to hide the adder's latency */

INLINE void reduce_vectors(const pfk_pool_patch *patch, const float *pixels, float *result, bool maximum,
                           int vectors, size_t lanes)
{
    vec totals[POOL_VECTORS];
    UNROLL
    for (int i = 0; i < vectors; i++)
        totals[i] = vec_splat(maximum ? -FLT_MAX : 0);
    for (size_t y = 0; y < patch->rows; y++)
        for (size_t x = 0; x < patch->columns; x++) {
            UNROLL
            for (int i = 0; i < vectors; i++) {
                vec value =
                    vec_load_first(pixels + y * patch->row_stride + x * patch->channels + i * LANES, lanes);
                totals[i] = maximum ? vec_max(totals[i], value) : totals[i] + value;
            }
        }
    UNROLL
    for (int i = 0; i < vectors; i++)
        vec_store_first(result + i * LANES, maximum ? totals[i] : totals[i] * patch->scale, lanes);
}

INLINE void reduce_patch(const pfk_pool_patch *patch, const float *pixels, float *result, bool maximum)
{
    const size_t group = (size_t)POOL_VECTORS * LANES;
    size_t channel = 0;
    for (; channel + group <= patch->channels; channel += group)
        reduce_vectors(patch, pixels + channel, result + channel, maximum, POOL_VECTORS, LANES);
    for (; channel < patch->channels; channel += LANES)
        reduce_vectors(patch, pixels + channel, result + channel, maximum, 1,
                       pfk_min(LANES, patch->channels - channel));
}

void VARIANT(pool)(const pfk_pool_patch *patch, const float *pixels, float *result)
{
    if (patch->maximum)
        reduce_patch(patch, pixels, result, true);
    else
        reduce_patch(patch, pixels, result, false);
}

INLINE vec blend(vec low, vec high, float weight)
{
    return vec_fma(high, vec_splat(weight), low * (1 - weight));
}

INLINE void resize_vector(const pfk_resize_row *row, pfk_sample sample, size_t x, size_t channel,
                          size_t lanes, bool blends)
{
    size_t left = sample.low * row->channels + channel, right = sample.high * row->channels + channel;
    size_t at = x * row->channels + channel;
    vec value = vec_load_first(row->top + left, lanes);
    if (blends) {
        vec top = blend(value, vec_load_first(row->top + right, lanes), sample.weight);
        vec bottom = blend(vec_load_first(row->bottom + left, lanes),
                           vec_load_first(row->bottom + right, lanes), sample.weight);
        value = blend(top, bottom, row->bottom_weight);
    }
    if (row->residual)
        value += vec_load_first(row->residual + at, lanes);
    vec_store_first(row->output + at, value, lanes);
}

INLINE void resize_pixels(pfk_resize_row row, bool blends)
{
    size_t rest = row.channels % LANES, vectorised = row.channels - rest;
    for (size_t x = 0; x < row.width; x++) {
        pfk_sample sample = row.samples[x];
        for (size_t channel = 0; channel < vectorised; channel += LANES)
            resize_vector(&row, sample, x, channel, LANES, blends);
        if (rest)
            resize_vector(&row, sample, x, vectorised, rest, blends);
    }
}

void VARIANT(resize)(const pfk_resize_row *row)
{
    if (row->bottom)
        resize_pixels(*row, true);
    else
        resize_pixels(*row, false);
}
