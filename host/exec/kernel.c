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
    free(made->unread.at);
    free(made->handed_over.at);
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

pf_status run_kernel(pf_ctx *cx, session *s, step *kernel)
{
    pf_call *call = &kernel->call;
    const op_node *op = op_at(s->graph, call->op.id);
    bool stale = !kernel->shaped || kernel->reads_elements;
    for (uint32_t i = 0; i < op->operands.count; i++) {
        uint32_t value = operand_id(s->graph, op, i);
        const pf_type *type = &value_at(s->graph, value)->type;
        if (!types_identical(type, &kernel->operands[i].type)) {
            const pf_type *planned = &kernel->operands[i].type;
            if (type->kind != planned->kind ||
                (type->kind == PF_TENSOR && type->dtype != planned->dtype && kernel->lowering->accept))
                return pf_fail(cx, "operand %u is %s on this path, and %s on another", i,
                               pf_type_text(cx, *type), pf_type_text(cx, *planned));
            kernel->operands[i].type = *type;
            stale = true;
        }
        kernel->operands[i].data = s->data[value];
        kernel->operands[i].offsets = s->offsets[value];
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
