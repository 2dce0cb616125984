/* Each comparison is the way round that treats an overlap of NaN, between empty boxes, as Paddle does. */
#include "cpu/reference/box_nms.h"

#include <math.h>

static float overlap_of(const pfk_ref_nms *nms, pfk_candidate a, pfk_candidate b)
{
    const float *p = nms->boxes + (int64_t)a.box * nms->coordinates;
    const float *q = nms->boxes + (int64_t)b.box * nms->coordinates;
    return nms->coordinates == 4 ? pfk_box_overlap(p, q, nms->pixel)
                                 : pfk_polygon_overlap(p, q, nms->coordinates / 2);
}

/* It can stop at the image's limit, since any later survivor would be beyond that. */
int64_t pfk_ref_suppress(const pfk_ref_nms *nms, pfk_candidate *list, int64_t count)
{
    int64_t kept = 0;
    float threshold = nms->threshold;
    pfk_box_table_test *clears = nms->clears ? nms->clears : pfk_box_table_clears;
    pfk_box_table first_kept;
    first_kept.count = 0;
    for (int64_t i = 0; i < count && kept != nms->kept; i++) {
        const float *box = nms->boxes + (int64_t)list[i].box * nms->coordinates;
        if (!clears(&first_kept, box, nms->pixel, threshold))
            continue;
        int64_t passed = first_kept.count;
        while (passed < kept && overlap_of(nms, list[i], list[passed]) <= threshold)
            passed++;
        if (passed < kept)
            continue;
        list[kept++] = list[i];
        if (nms->coordinates == 4 && first_kept.count < PFK_BOX_TABLE_SIZE)
            pfk_box_table_add(&first_kept, box, nms->pixel);
        if (nms->eta < 1 && threshold > 0.5F)
            threshold *= nms->eta;
    }
    return kept;
}

int64_t pfk_ref_greedy_class(const pfk_ref_nms *nms, pfk_candidate *list, int64_t count,
                             pfk_candidate *scratch)
{
    pfk_order_stably(list, count, scratch);
    return pfk_ref_suppress(nms, list, pfk_at_most(count, nms->considered));
}

static bool by_class_then_box(const pfk_candidate *a, const pfk_candidate *b)
{
    return a->group != b->group ? a->group < b->group : a->box < b->box;
}

static bool by_class_then_score(const pfk_candidate *a, const pfk_candidate *b)
{
    return a->group != b->group ? a->group < b->group : pfk_by_score_then_first(a, b);
}

int64_t pfk_ref_greedy_image(const pfk_ref_nms *nms, pfk_candidate *list, int64_t count, bool by_box)
{
    int64_t kept = pfk_at_most(count, nms->kept);
    pfk_select_front(list, count, kept, pfk_by_score_then_first);
    pfk_order_all(list, kept, by_box ? by_class_then_box : by_class_then_score);
    return kept;
}

int64_t pfk_ref_matrix_class(const pfk_ref_nms *nms, pfk_candidate *list, int64_t count, float *scratch)
{
    int64_t considered = pfk_at_most(count, nms->considered), kept = 0;
    pfk_order_front(list, count, considered, pfk_by_score);
    float *largest_overlap = scratch;
    for (int64_t i = 0; i < considered; i++) {
        float least_decay = 1;
        largest_overlap[i] = 0;
        for (int64_t rival = 0; rival < i; rival++) {
            float overlap = overlap_of(nms, list[i], list[rival]);
            float decay = pfk_nms_decay(nms, overlap, largest_overlap[rival]);
            largest_overlap[i] = overlap > largest_overlap[i] ? overlap : largest_overlap[i];
            least_decay = decay < least_decay ? decay : least_decay;
        }
        list[i].score *= least_decay;
    }
    for (int64_t i = 0; i < considered; i++)
        if (list[i].score > nms->least_score)
            list[kept++] = list[i];
    return kept;
}

int64_t pfk_ref_matrix_image(const pfk_ref_nms *nms, pfk_candidate *list, int64_t count)
{
    int64_t kept = pfk_at_most(count, nms->kept);
    pfk_order_front(list, count, kept, pfk_by_score);
    return kept;
}

int64_t pfk_ref_suppress_in_turn(const float *boxes, int64_t count, float threshold, int64_t *survivors)
{
    int64_t kept = 0;
    for (int64_t i = 0; i < count; i++) {
        bool covered = false;
        for (int64_t j = 0; j < kept && !covered; j++)
            covered = pfk_box_similarity(boxes + 4 * survivors[j], boxes + 4 * i, 0, 0) > threshold;
        if (!covered)
            survivors[kept++] = i;
    }
    return kept;
}
