/* Reads float images, [batch][channels][pixels], at positions that data gives. A task is a tile of one
 * image's result, in all its channels. */
#ifndef PFK_WARP_H
#define PFK_WARP_H

#include "cpu/reference/sliding.h"

enum { PFK_WARP_TILE = 64 };

static inline int64_t pfk_warp_tiles(int64_t points)
{
    return (points + PFK_WARP_TILE - 1) / PFK_WARP_TILE;
}

void pfk_ref_sample_tile(const pfk_grid_sampling *sampling, int64_t task);

/* One image's grid, [points][axes], from theta, [axes][axes + 1]. `size` is width first. */
void pfk_ref_affine_grid(const float *theta, int axes, const int64_t *size, bool corners, float *grid);

/* A convolution whose taps are moved by offsets, and perhaps weighted by a mask. */
typedef struct {
    pfk_slide height, width;
    int64_t in_channels, out_channels, groups, offset_groups;
    const float *x, *filter;
    const float *offsets; /* [batch][offset_groups][taps][down, across][points] */
    const float *mask;    /* [batch][offset_groups][taps][points], or NULL */
    float *out;
} pfk_ref_deformable;

/* `samples` holds [in_channels][taps][PFK_WARP_TILE]. */
void pfk_ref_deformable_tile(const pfk_ref_deformable *conv, int64_t task, float *samples);

#endif
