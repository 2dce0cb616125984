/* Region proposals: making them from anchors, merging a pyramid's levels, and choosing a level for each. */
#ifndef PFK_BOX_PROPOSALS_H
#define PFK_BOX_PROPOSALS_H

#include "common/boxes.h"
#include "cpu/reference/box_order.h"

typedef struct {
    int64_t cells, anchors_per_cell;
    const float *anchors, *variances; /* [cells][anchors_per_cell][4] */
    int64_t considered, kept;         /* limits before and after suppression; none unless positive */
    float threshold, eta, least_side, pixel;
    /* An image's height and width are followed by its scale, and least_side applies without it. */
    bool scaled;
} pfk_ref_proposing;

PFK_ANYWHERE void pfk_decode_anchor(const pfk_ref_proposing *proposing, const float *codes,
                                    const float *image, int64_t anchor, float *box)
{
    int64_t cell = anchor / proposing->anchors_per_cell,
            first_plane = anchor % proposing->anchors_per_cell * 4;
    float code[4];
    for (int i = 0; i < 4; i++)
        code[i] = codes[(first_plane + i) * proposing->cells + cell];
    /* An anchor of 16 pixels may grow to 1000. */
    pfk_box_decode(proposing->anchors + 4 * anchor, proposing->variances + 4 * anchor, code, proposing->pixel,
                   (float)log(1000.0 / 16), box);
    pfk_box_clip(box, image[1] - proposing->pixel, image[0] - proposing->pixel, box);
}

PFK_ANYWHERE bool pfk_is_usable_proposal(const pfk_ref_proposing *proposing, const float *image,
                                         const float *box)
{
    bool usable = true;
    for (int axis = 0; axis < 2; axis++) {
        float span = box[axis + 2] - box[axis], centre = box[axis] + (span + proposing->pixel) / 2;
        float side = (proposing->scaled ? span / image[2] : span) + proposing->pixel;
        usable &=
            side >= fmaxf(proposing->least_side, 1) && (proposing->pixel == 0 || centre <= image[1 - axis]);
    }
    return usable;
}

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
PFK_ANYWHERE int64_t pfk_ref_level_of(const pfk_ref_pyramid *pyramid, const float *box)
{
    float side = sqrtf(pfk_box_area(box, pyramid->pixel));
    float level = floorf(log2f(side / pyramid->reference_side + 1e-6F) + (float)pyramid->reference_level);
    return (int64_t)fmin(fmax((double)level, (double)pyramid->lowest), (double)pyramid->highest) -
           pyramid->lowest;
}

#endif
