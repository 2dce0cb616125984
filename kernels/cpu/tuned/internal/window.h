/* Where a sliding window lies over an axis of the input. */
#ifndef PFK_WINDOW_H
#define PFK_WINDOW_H

#include "cpu/tuned/image.h"
#include "cpu/tuned/internal/range.h"

/* The input position that a tap reads for an output position. In the padding before the image it wraps
 * around, so that one comparison with the image's size tests both ends. */
static inline size_t pfk_window_source(pfk_window window, size_t pad, size_t position, size_t tap)
{
    return position * window.stride + tap * window.dilation - pad;
}

/* The taps that are over the image, not over padding, for an output position. */
static inline pfk_range pfk_window_inside(pfk_window window, size_t pad, size_t position, size_t image_size)
{
    size_t start = position * window.stride;
    pfk_range taps = {pfk_excess(pad, start), pfk_excess(pad + image_size, start)};
    if (window.dilation > 1)
        taps =
            (pfk_range){pfk_ceil_div(taps.begin, window.dilation), pfk_ceil_div(taps.end, window.dilation)};
    return pfk_clip(taps, (pfk_range){0, window.size});
}

#endif
