/* Runs one op on its reference kernel while a pass is running, for constant folding. */
#include "base/api.h"
#include "base/system.h"
#include "exec/session.h"

static pf_status check_foldable(pf_ctx *cx, pf_op op)
{
    const pf_schema *schema = pf_schema_of(cx, op);
    if (!schema || (schema->def->traits & (PF_OP_EFFECTS | PF_OP_NO_FOLD)))
        return pf_skip(cx, "it may not be folded");
    for (size_t i = 0; i < pf_operand_count(cx, op); i++)
        if (pf_operand(cx, op, i).id && !pf_constant_bytes(cx, pf_operand(cx, op, i)).at)
            return pf_skip(cx, "operand %zu is not known", i);
    pf_infer(cx, op); /* operands that were folded since the last inference may have fixed its shapes */
    for (size_t i = 0; i < pf_result_count(cx, op); i++) {
        pf_type type = pf_type_of(cx, pf_result(cx, op, i));
        if (type.kind != PF_TENSOR || pf_element_count(&type) == PF_UNKNOWN)
            return pf_skip(cx, "the size of result %zu is not known", i);
    }
    return pf_check(cx);
}

/* Leaves the results in scratch memory. */
static pf_status compute(pf_ctx *cx, pf_op op, const pf_lowering *lowering, kernel *k)
{
    pf_call *call = &k->call;
    if (create_kernel(cx, &host(cx)->scratch, k, op, lowering, NULL))
        return PF_FAILED;
    for (size_t i = 0; i < call->in_count; i++)
        pf_known(cx, pf_operand(cx, op, i), &k->operands[i]);
    call_lowering(cx, lowering->reshape, call);
    for (size_t i = 0; i < call->out_count; i++)
        call->out[i].data =
            lowering->run ? pf_alloc(cx, pf_byte_count(&call->out[i].type), 1) : call->in[0].data;
    char *workspace = pf_alloc(cx, call->workspace_size + 64, 1);
    call->workspace = workspace ? workspace + -(uintptr_t)workspace % 64 : NULL;
    return call_lowering(cx, lowering->run, call);
}

pf_status sdk_evaluate(pf_ctx *cx, pf_op op, pf_value *results)
{
    IN_C_LOCALE;
    pf_status status = check_foldable(cx, op);
    const pf_lowering *lowering = status ? NULL : best_lowering(cx, "cpu", op, true);
    if (!lowering)
        return pf_check(cx) ? PF_FAILED : PF_SKIPPED;
    kernel k = {0};
    if (compute(cx, op, lowering, &k)) { /* the op may lie in a branch that is never taken */
        const char *cause = pf_text(cx, "%s", host(cx)->error);
        clear_error(cx);
        status = pf_skip(cx, "%s", cause);
    }
    bool weight = false;
    for (size_t i = 0; i < pf_operand_count(cx, op); i++)
        weight |= pf_is_weight(cx, pf_operand(cx, op, i));
    for (size_t i = 0; !status && i < k.call.out_count; i++) {
        pf_tensor constant = {k.call.out[i].type, NULL};
        results[i] = pf_new_constant(cx, &constant, weight);
        if (constant.data)
            memcpy(constant.data, k.call.out[i].data, pf_byte_count(&constant.type));
    }
    destroy_kernel(&k);
    return pf_check(cx) ? PF_FAILED : status;
}
