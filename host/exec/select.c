/* Lets lowerings bid for an op. */
#include "exec/session.h"
#include "plugin/registry.h"

/* Of equal bids, that of the plugin found first wins. */
static const pf_lowering *best_bid(pf_ctx *cx, const char *device, pf_op op, bool reference)
{
    const pf_lowering *best = NULL;
    const registration *bidder =
        find_registration(cx, KIND_LOWERING, pf_text(cx, "%s/%s", device, pf_op_name(cx, op)));
    for (; bidder; bidder = bidder->next_provider) {
        if (!open_plugin(cx, bidder->owner) && !pf_check(cx))
            pf_skip(cx, "the plugin %s was rejected: %s", bidder->owner->name, bidder->owner->rejection);
        for (size_t i = 0; !bidder->owner->rejection && i < bidder->lowerings.len; i++) {
            const pf_lowering *bid = &bidder->lowerings.at[i].def;
            bool wanted =
                (!reference || bid->score == PF_SCORE_REFERENCE) && (!best || bid->score > best->score);
            if (wanted && (!bid->accept || call_on_op(cx, bid->accept, USER_DATA_OF(bid), op) == PF_OK))
                best = bid;
        }
    }
    return best;
}

const pf_lowering *best_lowering(pf_ctx *cx, const char *device, pf_op op, bool reference)
{
    if (!pf_schema_of(cx, op)) {
        pf_skip(cx, "no plugin defines it in this form");
        return NULL;
    }
    for (size_t i = 0; i < pf_operand_count(cx, op); i++) {
        pf_type type = pf_operand_type(cx, op, i);
        if (type.kind != PF_TENSOR &&
            !(type.kind == PF_ARRAY && pf_schema_of(cx, op)->def->traits & PF_OP_ARRAYS))
            return pf_skip(cx, "it cannot take %s", pf_type_text(cx, type)), NULL;
    }
    pf_skip(cx, "it has no %slowering", reference ? "reference " : "");
    arena mark = host(cx)->scratch;
    const pf_lowering *best = best_bid(cx, device, op, reference);
    if (!best && !reference) /* the reference lowering takes the most, so its reason is the one to give */
        best_bid(cx, device, op, true);
    arena_rewind(&host(cx)->scratch, mark);
    return best;
}

const pf_lowering *select_lowering(pf_ctx *cx, const pf_device *device, pf_op op, bool reference)
{
    const pf_lowering *best = best_lowering(cx, device->name, op, reference);
    if (best || strcmp(device->name, "cpu") == 0)
        return best;
    char reason[sizeof host(cx)->skip_reason];
    memcpy(reason, host(cx)->skip_reason, sizeof reason);
    best = best_lowering(cx, "cpu", op, reference);
    if (best || !find_registration(cx, KIND_LOWERING, pf_text(cx, "cpu/%s", pf_op_name(cx, op))))
        pf_skip(cx, "%s", reason);
    return best;
}

void note_missing(pf_ctx *cx, missing_ops *missing, pf_op op)
{
    for (size_t i = 0; i < missing->len; i++)
        if (pf_op_is(cx, op, missing->at[i].op)) {
            missing->at[i].count++;
            return;
        }
    (void)PUSH(cx, *missing, (missing_op){pf_op_name(cx, op), pf_text(cx, "%s", host(cx)->skip_reason), 1});
}
