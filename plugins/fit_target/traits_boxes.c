/* The traits of the ops that suppress boxes. Their scores are [images][classes][boxes]. */
#include "traits.h"

static const char *score_size(pf_ctx *cx, pf_op op, int axis)
{
    pf_type scores = pf_operand_type(cx, op, 1);
    return scores.rank != 3         ? NULL
           : scores.dims[axis] < 0  ? "dynamic"
           : scores.dims[axis] == 1 ? "1"
                                    : "more";
}

const char *scored_images(pf_ctx *cx, pf_op op)
{
    return score_size(cx, op, 0);
}

const char *scored_classes(pf_ctx *cx, pf_op op)
{
    return score_size(cx, op, 1);
}

const char *box_outline(pf_ctx *cx, pf_op op)
{
    pf_type boxes = pf_operand_type(cx, op, 0);
    return boxes.rank != 3 || boxes.dims[2] < 0 ? "dynamic" : boxes.dims[2] == 4 ? "rectangle" : "polygon";
}

const char *limits_candidates(pf_ctx *cx, pf_op op)
{
    pf_type scores = pf_operand_type(cx, op, 1);
    int64_t limit = pf_attr_int(cx, op, "nms_top_k"), boxes = scores.rank == 3 ? scores.dims[2] : PF_UNKNOWN;
    return limit < 0 || limit >= (boxes < 0 ? INT32_MAX : boxes) ? "false" : "true";
}
