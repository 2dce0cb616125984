/* Linear numbering is exact for straight code, and errs on the side of keeping values alive elsewhere. */
#include "kit/paddle/lifetimes.h"

size_t first_branch(pf_ctx *cx, pf_op op)
{
    return pf_op_is(cx, op, "if") && pf_op_is(cx, pf_first_op(cx, pf_block_at(cx, op, 1)), "yield");
}

static uint32_t number_from(pf_ctx *cx, const lifetimes *lives, pf_op op, uint32_t position)
{
    lives->start[op.id] = position;
    for (size_t i = 0; i < pf_block_count(cx, op); i++)
        PF_EACH_OP(cx, inner, pf_block_at(cx, op, i ^ first_branch(cx, op)))
            position = number_from(cx, lives, inner, position + 1);
    return lives->end[op.id] = position + (pf_block_count(cx, op) > 0);
}

pf_status number_ops(pf_ctx *cx, lifetimes *lives)
{
    size_t limit = pf_id_limit(cx);
    uint32_t *all = pf_alloc(cx, 3 * limit, sizeof *all);
    if (!all)
        return PF_FAILED;
    *lives = (lifetimes){all, all + limit, all + 2 * limit};
    number_from(cx, lives, pf_root(cx), 0);
    return pf_check(cx);
}

void note_read(pf_ctx *cx, const lifetimes *lives, pf_value value, pf_op reader)
{
    if (!value.id)
        return;
    uint32_t until = pf_op_is(cx, reader, "output") ? UINT32_MAX : lives->start[reader.id];
    pf_block defining = pf_defining_block(cx, value);
    while (pf_parent_block(cx, reader).id != defining.id && !pf_check(cx)) {
        reader = pf_parent_op(cx, pf_parent_block(cx, reader));
        if (!pf_op_is(cx, reader, "if"))
            until = lives->end[reader.id];
    }
    if (until > lives->last_read[value.id])
        lives->last_read[value.id] = until;
}
