/* expand_ops: replaces ops by their decompositions. */
#include "expand_ops.h"

#include "kit/base/containers.h"
#include "kit/passes/regions.h"

#include <pf_registry.h>

decomposer *decomposer_of(pf_ctx *cx, pf_op op)
{
    return can_decompose(cx, op) ? pf_schema_of(cx, op)->def->decompose : complex_decomposer_of(cx, op);
}

static pf_status expand_op(pf_ctx *cx, pf_op op)
{
    decomposer *decompose = decomposer_of(cx, op);
    pf_value *results = decompose ? pf_alloc(cx, pf_result_count(cx, op) + 1, sizeof *results) : NULL;
    if (!results)
        return PF_SKIPPED;
    pf_op mark = pf_previous_op(cx, op);
    pf_insert_before(cx, op);
    decompose(cx, op, results);
    return replace_with_built(cx, op, mark, results);
}

static void erase_dead_ops(pf_ctx *cx)
{
    LIST(pf_op) ops = {0};
    EACH_OP_ANYWHERE(cx, op)
        if (!pf_block_count(cx, op) && !pf_is_weight_op(cx, op))
            PUSH(cx, ops, op);
    for (size_t i = ops.len; i--;)
        if (pf_is_removable(cx, ops.at[i]))
            pf_erase(cx, ops.at[i]);
}

/* The ops that an expansion makes are visited next, so each op meets operands that are already expanded. */
static pf_status expand_where(pf_ctx *cx, bool (*is_chosen)(pf_ctx *cx, pf_op op))
{
    bool leaves_dead_parts = false;
    for (pf_op visited = pf_root(cx), op; !pf_check(cx) && (op = next_op_anywhere(cx, visited)).id;) {
        bool expands = decomposer_of(cx, op) && is_chosen(cx, op);
        leaves_dead_parts |= expands && touches_complex(cx, op);
        if (!expands || expand_op(cx, op) != PF_OK)
            visited = op;
    }
    if (leaves_dead_parts)
        erase_dead_ops(cx);
    return pf_check(cx);
}

static bool is_not_kept(pf_ctx *cx, pf_op op)
{
    return !can_decompose(cx, op) ||
           !pf_lists_lowering(cx, pf_option_string(cx, "keep_for"), pf_op_name(cx, op));
}

static pf_status expand_ops(pf_ctx *cx, pf_op root)
{
    (void)root;
    return expand_where(cx, is_not_kept);
}

static pf_status lower_complex(pf_ctx *cx, pf_op root)
{
    (void)root;
    return expand_where(cx, touches_complex);
}

PF_PLUGIN(cx)
{
    pf_add_pass(cx, "expand_ops", expand_ops);
    pf_add_pass(cx, "lower_complex", lower_complex);
    pf_add_pattern(cx, "expand_op", NULL, expand_op);
    add_fallback(cx);
}
