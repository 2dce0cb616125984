/* Runs one op on its lowering: finds its shapes if they may have changed, gives it memory, and calls it. */
#include "base/api.h"
#include "exec/session.h"

pf_status call_lowering(pf_ctx *cx, pf_call_fn function, pf_call *call)
{
    arena mark = host(cx)->scratch;
    pf_op outer = host(cx)->current_op;
    host(cx)->current_op = call->op;
    if (function && !pf_check(cx) && function(cx, call) != PF_OK)
        pf_fail(cx, "its lowering failed without giving a reason");
    host(cx)->current_op = outer;
    arena_rewind(&host(cx)->scratch, mark);
    return pf_check(cx);
}

pf_status prepare_step(pf_ctx *cx, arena *memory, step *made, pf_op op, const pf_lowering *lowering)
{
    pf_call call = {op, lowering->detail, .in_count = pf_operand_count(cx, op),
                    .out_count = pf_result_count(cx, op), .device = made->call.device};
    call.state = checked(cx, arena_alloc(memory, lowering->state_size));
    call.in = made->operands = checked(cx, arena_alloc(memory, call.in_count * sizeof *call.in));
    call.out = checked(cx, arena_alloc(memory, call.out_count * sizeof *call.out));
    made->inferred = checked(cx, arena_alloc(memory, call.out_count * sizeof *made->inferred));
    if (!call.state || !call.in || !call.out || !made->inferred)
        return PF_FAILED;
    if (!lowering->run && (call.out_count != 1 || !call.in_count))
        return pf_fail(cx, "a view needs an operand and exactly one result");
    for (size_t i = 0; i < call.in_count; i++)
        made->operands[i].type = pf_operand_type(cx, op, i);
    for (size_t i = 0; i < call.out_count; i++)
        call.out[i].type = pf_type_of(cx, pf_result(cx, op, i));
    made->lowering = lowering;
    made->call = call;
    made->created = true;
    void *outer = swap_user_data(cx, USER_DATA_OF(lowering));
    call_lowering(cx, lowering->create, &made->call);
    swap_user_data(cx, outer);
    return pf_check(cx);
}

void destroy_step(step *made)
{
    if (made->created && made->lowering->destroy)
        made->lowering->destroy(made->call.state);
    free(made->settings.at);
    free(made->deaths.at);
    free(made->unread.at);
    free(made->handed_over.at);
}

static bool is_setting(const step *kernel, size_t operand)
{
    return kernel->on_device && has_operand(kernel->lowering->on_host, operand, kernel->call.in_count);
}

void *running_elements(pf_ctx *cx, pf_value value)
{
    session *s = host(cx)->session;
    step *kernel = s && value.id ? s->shaping : NULL;
    for (size_t i = 0; kernel && i < kernel->call.in_count; i++)
        if (pf_operand(cx, kernel->call.op, i).id == value.id) {
            kernel->reads_elements |= !is_setting(kernel, i);
            return elements_on_host(cx, s, value.id);
        }
    return NULL;
}

/* Inference leaves a size open where it can make no sense of an operand or an attribute. */
static pf_status check_sized(pf_ctx *cx, const pf_op_def *def, const pf_call *call)
{
    for (size_t i = 0; !(def->traits & (PF_OP_DATA_SIZED | PF_OP_ARRAYS)) && i < call->out_count; i++)
        if (call->out[i].type.kind == PF_TENSOR && pf_element_count(&call->out[i].type) == PF_UNKNOWN)
            return pf_fail(cx,
                           "its result %zu is %s; a size or bound that it is given is negative or unusable",
                           i, pf_type_text(cx, call->out[i].type));
    return pf_check(cx);
}

static pf_status find_shapes(pf_ctx *cx, session *s, step *kernel)
{
    pf_call *call = &kernel->call;
    const op_node *op = op_at(s->graph, call->op.id);
    kernel->shaped = kernel->reads_elements = false;
    kernel->shapings++;
    s->shaping = kernel;
    if (op->schema->def->infer)
        call_on_op(cx, op->schema->def->infer, USER_DATA_OF(op->schema->def), call->op);
    for (uint32_t i = 0; i < op->results.count; i++)
        call->out[i] =
            (pf_tensor){kernel->inferred[i] = value_at(s->graph, op->results.first + i)->type, NULL};
    call->workspace_size = 0;
    kernel->shaped =
        !check_sized(cx, op->schema->def, call) && !call_lowering(cx, kernel->lowering->reshape, call);
    s->shaping = NULL;
    return pf_check(cx);
}

/* Returns whether any has changed. */
static bool refresh_types(pf_ctx *cx, const session *s, step *kernel, const op_node *op)
{
    bool changed = false;
    for (uint32_t i = 0; i < op->operands.count; i++) {
        uint32_t value = operand_id(s->graph, op, i);
        const pf_type *type = &value_at(s->graph, value)->type, *planned = &kernel->operands[i].type;
        kernel->operands[i].offsets = s->offsets[value];
        if (types_identical(type, planned))
            continue;
        if (type->kind != planned->kind ||
            (type->kind == PF_TENSOR && type->dtype != planned->dtype && kernel->lowering->accept))
            return pf_fail(cx, "operand %u is %s on this path, and %s on another", i, pf_type_text(cx, *type),
                           pf_type_text(cx, *planned));
        kernel->operands[i].type = *type;
        changed = true;
    }
    return changed;
}

static void fetch_operands(pf_ctx *cx, session *s, step *kernel, const op_node *op)
{
    for (uint32_t i = 0; i < op->operands.count; i++) {
        uint32_t value = operand_id(s->graph, op, i);
        reading where = reading_of(s, kernel->call.op.id, i);
        kernel->operands[i].data = where == READ_ON_HOST     ? request_on_host(cx, s, value)
                                   : where == READ_ON_DEVICE ? elements_on_device(cx, s, value)
                                                             : NULL;
    }
    finish_downloads(cx, s);
}

static size_t slots_for_setting(const step *kernel, size_t operand)
{
    bool given = is_setting(kernel, operand) && kernel->operands[operand].data;
    return given ? pf_byte_count(&kernel->operands[operand].type) / sizeof(max_align_t) + 1 : 0;
}

/* The step keeps copies, since it may run after the operands have died. Returns whether any has changed. */
static bool refresh_settings(pf_ctx *cx, step *kernel)
{
    size_t slots = 0;
    for (size_t i = 0; i < kernel->call.in_count; i++)
        slots += slots_for_setting(kernel, i);
    bool changed = slots != kernel->settings.len;
    if (!slots || !list_reserve(cx, &kernel->settings.at, &kernel->settings.room, slots, sizeof(max_align_t)))
        return changed;
    kernel->settings.len = 0;
    for (size_t i = 0; i < kernel->call.in_count; kernel->settings.len += slots_for_setting(kernel, i++)) {
        if (!slots_for_setting(kernel, i))
            continue;
        pf_tensor *operand = &kernel->operands[i];
        void *kept = kernel->settings.at + kernel->settings.len;
        changed = changed || memcmp(kept, operand->data, pf_byte_count(&operand->type)) != 0;
        operand->data = memcpy(kept, operand->data, pf_byte_count(&operand->type));
    }
    return changed;
}

static void bind_results(pf_ctx *cx, session *s, const step *kernel, const op_node *op)
{
    for (uint32_t i = 0; i < op->results.count && !pf_check(cx); i++) {
        const pf_tensor *out = &kernel->call.out[i];
        if (!out->data)
            pf_fail(cx, "the size of its result %u is unknown", i);
        bind_value(s, op->results.first + i, &out->type,
                   kernel->on_device ? (homes){.device = out->data} : (homes){.host = out->data},
                   out->offsets);
    }
}

pf_status run_kernel(pf_ctx *cx, session *s, step *kernel)
{
    pf_call *call = &kernel->call;
    const op_node *op = op_at(s->graph, call->op.id);
    bool stale = refresh_types(cx, s, kernel, op) || !kernel->shaped || kernel->reads_elements;
    kernel->runs++;
    fetch_operands(cx, s, kernel, op);
    stale |= kernel->on_device && !pf_check(cx) && refresh_settings(cx, kernel);
    if (stale && kernel->on_device)
        queue_held_back(cx, s); /* reshape may time kernels of its own */
    if (pf_check(cx) || (stale && find_shapes(cx, s, kernel))) {
        kernel->shaped = false;
        return PF_FAILED;
    }
    if (!kernel->lowering->run)
        return make_view(cx, s, kernel);
    give_memory(cx, s, kernel);
    if (kernel->on_device)
        queue_step(cx, s, kernel, !stale);
    else
        call_lowering(cx, kernel->lowering->run, call);
    memory_drop(pool_of(s, kernel), call->workspace);
    bind_results(cx, s, kernel, op);
    return pf_check(cx);
}
