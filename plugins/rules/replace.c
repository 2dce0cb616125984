/* Builds a replacement where the graph stays sorted, and redirects the uses of the values that it replaces.
 */
#include "kit/base/containers.h"
#include "kit/base/types.h"
#include "rules.h"

static pf_status check_types(pf_ctx *cx, match *found)
{
    const rule *tried = found->rule;
    const char *error;
    const pf_type *types = infer_replacement(cx, found, &error);
    if (!types)
        return mismatch(found, "the replacement does not fit: %s", error);
    for (size_t i = 1; i < tried->value_count; i++) {
        pf_type old = pf_type_of(cx, found->values[tried->values[i].replacement ? i : 0]);
        if (tried->values[i].replacement && !types_compatible(&old, &types[i]))
            return mismatch(found, "%s is %s, and its replacement would be %s", tried->values[i].label,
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

/* Consecutive ops of a block, and those among them that must move after the replacement. */
typedef struct {
    pf_op first, last;
    LIST(uint32_t) moved;
} op_span;

/* The span from the first replaced op to the last. It grows both ways at once, so the cost is its length. */
static op_span span_of_replaced(pf_ctx *cx, const match *found)
{
    pf_op back = found->ops[found->rule->pattern_size - 1], ahead = back;
    op_span span = {back, ahead};
    size_t left = 0;
    for (size_t i = 0; i + 1 < found->rule->pattern_size; i++)
        left += found->rule->ops[i].replaced;
    while (left && (back.id || ahead.id)) {
        back = back.id ? pf_previous_op(cx, back) : back;
        ahead = ahead.id ? pf_next_op(cx, ahead) : ahead;
        if (is_replaced(found, back))
            span.first = back, left--;
        if (is_replaced(found, ahead))
            span.last = ahead, left--;
    }
    return span;
}

static bool depends_on_moved(pf_ctx *cx, const op_span *span, pf_op op)
{
    for (pf_op inner = op; inner.id; inner = pf_next_op_within(cx, inner, op))
        for (size_t i = 0; i < pf_operand_count(cx, inner); i++) {
            uint32_t source = pf_producer(cx, pf_operand(cx, inner, i)).id;
            for (size_t j = span->moved.len; j--;)
                if (span->moved.at[j] == source)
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
static pf_status find_place(pf_ctx *cx, match *found, op_span *span, pf_op *place)
{
    *place = span->first;
    for (pf_op op = span->first; op.id && op.id != span->last.id; op = pf_next_op(cx, op))
        if (makes_needed_value(cx, found, op))
            *place = pf_next_op(cx, op);
    if (makes_needed_value(cx, found, span->last))
        return mismatch(found, "the replacement would read an op that it replaces");
    for (pf_op op = span->first; op.id != place->id && !pf_check(cx); op = pf_next_op(cx, op)) {
        if (!is_replaced(found, op) && !depends_on_moved(cx, span, op))
            continue;
        if (makes_needed_value(cx, found, op))
            return mismatch(found, "the replacement would depend on its own result, through %s",
                            pf_op_name(cx, op));
        if (!may_move(cx, op))
            return mismatch(found, "%s would have to move, and has blocks or effects", pf_op_name(cx, op));
        PUSH(cx, span->moved, op.id);
    }
    return pf_check(cx);
}

static void rewrite(pf_ctx *cx, match *found, const op_span *span, pf_op place)
{
    const rule *applied = found->rule;
    pf_insert_before(cx, place);
    build_replacement(cx, found);
    for (size_t i = 0; i < span->moved.len; i++)
        pf_move(cx, (pf_op){span->moved.at[i]});
    for (size_t i = 1; i < applied->value_count; i++)
        if (applied->values[i].replacement)
            pf_ir_of(cx)->replace_value(cx, found->values[i], found->values[applied->values[i].replacement]);
    for (size_t i = applied->pattern_size; i--;)
        if (applied->ops[i].replaced && pf_is_removable(cx, found->ops[i]))
            pf_erase(cx, found->ops[i]);
}

pf_status replace_match(pf_ctx *cx, match *found)
{
    op_span span = span_of_replaced(cx, found);
    pf_op place;
    pf_status status = find_place(cx, found, &span, &place);
    if (status == PF_OK)
        status = check_types(cx, found);
    if (status == PF_OK)
        rewrite(cx, found, &span, place);
    return pf_check(cx) ? PF_FAILED : status;
}
