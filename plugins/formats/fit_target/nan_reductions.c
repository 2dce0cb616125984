/* In Paddle 3 the maximum or minimum of a row is NaN if any element is. Paddle 2 loses most NaNs, so for it
 * each such reduction is paired with a count of them. */
#include "rewrites.h"
#include "traits.h"

static void propagate_nans(pf_ctx *cx, pf_op op)
{
    pf_value x = pf_operand(cx, op, 0), extreme = pf_result(cx, op, 0), counts;
    pf_attr keepdim = pf_attr_of(cx, op, "keepdim");
    pf_insert_before(cx, pf_next_op(cx, op));
    pf_value flags = build_cast(cx, build_binary(cx, "not_equal", x, x), PF_F32);
    if (has_word(AXES_IN_ATTR, pf_op_name(cx, op)))
        counts = build_reduction_over(cx, "sum", flags, pf_attr_ints(cx, op, "axis"), keepdim.integer);
    else
        counts = pf_build(cx, "sum", (pf_value[]){flags, pf_operand(cx, op, 1)}, 2, &keepdim, 1);
    pf_value result = build_nan_where(cx, counts, extreme);
    pf_replace_uses(cx, extreme, result);
    pf_set_operand(cx, pf_producer(cx, result), 0, extreme);
}

void propagate_nans_in_reductions(pf_ctx *cx)
{
    PF_EACH_OP_DEEP(cx, op, pf_root(cx))
        if (has_word("max min amax amin", pf_op_name(cx, op)) && on_floats(cx, op) &&
            may_be_nan(cx, pf_operand(cx, op, 0)))
            propagate_nans(cx, op);
}
