/* Removes the dead results and carried values of loops and branches. The host then erases their producers. */
#include "carried.h"

#include "kit/base/containers.h"

void move_ops_of(pf_ctx *cx, pf_block block)
{
    pf_op yield = pf_last_op(cx, block);
    for (pf_op op; (op = pf_first_op(cx, block)).id != yield.id && !pf_check(cx);)
        pf_move(cx, op);
}

static pf_value yielded(pf_ctx *cx, pf_op op, size_t block, size_t i)
{
    return pf_operand(cx, pf_last_op(cx, pf_block_at(cx, op, block)), i);
}

/* The first `fixed` operands of `source`, and then those that are kept. */
static value_list kept_operands(pf_ctx *cx, pf_op source, size_t fixed, const bool *kept)
{
    value_list values = {0};
    for (size_t i = 0; i < pf_operand_count(cx, source); i++)
        if (i < fixed || kept[i - fixed])
            PUSH(cx, values, pf_operand(cx, source, i));
    return values;
}

static void replace_keeping_name(pf_ctx *cx, pf_value old, pf_value value)
{
    pf_set_type(cx, value, pf_type_of(cx, old));
    pf_set_name(cx, value, pf_name(cx, old));
    pf_replace_uses(cx, old, value);
}

static void rebuild_block(pf_ctx *cx, pf_op op, pf_block old, pf_op trimmed, const bool *kept)
{
    bool loop = pf_op_is(cx, op, "while");
    pf_block block = pf_add_block(cx, trimmed, loop ? pf_result_count(cx, trimmed) : 0);
    for (size_t i = 0, next = 0; i < pf_argument_count(cx, old); i++)
        if (kept[i])
            replace_keeping_name(cx, pf_argument(cx, old, i), pf_argument(cx, block, next++));
        else
            pf_replace_uses(cx, pf_argument(cx, old, i), pf_operand(cx, op, i + 1));
    value_list values = kept_operands(cx, pf_last_op(cx, old), loop, kept);
    pf_insert_at_end(cx, block);
    move_ops_of(cx, old);
    pf_create(cx, "yield", values.at, values.len, NULL, 0, 0);
}

/* An op with effects keeps its results if none is needed, since Paddle would drop one that has none. */
static void keep_only(pf_ctx *cx, pf_op op, const bool *kept)
{
    size_t count = 0;
    for (size_t i = 0; i < pf_result_count(cx, op); i++)
        count += kept[i];
    if (!count && pf_is_removable(cx, op))
        pf_erase(cx, op);
    if (!count || count == pf_result_count(cx, op))
        return;
    value_list operands = kept_operands(cx, op, 1, kept);
    pf_insert_before(cx, op);
    pf_op trimmed = pf_create(cx, pf_op_name(cx, op), operands.at, operands.len, NULL, 0, count);
    for (size_t i = 0; i < pf_block_count(cx, op); i++)
        rebuild_block(cx, op, pf_block_at(cx, op, i), trimmed, kept);
    for (size_t i = 0, next = 0; i < pf_result_count(cx, op); i++)
        if (kept[i])
            replace_keeping_name(cx, pf_result(cx, op, i), pf_result(cx, trimmed, next++));
    pf_erase(cx, op);
}

void trim_if(pf_ctx *cx, pf_op op)
{
    bool *kept = pf_alloc(cx, pf_result_count(cx, op), sizeof *kept);
    for (size_t i = 0; kept && i < pf_result_count(cx, op); i++) {
        if (yielded(cx, op, 0, i).id == yielded(cx, op, 1, i).id)
            pf_replace_uses(cx, pf_result(cx, op, i), yielded(cx, op, 0, i));
        kept[i] = pf_use_count(cx, pf_result(cx, op, i)) > 0;
    }
    if (kept)
        keep_only(cx, op, kept);
}

/* Which values of a loop's body its condition, its effects and its used results depend on. */
typedef struct {
    pf_block body;
    table needed; /* by value */
    value_list pending;
} liveness;

static void need(pf_ctx *cx, liveness *live, pf_value value)
{
    if (!value.id || pf_defining_block(cx, value).id != live->body.id ||
        table_get_number(&live->needed, value.id))
        return;
    table_put_number(cx, &live->needed, value.id, live);
    PUSH(cx, live->pending, value);
}

static void need_operands(pf_ctx *cx, liveness *live, pf_op outer)
{
    for (pf_op op = outer; op.id; op = pf_next_op_within(cx, op, outer))
        for (size_t i = 0; i < pf_operand_count(cx, op); i++)
            need(cx, live, pf_operand(cx, op, i));
    for (size_t i = 0; i < pf_result_count(cx, outer); i++) /* so that the op is visited only once */
        table_put_number(cx, &live->needed, pf_result(cx, outer, i).id, live);
}

static bool has_effects(pf_ctx *cx, pf_op outer)
{
    for (pf_op op = outer; op.id; op = pf_next_op_within(cx, op, outer)) {
        const pf_schema *schema = pf_schema_of(cx, op);
        if (!schema || (schema->def->traits & PF_OP_EFFECTS && !pf_op_is(cx, op, "yield")))
            return true;
    }
    return false;
}

static void find_needed(pf_ctx *cx, pf_op loop, bool *kept)
{
    liveness live = {.body = pf_block_at(cx, loop, 0)};
    table flags = {0}; /* of `kept`, by argument */
    pf_op yield = pf_last_op(cx, live.body);
    for (size_t i = 0; i < pf_result_count(cx, loop); i++) {
        /* A legacy loop has a variable for its condition anyway. */
        bool condition = pf_operand(cx, yield, i + 1).id == pf_operand(cx, yield, 0).id &&
                         pf_operand(cx, loop, i + 1).id == pf_operand(cx, loop, 0).id;
        table_put_number(cx, &flags, pf_argument(cx, live.body, i).id, &kept[i]);
        if (condition || pf_use_count(cx, pf_result(cx, loop, i)))
            need(cx, &live, pf_argument(cx, live.body, i));
    }
    need(cx, &live, pf_operand(cx, yield, 0));
    PF_EACH_OP(cx, op, live.body)
        if (has_effects(cx, op))
            need_operands(cx, &live, op);
    while (live.pending.len) {
        pf_value value = live.pending.at[--live.pending.len];
        bool *flag = table_get_number(&flags, value.id);
        if (flag) {
            *flag = true;
            need(cx, &live, pf_operand(cx, yield, (size_t)(flag - kept) + 1));
        } else {
            need_operands(cx, &live, pf_producer(cx, value));
        }
    }
}

void trim_while(pf_ctx *cx, pf_op op)
{
    for (size_t i = 0; i < pf_result_count(cx, op); i++) {
        pf_value first = pf_operand(cx, op, i + 1), next = yielded(cx, op, 0, i + 1);
        pf_value argument = pf_argument(cx, pf_block_at(cx, op, 0), i);
        if (next.id != argument.id && next.id != first.id)
            continue;
        pf_replace_uses(cx, argument, first);
        pf_replace_uses(cx, pf_result(cx, op, i), first);
    }
    bool *kept = pf_alloc(cx, pf_result_count(cx, op), sizeof *kept);
    if (!kept)
        return;
    find_needed(cx, op, kept);
    keep_only(cx, op, kept);
}
