/* The SDK's calls that change a graph's structure. They maintain the use lists, and record which ops the
 * rewrite driver must revisit. */
#include "base/api.h"
#include "ir/undo.h"

bool begin_edit(pf_ctx *cx)
{
    if (host(cx)->graph->inferring)
        pf_fail(cx, "the graph may not be edited during shape inference or a run");
    if (pf_check(cx))
        return false;
    host(cx)->graph->edits++;
    host(cx)->graph->verified = false;
    return true;
}

static void mark_maybe_dead(pf_ctx *cx, uint32_t op)
{
    transaction *open = host(cx)->graph->transaction;
    if (open && op)
        (void)PUSH(cx, open->orphans, op);
}

static void mark_for_revisit(pf_ctx *cx, uint32_t op)
{
    transaction *open = host(cx)->graph->transaction;
    if (open && op)
        (void)PUSH(cx, open->neighbours, op);
}

static void detach_use(pf_ctx *cx, uint32_t id)
{
    const graph *g = host(cx)->graph;
    const use_node use = *use_at(g, id);
    if (!use.value)
        return;
    value_node *value = edit_value(cx, use.value);
    if (use.previous)
        edit_use(cx, use.previous)->next = use.next;
    else
        value->first_use = use.next;
    if (use.next)
        edit_use(cx, use.next)->previous = use.previous;
    edit_use(cx, id)->value = 0;
    if (--value->use_count == 0)
        mark_maybe_dead(cx, value->op);
    else if (value->use_count == 1) /* many patterns match only a value with one use */
        mark_for_revisit(cx, use_at(g, value->first_use)->op);
}

static void attach_use(pf_ctx *cx, uint32_t id, uint32_t value_id)
{
    if (!value_id)
        return;
    value_node *value = edit_value(cx, value_id);
    use_node *use = edit_use(cx, id);
    use->value = value_id;
    use->previous = 0;
    use->next = value->first_use;
    if (value->first_use)
        edit_use(cx, value->first_use)->previous = id;
    value->first_use = id;
    value->use_count++;
}

static void repoint_use(pf_ctx *cx, uint32_t id, uint32_t value_id)
{
    detach_use(cx, id);
    attach_use(cx, id, value_id);
    mark_for_revisit(cx, use_at(host(cx)->graph, id)->op);
}

/* Makes `first` and `second` neighbours in a block; either may be 0 for that end of it. */
static void join_ops(pf_ctx *cx, uint32_t block, uint32_t first, uint32_t second)
{
    if (first)
        edit_op(cx, first)->next = second;
    else
        edit_block(cx, block)->first_op = second;
    if (second)
        edit_op(cx, second)->previous = first;
    else
        edit_block(cx, block)->last_op = first;
}

static void unlink_op(pf_ctx *cx, uint32_t id)
{
    graph *g = host(cx)->graph;
    const op_node *op = op_at(g, id);
    if (g->insertion.before == id)
        g->insertion.before = op->next;
    join_ops(cx, op->parent, op->previous, op->next);
}

static void link_op(pf_ctx *cx, uint32_t id)
{
    const graph *g = host(cx)->graph;
    uint32_t block = g->insertion.block, before = g->insertion.before;
    uint32_t after = before ? op_at(g, before)->previous : block_at(g, block)->last_op;
    edit_op(cx, id)->parent = block;
    join_ops(cx, block, after, id);
    join_ops(cx, block, id, before);
}

void sdk_insert_before(pf_ctx *cx, pf_op op)
{
    uint32_t block = find_op(cx, op)->parent;
    if (!block) {
        pf_fail(cx, "nothing can go before the root");
        return;
    }
    host(cx)->graph->insertion.block = block;
    host(cx)->graph->insertion.before = op.id;
}

void sdk_insert_at_end(pf_ctx *cx, pf_block block)
{
    if (!find_block(cx, block)->parent)
        return;
    host(cx)->graph->insertion.block = block.id;
    host(cx)->graph->insertion.before = 0;
}

static id_range new_values(pf_ctx *cx, size_t count, uint32_t op, uint32_t block)
{
    uint32_t first = append_records(cx, &host(cx)->graph->tables[VALUES], count);
    for (uint32_t i = 0; first && i < count; i++)
        *edit_value(cx, first + i) =
            (value_node){.op = op, .block = block, .name = "", .type.rank = PF_UNKNOWN};
    return (id_range){first, first ? (uint32_t)count : 0};
}

pf_op sdk_create(pf_ctx *cx, const char *name, const pf_value *operands, size_t operand_count,
                 const pf_attr *attrs, size_t attr_count, size_t result_count)
{
    graph *g = host(cx)->graph;
    find_block(cx, (pf_block){g->insertion.block});
    for (size_t i = 0; i < operand_count && !pf_check(cx); i++)
        find_value(cx, operands[i]);
    if (!begin_edit(cx))
        return (pf_op){0};
    op_node op = {
        .alive = true, .schema = host(cx)->find_schema(cx, name), .attr_count = (uint32_t)attr_count};
    op.name = op.schema ? op.schema->def->name : arena_string(cx, &g->store->memory, name);
    op.attrs = copy_attrs(cx, attrs, attr_count);
    op.operands = (id_range){append_records(cx, &g->tables[USES], operand_count), (uint32_t)operand_count};
    uint32_t id = append_records(cx, &g->tables[OPS], 1);
    op.results = new_values(cx, result_count, id, 0);
    if (pf_check(cx))
        return (pf_op){0};
    *edit_op(cx, id) = op;
    link_op(cx, id);
    for (uint32_t i = 0; i < operand_count; i++) {
        edit_use(cx, op.operands.first + i)->op = id;
        attach_use(cx, op.operands.first + i, operands[i].id);
    }
    mark_maybe_dead(cx, id);
    mark_for_revisit(cx, id);
    return (pf_op){id};
}

pf_block sdk_add_block(pf_ctx *cx, pf_op op, size_t argument_count)
{
    graph *g = host(cx)->graph;
    const op_node *node = find_op(cx, op);
    int depth = 0;
    for (const op_node *outer = node; outer->parent; outer = op_at(g, block_at(g, outer->parent)->parent))
        depth++;
    if (depth == 0)
        pf_fail(cx, "the root has one block only");
    if (depth > MAX_NESTING)
        pf_fail(cx, "blocks nest more than %d deep", MAX_NESTING);
    uint32_t id = begin_edit(cx) ? append_records(cx, &g->tables[BLOCKS], 1) : 0;
    if (!id)
        return (pf_block){0};
    *edit_block(cx, id) = (block_node){.parent = op.id, .arguments = new_values(cx, argument_count, 0, id)};
    if (node->block_count)
        edit_block(cx, pf_block_at(cx, op, node->block_count - 1).id)->next = id;
    else
        edit_op(cx, op.id)->first_block = id;
    edit_op(cx, op.id)->block_count++;
    return (pf_block){id};
}

pf_value sdk_placeholder(pf_ctx *cx)
{
    return (pf_value){begin_edit(cx) ? new_values(cx, 1, 0, 0).first : 0};
}

pf_status sdk_set_name(pf_ctx *cx, pf_value value, const char *name)
{
    if (strcmp(find_value(cx, value)->name, name) == 0 || !value.id || !begin_edit(cx))
        return pf_check(cx);
    const char *copy = arena_string(cx, &host(cx)->graph->store->memory, name);
    edit_value(cx, value.id)->name = copy ? copy : "";
    return pf_check(cx);
}

pf_status sdk_set_origin(pf_ctx *cx, pf_op op, const void *record, size_t size)
{
    find_op(cx, op);
    const void *copy = begin_edit(cx) ? arena_copy(cx, &host(cx)->graph->store->memory, record, size) : NULL;
    if (copy)
        edit_op(cx, op.id)->origin = (pf_bytes){copy, size};
    return pf_check(cx);
}

pf_status sdk_set_operand(pf_ctx *cx, pf_op op, size_t i, pf_value value)
{
    find_value(cx, value);
    if (pf_operand(cx, op, i).id != value.id && begin_edit(cx))
        repoint_use(cx, find_op(cx, op)->operands.first + (uint32_t)i, value.id);
    return pf_check(cx);
}

pf_status sdk_replace_uses(pf_ctx *cx, pf_value old_value, pf_value new_value)
{
    const value_node *old_node = find_value(cx, old_value), *new_node = find_value(cx, new_value);
    if (old_value.id == new_value.id || !old_node->use_count)
        return pf_check(cx);
    if (!new_value.id)
        return pf_fail(cx, "a value that is still used was replaced by none");
    if (old_node->op && !types_compatible(&old_node->type, &new_node->type))
        return pf_fail(cx, "a value of type %s was replaced by one of type %s",
                       pf_type_text(cx, old_node->type), pf_type_text(cx, new_node->type));
    while (old_node->first_use && begin_edit(cx))
        repoint_use(cx, old_node->first_use, new_value.id);
    return pf_check(cx);
}

pf_status replace_value(pf_ctx *cx, pf_value old, pf_value replacement)
{
    if (!*pf_name(cx, replacement)) {
        pf_set_name(cx, replacement, pf_name(cx, old));
        inherit_notes(cx, old, replacement);
    }
    return pf_replace_uses(cx, old, replacement);
}

pf_status sdk_replace(pf_ctx *cx, pf_op op, const pf_value *values, size_t count)
{
    if (count != pf_result_count(cx, op))
        return pf_fail(cx, "%zu results were replaced by %zu values", pf_result_count(cx, op), count);
    for (size_t i = 0; i < count; i++)
        replace_value(cx, pf_result(cx, op, i), values[i]);
    return pf_erase(cx, op);
}

pf_status sdk_move(pf_ctx *cx, pf_op op)
{
    graph *g = host(cx)->graph;
    const op_node *node = find_op(cx, op);
    for (pf_op outer = pf_parent_op(cx, (pf_block){g->insertion.block}); outer.id;
         outer = pf_parent_op(cx, pf_parent_block(cx, outer)))
        if (outer.id == op.id)
            return pf_fail(cx, "an op cannot move into itself");
    bool in_place = node->parent == g->insertion.block && node->next == g->insertion.before;
    if (in_place || op.id == g->insertion.before || !begin_edit(cx))
        return pf_check(cx);
    unlink_op(cx, op.id);
    link_op(cx, op.id);
    if (g->transaction)
        g->transaction->moves++;
    return pf_check(cx);
}

static void retire(pf_ctx *cx, uint32_t id)
{
    const graph *g = host(cx)->graph;
    op_node *op = edit_op(cx, id);
    op->alive = false;
    constant_page_out(op->constant);
    for (uint32_t i = 0; i < op->operands.count; i++)
        detach_use(cx, op->operands.first + i);
    for (uint32_t block = op->first_block; block; block = block_at(g, block)->next)
        EACH_OP(g, inner, block)
            retire(cx, inner);
}

pf_status sdk_erase(pf_ctx *cx, pf_op op)
{
    if (op.id == ROOT_ID)
        return pf_fail(cx, "the root cannot be erased");
    for (size_t i = 0; i < pf_result_count(cx, op); i++)
        if (pf_use_count(cx, pf_result(cx, op, i)))
            return pf_fail(cx, "%s was erased while its result is used", pf_describe(cx, op));
    if (!begin_edit(cx))
        return PF_FAILED;
    unlink_op(cx, op.id);
    retire(cx, op.id);
    return pf_check(cx);
}
