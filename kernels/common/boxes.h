/* Arithmetic on boxes, each four floats: left, top, right, bottom. Thresholds are applied to these results,
 * so they are rounded to float at the same steps as Paddle's.
 *
 * `pixel` is 1 where the right and bottom name the last pixel inside the box, and 0 where they are edges.
 * Loops over `axis` treat x, and then y. */
#ifndef PFK_COMMON_BOXES_H
#define PFK_COMMON_BOXES_H

#include "common/anywhere.h"

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

PFK_ANYWHERE float lesser(float a, float b)
{
    return b < a ? b : a;
}

PFK_ANYWHERE float greater(float a, float b)
{
    return a < b ? b : a;
}

PFK_ANYWHERE float box_side(const float *box, int axis, float pixel)
{
    return box[axis + 2] - box[axis] + pixel;
}

PFK_ANYWHERE float shared_side(const float *a, const float *b, int axis, float pixel)
{
    return lesser(a[axis + 2], b[axis + 2]) - greater(a[axis], b[axis]) + pixel;
}

/* 0 for a box that is inside out. */
PFK_ANYWHERE float pfk_box_area(const float *box, float pixel)
{
    return box[2] < box[0] || box[3] < box[1] ? 0 : box_side(box, 0, pixel) * box_side(box, 1, pixel);
}

/* Intersection over union. This is 0 for boxes that lie apart, even by less than a pixel. */
PFK_ANYWHERE float pfk_box_overlap(const float *a, const float *b, float pixel)
{
    if ((b[0] > a[2]) | (b[2] < a[0]) | (b[1] > a[3]) | (b[3] < a[1]))
        return 0;
    float shared = shared_side(a, b, 0, pixel) * shared_side(a, b, 1, pixel);
    return shared / (pfk_box_area(a, pixel) + pfk_box_area(b, pixel) - shared);
}

/* The same ratio with no special cases, and `epsilon` added to the union. */
PFK_ANYWHERE float pfk_box_similarity(const float *a, const float *b, float pixel, float epsilon)
{
    float shared = greater(0, shared_side(a, b, 0, pixel)) * greater(0, shared_side(a, b, 1, pixel));
    float both =
        box_side(a, 0, pixel) * box_side(a, 1, pixel) + box_side(b, 0, pixel) * box_side(b, 1, pixel);
    return shared / (both - shared + epsilon);
}

/* A box's code is its centre's shift and the logarithm of its growth, from a prior box, over the variance. */
PFK_ANYWHERE void pfk_box_encode(const float *prior, const float *variance, const float *box, float pixel,
                                 float *code)
{
    for (int axis = 0; axis < 2; axis++) {
        float size = box_side(prior, axis, pixel), centre = prior[axis] + size / 2;
        code[axis] = ((box[axis] + box[axis + 2]) / 2 - centre) / size / variance[axis];
        code[axis + 2] = logf(fabsf(box_side(box, axis, pixel) / size)) / variance[axis + 2];
    }
}

PFK_ANYWHERE void pfk_box_decode(const float *prior, const float *variance, const float *code, float pixel,
                                 float growth_limit, float *box)
{
    for (int axis = 0; axis < 2; axis++) {
        float size = box_side(prior, axis, pixel);
        float centre = variance[axis] * code[axis] * size + (prior[axis] + size / 2);
        size *= expf(lesser(variance[axis + 2] * code[axis + 2], growth_limit));
        box[axis] = centre - size / 2;
        box[axis + 2] = centre + size / 2 - pixel;
    }
}

/* Brings each corner within 0 and the limits. `clipped` may be `box`. */
PFK_ANYWHERE void pfk_box_clip(const float *box, float right, float bottom, float *clipped)
{
    for (int i = 0; i < 4; i++)
        clipped[i] = greater(lesser(box[i], i % 2 ? bottom : right), 0);
}

/* `info` is the height and width of a resized image, and the scale. The box is in the original's pixels. */
PFK_ANYWHERE void pfk_box_clip_to_image(const float *box, const float *info, float *clipped)
{
    pfk_box_clip(box, roundf(info[1] / info[2]) - 1, roundf(info[0] / info[2]) - 1, clipped);
}

/* Copies a box that is any two opposite corners, with the lesser first. One without area then overlaps none.
 */
PFK_ANYWHERE void pfk_box_order_corners(const float *box, float *ordered)
{
    bool has_area = fabsf((box[2] - box[0]) * (box[3] - box[1])) > 0;
    for (int axis = 0; axis < 2; axis++) {
        ordered[axis] = has_area ? fminf(box[axis], box[axis + 2]) : INFINITY;
        ordered[axis + 2] = has_area ? fmaxf(box[axis], box[axis + 2]) : -INFINITY;
    }
}

/* What box_coder does. The result is [rows][columns][4]. */
typedef struct {
    bool encodes, prior_for_row;
    int64_t columns;
    float pixel, common_variance[4];
    const float *priors, *variances, *targets; /* the variances may be NULL */
    float *out;
} pfk_box_coding;

PFK_ANYWHERE void pfk_code_box(const pfk_box_coding *how, int64_t i)
{
    int64_t row = i / how->columns, at = how->prior_for_row ? row : i % how->columns;
    const float *prior = how->priors + 4 * at,
                *variance = how->variances ? how->variances + 4 * at : how->common_variance;
    if (how->encodes)
        pfk_box_encode(prior, variance, how->targets + 4 * row, how->pixel, how->out + 4 * i);
    else
        pfk_box_decode(prior, variance, how->targets + 4 * i, how->pixel, INFINITY, how->out + 4 * i);
}

/* Ascends as scores fall, with NaN last. Adding 0 makes the two zeros one. */
PFK_ANYWHERE uint32_t pfk_score_key(float score)
{
    float unsigned_zero = score + 0.0F;
    uint32_t bits;
    memcpy(&bits, &unsigned_zero, sizeof bits);
    return isnan(score) ? UINT32_MAX : bits >> 31 ? bits : bits ^ INT32_MAX;
}

#endif
