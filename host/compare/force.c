/* A condition is fixed for all its readers, since the legacy format spells one choice as two opposite
 * branches. */
#include "compare/force.h"

static void fix_value(pf_ctx *cx, pf_graph in, uint32_t value, bool truth)
{
    pf_select(cx, in);
    pf_type type = pf_type_of(cx, (pf_value){value});
    if (pf_element_count(&type) != 1)
        type = pf_tensor_type(PF_BOOL, 1, (const int64_t[]){1});
    pf_insert_before(cx, pf_first_op(cx, pf_body(cx)));
    pf_replace_uses(cx, (pf_value){value}, pf_constant(cx, type, &truth));
}

/* The value that decides a branch or starts a loop, before any negations, which turn `truth` round. */
static uint32_t deciding_value(const graph *g, uint32_t op, bool *truth)
{
    uint32_t value = operand_id(g, op_at(g, op), 0);
    for (const op_node *maker; strcmp((maker = op_at(g, value_at(g, value)->op))->name, "logical_not") == 0 &&
                               value_at(g, operand_id(g, maker, 0))->type.dtype == PF_BOOL;) {
        value = operand_id(g, maker, 0);
        *truth = !*truth;
    }
    return value;
}

bool force_both_into(pf_ctx *cx, const pairing *paired, pf_graph first, pf_graph second, uint32_t block)
{
    for (const graph *g = paired->actual; block != BODY_ID;) {
        uint32_t op = block_at(g, block)->parent, counterpart = paired->ops[op].counterpart;
        bool truth = op_at(g, op)->first_block == block, first_truth = truth;
        uint32_t value = deciding_value(g, op, &truth);
        uint32_t first_value = paired->counterparts[value];
        if (first_value)
            first_truth = truth;
        else if (counterpart)
            first_value = deciding_value(paired->expected, counterpart, &first_truth);
        else
            return false;
        fix_value(cx, first, first_value, first_truth);
        fix_value(cx, second, value, truth);
        block = op_at(g, op)->parent;
    }
    return !pf_check(cx);
}

bool force_first_into(pf_ctx *cx, const pairing *paired, pf_graph first, pf_graph second, uint32_t block)
{
    for (const graph *g = paired->expected; block != BODY_ID;) {
        uint32_t op = block_at(g, block)->parent;
        bool truth = op_at(g, op)->first_block == block;
        uint32_t value = deciding_value(g, op, &truth);
        fix_value(cx, first, value, truth);
        for (uint32_t other = 1; other < paired->actual->tables[VALUES].len; other++)
            if (paired->counterparts[other] == value)
                fix_value(cx, second, other, truth);
        block = op_at(g, op)->parent;
    }
    return !pf_check(cx);
}
