/* Hides declared sizes from passes. A runtime may run a model at other sizes than its file declares, so a
 * graph that is to be saved must not come to depend on them. A plugin says which sizes to hide. */
#include "ir/undo.h"
#include "pipeline/pipeline.h"

void trust_all_input_sizes(pf_ctx *cx)
{
    PF_EACH_OP(cx, op, pf_body(cx))
        if (pf_op_is(cx, op, "input"))
            pf_set_note(cx, pf_result(cx, op, 0), pf_bool_attr(PF_TRUSTED_SIZES, true));
}

static bool has_untrusted_input(pf_ctx *cx)
{
    PF_EACH_OP(cx, op, pf_body(cx))
        if (pf_op_is(cx, op, "input") && !pf_note(cx, pf_result(cx, op, 0), PF_TRUSTED_SIZES).kind)
            return true;
    return false;
}

static void set_types_unedited(pf_ctx *cx, const pf_retyping *types, size_t count)
{
    for (size_t i = 0; i < count; i++)
        edit_value(cx, types[i].value.id)->type = types[i].type;
    if (count) {
        host(cx)->graph->verified = false;
        verify_graph(cx);
    }
}

declarations hide_declared_sizes(pf_ctx *cx, void (*dry_run)(pf_ctx *cx, void *arg), void *arg)
{
    const pf_dynamic_inputs_api *provider =
        has_untrusted_input(cx) ? pf_require_extension(cx, PF_DYNAMIC_INPUTS_EXTENSION) : NULL;
    pf_retypings found = provider ? provider->find(cx, dry_run, arg) : (pf_retypings){0};
    declarations hidden = {0};
    for (const pf_retyping *one = found.at; hidden.len < found.len && !check_type(cx, &one->type); one++)
        (void)PUSH(cx, hidden, (pf_retyping){one->value, pf_type_of(cx, one->value)});
    if (pf_check(cx))
        hidden.len = 0;
    set_types_unedited(cx, found.at, hidden.len);
    return hidden;
}

void restore_declared_sizes(pf_ctx *cx, declarations hidden)
{
    set_types_unedited(cx, hidden.at, hidden.len);
    free(hidden.at);
}

static void call_in_transaction(pf_ctx *cx, pf_op_fn run)
{
    call_on_op(cx, run, host(cx)->user_data, pf_root(cx));
    erase_orphans(cx);
    if (!pf_check(cx))
        verify_graph(cx);
}

static void call_on_copy(pf_ctx *cx, void *run)
{
    if (verify_graph(cx))
        return;
    transaction open;
    transaction_begin(host(cx)->graph, &open);
    call_in_transaction(cx, *(const pf_op_fn *)run);
    transaction_commit(host(cx)->graph);
}

pf_status try_with_dynamic_inputs(pf_ctx *cx, pf_op_fn run)
{
    graph *g = host(cx)->graph;
    transaction *open = g->transaction;
    if (!open || open->edits != g->edits)
        return pf_fail(cx, "only a pass that has edited nothing yet may try dynamic inputs");
    if (pf_check(cx))
        return PF_FAILED;
    declarations hidden = hide_declared_sizes(cx, call_on_copy, &run);
    if (hidden.len && !pf_check(cx))
        call_in_transaction(cx, run);
    bool failed = pf_check(cx);
    if (failed) {
        transaction_undo(g);
        transaction_begin(g, open);
        clear_error(cx);
    }
    restore_declared_sizes(cx, hidden);
    return pf_check(cx) ? PF_FAILED : failed ? PF_SKIPPED : PF_OK;
}
