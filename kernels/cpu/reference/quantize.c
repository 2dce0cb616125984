/* The loops call only what is inlined, so that the compiler makes vectors of them. */
#include "cpu/reference/quantize.h"

#include "common/levels.h"

float pfk_ref_abs_max(const float *x, int64_t count, float least)
{
    for (int64_t i = 0; i < count; i++)
        least = fabsf(x[i]) > least ? fabsf(x[i]) : least;
    return least;
}

void pfk_ref_quantize(pfk_levels levels, float scale, const float *x, float *out, int64_t count)
{
    if (levels.ties_to_even)
        for (int64_t i = 0; i < count; i++)
            out[i] = even_level(levels, scale, x[i]);
    else
        for (int64_t i = 0; i < count; i++)
            out[i] = outer_level(levels, scale, x[i]);
}

void pfk_ref_dequantize(float limit, float scale, float second_scale, const float *x, float *out,
                        int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        out[i] = x[i] * scale * second_scale / limit;
}
