/* Times a kernel, and counts its arithmetic and its bytes from the types that it ran on. */
#include "base/system.h"
#include "exec/session.h"

static bool is_given(const pf_tensor *tensor)
{
    return tensor->type.kind == PF_TENSOR && tensor->type.dtype;
}

static bool is_read_earlier(const session *s, const op_node *op, uint32_t operand)
{
    for (uint32_t i = 0; i < operand; i++)
        if (operand_id(s->graph, op, i) == operand_id(s->graph, op, operand))
            return true;
    return false;
}

static void count_work(pf_ctx *cx, const session *s, const kernel *k, pf_cost *cost)
{
    const pf_call *call = &k->call;
    const op_node *op = op_at(s->graph, call->op.id);
    for (uint32_t i = 0; i < call->in_count; i++)
        if (is_given(&call->in[i]) && !has_operand(k->lowering->measured, i, call->in_count) &&
            !is_read_earlier(s, op, i))
            cost->bytes += (double)pf_byte_count(&call->in[i].type);
    for (const pf_tensor *out = call->out; out < call->out + call->out_count; out++)
        if (is_given(out)) {
            cost->bytes += (double)pf_byte_count(&out->type);
            cost->operations += (double)pf_element_count(&out->type);
        }
    if (op->schema->def->multiply_adds)
        cost->operations = 2 * op->schema->def->multiply_adds(cx, call->op);
}

pf_status profile_kernel(pf_ctx *cx, session *s, kernel *k)
{
    pf_cost cost = {.start_ms = now_ms()};
    if (run_kernel(cx, s, k) || (k->on_device && wait_for_device(cx, s)))
        return PF_FAILED;
    cost.ms = now_ms() - cost.start_ms;
    if (k->lowering->run) /* a view moves nothing */
        count_work(cx, s, k, &cost);
    s->options.profile(cx, s->options.observer, &k->call, &cost);
    return pf_check(cx);
}
