/* Plans a session once: a lowering for each op, its constants in place, and the step at which each value
 * dies. */
#include "exec/session.h"
#include "plugin/registry.h"

static pf_status fail_missing(pf_ctx *cx, const session *s, const missing_ops *missing)
{
    const char *list = "";
    for (size_t i = 0; i < missing->len; i++)
        list = pf_text(cx, "%s\n  %s (%zu): %s", list, missing->at[i].op, missing->at[i].count,
                       missing->at[i].reason);
    pf_fail(cx, "these ops cannot run on %s:%s", s->device->name, list);
    return name_rejected_plugins(cx);
}

static pf_status place_all_ops(pf_ctx *cx, session *s)
{
    missing_ops missing = {0};
    if (!place_ops(cx, s, &missing) && missing.len)
        fail_missing(cx, s, &missing);
    free(missing.at);
    return pf_check(cx);
}

static pf_status check_weights_present(pf_ctx *cx)
{
    PF_EACH_OP_DEEP(cx, op, pf_root(cx)) {
        pf_value value = pf_op_is(cx, op, "constant") ? pf_result(cx, op, 0) : (pf_value){0};
        if (pf_use_count(cx, value) && !pf_constant_bytes(cx, value).at)
            return pf_fail(cx,
                           "running needs the weights, and no weight file was found; name it with --params");
    }
    return PF_OK;
}

static bool is_packed(const session *s, pf_op user, size_t operand)
{
    const pf_lowering *lowering = s->steps[user.id].lowering;
    return lowering && has_operand(lowering->packed, operand, op_at(s->graph, user.id)->operands.count);
}

/* Frees a constant as soon as its last reader has packed it, so that weights are not all held twice. */
static void release_if_packed(pf_ctx *cx, session *s, pf_value value)
{
    op_node *producer = record_at(&s->graph->tables[OPS], pf_producer(cx, value).id);
    size_t operand;
    for (pf_use use = pf_first_use(cx, value); use.id; use = pf_next_use(cx, use)) {
        pf_op user = pf_user(cx, use, &operand);
        if (!is_packed(s, user, operand) || !s->steps[user.id].created)
            return;
    }
    constant_page_out(producer->constant);
    constant_release(producer->constant);
    producer->constant = NULL;
}

static void create_kernel(pf_ctx *cx, session *s, pf_op op)
{
    step *kernel = &s->steps[op.id];
    kernel->call.device = strcmp(kernel->lowering->device, s->device->name) == 0 ? s->opened : NULL;
    if (prepare_step(cx, &s->plan, kernel, op, kernel->lowering))
        pf_locate_error(cx, "op %s", pf_describe(cx, op));
    for (size_t i = 0; i < pf_operand_count(cx, op) && !pf_check(cx); i++)
        if (is_packed(s, op, i) && pf_constant_bytes(cx, pf_operand(cx, op, i)).at)
            release_if_packed(cx, s, pf_operand(cx, op, i));
}

/* Where it is read is known beforehand, unless it is passed on. */
static void place_constant(pf_ctx *cx, session *s, pf_value value)
{
    size_t operand;
    s->homes[value.id].constant = value.id;
    for (pf_use use = pf_first_use(cx, value); use.id; use = pf_next_use(cx, use)) {
        pf_op user = pf_user(cx, use, &operand);
        if (reading_of(s, user.id, operand) == READ_ON_DEVICE)
            elements_on_device(cx, s, value.id);
        else if (reading_of(s, user.id, operand) == READ_ON_HOST)
            elements_on_host(cx, s, value.id);
        if (pf_locate_error(cx, "op %s", pf_check(cx) ? pf_describe(cx, user) : ""))
            return;
    }
}

static void list_inputs_and_outputs(pf_ctx *cx, session *s)
{
    PF_EACH_OP(cx, op, pf_body(cx)) {
        if (pf_op_is(cx, op, "input"))
            (void)PUSH(cx, s->inputs, pf_result(cx, op, 0).id);
        if (pf_op_is(cx, op, "output") && pf_operand_type(cx, op, 0).kind != PF_TENSOR)
            pf_fail(cx, "output %s is %s, and only a tensor can be returned", pf_attr_string(cx, op, "name"),
                    pf_type_text(cx, pf_operand_type(cx, op, 0)));
        if (pf_op_is(cx, op, "output"))
            (void)PUSH(cx, s->outputs, pf_operand(cx, op, 0).id);
    }
    s->input_types = checked(cx, arena_alloc(&s->plan, s->inputs.len * sizeof(pf_type)));
    for (size_t i = 0; s->input_types && i < s->inputs.len; i++)
        s->input_types[i] = value_at(s->graph, s->inputs.at[i])->type;
}

pf_status plan_session(pf_ctx *cx, session *s)
{
    s->homes = heap_alloc(cx, s->graph->tables[VALUES].len, sizeof *s->homes);
    s->offsets = heap_alloc(cx, s->graph->tables[VALUES].len, sizeof *s->offsets);
    if (!s->homes || !s->offsets || place_all_ops(cx, s) || check_weights_present(cx))
        return PF_FAILED;
    list_inputs_and_outputs(cx, s);
    plan_deaths(cx, s);
    PF_EACH_OP_DEEP(cx, op, pf_root(cx))
        if (s->steps[op.id].kind == STEP_KERNEL && !pf_check(cx))
            create_kernel(cx, s, op);
    PF_EACH_OP_DEEP(cx, op, pf_root(cx))
        if (op_at(s->graph, op.id)->constant && !pf_check(cx))
            place_constant(cx, s, pf_result(cx, op, 0));
    return pf_check(cx);
}
