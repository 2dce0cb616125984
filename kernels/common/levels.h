/* The level that simulated quantisation gives a number. */
#ifndef PFK_LEVELS_H
#define PFK_LEVELS_H

#include "common/settings.h"

#include <math.h>

PFK_ANYWHERE float clamp_float(float x, float low, float high)
{
    float raised = x < low ? low : x;
    return raised > high ? high : raised;
}

/* Floats of this size have no fraction, so the sum rounds. */
PFK_ANYWHERE float round_to_even(float x)
{
    return (x + 0x1.8p23F) - 0x1.8p23F;
}

PFK_ANYWHERE float round_away(float x)
{
    float even = round_to_even(fabsf(x));
    return copysignf(even + (float)(fabsf(x) - even == 0.5F), x);
}

PFK_ANYWHERE float levels_per_unit(pfk_levels levels, float scale)
{
    return levels.limit * (1 / (scale <= 1e-30F ? scale + 1e-6F : scale));
}

PFK_ANYWHERE float even_level(pfk_levels levels, float scale, float x)
{
    return clamp_float(round_to_even(levels_per_unit(levels, scale) * x), -levels.limit - 1, levels.limit);
}

/* Ties go away from zero. */
PFK_ANYWHERE float outer_level(pfk_levels levels, float scale, float x)
{
    return round_away(levels_per_unit(levels, scale) * clamp_float(x, -scale, scale));
}

#endif
