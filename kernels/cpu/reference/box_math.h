/* Arithmetic on boxes, each four floats: left, top, right, bottom. Thresholds are applied to these results,
 * so they are rounded to float at the same steps as Paddle's.
 *
 * `pixel` is 1 where the right and bottom name the last pixel inside the box, and 0 where they are edges. */
#ifndef PFK_BOX_MATH_H
#define PFK_BOX_MATH_H

#include <stdbool.h>
#include <stdint.h>

enum { PFK_POLYGON_CORNERS = 16 };

/* 0 for a box that is inside out. */
float pfk_box_area(const float *box, float pixel);

/* Intersection over union. This is 0 for boxes that lie apart, even by less than a pixel. */
float pfk_box_overlap(const float *a, const float *b, float pixel);
/* The same ratio with no special cases, and `epsilon` added to the union. */
float pfk_box_similarity(const float *a, const float *b, float pixel, float epsilon);
/* The same for simple polygons, given as x and y of at most PFK_POLYGON_CORNERS corners. */
float pfk_polygon_overlap(const float *a, const float *b, int corners);

/* Boxes with an array for each side, so that a box can be compared with several at once. */
enum { PFK_BOX_TABLE_SIZE = 1024 };
typedef struct {
    int count;
    float sides[4][PFK_BOX_TABLE_SIZE], areas[PFK_BOX_TABLE_SIZE];
} pfk_box_table;

void pfk_box_table_add(pfk_box_table *table, const float *box, float pixel);
/* Whether the pfk_box_overlap of `a` with each box of the table is at most the threshold. */
typedef bool pfk_box_table_test(const pfk_box_table *table, const float *a, float pixel, float threshold);
pfk_box_table_test pfk_box_table_clears;

/* A box's code is its centre's shift and the logarithm of its growth, from a prior box, over the variance. */
void pfk_box_encode(const float *prior, const float *variance, const float *box, float pixel, float *code);
void pfk_box_decode(const float *prior, const float *variance, const float *code, float pixel,
                    float growth_limit, float *box);

/* Brings each corner within 0 and the limits. `clipped` may be `box`. */
void pfk_box_clip(const float *box, float right, float bottom, float *clipped);

typedef struct {
    int64_t anchor_count, classes, height, width, downsample_ratio;
    const int64_t *anchors; /* a width and a height for each */
    float threshold, centre_scale, iou_share;
    bool clip, iou_aware;
} pfk_ref_yolo;

/* Decodes one anchor's predictions. x, boxes and scores are one image's; its size is width first. */
void pfk_ref_yolo_anchor(const pfk_ref_yolo *yolo, int64_t anchor, const float *x, const float *image_size,
                         float *boxes, float *scores);

#endif
