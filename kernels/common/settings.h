/* Kernel parameters that every device shares. */
#ifndef PFK_SETTINGS_H
#define PFK_SETTINGS_H

#include "common/view.h"

typedef enum {
    PFK_REDUCE_SUM,
    PFK_REDUCE_MEAN,
    PFK_REDUCE_MAX,
    PFK_REDUCE_MIN,
    PFK_REDUCE_VARIANCE,
    PFK_REDUCE_PRODUCT,
    PFK_REDUCE_LOG_SUM_EXP,
    PFK_REDUCE_ANY,
    PFK_REDUCE_ALL
} pfk_reduction;

typedef enum { PFK_PUT_ASSIGN, PFK_PUT_ADD, PFK_PUT_MULTIPLY, PFK_PUT_MAX, PFK_PUT_MIN } pfk_put_mode;

/* Of simulated quantisation. */
typedef struct {
    float limit;       /* the level that stands for the scale itself; below 2^22 */
    bool ties_to_even; /* and levels go down to -limit - 1. Otherwise ties go away from zero. */
} pfk_levels;

/* A window that slides along one axis. */
typedef struct {
    int64_t in, out, kernel, stride, dilation, before;
} pfk_slide;

/* The input position under a tap of the window at an output position, or -1 in the padding. */
PFK_ANYWHERE int64_t pfk_slide_source(const pfk_slide *axis, int64_t position, int64_t tap)
{
    int64_t source = position * axis->stride - axis->before + tap * axis->dilation;
    return source >= 0 && source < axis->in ? source : -1;
}

typedef enum { PFK_SAMPLING_NEAREST, PFK_SAMPLING_LINEAR, PFK_SAMPLING_CUBIC } pfk_sampling;

typedef enum { PFK_OUTSIDE_ZEROS, PFK_OUTSIDE_BORDER, PFK_OUTSIDE_REFLECTED } pfk_outside;

typedef struct {
    int axes;        /* 2 or 3 */
    int64_t size[3]; /* width first, as a grid's coordinates are */
    int64_t channels, points;
    pfk_outside outside;
    bool corners; /* -1 and 1 are the outer pixels' centres, not their edges */
    bool nearest;
    bool old_rounding; /* halves go away from zero, and a volume ends at its outer pixels' centres */
    const float *x, *grid;
    float *out;
} pfk_grid_sampling;

#endif
