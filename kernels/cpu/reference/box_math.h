/* Arithmetic on boxes that only the CPU does. */
#ifndef PFK_BOX_MATH_H
#define PFK_BOX_MATH_H

#include "common/yolo.h"

enum { PFK_POLYGON_CORNERS = 16 };

/* Intersection over union of simple polygons, given as x and y of at most PFK_POLYGON_CORNERS corners. */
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

/* Decodes one anchor's predictions. x, boxes and scores are one image's; its size is width first. */
void pfk_ref_yolo_anchor(const pfk_ref_yolo *yolo, int64_t anchor, const float *x, const float *image_size,
                         float *boxes, float *scores);

#endif
