/* The loops call nothing, so that the compiler makes vectors of them. */
#include "cpu/reference/quantize.h"

#include <math.h>

float pfk_ref_abs_max(const float *x, int64_t count, float least)
{
    for (int64_t i = 0; i < count; i++)
        least = fabsf(x[i]) > least ? fabsf(x[i]) : least;
    return least;
}

static float clamp(float x, float low, float high)
{
    float raised = x < low ? low : x;
    return raised > high ? high : raised;
}

/* Floats of this size have no fraction, so the sum rounds. */
static float round_to_even(float x)
{
    return (x + 0x1.8p23F) - 0x1.8p23F;
}

static float round_away(float x)
{
    float even = round_to_even(fabsf(x));
    return copysignf(even + (float)(fabsf(x) - even == 0.5F), x);
}

void pfk_ref_quantize(pfk_levels levels, float scale, const float *x, float *out, int64_t count)
{
    float factor = levels.limit * (1 / (scale <= 1e-30F ? scale + 1e-6F : scale));
    if (levels.ties_to_even)
        for (int64_t i = 0; i < count; i++)
            out[i] = clamp(round_to_even(factor * x[i]), -levels.limit - 1, levels.limit);
    else
        for (int64_t i = 0; i < count; i++)
            out[i] = round_away(factor * clamp(x[i], -scale, scale));
}

void pfk_ref_dequantize(float limit, float scale, float second_scale, const float *x, float *out,
                        int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        out[i] = x[i] * scale * second_scale / limit;
}
