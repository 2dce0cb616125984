/* Pools what a box covers of an image, [channels][height][width], into a grid of bins for each channel. Pairs
 * are x, and then y. */
#ifndef PFK_BOX_POOLING_H
#define PFK_BOX_POOLING_H

#include "common/anywhere.h"

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Along one side of a bin. It bounds the time that an absurd box can take. */
enum { PFK_MOST_SAMPLES = 1 << 16 };

typedef struct {
    int64_t channels; /* the result's */
    int64_t size[2], bins[2];
    float scale;     /* from a box's coordinates to the image's */
    int64_t samples; /* aligning: along each side of a bin; unless positive, one for each pixel */
    bool centred;    /* aligning: a pixel's centre is half a unit from its corner, and a box may be tiny */
} pfk_ref_box_pooling;

/* How a box is divided along one axis. */
typedef struct {
    float start, bin_size, samples;
} pfk_box_division;

PFK_ANYWHERE pfk_box_division pfk_divide_box(const pfk_ref_box_pooling *pooling, const float *box, int axis)
{
    float shift = pooling->centred ? 0.5F : 0, start = box[axis] * pooling->scale - shift;
    float length = box[axis + 2] * pooling->scale - shift - start;
    float bin_size = (pooling->centred ? length : fmaxf(length, 1)) / (float)pooling->bins[axis];
    pfk_box_division along = {start, bin_size,
                              pooling->samples > 0 ? (float)pooling->samples : fmaxf(ceilf(bin_size), 0)};
    return along;
}

/* Bilinear weights are a product of the two axes', so a bin's samples come down to a weight for each row and
 * for each column that they touch. Such a list ends at a pixel of -1. */
typedef struct {
    int32_t pixel;
    float weight;
} pfk_box_tap;

static inline int64_t pfk_tap_capacity(const pfk_ref_box_pooling *pooling, int axis)
{
    return pooling->size[axis] + 1;
}

/* Writes a list for each column of bins, and then one for each row, in pfk_ref_align_scratch_size bytes. */
void pfk_ref_find_taps(const pfk_ref_box_pooling *pooling, const float *box, pfk_box_tap *lists);

/* Averages bilinear samples. Only for a box that it can align. */
bool pfk_ref_can_align(const pfk_ref_box_pooling *pooling, const float *box);
size_t pfk_ref_align_scratch_size(const pfk_ref_box_pooling *pooling);
void pfk_ref_align_box(const pfk_ref_box_pooling *pooling, const float *image, const float *box,
                       void *scratch, float *out);

/* The largest pixel of each bin, and its place in the channel; 0 and -1 for an empty bin. */
void pfk_ref_max_pool_box(const pfk_ref_box_pooling *pooling, const float *image, const float *box,
                          float *out, int64_t *places);

/* Position-sensitive: each bin of each channel is the mean over a channel of the image that is its alone. */
void pfk_ref_sensitive_pool_box(const pfk_ref_box_pooling *pooling, const float *image, const float *box,
                                float *out);

#endif
