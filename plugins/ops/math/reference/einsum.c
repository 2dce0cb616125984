/* einsum as one batched matrix product. */
#include "kit/lowering/contraction.h"
#include "lowerings.h"
#include "multiply.h"

static pf_status plan_einsum(pf_ctx *cx, pf_call *call)
{
    contraction *plan = call->state;
    if (plan_contraction(cx, call->op, plan))
        return PF_FAILED;
    const int64_t *sizes = plan->sizes;
    return reserve_numbers(cx, call,
                           sizes[EINSUM_BATCH] *
                               (sizes[EINSUM_SUMMED] * (sizes[EINSUM_ROWS] + sizes[EINSUM_COLUMNS]) +
                                sizes[EINSUM_ROWS] * sizes[EINSUM_COLUMNS]));
}

static pfk_view factor(const pf_call *call, wide_memory *memory, size_t operand)
{
    const contraction *plan = call->state;
    const int64_t *sizes = plan->sizes;
    pfk_view wide = widened(memory, factor_by_label(plan, call, operand, &(double){1}));
    return reshaped(wide, 3,
                    (int64_t[]){sizes[EINSUM_BATCH], sizes[operand ? EINSUM_SUMMED : EINSUM_ROWS],
                                sizes[operand ? EINSUM_COLUMNS : EINSUM_SUMMED]});
}

static pf_status run_einsum(pf_ctx *cx, pf_call *call)
{
    wide_memory memory = wide_memory_of(call);
    pfk_view a = factor(call, &memory, 0), b = factor(call, &memory, 1),
             out = result_by_label(call->state, call);
    pfk_ref_copy(reshaped(multiply(cx, &memory, a, b), out.rank, out.dims), out);
    return PF_OK;
}

void add_einsum_lowering(pf_ctx *cx)
{
    static const pf_lowering LOWERING = {REFERENCE("einsum"), .accept = accept_numbers,
                                         .reshape = plan_einsum, .run = run_einsum,
                                         .state_size = sizeof(contraction)};
    pf_add_lowerings(cx, &LOWERING, 1);
}
