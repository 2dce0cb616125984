/* Searches span an op for the ops of a pattern, trying each way that they could be joined. */
#include "rules.h"

#include <stdio.h>

/* Each op that commutes doubles the ways, and each that is found as a user multiplies them. */
enum { MOST_TRIES = 10000 };

typedef struct {
    pf_ctx *cx;
    match found;
    size_t tries;
    size_t furthest; /* how many ops the closest miss had, or one more if it had all */
    char reason[sizeof((match *)0)->mismatch];
} search;

pf_status mismatch(match *found, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(found->mismatch, sizeof found->mismatch, format, args);
    va_end(args);
    return PF_SKIPPED;
}

/* Keeps the latest mismatch as the reason, if no earlier attempt got as far. */
static pf_status missed(search *s, size_t closeness)
{
    if (closeness > s->furthest) {
        s->furthest = closeness;
        memcpy(s->reason, s->found.mismatch, sizeof s->reason);
    }
    return pf_check(s->cx) ? PF_FAILED : PF_SKIPPED;
}

static bool bind(match *found, size_t index, pf_value value)
{
    if (!index || found->values[index].id)
        return found->values[index].id == value.id;
    found->values[index] = value;
    return value.id != 0;
}

static pf_status bind_ports(search *s, const rule_op *wanted, pf_op op, bool swapped)
{
    pf_ctx *cx = s->cx;
    const rule_value *values = s->found.rule->values;
    for (size_t i = 0; i < wanted->operand_count; i++) {
        size_t index = wanted->operands[i];
        if (!bind(&s->found, index, pf_operand(cx, op, swapped ? 1 - i : i)))
            return mismatch(&s->found, "operand %zu of %s is not %s", i, pf_op_name(cx, op),
                            index ? values[index].label : "omitted");
    }
    for (size_t i = 0; i < wanted->result_count; i++)
        if (!bind(&s->found, wanted->first_result + i, pf_result(cx, op, i)))
            return mismatch(&s->found, "another result of %s is read", pf_op_name(cx, op));
    return PF_OK;
}

static pf_status search_from(search *s, size_t step);

static bool is_taken(const search *s, size_t step, pf_op op)
{
    for (size_t i = 0; i < step; i++)
        if (s->found.ops[s->found.rule->search[i].op].id == op.id)
            return true;
    return false;
}

static pf_status try_op(search *s, size_t step, pf_op op)
{
    const rule *tried = s->found.rule;
    const rule_op *wanted = &tried->ops[tried->search[step].op];
    bool commutes = wanted->schema->def->traits & PF_OP_COMMUTES && wanted->operand_count == 2;
    pf_value before[MOST_RULE_VALUES];
    if (pf_operand_count(s->cx, op) != wanted->operand_count ||
        pf_result_count(s->cx, op) != wanted->result_count) {
        mismatch(&s->found, "%s has another number of operands or results", pf_op_name(s->cx, op));
        return missed(s, step);
    }
    memcpy(before, s->found.values, tried->value_count * sizeof *before);
    s->found.ops[tried->search[step].op] = op;
    for (int swapped = 0; swapped <= commutes && s->tries++ < MOST_TRIES; swapped++) {
        pf_status status =
            bind_ports(s, wanted, op, swapped) ? missed(s, step + 1) : search_from(s, step + 1);
        if (status != PF_SKIPPED)
            return status;
        memcpy(s->found.values, before, tried->value_count * sizeof *before);
    }
    return PF_SKIPPED;
}

static pf_status search_from(search *s, size_t step)
{
    pf_ctx *cx = s->cx;
    const rule *tried = s->found.rule;
    if (step == tried->pattern_size) {
        pf_status status = check_conditions(cx, &s->found);
        size_t closeness = step + 1 + (status == PF_OK);
        status = status == PF_OK ? replace_match(cx, &s->found) : status;
        return status == PF_SKIPPED ? missed(s, closeness) : status;
    }
    const search_step *next = &tried->search[step];
    const char *name = tried->ops[next->op].schema->def->name;
    pf_value value = s->found.values[next->value];
    if (next->produces) {
        pf_op producer = pf_producer(cx, value);
        if (pf_op_is(cx, producer, name) && !is_taken(s, step, producer))
            return try_op(s, step, producer);
        mismatch(&s->found, "it has %s where the pattern has %s%s",
                 producer.id ? pf_op_name(cx, producer) : "a block's argument",
                 pf_op_is(cx, producer, name) ? "a second " : "", name);
        return missed(s, step);
    }
    for (pf_use use = pf_first_use(cx, value); use.id && s->tries++ < MOST_TRIES;
         use = pf_next_use(cx, use)) {
        pf_op user = pf_user(cx, use, NULL);
        pf_status status =
            pf_op_is(cx, user, name) && !is_taken(s, step, user) ? try_op(s, step, user) : PF_SKIPPED;
        if (status != PF_SKIPPED)
            return status;
    }
    mismatch(&s->found, "no %s reads %s", name, tried->values[next->value].label);
    return missed(s, step);
}

pf_status apply_rule(pf_ctx *cx, pf_op op)
{
    const rule *tried = pf_user_data(cx);
    if (!tried) /* an optional rule that was left out */
        return PF_SKIPPED;
    search s = {cx, {tried}};
    pf_status status = try_op(&s, 0, op);
    if (status != PF_SKIPPED)
        return pf_locate_error(cx, "%s", tried->place);
    if (s.tries > MOST_TRIES)
        return pf_skip(cx, "%s: there are too many ways to match", tried->place);
    bool close = 2 * s.furthest > tried->pattern_size;
    return close ? pf_skip(cx, "%s: %s", tried->place, s.reason) : PF_SKIPPED;
}
