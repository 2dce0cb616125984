/* Ops that compute across the items of a batch although their shapes do not show it. batch_check.c finds
 * these too, but only in the branches that its inputs take. */
#include "batch.h"
#include "kit/ops/layers.h"

static bool works_along(pf_ctx *cx, pf_op op, int axis)
{
    const char *name = pf_op_name(cx, op);
    int rank = pf_operand_type(cx, op, 0).rank;
    if (has_word("cumsum cumprod logcumsumexp", name))
        return scan_axis(cx, op, rank) == axis;
    if (has_word("softmax log_softmax argsort norm topk index_add put_along_axis take_along_axis", name))
        return (pf_attr_int(cx, op, "axis") + rank) % rank == axis;
    if (has_word("flip roll", name)) {
        pf_ints axes = pf_attr_ints(cx, op, "axis");
        for (size_t i = 0; i < axes.len; i++)
            if ((axes.at[i] + rank) % rank == axis)
                return true;
        return !axes.len;
    }
    if (has_word("tril triu", name))
        return axis >= rank - 2;
    if (strcmp(name, "layer_norm") == 0)
        return (pf_attr_int(cx, op, "begin_norm_axis") + rank) % rank <= axis;
    if (strcmp(name, "batch_norm") == 0)
        return !uses_stored_statistics(cx, op);
    return strcmp(name, "rnn") == 0 && axis != 1;
}

pf_status refuse_mixing(const batch_trace *t, pf_op op)
{
    pf_ctx *cx = t->cx;
    if (has_word("uniform gaussian randint randperm", pf_op_name(cx, op)) || drops_at_random(cx, op))
        return pf_fail(cx, "it draws random numbers, so no item can be checked");
    pf_value x = pf_operand_count(cx, op) ? pf_operand(cx, op, 0) : pf_no_value();
    batch_layout layout = layout_of(t, x);
    if (layout.kind == BATCHED && pf_type_of(cx, x).rank > 0 && works_along(cx, op, layout.axis))
        return pf_fail(cx, "it computes across the items of the batch");
    return pf_check(cx);
}
