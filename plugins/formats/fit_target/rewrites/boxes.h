/* Builders that the rewrites of detection ops share. A box is the last axis of a tensor: x and y of its near
 * corner, and then of its far one. */
#ifndef FIT_TARGET_BOXES_H
#define FIT_TARGET_BOXES_H

#include "rewrites.h"

#define LISTED(type, ...) (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}) / sizeof(type)

/* A constant vector of x's dtype. */
pf_value build_vector_like(pf_ctx *cx, pf_value x, const double *numbers, size_t count);
#define VECTOR_LIKE(cx, x, ...) build_vector_like(cx, x, LISTED(double, __VA_ARGS__))
/* Picks from the last axis. */
pf_value build_columns(pf_ctx *cx, pf_value x, const int64_t *columns, size_t count);
#define COLUMNS(cx, x, ...) build_columns(cx, x, LISTED(int64_t, __VA_ARGS__))
/* Picks one, and drops the last axis. */
pf_value build_column(pf_ctx *cx, pf_value x, int64_t column);
/* Concatenates along the last axis. */
pf_value build_side_by_side(pf_ctx *cx, const pf_value *parts, size_t count);
#define SIDE_BY_SIDE(cx, ...) build_side_by_side(cx, LISTED(pf_value, __VA_ARGS__))
/* x, with a number wherever `mask` holds. The two broadcast against each other. */
pf_value build_filled_where(pf_ctx *cx, pf_value mask, pf_value x, double number);

/* The width and height of each box. `pixel` is 1 if the far corner is a pixel of the box, and otherwise 0. */
pf_value build_sides(pf_ctx *cx, pf_value boxes, bool pixel);
pf_value build_area(pf_ctx *cx, pf_value sides);
/* The sides of the intersections, which are negative for boxes that lie apart. The boxes broadcast. */
pf_value build_shared_sides(pf_ctx *cx, pf_value a, pf_value b, bool pixel);
/* As pfk_box_area, from sides that lack the far pixel. */
pf_value build_proper_area(pf_ctx *cx, pf_value sides, bool pixel);
/* As pfk_box_overlap. The boxes broadcast. */
pf_value build_overlap(pf_ctx *cx, pf_value a, pf_value b, bool pixel);
/* As pfk_box_decode, for codes that are already multiplied by their variances. */
pf_value build_decoded(pf_ctx *cx, pf_value priors, pf_value codes, bool pixel);

/* A topk along the last axis. */
pf_op build_top(pf_ctx *cx, pf_value x, pf_value count, bool largest);
typedef struct {
    pf_value scores, places;
} ranking;

/* The best `limit` scores along the last axis, which may have fewer. Of equal scores, the earlier ranks
 * first. */
ranking build_best(pf_ctx *cx, pf_value scores, pf_value limit);
/* Sorts a vector of distinct integers upwards. The results are the values and their positions. */
pf_op build_sort(pf_ctx *cx, pf_value keys);

/* The image of each row, from a tensor that counts each image's rows. */
pf_value build_images_of_rows(pf_ctx *cx, pf_value rows, pf_value counts);
/* A mask, [1][images][rows], of the rows that belong to each image. */
pf_value build_membership(pf_ctx *cx, pf_value images_of_rows, pf_value images);
/* How many rows each image has in such a mask, as int32. */
pf_value build_row_counts(pf_ctx *cx, pf_value membership);

typedef struct {
    int64_t limit; /* for each class; a negative one is none */
    double iou_threshold, score_threshold;
    bool pixel;
} suppression;

/* Whether the threshold is one that non_max_suppression takes, and stays the same from box to box. */
bool is_fixed_threshold(double iou_threshold, double eta);
/* A non_max_suppression of boxes as Paddle reads them. */
pf_value build_suppression(pf_ctx *cx, pf_value boxes, pf_value scores, suppression settings);

#endif
