/* A condition is replaced for all its users, since the legacy format writes one if/else as two branches with
 * opposite conditions. */
#include "force.h"

static void replace_by_constant(pf_ctx *cx, pf_graph in, uint32_t value, bool truth)
{
    pf_select(cx, in);
    pf_type type = pf_type_of(cx, (pf_value){value});
    if (pf_element_count(&type) != 1)
        type = pf_tensor_type(PF_BOOL, 1, (const int64_t[]){1});
    pf_insert_before(cx, pf_first_op(cx, pf_body(cx)));
    pf_replace_uses(cx, (pf_value){value}, pf_constant(cx, type, &truth));
}

/* The condition of a branch or loop, looking through negations. Each of those inverts `truth`. */
static uint32_t deciding_value(const snapshot *g, const op_info *op, bool *truth)
{
    uint32_t value = op->operands.at[0];
    for (const op_info *producer; op_is(producer = producer_of(g, value), "logical_not") &&
                                  g->values[producer->operands.at[0]].type.dtype == PF_BOOL;) {
        value = producer->operands.at[0];
        *truth = !*truth;
    }
    return value;
}

bool force_candidate_block(pf_ctx *cx, const pairing *paired, pf_graph reference, pf_graph candidate,
                           uint32_t block)
{
    for (const snapshot *g = paired->candidate; block != g->body; block = owner_of(g, block)->block) {
        uint32_t counterpart = paired->ops[g->blocks[block].owner].counterpart;
        bool truth = owner_of(g, block)->blocks.at[0] == block, reference_truth = truth;
        uint32_t value = deciding_value(g, owner_of(g, block), &truth);
        uint32_t reference_value = paired->counterparts[value];
        if (reference_value)
            reference_truth = truth;
        else if (counterpart)
            reference_value =
                deciding_value(paired->reference, &paired->reference->ops[counterpart], &reference_truth);
        else
            return false;
        replace_by_constant(cx, reference, reference_value, reference_truth);
        replace_by_constant(cx, candidate, value, truth);
    }
    return !pf_check(cx);
}

bool force_reference_block(pf_ctx *cx, const pairing *paired, pf_graph reference, pf_graph candidate,
                           uint32_t block)
{
    for (const snapshot *g = paired->reference; block != g->body; block = owner_of(g, block)->block) {
        bool truth = owner_of(g, block)->blocks.at[0] == block;
        uint32_t value = deciding_value(g, owner_of(g, block), &truth);
        replace_by_constant(cx, reference, value, truth);
        for (uint32_t other = 1; other < paired->candidate->id_limit; other++)
            if (paired->counterparts[other] == value)
                replace_by_constant(cx, candidate, other, truth);
    }
    return !pf_check(cx);
}
