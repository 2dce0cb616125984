/* Allocates an op's results, and sets their sequence offsets. */
#include "base/api.h"
#include "exec/session.h"

static bool is_last_use(const session *s, pf_op op, uint32_t value)
{
    const id_list *last_uses = &s->plan->steps[op.id].last_uses;
    for (size_t i = 0; i < last_uses->len; i++)
        if (last_uses->at[i] == value)
            return true;
    return false;
}

static bool can_hold(const pf_type *operand, const pf_type *result)
{
    return operand->kind == result->kind &&
           (result->kind != PF_TENSOR || pf_byte_count(operand) == pf_byte_count(result));
}

/* The buffer of an operand that the lowering may overwrite and that nothing else will read, or NULL. */
static void *reusable_operand(session *s, const kernel *k)
{
    const pf_call *call = &k->call;
    const op_node *op = op_at(s->graph, call->op.id);
    for (uint32_t i = 0; i < call->in_count; i++) {
        bool reusable = has_operand(k->lowering->in_place, i, call->in_count) &&
                        can_hold(&call->in[i].type, &call->out[0].type) &&
                        is_last_use(s, call->op, operand_id(s->graph, op, i)) &&
                        memory_is_unshared(pool_of(s, k), call->in[i].data);
        for (size_t other = 0; reusable && other < call->in_count; other++)
            reusable = other == i || call->in[other].data != call->in[i].data;
        if (reusable)
            return call->in[i].data;
    }
    return NULL;
}

static pf_ints inherited_offsets(const session *s, const pf_call *call, const pf_type *type)
{
    for (uint32_t i = 0; type->rank > 0 && i < call->in_count; i++)
        if (call->in[i].offsets.len && call->in[i].type.dims[0] == type->dims[0])
            return s->offsets[operand_id(s->graph, op_at(s->graph, call->op.id), i)];
    return (pf_ints){NULL, 0};
}

void allocate_results(pf_ctx *cx, session *s, kernel *k)
{
    pf_call *call = &k->call;
    memory_pool *pool = pool_of(s, k);
    for (size_t i = 0; i < call->out_count; i++) {
        pf_tensor *out = &call->out[i];
        *out = (pf_tensor){k->inferred[i], NULL, inherited_offsets(s, call, &k->inferred[i])};
        bool tensor = out->type.kind == PF_TENSOR;
        if (tensor && pf_element_count(&out->type) == PF_UNKNOWN)
            continue;
        if (i == 0)
            out->data = reusable_operand(s, k);
        if (out->data)
            memory_share(pool, out->data);
        else if (tensor)
            out->data = memory_take(cx, pool, pf_byte_count(&out->type));
    }
    call->workspace = call->workspace_size ? memory_take(cx, pool, call->workspace_size) : NULL;
}

pf_status make_view(pf_ctx *cx, session *s, kernel *k)
{
    const op_node *op = op_at(s->graph, k->call.op.id);
    const pf_type *type = &k->inferred[0];
    if (type->kind == PF_TENSOR && pf_element_count(type) == PF_UNKNOWN)
        return pf_fail(cx, "the size of its result is unknown");
    if (!can_hold(&k->call.in[0].type, type))
        return pf_fail(cx, "a view cannot change the number of bytes");
    share_value(s, op->results.first, type, operand_id(s->graph, op, 0));
    s->offsets[op->results.first] = inherited_offsets(s, &k->call, type);
    return PF_OK;
}

static memory_pool *running_pool(pf_ctx *cx, const pf_call *call)
{
    session *s = host(cx)->session;
    return pool_of(s, &s->kernels[call->op.id]);
}

/* NULL on failure. */
static pf_tensor *running_result(pf_ctx *cx, const pf_call *call, size_t i, bool tensor)
{
    if (!host(cx)->session || i >= call->out_count || (call->out[i].type.kind == PF_TENSOR) != tensor)
        pf_fail(cx, "result %zu is no %s of an op that is running", i, tensor ? "tensor" : "array");
    return pf_check(cx) ? NULL : &call->out[i];
}

pf_status sdk_size_result(pf_ctx *cx, pf_call *call, size_t i, const pf_type *type)
{
    pf_tensor *out = check_type(cx, type) ? NULL : running_result(cx, call, i, true);
    if (!out || out->data || pf_element_count(type) == PF_UNKNOWN)
        return pf_fail(cx, "only a result without memory can be sized, and only exactly");
    *out = (pf_tensor){*type, memory_take(cx, running_pool(cx, call), pf_byte_count(type)),
                       inherited_offsets(host(cx)->session, call, type)};
    return pf_check(cx);
}

pf_status sdk_reserve_result(pf_ctx *cx, pf_call *call, size_t i, size_t size)
{
    pf_tensor *out = running_result(cx, call, i, false);
    if (!out)
        return PF_FAILED;
    memory_drop(running_pool(cx, call), out->data);
    out->data = memory_take(cx, running_pool(cx, call), size);
    return pf_check(cx);
}

static bool rises_to(pf_ints offsets, int64_t end)
{
    bool valid = offsets.len && offsets.at[0] == 0 && offsets.at[offsets.len - 1] == end;
    for (size_t i = 1; valid && i < offsets.len; i++)
        valid = offsets.at[i - 1] <= offsets.at[i];
    return valid;
}

pf_status check_offsets(pf_ctx *cx, const pf_tensor *tensor)
{
    pf_ints outer = pf_outer_offsets(tensor->offsets), inner = pf_inner_offsets(tensor->offsets);
    if (tensor->offsets.len && (tensor->type.rank < 1 || !rises_to(inner, tensor->type.dims[0])))
        return pf_fail(cx, "the sequence offsets of %s must rise from 0 to its number of rows",
                       pf_type_text(cx, tensor->type));
    if (outer.len && !rises_to(outer, (int64_t)inner.len - 1))
        return pf_fail(cx, "the outer sequence offsets of %s must rise from 0 to its number of sequences",
                       pf_type_text(cx, tensor->type));
    return PF_OK;
}

pf_status sdk_set_offsets(pf_ctx *cx, pf_call *call, size_t i, const int64_t *at, size_t len)
{
    pf_tensor *out = running_result(cx, call, i, true);
    const int64_t *copy = out ? arena_copy(cx, &host(cx)->session->run_offsets, at, len * sizeof *at) : NULL;
    if (!copy)
        return PF_FAILED;
    out->offsets = (pf_ints){copy, len};
    return check_offsets(cx, out);
}
