/* The SDK's calls that read a graph's structure. */
#include "base/api.h"
#include "ir/graph.h"

bool sdk_op_exists(pf_ctx *cx, pf_op op)
{
    const graph *g = host(cx)->graph;
    return op.id < g->tables[OPS].len && op_at(g, op.id)->alive;
}

const op_node *find_op(pf_ctx *cx, pf_op op)
{
    if (sdk_op_exists(cx, op))
        return op_at(host(cx)->graph, op.id);
    pf_fail(cx, "op handle %u is %s", op.id, op.id ? "stale" : "none");
    return op_at(host(cx)->graph, 0);
}

static bool block_exists(const graph *g, uint32_t id)
{
    return id < g->tables[BLOCKS].len && op_at(g, block_at(g, id)->parent)->alive;
}

const block_node *find_block(pf_ctx *cx, pf_block block)
{
    if (block_exists(host(cx)->graph, block.id))
        return block_at(host(cx)->graph, block.id);
    pf_fail(cx, "block handle %u is %s", block.id, block.id ? "stale" : "none");
    return block_at(host(cx)->graph, 0);
}

/* Handle 0 is valid here, since an omitted operand holds it. */
const value_node *find_value(pf_ctx *cx, pf_value value)
{
    const graph *g = host(cx)->graph;
    if (value.id < g->tables[VALUES].len) {
        const value_node *node = value_at(g, value.id);
        if (node->op ? op_at(g, node->op)->alive : !node->block || block_exists(g, node->block))
            return node;
    }
    pf_fail(cx, "value handle %u is stale", value.id);
    return value_at(g, 0);
}

static const use_node *find_use(pf_ctx *cx, pf_use use)
{
    const graph *g = host(cx)->graph;
    if (use.id < g->tables[USES].len && op_at(g, use_at(g, use.id)->op)->alive)
        return use_at(g, use.id);
    pf_fail(cx, "use handle %u is %s", use.id, use.id ? "stale" : "none");
    return use_at(g, 0);
}

static uint32_t id_within(pf_ctx *cx, id_range range, size_t i, const char *what)
{
    if (i < range.count)
        return range.first + (uint32_t)i;
    pf_fail(cx, "asked for %s %zu of %u", what, i, range.count);
    return 0;
}

pf_op sdk_root(pf_ctx *cx)
{
    (void)cx;
    return (pf_op){ROOT_ID};
}

uint32_t sdk_id_limit(pf_ctx *cx)
{
    const table *tables = host(cx)->graph->tables;
    uint32_t limit = tables[OPS].len > tables[VALUES].len ? tables[OPS].len : tables[VALUES].len;
    return limit > tables[BLOCKS].len ? limit : tables[BLOCKS].len;
}

const char *sdk_op_name(pf_ctx *cx, pf_op op)
{
    return op.id ? find_op(cx, op)->name : "";
}

const pf_schema *sdk_schema_of(pf_ctx *cx, pf_op op)
{
    return find_op(cx, op)->schema;
}

bool is_opaque(const op_node *op)
{
    return !op->schema;
}

bool is_region(const op_node *op)
{
    return op->schema && (op->schema->def->traits & PF_OP_REGION);
}

bool has_effects(const op_node *op)
{
    return is_opaque(op) || (op->schema->def->traits & PF_OP_EFFECTS);
}

bool sdk_is_removable(pf_ctx *cx, pf_op op)
{
    const graph *g = host(cx)->graph;
    const op_node *node = find_op(cx, op);
    if (has_effects(node))
        return false;
    for (uint32_t i = 0; i < node->results.count; i++)
        if (value_at(g, node->results.first + i)->use_count)
            return false;
    PF_EACH_OP_DEEP(cx, inner, op)
        if (has_effects(op_at(g, inner.id)) && !pf_op_is(cx, inner, "yield"))
            return false;
    return true;
}

size_t sdk_operand_count(pf_ctx *cx, pf_op op)
{
    return find_op(cx, op)->operands.count;
}

pf_value sdk_operand(pf_ctx *cx, pf_op op, size_t i)
{
    return (pf_value){use_at(host(cx)->graph, id_within(cx, find_op(cx, op)->operands, i, "operand"))->value};
}

size_t sdk_result_count(pf_ctx *cx, pf_op op)
{
    return find_op(cx, op)->results.count;
}

pf_value sdk_result(pf_ctx *cx, pf_op op, size_t i)
{
    return (pf_value){id_within(cx, find_op(cx, op)->results, i, "result")};
}

size_t sdk_block_count(pf_ctx *cx, pf_op op)
{
    return find_op(cx, op)->block_count;
}

pf_block sdk_block_at(pf_ctx *cx, pf_op op, size_t i)
{
    const op_node *node = find_op(cx, op);
    if (!id_within(cx, (id_range){1, node->block_count}, i, "block"))
        return (pf_block){0};
    uint32_t id = node->first_block;
    while (i--)
        id = block_at(host(cx)->graph, id)->next;
    return (pf_block){id};
}

size_t sdk_argument_count(pf_ctx *cx, pf_block block)
{
    return find_block(cx, block)->arguments.count;
}

pf_value sdk_argument(pf_ctx *cx, pf_block block, size_t i)
{
    return (pf_value){id_within(cx, find_block(cx, block)->arguments, i, "argument")};
}

pf_block sdk_parent_block(pf_ctx *cx, pf_op op)
{
    return (pf_block){find_op(cx, op)->parent};
}

pf_op sdk_parent_op(pf_ctx *cx, pf_block block)
{
    return (pf_op){block.id ? find_block(cx, block)->parent : 0};
}

pf_op sdk_first_op(pf_ctx *cx, pf_block block)
{
    return (pf_op){find_block(cx, block)->first_op};
}

pf_op sdk_last_op(pf_ctx *cx, pf_block block)
{
    return (pf_op){find_block(cx, block)->last_op};
}

pf_op sdk_next_op(pf_ctx *cx, pf_op op)
{
    return (pf_op){find_op(cx, op)->next};
}

pf_op sdk_previous_op(pf_ctx *cx, pf_op op)
{
    return (pf_op){find_op(cx, op)->previous};
}

static uint32_t first_op_from(const graph *g, uint32_t block)
{
    while (block && !block_at(g, block)->first_op)
        block = block_at(g, block)->next;
    return block_at(g, block)->first_op;
}

pf_op sdk_next_op_within(pf_ctx *cx, pf_op op, pf_op outer)
{
    const graph *g = host(cx)->graph;
    const op_node *node = find_op(cx, op);
    bool enters = node->first_block && (op.id == outer.id || !is_region(node));
    uint32_t next = enters ? first_op_from(g, node->first_block) : 0;
    for (uint32_t id = sdk_op_exists(cx, op) ? op.id : 0; !next && id && id != outer.id;) {
        const block_node *block = block_at(g, op_at(g, id)->parent);
        next = op_at(g, id)->next ? op_at(g, id)->next : first_op_from(g, block->next);
        id = block->parent;
    }
    return (pf_op){next};
}

pf_op sdk_producer(pf_ctx *cx, pf_value value)
{
    return (pf_op){find_value(cx, value)->op};
}

pf_block sdk_defining_block(pf_ctx *cx, pf_value value)
{
    const value_node *node = find_value(cx, value);
    return (pf_block){node->op ? op_at(host(cx)->graph, node->op)->parent : node->block};
}

size_t sdk_use_count(pf_ctx *cx, pf_value value)
{
    return find_value(cx, value)->use_count;
}

pf_use sdk_first_use(pf_ctx *cx, pf_value value)
{
    return (pf_use){find_value(cx, value)->first_use};
}

pf_use sdk_next_use(pf_ctx *cx, pf_use use)
{
    return (pf_use){find_use(cx, use)->next};
}

pf_op sdk_user(pf_ctx *cx, pf_use use, size_t *operand)
{
    const use_node *node = find_use(cx, use);
    if (operand)
        *operand = node->op ? use.id - op_at(host(cx)->graph, node->op)->operands.first : 0;
    return (pf_op){node->op};
}

const char *sdk_name(pf_ctx *cx, pf_value value)
{
    return find_value(cx, value)->name;
}

/* This works after a failure, and on an invalid handle, because error messages use it. */
const char *sdk_describe(pf_ctx *cx, pf_op op)
{
    const graph *g = host(cx)->graph;
    if (!op.id || op.id >= g->tables[OPS].len)
        return "no op";
    const op_node *node = op_at(g, op.id);
    for (uint32_t i = 0; i < node->results.count; i++)
        if (*value_at(g, node->results.first + i)->name)
            return pf_text(cx, "%s (%s)", node->name, value_at(g, node->results.first + i)->name);
    for (uint32_t i = 0; i < node->operands.count; i++)
        if (*value_at(g, operand_id(g, node, i))->name)
            return pf_text(cx, "%s (of %s)", node->name, value_at(g, operand_id(g, node, i))->name);
    return node->name;
}

static bool was_read_as(const graph *g, const char *format)
{
    return g->store->format && strcmp(g->store->format, format) == 0;
}

pf_bytes sdk_origin(pf_ctx *cx, pf_op op, const char *format)
{
    return was_read_as(host(cx)->graph, format) ? find_op(cx, op)->origin : (pf_bytes){0};
}

pf_bytes sdk_source_file(pf_ctx *cx, const char *format)
{
    const graph *g = host(cx)->graph;
    return was_read_as(g, format) ? g->store->files.at[0].content : (pf_bytes){0};
}

bool sdk_is_untouched(pf_ctx *cx)
{
    return host(cx)->graph->edits == 0;
}
