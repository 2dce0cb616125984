/* Non-maximum suppression. Each routine rearranges a list of candidates so that the survivors come first, and
 * gives their number. A negative limit is none. */
#ifndef PFK_BOX_NMS_H
#define PFK_BOX_NMS_H

#include "cpu/reference/box_math.h"
#include "cpu/reference/box_order.h"

typedef struct {
    const float *boxes; /* all that a candidate can name */
    int coordinates;    /* 4 for a box; more for a polygon, which only greedy suppression takes */
    float pixel;
    int64_t considered, kept; /* limits: for each class before suppression, and for each image after it */
    /* Greedy suppression drops a box that overlaps a better one by more than a threshold, which eta lowers.
     */
    float threshold, eta;
    pfk_box_table_test *clears; /* NULL: pfk_box_table_clears */
    /* Matrix suppression lowers the box's score instead, and drops it unless that stays above least_score. */
    bool gaussian;
    float sigma, least_score;
} pfk_ref_nms;

/* What an overlap with a better box leaves of a score. It costs less where that box is itself overlapped. */
PFK_ANYWHERE float pfk_nms_decay(const pfk_ref_nms *nms, float overlap, float max_overlap)
{
    if (nms->gaussian)
        return expf((max_overlap * max_overlap - overlap * overlap) * nms->sigma);
    return (float)((1.0 - overlap) / (1.0 - max_overlap));
}

/* Greedy, on a list that is in order. */
int64_t pfk_ref_suppress(const pfk_ref_nms *nms, pfk_candidate *list, int64_t count);

/* One class, and then the survivors of all the classes of an image, which end up by class. Within a class
 * they are in the order of their boxes if `by_box`, or else of their scores. A class's list comes in the
 * order of its boxes, and `scratch` is as long. */
int64_t pfk_ref_greedy_class(const pfk_ref_nms *nms, pfk_candidate *list, int64_t count,
                             pfk_candidate *scratch);
int64_t pfk_ref_greedy_image(const pfk_ref_nms *nms, pfk_candidate *list, int64_t count, bool by_box);

/* The same two steps, ending in the order of the scores. `scratch` holds `count`. */
int64_t pfk_ref_matrix_class(const pfk_ref_nms *nms, pfk_candidate *list, int64_t count, float *scratch);
int64_t pfk_ref_matrix_image(const pfk_ref_nms *nms, pfk_candidate *list, int64_t count);

/* Greedy, on boxes without scores that come best first. Writes the survivors' positions. */
int64_t pfk_ref_suppress_in_turn(const float *boxes, int64_t count, float threshold, int64_t *survivors);

#endif
