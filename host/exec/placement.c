/* Decides which lowering runs each op, and so on which side. */
#include "exec/session.h"
#include "plugin/registry.h"

reading reading_of(const session *s, uint32_t op, size_t operand)
{
    const step *user = &s->steps[op];
    const op_node *node = op_at(s->graph, op);
    const pf_lowering *lowering = user->lowering;
    size_t count = node->operands.count;
    if (!lowering) {
        const op_node *holder = op_at(s->graph, block_at(s->graph, node->parent)->parent);
        bool ends_round = node->parent != BODY_ID && !node->next && holder->block_count == 1;
        return operand == 0 && (node->block_count || ends_round) ? READ_ON_HOST : PASSED_ON;
    }
    if (!operand_id(s->graph, node, operand) ||
        has_operand(lowering->packed | lowering->measured, operand, count))
        return READ_NOWHERE;
    if (!lowering->run)
        return operand == 0 ? PASSED_ON : READ_ON_HOST;
    return user->on_device && !has_operand(lowering->on_host, operand, count) ? READ_ON_DEVICE : READ_ON_HOST;
}

/* A device whose plugins were not built would otherwise leave everything to the CPU. */
static pf_status check_lowerings_exist(pf_ctx *cx, const char *device)
{
    const registry *known = host(cx)->registry;
    const char *prefix = pf_text(cx, "%s/", device);
    for (size_t i = 0; i < known->registrations[KIND_LOWERING].len; i++)
        if (strncmp(known->registrations[KIND_LOWERING].at[i]->name, prefix, strlen(prefix)) == 0)
            return PF_OK;
    pf_fail(cx, "no plugin has lowerings for %s; they are built only where its toolkit is found", device);
    return name_rejected_plugins(cx);
}

static void place_kernel(pf_ctx *cx, session *s, step *planned)
{
    planned->kind = STEP_KERNEL;
    bool own = strcmp(planned->lowering->device, s->device->name) == 0;
    planned->on_device = own && has_own_memory(s->device) && planned->lowering->run;
    if (!planned->lowering->run)
        planned->why = "it is a view, and moves nothing";
    else if (own)
        planned->why = "it has a lowering there";
    else
        planned->why =
            arena_string(cx, &s->plan, pf_text(cx, "on %s, %s", s->device->name, host(cx)->skip_reason));
}

static bool wants_reference(const session *s, pf_op op)
{
    return s->options.reference || (s->on_reference && s->on_reference[op.id]);
}

pf_status place_ops(pf_ctx *cx, session *s, missing_ops *missing)
{
    s->steps = heap_alloc(cx, s->graph->tables[OPS].len, sizeof *s->steps);
    if (!s->steps || check_lowerings_exist(cx, s->device->name))
        return PF_FAILED;
    s->step_count = s->graph->tables[OPS].len;
    PF_EACH_OP_DEEP(cx, op, pf_root(cx)) {
        const op_node *node = op_at(s->graph, op.id);
        step *planned = &s->steps[op.id];
        if (needs_lowering(node) &&
            (planned->lowering = select_lowering(cx, s->device, op, wants_reference(s, op))))
            place_kernel(cx, s, planned);
        else if (needs_lowering(node))
            note_missing(cx, missing, op);
        else if (node->block_count)
            planned->kind = node->block_count == 2 ? STEP_IF : STEP_WHILE;
    }
    if (has_own_memory(s->device) && !pf_check(cx))
        spare_copies(cx, s);
    return pf_check(cx);
}
