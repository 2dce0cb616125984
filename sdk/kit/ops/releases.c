/* Marks each op of a file with the Paddle release whose semantics it has. */
#include "kit/ops/releases.h"

static bool may_hold_zero(pf_ctx *cx, pf_value shape)
{
    int64_t sizes[PF_MAX_RANK];
    int count = pf_constant_bytes(cx, shape).at ? pf_known_ints(cx, shape, sizes, PF_MAX_RANK) : PF_UNKNOWN;
    for (int i = 0; i < count; i++)
        if (sizes[i] == 0)
            return true;
    return count == PF_UNKNOWN;
}

static bool is_extreme(pf_ctx *cx, pf_op op)
{
    return pf_op_is(cx, op, "maximum") || pf_op_is(cx, op, "minimum");
}

/* Whether the op's operands and attributes rule out the cases on which releases disagree. */
static bool releases_agree(pf_ctx *cx, pf_op op)
{
    pf_dtype cast_to = (pf_dtype)pf_attr_of(cx, op, "dtype").integer;
    if (is_extreme(cx, op))
        return pf_is_integer(pf_operand_type(cx, op, 0).dtype);
    if (pf_op_is(cx, op, "reshape"))
        return !may_hold_zero(cx, pf_operand(cx, op, 1));
    return pf_op_is(cx, op, "cast") && cast_to != PF_F16 && cast_to != PF_BF16;
}

void set_release(pf_ctx *cx, pf_op op, int64_t release)
{
    if (!release_of(cx, op) || release_of(cx, op) == release || releases_agree(cx, op))
        return;
    pf_set_attr(cx, op, pf_int_attr(RELEASE_ATTR, release));
    /* Paddle 2 takes the operand of higher rank first, which decides whose NaN is dropped. */
    int rank = pf_operand_type(cx, op, 0).rank;
    if (is_extreme(cx, op) && rank != PF_UNKNOWN && rank < pf_operand_type(cx, op, 1).rank) {
        pf_value first = pf_operand(cx, op, 0);
        pf_set_operand(cx, op, 0, pf_operand(cx, op, 1));
        pf_set_operand(cx, op, 1, first);
    }
}
