/* A fault that a pass shares with a kernel would be in both runs, and would cancel out. */
#include "compare/kernels.h"

#include "ir/graph.h"
#include "plugin/registry.h"

#include <pf_exec.h>

static bool has_reference(pf_ctx *cx, uint32_t op)
{
    return needs_lowering(op_at(host(cx)->graph, op)) &&
           pf_exec_of(cx)->select_lowering(cx, NULL, (pf_op){op}, true, NULL);
}

/* Such a plugin may hold the pass under test too, and its kernels have not been tested with ours. */
static bool has_outside_lowering(pf_ctx *cx, pf_op op)
{
    const registration *provider =
        find_registration(cx, KIND_LOWERING, pf_text(cx, "cpu/%s", pf_op_name(cx, op)));
    while (provider && is_bundled(host(cx)->registry, provider->owner))
        provider = provider->next_provider;
    return provider;
}

/* An op with no reference kernel comes from a device's fusion, which recognises ops as its kernels do. */
static bool has_fused_ops(pf_ctx *cx, const lane *in)
{
    pf_select(cx, in->graph);
    PF_EACH_OP_DEEP(cx, op, pf_root(cx))
        if (needs_lowering(op_at(host(cx)->graph, op.id)) && !has_reference(cx, op.id))
            return true;
    return false;
}

static void choose_for_lane(pf_ctx *cx, lane *in, bool all)
{
    if (in->optimised || pf_select(cx, in->graph))
        return;
    in->on_reference = pf_alloc(cx, host(cx)->graph->tables[OPS].len, sizeof *in->on_reference);
    PF_EACH_OP_DEEP(cx, op, pf_root(cx))
        if (in->on_reference && (all || has_outside_lowering(cx, op)))
            in->on_reference[op.id] = has_reference(cx, op.id);
}

void choose_kernels(pf_ctx *cx, lockstep *runs)
{
    bool all = runs->second.optimised || has_fused_ops(cx, &runs->first) || has_fused_ops(cx, &runs->second);
    choose_for_lane(cx, &runs->first, all);
    choose_for_lane(cx, &runs->second, all);
}

typedef struct {
    pf_ctx *cx;
    bool *seen; /* by op */
    id_list pending;
} cone;

static void add_op(cone *c, uint32_t op)
{
    if (op && !c->seen[op])
        c->seen[op] = PUSH(c->cx, c->pending, op);
}

static void add_sources(cone *c, const graph *g, const op_node *op, const bool *boundary)
{
    for (uint32_t i = 0; i < op->operands.count; i++) {
        uint32_t id = operand_id(g, op, i);
        const value_node *value = value_at(g, id);
        if (!boundary[id])
            add_op(c, value->op ? value->op : block_at(g, value->block)->parent);
    }
    for (uint32_t block = op->first_block; block; block = block_at(g, block)->next)
        add_op(c, block_at(g, block)->last_op);
}

bool use_reference(pf_ctx *cx, lane *in, uint32_t op, const bool *boundary)
{
    if (in->optimised || in->options.reference || pf_select(cx, in->graph))
        return false;
    const graph *g = host(cx)->graph;
    cone c = {cx, heap_alloc(cx, g->tables[OPS].len, sizeof *c.seen)};
    bool moved = false;
    if (c.seen)
        add_op(&c, op);
    while (c.pending.len) {
        uint32_t id = c.pending.at[--c.pending.len];
        if (has_reference(cx, id) && !in->on_reference[id]) {
            in->on_reference[id] = true;
            moved |= pf_exec_of(cx)->select_lowering(cx, NULL, (pf_op){id}, false, NULL)->score !=
                     PF_SCORE_REFERENCE;
        }
        if (boundary)
            add_sources(&c, g, op_at(g, id), boundary);
    }
    free(c.seen);
    free(c.pending.at);
    if (moved)
        close_lane(cx, in);
    return moved;
}
