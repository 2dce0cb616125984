/* Puts a replacement where the graph stays sorted, and hands it the readers of what it replaces. */
#include "ir/graph.h"
#include "rules/rules.h"

static pf_status check_types(pf_ctx *cx, const match *found)
{
    const rule *tried = found->rule;
    const pf_type *types = foresee_types(cx, found);
    if (!types) {
        const char *cause = pf_text(cx, "%s", host(cx)->error);
        clear_error(cx);
        return pf_skip(cx, "the replacement does not fit: %s", cause);
    }
    for (size_t i = 1; i < tried->value_count; i++) {
        pf_type old = pf_type_of(cx, found->values[tried->values[i].replacement ? i : 0]);
        if (tried->values[i].replacement && !types_compatible(&old, &types[i]))
            return pf_skip(cx, "%s is %s, and its replacement would be %s", tried->values[i].label,
                           pf_type_text(cx, old), pf_type_text(cx, types[i]));
    }
    return PF_OK;
}

static bool is_replaced(const match *found, pf_op op)
{
    for (size_t i = 0; i < found->rule->pattern_size; i++)
        if (found->rule->ops[i].replaced && found->ops[i].id == op.id)
            return true;
    return false;
}

static bool makes_needed_value(pf_ctx *cx, const match *found, pf_op op)
{
    for (size_t i = 1; i < found->rule->value_count; i++)
        if (found->rule->values[i].needed && pf_producer(cx, found->values[i]).id == op.id)
            return true;
    return false;
}

/* A run of ops in a block, and those in it that must wait for the replacement. */
typedef struct {
    pf_op first, last;
    id_list waiting;
} stretch;

/* It grows both ways at once, so that the cost is that of its own length. */
static stretch stretch_of_replaced(pf_ctx *cx, const match *found)
{
    pf_op back = found->ops[found->rule->pattern_size - 1], ahead = back;
    stretch around = {back, ahead};
    size_t left = 0;
    for (size_t i = 0; i + 1 < found->rule->pattern_size; i++)
        left += found->rule->ops[i].replaced;
    while (left && (back.id || ahead.id)) {
        back = back.id ? pf_previous_op(cx, back) : back;
        ahead = ahead.id ? pf_next_op(cx, ahead) : ahead;
        if (is_replaced(found, back))
            around.first = back, left--;
        if (is_replaced(found, ahead))
            around.last = ahead, left--;
    }
    return around;
}

static bool has_to_wait(pf_ctx *cx, const stretch *around, pf_op op)
{
    for (pf_op inner = op; inner.id; inner = pf_next_op_within(cx, inner, op))
        for (size_t i = 0; i < pf_operand_count(cx, inner); i++) {
            uint32_t source = pf_producer(cx, pf_operand(cx, inner, i)).id;
            for (size_t j = around->waiting.len; j--;)
                if (around->waiting.at[j] == source)
                    return true;
        }
    return false;
}

static bool may_move(pf_ctx *cx, pf_op op)
{
    const pf_schema *schema = pf_schema_of(cx, op);
    return schema && !(schema->def->traits & PF_OP_EFFECTS) && !pf_block_count(cx, op);
}

/* The replacement goes before the first op that it replaces, unless it reads a later value. Then it goes
 * after that, and so does whatever reads its results in between. */
static pf_status find_place(pf_ctx *cx, const match *found, stretch *around, pf_op *place)
{
    *place = around->first;
    for (pf_op op = around->first; op.id && op.id != around->last.id; op = pf_next_op(cx, op))
        if (makes_needed_value(cx, found, op))
            *place = pf_next_op(cx, op);
    if (makes_needed_value(cx, found, around->last))
        return pf_skip(cx, "the replacement would read an op that it replaces");
    for (pf_op op = around->first; op.id != place->id && !pf_check(cx); op = pf_next_op(cx, op)) {
        if (!is_replaced(found, op) && !has_to_wait(cx, around, op))
            continue;
        if (makes_needed_value(cx, found, op))
            return pf_skip(cx, "the replacement would depend on its own result, through %s",
                           pf_op_name(cx, op));
        if (!may_move(cx, op))
            return pf_skip(cx, "%s would have to move, and has blocks or effects", pf_op_name(cx, op));
        (void)PUSH(cx, around->waiting, op.id);
    }
    return pf_check(cx);
}

static void rewrite(pf_ctx *cx, match *found, const stretch *around, pf_op place)
{
    const rule *applied = found->rule;
    pf_insert_before(cx, place);
    build_replacement(cx, found);
    for (size_t i = 0; i < around->waiting.len; i++)
        pf_move(cx, (pf_op){around->waiting.at[i]});
    for (size_t i = 1; i < applied->value_count; i++)
        if (applied->values[i].replacement)
            replace_value(cx, found->values[i], found->values[applied->values[i].replacement]);
    for (size_t i = applied->pattern_size; i--;)
        if (applied->ops[i].replaced && pf_is_removable(cx, found->ops[i]))
            pf_erase(cx, found->ops[i]);
}

pf_status replace_match(pf_ctx *cx, match *found)
{
    stretch around = stretch_of_replaced(cx, found);
    pf_op place;
    pf_status status = find_place(cx, found, &around, &place);
    if (status == PF_OK)
        status = check_types(cx, found);
    if (status == PF_OK)
        rewrite(cx, found, &around, place);
    free(around.waiting.at);
    return pf_check(cx) ? PF_FAILED : status;
}
