/* Among equal scores, these prefer the box that comes last. */
#include "cpu/reference/box_proposals.h"

#include "cpu/reference/box_nms.h"

#include <math.h>
#include <string.h>

static int64_t list_best_anchors(const pfk_ref_proposing *proposing, const float *scores, pfk_candidate *list)
{
    int64_t count = 0;
    for (int64_t cell = 0; cell < proposing->cells; cell++)
        for (int64_t anchor = 0; anchor < proposing->anchors_per_cell; anchor++, count++)
            list[count] = (pfk_candidate){scores[anchor * proposing->cells + cell], 0, (int32_t)count};
    if (proposing->considered > 0 && proposing->considered < count) {
        pfk_select_front(list, count, proposing->considered, pfk_by_score);
        return proposing->considered;
    }
    pfk_order_all(list, count, pfk_by_score);
    return count;
}

int64_t pfk_ref_propose(const pfk_ref_proposing *proposing, const float *scores, const float *codes,
                        const float *image, pfk_candidate *list, float *boxes)
{
    int64_t considered = list_best_anchors(proposing, scores, list);
    int32_t count = 0;
    for (int64_t i = 0; i < considered; i++) {
        float *box = boxes + 4 * (int64_t)count;
        pfk_decode_anchor(proposing, codes, image, list[i].box, box);
        list[count] = (pfk_candidate){list[i].score, 0, count};
        count += pfk_is_usable_proposal(proposing, image, box);
    }
    if (count == 0) {
        memset(boxes, 0, 4 * sizeof *boxes);
        list[0] = (pfk_candidate){0};
        return 1;
    }
    if (proposing->threshold <= 0)
        return count;
    pfk_ref_nms nms = {.boxes = boxes,
                       .coordinates = 4,
                       .pixel = proposing->pixel,
                       .kept = proposing->kept > 0 ? proposing->kept : -1,
                       .threshold = proposing->threshold,
                       .eta = proposing->eta};
    pfk_order_all(list, count, pfk_by_score_then_last);
    return pfk_ref_suppress(&nms, list, count);
}

static bool by_image_then_score(const pfk_candidate *a, const pfk_candidate *b)
{
    return a->group != b->group ? a->group < b->group : pfk_by_score_then_last(a, b);
}

void pfk_ref_collect(pfk_candidate *list, int64_t count, int64_t wanted)
{
    pfk_select_front(list, count, wanted, pfk_by_score_then_last);
    pfk_order_all(list, wanted, by_image_then_score);
}
