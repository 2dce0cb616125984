/* Region proposals: making them from anchors, merging a pyramid's levels, and choosing a level for each. */
#ifndef PFK_BOX_PROPOSALS_H
#define PFK_BOX_PROPOSALS_H

#include "cpu/reference/box_order.h"

typedef struct {
    int64_t cells, anchors_per_cell;
    const float *anchors, *variances; /* [cells][anchors_per_cell][4] */
    int64_t considered, kept;         /* limits before and after suppression; none unless positive */
    float threshold, eta, least_side, pixel;
    /* An image's height and width are followed by its scale, and least_side applies without it. */
    bool scaled;
} pfk_ref_proposing;

/* One image's scores are [anchors_per_cell][cells], and its codes [anchors_per_cell][4][cells]. `list` and
 * `boxes` have an entry for each anchor, and at least one. Gives the length of the list, whose members name
 * `boxes`. Where none is left, it holds one box of zeros. */
int64_t pfk_ref_propose(const pfk_ref_proposing *proposing, const float *scores, const float *codes,
                        const float *image, pfk_candidate *list, float *boxes);

/* Brings the best `wanted` to the front, by image and then by score. */
void pfk_ref_collect(pfk_candidate *list, int64_t count, int64_t wanted);

typedef struct {
    int64_t lowest, highest;
    int64_t reference_level; /* where a square of reference_side belongs */
    float reference_side, pixel;
} pfk_ref_pyramid;

/* Counted from the lowest. */
int64_t pfk_ref_level_of(const pfk_ref_pyramid *pyramid, const float *box);

#endif
