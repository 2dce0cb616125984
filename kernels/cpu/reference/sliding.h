/* Pooling, resizing and cutting patches. A volume is a view shaped
 * [batch][channels][depth][height][width], and a kernel that takes a row makes that row of its result. */
#ifndef PFK_SLIDING_H
#define PFK_SLIDING_H

#include "common/settings.h"

typedef enum { PFK_POOLING_MAX, PFK_POOLING_MEAN, PFK_POOLING_NORM } pfk_pooling_kind;

typedef struct {
    pfk_slide axes[3];
    pfk_pooling_kind kind;
    double order;   /* of a norm */
    bool adaptive;  /* the windows share the input out evenly */
    bool exclusive; /* an average leaves the padding out of its count */
    pfk_view x, out;
    pfk_view places; /* of each maximum, counted through its channel; unwanted if it has no data */
} pfk_ref_pooling;

void pfk_ref_pool_row(const pfk_ref_pooling *pooling, int64_t row);

/* Puts each element of a row at its place in that row of `out`. False if a place is out of range. */
bool pfk_ref_unpool(pfk_view x, pfk_view places, pfk_view out);

typedef struct {
    float step[3]; /* input positions for each output position */
    pfk_sampling sampling;
    bool centred; /* positions are pixels' centres. Nearest: they are rounded, not cut. */
    pfk_view x, out;
} pfk_ref_resizing;

void pfk_ref_resize_row(const pfk_ref_resizing *resizing, int64_t row);

/* Copies pixels of [batch][channels][height][width] into [batch][channels][kernel height][kernel width]
 * [patches down][patches across], or adds them back when folding. Padding is left as it was. */
void pfk_ref_patches(const pfk_slide *axes, bool fold, pfk_view image, pfk_view patches);

#endif
