/* Works out from a rule alone which of its ops the rewrite removes, and in what order to search for them. */
#include "reader.h"

static const char *token_of(const reader *r, const rule_op *op)
{
    return r->in.start + op->offset;
}

/* Backwards, so that an op's users are decided before the op is. */
static void mark_surviving_ops(reader *r)
{
    rule *made = &r->rule;
    for (size_t i = made->pattern_size; i--;) {
        rule_op *op = &made->ops[i];
        bool is_read = false;
        for (size_t j = 0; j < op->result_count; j++) {
            rule_value *result = &made->values[op->first_result + j];
            result->may_be_shared |= result->needed || result->replacement;
            op->replaced |= result->replacement != 0;
            op->stays |= result->may_be_shared;
            is_read |= result->reads != 0;
        }
        op->stays &= !op->replaced;
        if (!op->replaced && !is_read)
            fail_at(r, token_of(r, op),
                    "the pattern does not read this op's result, and the rule does not replace it");
        for (size_t j = 0; j < op->operand_count; j++) {
            made->values[op->operands[j]].reads++;
            made->values[op->operands[j]].may_be_shared |= op->stays;
        }
    }
}

/* A producer is preferred to a user, since a value has only one. */
static bool find_next_step(const rule *made, const bool *placed, const bool *found, search_step *step)
{
    bool has_user = false;
    for (size_t i = 0; i < made->pattern_size; i++) {
        const rule_op *op = &made->ops[i];
        for (size_t j = 0; !placed[i] && j < op->result_count; j++)
            if (found[op->first_result + j])
                return *step = (search_step){i, op->first_result + j, true}, true;
        for (size_t j = 0; !placed[i] && j < op->operand_count; j++)
            if (op->operands[j] && found[op->operands[j]]) {
                *step = (search_step){i, op->operands[j], false};
                has_user = true;
            }
    }
    return has_user;
}

static void order_search(reader *r)
{
    rule *made = &r->rule;
    bool placed[MOST_RULE_OPS] = {false}, found[MOST_RULE_VALUES] = {false};
    search_step step = {.op = made->pattern_size - 1};
    size_t count = 0;
    do {
        const rule_op *op = &made->ops[step.op];
        made->search[count++] = step;
        placed[step.op] = true;
        for (size_t j = 0; j < op->operand_count; j++)
            found[op->operands[j]] = true;
        for (size_t j = 0; j < op->result_count; j++)
            found[op->first_result + j] = true;
    } while (find_next_step(made, placed, found, &step));
    for (size_t i = 0; i < made->pattern_size; i++)
        if (!placed[i])
            fail_at(r, token_of(r, &made->ops[i]), "this op shares no value with the rest of the pattern");
}

void plan_rule(reader *r)
{
    mark_surviving_ops(r);
    order_search(r);
    for (size_t i = 1; i < r->rule.value_count; i++) {
        const rule_value *value = &r->rule.values[i];
        if (!value->is_new && !value->is_result && !value->reads)
            fail_at(r, token_of(r, r->rule.ops), "no op of the pattern reads %s", value->label);
    }
}
