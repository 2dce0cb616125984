/* Fused attention, for heads that fit in shared memory. */
#include "gemm.h"

static pf_status accept(pf_ctx *cx, pf_op op)
{
    for (size_t operand = KEYS; operand <= VALUES; operand++) {
        pf_type type = factor_type(cx, op, operand);
        if (type.dims[type.rank - 1] < 0 || type.dims[type.rank - 1] > PFG_ATTENTION_WIDTH)
            return pf_skip(cx, "its heads may be wider than %d", PFG_ATTENTION_WIDTH);
    }
    return accept_float_operands(cx, op);
}

static pf_status reshape(pf_ctx *cx, pf_call *call)
{
    *(attention_types *)call->state = attention_types_of(cx, call->op);
    return pf_check(cx);
}

static pf_status run(pf_ctx *cx, pf_call *call)
{
    pfk_attention attention = attention_of(cx, call, call->state);
    pfg_queue queue = queue_of(call);
    pfg_attend(&queue, &attention);
    return check_queue(cx, &queue);
}

static pf_status fuse(pf_ctx *cx, pf_op op)
{
    return fuse_attention(cx, op, ATTENTION, PFG_ATTENTION_WIDTH);
}

void add_attention(pf_ctx *cx)
{
    static const pf_op_def OP = FUSED_ATTENTION_OP(ATTENTION);
    static const pf_lowering LOWERING = {ON_GPU(ATTENTION, PF_SCORE_TUNED), .accept = accept,
                                         .reshape = reshape, .run = run,
                                         .state_size = sizeof(attention_types)};
    pf_add_ops(cx, &OP, 1);
    pf_add_lowerings(cx, &LOWERING, 1);
    pf_add_pattern(cx, GPU_NAME "_fuse_attention", "matmul", fuse);
    pf_add_pattern(cx, GPU_NAME "_merge_projections", ATTENTION, merge_projections);
}
