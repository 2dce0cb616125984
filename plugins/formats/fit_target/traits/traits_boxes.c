/* The traits of the ops that pool and suppress boxes. Scores are [images][classes][boxes]. */
#include "traits.h"

static const char *size_class(int64_t size)
{
    return size < 0 ? "dynamic" : size == 1 ? "1" : "more";
}

const char *pooled_images(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    return size_class(x.rank > 0 ? x.dims[0] : PF_UNKNOWN);
}

static const char *score_size(pf_ctx *cx, pf_op op, int axis)
{
    pf_type scores = pf_operand_type(cx, op, 1);
    return scores.rank == 3 ? size_class(scores.dims[axis]) : NULL;
}

const char *scored_images(pf_ctx *cx, pf_op op)
{
    return score_size(cx, op, 0);
}

const char *scored_classes(pf_ctx *cx, pf_op op)
{
    return score_size(cx, op, 1);
}

const char *scored_boxes(pf_ctx *cx, pf_op op)
{
    return score_size(cx, op, 2);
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
