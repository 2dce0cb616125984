/* Finds the declared sizes that a graph enforces, by trying shape inference at others, and hides the rest. */
#include "pipeline/declared_sizes.h"

#include "ir/undo.h"

void trust_sizes_of(pf_ctx *cx, pf_value input)
{
    pf_set_note(cx, input, pf_bool_attr(PF_TRUSTED_SIZES, true));
}

void trust_all_input_sizes(pf_ctx *cx)
{
    PF_EACH_OP(cx, op, pf_body(cx))
        if (pf_op_is(cx, op, "input"))
            trust_sizes_of(cx, pf_result(cx, op, 0));
}

static void set_type_unedited(pf_ctx *cx, pf_value value, pf_type type)
{
    edit_value(cx, value.id)->type = type;
    host(cx)->graph->verified = false;
}

static void hide(pf_ctx *cx, declarations *hidden, pf_value value)
{
    pf_type type = pf_type_of(cx, value);
    bool has_fixed_size = false;
    for (int axis = 0; axis < type.rank; axis++)
        has_fixed_size |= type.dims[axis] >= 0;
    if (type.kind == PF_TENSOR && has_fixed_size && PUSH(cx, *hidden, (declaration){value, type}))
        set_type_unedited(cx, value, pf_tensor_type(type.dtype, type.rank, NULL));
}

/* Whether shape inference accepts an input of that size in the graph's first ops. It overwrites their types.
 */
static bool takes_size(pf_ctx *cx, pf_value input, int axis, int64_t size)
{
    enum { MOST_OPS = 64 };
    pf_type type = pf_type_of(cx, input), tried = type;
    tried.dims[axis] = size;
    set_type_unedited(cx, input, tried);
    int left = MOST_OPS;
    PF_EACH_OP(cx, op, pf_body(cx)) {
        if (!left || !pf_schema_of(cx, op) || pf_infer(cx, op))
            break;
        left -= pf_operand_count(cx, op) && !pf_is_weight(cx, pf_operand(cx, op, 0));
    }
    bool taken = !pf_check(cx);
    clear_error(cx);
    set_type_unedited(cx, input, type);
    return taken;
}

static bool takes_other_sizes(pf_ctx *cx, pf_value input, int axis, int64_t size)
{
    const int64_t others[] = {size + 1, 2 * size, size - 1, size / 2};
    for (size_t i = 0; i < PF_COUNT(others); i++)
        if (others[i] > 1 && takes_size(cx, input, axis, others[i]))
            return true;
    return false;
}

/* Makes a copy of the current graph current, and returns the graph to go back to; or NULL. */
static graph *enter_copy(pf_ctx *cx)
{
    graph *own = host(cx)->graph, *copy = pf_check(cx) ? NULL : graph_clone(cx, own);
    host(cx)->graph = copy ? copy : own;
    return copy ? own : NULL;
}

static void leave_copy(pf_ctx *cx, graph *own)
{
    graph_free(host(cx)->graph);
    host(cx)->graph = own;
}

/* Keeps the sizes that a weight enforces, such as the channels of a convolution. An axis that also accepts 1,
 * by broadcasting, is recorded. */
static void keep_enforced_sizes(pf_ctx *cx, declaration *input)
{
    pf_type visible = pf_type_of(cx, input->value);
    graph *own = enter_copy(cx);
    if (!own)
        return;
    for (int axis = 0; axis < visible.rank; axis++) {
        int64_t size = input->type.dims[axis];
        if (size <= 1 || takes_other_sizes(cx, input->value, axis, size) ||
            !takes_size(cx, input->value, axis, size))
            continue;
        visible.dims[axis] = size;
        input->broadcast_axes |= (unsigned)takes_size(cx, input->value, axis, 1) << axis;
    }
    leave_copy(cx, own);
    set_type_unedited(cx, input->value, visible);
}

/* Whether, after the passes, the graph refuses a 1 for each size that only broadcasting enforces. */
static bool passes_rule_out_broadcast(pf_ctx *cx, declarations hidden,
                                      void (*dry_run)(pf_ctx *cx, const void *arg), const void *arg)
{
    graph *own = enter_copy(cx);
    if (!own)
        return false;
    if (!verify_graph(cx))
        dry_run(cx, arg);
    bool refuses = !pf_check(cx);
    clear_error(cx);
    for (const declaration *input = hidden.at; input < hidden.at + hidden.len; input++)
        for (int axis = 0; refuses && axis < input->type.rank; axis++)
            refuses = !(input->broadcast_axes >> axis & 1) || !takes_size(cx, input->value, axis, 1);
    leave_copy(cx, own);
    return refuses;
}

static void hide_broadcast_sizes(pf_ctx *cx, const declaration *input)
{
    pf_type type = pf_type_of(cx, input->value);
    for (int axis = 0; axis < type.rank; axis++)
        type.dims[axis] = input->broadcast_axes >> axis & 1 ? PF_UNKNOWN : type.dims[axis];
    set_type_unedited(cx, input->value, type);
}

declarations hide_declared_sizes(pf_ctx *cx, void (*dry_run)(pf_ctx *cx, const void *arg), const void *arg)
{
    declarations hidden = {0};
    PF_EACH_OP(cx, op, pf_body(cx))
        if (pf_op_is(cx, op, "input") && !pf_note(cx, pf_result(cx, op, 0), PF_TRUSTED_SIZES).kind)
            hide(cx, &hidden, pf_result(cx, op, 0));
    size_t inputs = hidden.len;
    if (!inputs)
        return hidden;
    bool broadcasts = false;
    for (size_t i = 0; i < inputs && host(cx)->graph->sorted; i++) {
        keep_enforced_sizes(cx, &hidden.at[i]);
        broadcasts |= hidden.at[i].broadcast_axes != 0;
    }
    PF_EACH_OP_DEEP(cx, op, pf_root(cx))
        for (size_t i = 0; !pf_schema_of(cx, op) && i < pf_result_count(cx, op); i++)
            hide(cx, &hidden, pf_result(cx, op, i));
    if (broadcasts && !passes_rule_out_broadcast(cx, hidden, dry_run, arg))
        for (size_t i = 0; i < inputs; i++)
            hide_broadcast_sizes(cx, &hidden.at[i]);
    verify_graph(cx);
    return hidden;
}

void restore_declared_sizes(pf_ctx *cx, declarations hidden)
{
    for (size_t i = 0; i < hidden.len; i++)
        set_type_unedited(cx, hidden.at[i].value, hidden.at[i].type);
    if (hidden.len)
        verify_graph(cx);
    free(hidden.at);
}
