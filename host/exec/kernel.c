/* Runs one op on its lowering: infers its shapes if they may have changed, allocates its results, and calls
 * it. */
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

pf_status create_kernel(pf_ctx *cx, arena *memory, kernel *k, pf_op op, const pf_lowering *lowering,
                        void *device)
{
    pf_call call = {op, lowering->detail, .in_count = pf_operand_count(cx, op),
                    .out_count = pf_result_count(cx, op), .device = device};
    call.state = checked(cx, arena_alloc(memory, lowering->state_size));
    call.in = k->operands = checked(cx, arena_alloc(memory, call.in_count * sizeof *call.in));
    call.out = checked(cx, arena_alloc(memory, call.out_count * sizeof *call.out));
    k->inferred = checked(cx, arena_alloc(memory, call.out_count * sizeof *k->inferred));
    if (!call.state || !call.in || !call.out || !k->inferred)
        return PF_FAILED;
    if (!lowering->run && (call.out_count != 1 || !call.in_count))
        return pf_fail(cx, "a view needs an operand and exactly one result");
    for (size_t i = 0; i < call.in_count; i++)
        k->operands[i].type = pf_operand_type(cx, op, i);
    for (size_t i = 0; i < call.out_count; i++)
        call.out[i].type = pf_type_of(cx, pf_result(cx, op, i));
    k->lowering = lowering;
    k->call = call;
    void *outer = swap_user_data(cx, USER_DATA_OF(lowering));
    call_lowering(cx, lowering->create, &k->call);
    swap_user_data(cx, outer);
    return pf_check(cx);
}

void destroy_kernel(kernel *k)
{
    if (k->lowering && k->lowering->destroy)
        k->lowering->destroy(k->call.state);
    free(k->host_operands.at);
}

static bool is_host_operand(const kernel *k, size_t operand)
{
    return k->on_device && has_operand(k->lowering->on_host, operand, k->call.in_count);
}

void *running_elements(pf_ctx *cx, pf_value value)
{
    session *s = host(cx)->session;
    kernel *k = s && value.id ? s->reshaping : NULL;
    for (size_t i = 0; k && i < k->call.in_count; i++)
        if (pf_operand(cx, k->call.op, i).id == value.id) {
            k->value_dependent |= !is_host_operand(k, i);
            return elements_on_host(cx, s, value.id);
        }
    return NULL;
}

/* Inference leaves a dimension unknown if an operand or an attribute has an unusable value. */
static pf_status check_sized(pf_ctx *cx, const pf_op_def *def, const pf_call *call)
{
    for (size_t i = 0; !(def->traits & (PF_OP_DATA_SIZED | PF_OP_ARRAYS)) && i < call->out_count; i++)
        if (call->out[i].type.kind == PF_TENSOR && pf_element_count(&call->out[i].type) == PF_UNKNOWN)
            return pf_fail(cx,
                           "its result %zu is %s; a size or bound that it is given is negative or unusable",
                           i, pf_type_text(cx, call->out[i].type));
    return pf_check(cx);
}

static pf_status reshape_kernel(pf_ctx *cx, session *s, kernel *k)
{
    pf_call *call = &k->call;
    const op_node *op = op_at(s->graph, call->op.id);
    k->shaped = k->value_dependent = false;
    k->reshapes++;
    s->reshaping = k;
    if (op->schema->def->infer)
        call_on_op(cx, op->schema->def->infer, USER_DATA_OF(op->schema->def), call->op);
    for (uint32_t i = 0; i < op->results.count; i++)
        call->out[i] = (pf_tensor){k->inferred[i] = value_at(s->graph, op->results.first + i)->type, NULL};
    call->workspace_size = 0;
    k->shaped = !check_sized(cx, op->schema->def, call) && !call_lowering(cx, k->lowering->reshape, call);
    s->reshaping = NULL;
    return pf_check(cx);
}

/* Updates the operands' types and offsets. Returns whether a type has changed. */
static bool refresh_types(pf_ctx *cx, const session *s, kernel *k, const op_node *op)
{
    bool changed = false;
    for (uint32_t i = 0; i < op->operands.count; i++) {
        uint32_t value = operand_id(s->graph, op, i);
        const pf_type *type = &value_at(s->graph, value)->type, *planned = &k->operands[i].type;
        k->operands[i].offsets =
            k->lowering->nested_offsets ? s->offsets[value] : pf_inner_offsets(s->offsets[value]);
        if (types_identical(type, planned))
            continue;
        if (type->kind != planned->kind ||
            (type->kind == PF_TENSOR && type->dtype != planned->dtype && k->lowering->accept))
            return pf_fail(cx, "operand %u is %s on this path, and %s on another", i, pf_type_text(cx, *type),
                           pf_type_text(cx, *planned));
        k->operands[i].type = *type;
        changed = true;
    }
    return changed;
}

static void fetch_operands(pf_ctx *cx, session *s, kernel *k, const op_node *op)
{
    for (uint32_t i = 0; i < op->operands.count; i++) {
        uint32_t value = operand_id(s->graph, op, i);
        pf_operand_access access = k->access[i];
        k->operands[i].data = access == PF_READ_ON_HOST     ? request_on_host(cx, s, value)
                              : access == PF_READ_ON_DEVICE ? elements_on_device(cx, s, value)
                                                            : NULL;
    }
    finish_downloads(cx, s);
}

static size_t slots_for_host_operand(const kernel *k, size_t operand)
{
    bool given = is_host_operand(k, operand) && k->operands[operand].data;
    return given ? pf_byte_count(&k->operands[operand].type) / sizeof(max_align_t) + 1 : 0;
}

/* A deferred launch may run after its operands are released, so it reads copies. Returns whether they
 * changed. */
static bool copy_host_operands(pf_ctx *cx, kernel *k)
{
    size_t slots = 0;
    for (size_t i = 0; i < k->call.in_count; i++)
        slots += slots_for_host_operand(k, i);
    bool changed = slots != k->host_operands.len;
    if (!slots ||
        !list_reserve(cx, &k->host_operands.at, &k->host_operands.capacity, slots, sizeof(max_align_t)))
        return changed;
    k->host_operands.len = 0;
    for (size_t i = 0; i < k->call.in_count; k->host_operands.len += slots_for_host_operand(k, i++)) {
        if (!slots_for_host_operand(k, i))
            continue;
        pf_tensor *operand = &k->operands[i];
        void *kept = k->host_operands.at + k->host_operands.len;
        changed = changed || memcmp(kept, operand->data, pf_byte_count(&operand->type)) != 0;
        operand->data = memcpy(kept, operand->data, pf_byte_count(&operand->type));
    }
    return changed;
}

static void bind_results(pf_ctx *cx, session *s, const kernel *k, const op_node *op)
{
    for (uint32_t i = 0; i < op->results.count && !pf_check(cx); i++) {
        const pf_tensor *out = &k->call.out[i];
        if (!out->data)
            pf_fail(cx, "the size of its result %u is unknown", i);
        bind_value(s, op->results.first + i, &out->type,
                   k->on_device ? (value_binding){.device = out->data} : (value_binding){.host = out->data},
                   out->offsets);
    }
}

pf_status run_kernel(pf_ctx *cx, session *s, kernel *k)
{
    pf_call *call = &k->call;
    const op_node *op = op_at(s->graph, call->op.id);
    bool needs_reshape = refresh_types(cx, s, k, op) || !k->shaped || k->value_dependent;
    k->runs++;
    fetch_operands(cx, s, k, op);
    needs_reshape |= k->on_device && !pf_check(cx) && copy_host_operands(cx, k);
    if (needs_reshape && k->on_device)
        flush_launches(cx, s); /* reshape may time kernels of its own */
    if (pf_check(cx) || (needs_reshape && reshape_kernel(cx, s, k))) {
        k->shaped = false;
        return PF_FAILED;
    }
    if (!k->lowering->run)
        return make_view(cx, s, k);
    allocate_results(cx, s, k);
    if (k->on_device)
        launch_kernel(cx, s, k, !needs_reshape);
    else
        call_lowering(cx, k->lowering->run, call);
    memory_drop(pool_of(s, k), call->workspace);
    bind_results(cx, s, k, op);
    return pf_check(cx);
}
