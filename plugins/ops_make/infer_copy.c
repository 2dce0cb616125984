/* Shape inference for ops that copy a tensor's elements to other places. */
#include "infer.h"
#include "support/shapes.h"

#include <inttypes.h>

static pf_status infer_same_with_axes(pf_ctx *cx, pf_op op, pf_ints axes)
{
    int rank = pf_operand_type(cx, op, 0).rank;
    for (size_t i = 0; i < axes.len && rank != PF_UNKNOWN; i++)
        checked_axis(cx, axes.at[i], rank);
    return infer_like_first_operand(cx, op);
}

pf_status infer_flip(pf_ctx *cx, pf_op op)
{
    return infer_same_with_axes(cx, op, pf_attr_ints(cx, op, "axis"));
}

/* Without axes, it rolls all elements as one row. */
pf_status infer_roll(pf_ctx *cx, pf_op op)
{
    pf_type shifts = pf_operand_type(cx, op, 1);
    pf_ints axes = pf_attr_ints(cx, op, "axis");
    same_size(cx, pf_element_count(&shifts), axes.len ? (int64_t)axes.len : 1,
              "the numbers of shifts and axes");
    return infer_same_with_axes(cx, op, axes);
}
