/* Reference lowerings for boxes, proposals, suppression and warping. */
#include "lowerings.h"
#include "kit/lowering/suppression.h"

static int64_t suppress_class(const void *state, const pfk_ref_nms *nms, pfk_candidate *list, int64_t count,
                              pfk_candidate *scratch)
{
    (void)state;
    return pfk_ref_greedy_class(nms, list, count, scratch);
}

static const nms_kernel REFERENCE_NMS = {suppress_class};

void add_reference_lowerings(pf_ctx *cx)
{
    add_box_lowerings(cx);
    add_suppression_lowerings(cx, (pf_lowering){.score = PF_SCORE_REFERENCE}, &REFERENCE_NMS);
    add_proposal_lowerings(cx);
    add_pooling_lowerings(cx);
    add_warp_lowerings(cx);
}
