#include "kernels.h"

#include <pf_exec.h>
#include <pf_registry.h>

static const pf_lowering *cpu_lowering(pf_ctx *cx, pf_op op, bool reference)
{
    const pf_exec *exec = pf_exec_of(cx);
    return exec->needs_lowering(cx, op) ? exec->select_lowering(cx, NULL, op, reference, NULL) : NULL;
}

/* A plugin that is not bundled may hold both the op's kernel and the pass under test. */
static bool has_third_party_lowering(pf_ctx *cx, pf_op op)
{
    const char *name = pf_text(cx, "cpu/%s", pf_op_name(cx, op));
    const pf_registration *provider;
    for (size_t i = 0; (provider = pf_provider_at(cx, "lowerings", name, i)); i++)
        if (!provider->plugin->bundled)
            return true;
    return false;
}

/* An op with no reference kernel comes from a device's fusion pass, which shares code with its kernels. */
static bool has_fused_ops(pf_ctx *cx, const runner *run)
{
    pf_select(cx, run->graph);
    PF_EACH_OP_DEEP(cx, op, pf_root(cx))
        if (pf_exec_of(cx)->needs_lowering(cx, op) && !cpu_lowering(cx, op, true))
            return true;
    return false;
}

static void choose_for(pf_ctx *cx, runner *run, bool all)
{
    if (run->optimised || pf_select(cx, run->graph))
        return;
    run->use_reference = pf_alloc(cx, run->structure->id_limit, sizeof *run->use_reference);
    PF_EACH_OP_DEEP(cx, op, pf_root(cx))
        if (run->use_reference && (all || has_third_party_lowering(cx, op)))
            run->use_reference[op.id] = cpu_lowering(cx, op, true) != NULL;
}

void choose_kernels(pf_ctx *cx, lockstep *runs)
{
    bool all = runs->candidate.optimised || has_fused_ops(cx, &runs->reference) ||
               has_fused_ops(cx, &runs->candidate);
    choose_for(cx, &runs->reference, all);
    choose_for(cx, &runs->candidate, all);
}

typedef struct {
    pf_ctx *cx;
    bool *seen; /* by op */
    LIST(pf_op) pending;
} backward_slice;

static void add_op(backward_slice *slice, pf_op op)
{
    if (op.id && !slice->seen[op.id])
        PUSH(slice->cx, slice->pending, op);
    slice->seen[op.id] = true;
}

static void add_dependencies(backward_slice *slice, pf_op op, const bool *boundary)
{
    pf_ctx *cx = slice->cx;
    for (size_t i = 0; i < pf_operand_count(cx, op); i++) {
        pf_value value = pf_operand(cx, op, i);
        pf_op producer = pf_producer(cx, value);
        if (value.id && !boundary[value.id])
            add_op(slice, producer.id ? producer : pf_parent_op(cx, pf_defining_block(cx, value)));
    }
    for (size_t i = 0; i < pf_block_count(cx, op) && !pf_is_region(cx, op); i++)
        add_op(slice, pf_last_op(cx, pf_block_at(cx, op, i)));
}

bool switch_to_reference(pf_ctx *cx, runner *run, pf_op op, const bool *boundary)
{
    if (run->optimised || run->options.reference || pf_select(cx, run->graph))
        return false;
    backward_slice slice = {cx, pf_alloc(cx, pf_id_limit(cx), sizeof *slice.seen)};
    bool switched = false;
    if (slice.seen)
        add_op(&slice, op);
    while (slice.pending.len && !pf_check(cx)) {
        pf_op next = slice.pending.at[--slice.pending.len];
        if (next.id < run->structure->id_limit && !run->use_reference[next.id] &&
            cpu_lowering(cx, next, true)) {
            const pf_lowering *best = cpu_lowering(cx, next, false);
            run->use_reference[next.id] = true;
            switched |= best && best->score != PF_SCORE_REFERENCE;
        }
        if (boundary)
            add_dependencies(&slice, next, boundary);
    }
    if (switched)
        close_session(cx, run);
    return switched;
}
