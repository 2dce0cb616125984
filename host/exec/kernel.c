/* Runs one op on its lowering: finds its shapes if they may have changed, gives it memory, and calls it. */
#include "exec/session.h"
#include "plugin/api.h"

pf_status call_lowering(pf_ctx *cx, pf_call_fn function, pf_call *call)
{
    arena mark = host(cx)->scratch;
    if (function && !pf_check(cx) && function(cx, call) != PF_OK)
        pf_fail(cx, "its lowering failed without giving a reason");
    arena_rewind(&host(cx)->scratch, mark);
    return pf_check(cx);
}

pf_status prepare_step(pf_ctx *cx, arena *memory, step *made, pf_op op, const pf_lowering *lowering)
{
    pf_call call = {op, lowering->detail, .in_count = pf_operand_count(cx, op),
                    .out_count = pf_result_count(cx, op)};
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
    return call_lowering(cx, lowering->create, &made->call);
}

void destroy_step(step *made)
{
    if (made->created && made->lowering->destroy)
        made->lowering->destroy(made->call.state);
    free(made->deaths.at);
}

static pf_status find_shapes(pf_ctx *cx, session *s, step *kernel)
{
    pf_call *call = &kernel->call;
    const op_node *op = op_at(s->graph, call->op.id);
    kernel->shaped = kernel->reads_elements = false;
    s->shaping = kernel;
    if (op->schema->def->infer)
        call_on_op(cx, op->schema->def->infer, call->op);
    for (uint32_t i = 0; i < op->results.count; i++)
        call->out[i] =
            (pf_tensor){kernel->inferred[i] = value_at(s->graph, op->results.first + i)->type, NULL};
    call->workspace_size = 0;
    kernel->shaped = !call_lowering(cx, kernel->lowering->reshape, call);
    s->shaping = NULL;
    return pf_check(cx);
}

static bool dies_here(const step *kernel, uint32_t value)
{
    for (size_t i = 0; i < kernel->deaths.len; i++)
        if (kernel->deaths.at[i] == value)
            return true;
    return false;
}

/* The memory of an operand that the lowering may overwrite and that nothing else will read, or NULL. */
static void *spare_operand(session *s, const step *kernel, size_t size)
{
    const pf_call *call = &kernel->call;
    const op_node *op = op_at(s->graph, call->op.id);
    for (uint32_t i = 0; i < call->in_count && i < 32; i++) {
        bool spare = (kernel->lowering->in_place >> i & 1) && pf_byte_count(&call->in[i].type) == size &&
                     dies_here(kernel, operand_id(s->graph, op, i)) &&
                     memory_is_unshared(&s->memory, call->in[i].data);
        for (size_t other = 0; spare && other < call->in_count; other++)
            spare = other == i || call->in[other].data != call->in[i].data;
        if (spare)
            return call->in[i].data;
    }
    return NULL;
}

static void give_memory(pf_ctx *cx, session *s, step *kernel)
{
    pf_call *call = &kernel->call;
    for (size_t i = 0; i < call->out_count; i++) {
        pf_tensor *out = &call->out[i];
        *out = (pf_tensor){kernel->inferred[i], NULL};
        size_t size = pf_byte_count(&out->type);
        if (!kernel->lowering->run && size != pf_byte_count(&call->in[0].type))
            pf_fail(cx, "a view cannot change the number of bytes");
        if (pf_element_count(&out->type) == PF_UNKNOWN)
            continue;
        if (i == 0)
            out->data = kernel->lowering->run ? spare_operand(s, kernel, size) : call->in[0].data;
        if (out->data)
            memory_share(&s->memory, out->data);
        else
            out->data = memory_take(cx, &s->memory, size);
    }
    call->workspace = call->workspace_size ? memory_take(cx, &s->memory, call->workspace_size) : NULL;
}

pf_status sdk_size_result(pf_ctx *cx, pf_call *call, size_t i, const pf_type *type)
{
    session *s = host(cx)->session;
    if (check_type(cx, type))
        return PF_FAILED;
    if (!s || i >= call->out_count || call->out[i].data || pf_element_count(type) == PF_UNKNOWN)
        return pf_fail(cx, "only a result without memory can be sized, exactly and during a run");
    call->out[i] = (pf_tensor){*type, memory_take(cx, &s->memory, pf_byte_count(type))};
    return pf_check(cx);
}

pf_status run_kernel(pf_ctx *cx, session *s, step *kernel)
{
    pf_call *call = &kernel->call;
    const op_node *op = op_at(s->graph, call->op.id);
    bool stale = !kernel->shaped || kernel->reads_elements;
    for (uint32_t i = 0; i < op->operands.count; i++) {
        uint32_t value = operand_id(s->graph, op, i);
        const pf_type *type = &value_at(s->graph, value)->type;
        if (!types_identical(type, &kernel->operands[i].type)) {
            if (type->dtype != kernel->operands[i].type.dtype && kernel->lowering->accept)
                return pf_fail(cx, "operand %u is %s on this path, and %s on another", i,
                               dtype_name(type->dtype), dtype_name(kernel->operands[i].type.dtype));
            kernel->operands[i].type = *type;
            stale = true;
        }
        kernel->operands[i].data = s->data[value];
    }
    if (!stale || !find_shapes(cx, s, kernel))
        give_memory(cx, s, kernel);
    call_lowering(cx, kernel->lowering->run, call);
    memory_drop(&s->memory, call->workspace);
    for (uint32_t i = 0; i < op->results.count && !pf_check(cx); i++) {
        if (!call->out[i].data)
            pf_fail(cx, "the size of its result %u is unknown", i);
        bind_value(s, op->results.first + i, &call->out[i]);
    }
    return pf_check(cx);
}
