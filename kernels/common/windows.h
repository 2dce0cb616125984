/* Which input positions pooling, resizing and grid sampling read. */
#ifndef PFK_WINDOWS_H
#define PFK_WINDOWS_H

#include "common/settings.h"

#include <math.h>

PFK_ANYWHERE int64_t lesser(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

PFK_ANYWHERE int64_t nearest_inside(int64_t position, int64_t size)
{
    return position < 0 ? 0 : lesser(position, size - 1);
}

typedef struct {
    int64_t start, end, padded_length;
} span;

/* Paddle counts the padding at the far end as if it were as wide as that at the near end. */
PFK_ANYWHERE span window_at(const pfk_slide *axis, bool adaptive, int64_t position)
{
    span made = {position * axis->stride - axis->before, 0, 0};
    if (adaptive) {
        made.start = position * axis->in / axis->out;
        made.end = ((position + 1) * axis->in + axis->out - 1) / axis->out;
        return made;
    }
    made.padded_length = lesser(axis->kernel, axis->in + axis->before - made.start);
    made.end = lesser(made.start + made.padded_length, axis->in);
    made.start = made.start < 0 ? 0 : made.start;
    return made;
}

/* In float, because that decides which pixel Paddle takes. */
PFK_ANYWHERE float resizing_source(pfk_sampling sampling, bool centred, float step, int64_t size,
                                   int64_t position)
{
    float source = step * (float)position;
    if (centred)
        source =
            sampling == PFK_SAMPLING_NEAREST ? source + 0.5F : (float)(step * ((double)position + 0.5) - 0.5);
    return fminf(fmaxf(source, sampling == PFK_SAMPLING_CUBIC ? -1 : 0), (float)(size + 1));
}

/* Folds a position into the range from 0 to `length`. */
PFK_ANYWHERE float reflect(float position, float length)
{
    float period = 2 * length, rest = fabsf(position) - floorf(fabsf(position) / period) * period;
    return length > 0 ? fminf(rest, period - rest) : 0;
}

PFK_ANYWHERE float position_along(const pfk_grid_sampling *sampling, int axis, float coordinate)
{
    float last = (float)(sampling->size[axis] - 1), margin = sampling->corners ? 0 : 0.5F;
    float length = last + 2 * margin, position = (coordinate + 1) * (length / 2) - margin;
    if (sampling->outside == PFK_OUTSIDE_REFLECTED)
        position = reflect(position + margin, length) - margin;
    if (sampling->outside != PFK_OUTSIDE_ZEROS)
        position = fminf(fmaxf(position, 0), last);
    if (!sampling->nearest)
        return position;
    if (!sampling->old_rounding)
        return nearbyintf(position);
    return sampling->axes == 3 && (position < 0 || position > last) ? -1 : roundf(position);
}

#endif
