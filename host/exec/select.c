/* Selects an op's lowering: the one with the highest score that accepts it. */
#include "base/api.h"
#include "exec/plan.h"

#include <pf_exec_hooks.h>

/* Among equal scores, the plugin that was found first wins. */
static const pf_lowering *highest_score(pf_ctx *cx, const char *device, pf_op op, bool reference)
{
    const pf_lowering *best = NULL;
    const registration *provider =
        find_registration(cx, KIND_LOWERING, lowering_name(cx, device, pf_op_name(cx, op)));
    for (; provider; provider = provider->next_provider) {
        if (!open_plugin(cx, provider->owner) && !pf_check(cx))
            pf_skip(cx, "the plugin %s was rejected: %s", provider->owner->name, provider->owner->rejection);
        for (size_t i = 0; !provider->owner->rejection && i < provider->lowerings.len; i++) {
            const pf_lowering *candidate = &provider->lowerings.at[i].def;
            bool wanted = (!reference || candidate->score == PF_SCORE_REFERENCE) &&
                          (!best || candidate->score > best->score);
            if (wanted && (!candidate->accept ||
                           call_on_op(cx, candidate->accept, USER_DATA_OF(candidate), op) == PF_OK))
                best = candidate;
        }
    }
    return best;
}

static pf_status run_fallback(pf_ctx *cx, pf_call *call)
{
    const pf_fallback_api *fallback = pf_require_extension(cx, PF_FALLBACK_EXTENSION);
    return fallback ? fallback->run(cx, call) : PF_FAILED;
}

static const pf_lowering *fallback_lowering(pf_ctx *cx, pf_op op)
{
    static const WITH_USER_DATA(pf_lowering)
        LOWERING = {{"", "cpu", PF_SCORE_REFERENCE, .run = run_fallback, .nested_offsets = true}};
    const pf_fallback_api *fallback = pf_extension(cx, PF_FALLBACK_EXTENSION);
    return fallback && fallback->accepts(cx, op) ? &LOWERING.def : NULL;
}

const pf_lowering *best_lowering(pf_ctx *cx, const char *device, pf_op op, bool reference)
{
    if (!pf_schema_of(cx, op)) {
        pf_attr reason = pf_attr_of(cx, op, "reason"); /* a reader's, for leaving the op opaque */
        pf_skip(cx, "%s",
                reason.kind == PF_ATTR_STRING ? pf_attr_string(cx, op, "reason")
                                              : "no plugin defines it in this form");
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
    const pf_lowering *best = highest_score(cx, device, op, reference);
    if (!best && !reference) /* the reference lowering accepts the most, so its reason is the most useful */
        highest_score(cx, device, op, true);
    if (!best && strcmp(device, "cpu") == 0)
        best = fallback_lowering(cx, op);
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
    if (best || !find_registration(cx, KIND_LOWERING, lowering_name(cx, "cpu", pf_op_name(cx, op))))
        pf_skip(cx, "%s", reason);
    return best;
}
