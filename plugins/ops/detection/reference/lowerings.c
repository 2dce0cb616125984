/* Reference lowerings for boxes, proposals, suppression and warping. */
#include "lowerings.h"
#include "kit/lowering/reference.h"

pf_status accept_float32(pf_ctx *cx, pf_op op)
{
    for (size_t i = 0; i < pf_operand_count(cx, op); i++) {
        pf_type type = pf_operand_type(cx, op, i);
        if (pf_is_float(type.dtype) && type.dtype != PF_F32)
            return pf_skip(cx, "it needs f32, not %s", pf_type_text(cx, type));
    }
    return accept_floats(cx, op);
}

void add_reference_lowerings(pf_ctx *cx)
{
    add_box_lowerings(cx);
    add_suppression_lowerings(cx);
    add_proposal_lowerings(cx);
    add_pooling_lowerings(cx);
    add_warp_lowerings(cx);
}
