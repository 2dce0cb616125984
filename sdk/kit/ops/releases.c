/* Marks each op of a file with the Paddle release whose semantics it has. */
#include "kit/ops/releases.h"

void set_release(pf_ctx *cx, pf_op op, int64_t release)
{
    if (!release_of(cx, op) || release_of(cx, op) == release)
        return;
    pf_dtype cast_to = (pf_dtype)pf_attr_of(cx, op, "dtype").integer;
    bool extreme = pf_op_is(cx, op, "maximum") || pf_op_is(cx, op, "minimum");
    if (extreme ? pf_is_integer(pf_operand_type(cx, op, 0).dtype)
                : pf_op_is(cx, op, "cast") && cast_to != PF_F16 && cast_to != PF_BF16)
        return;
    pf_set_attr(cx, op, pf_int_attr(RELEASE_ATTR, release));
    /* Paddle 2 takes the operand of higher rank first, which decides whose NaN is dropped. */
    int rank = pf_operand_type(cx, op, 0).rank;
    if (extreme && rank != PF_UNKNOWN && rank < pf_operand_type(cx, op, 1).rank) {
        pf_value first = pf_operand(cx, op, 0);
        pf_set_operand(cx, op, 0, pf_operand(cx, op, 1));
        pf_set_operand(cx, op, 1, first);
    }
}
