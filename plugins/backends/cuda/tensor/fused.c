/* A chain of elementwise ops as one kernel, and the pass that finds such chains. */
#include "kit/tuned/fused_elementwise.h"
#include "tensor.h"

#define FUSED GPU_NAME ".elementwise"

/* The placement leaves arithmetic on so few numbers to the CPU, which has no lowering for a fused op. */
enum { FEW_ELEMENTS = 16 };

static pf_status accept(pf_ctx *cx, pf_op op)
{
    pfk_program program;
    if (read_program(cx, op, &program))
        return PF_FAILED;
    return pfk_program_reduces(&program) ? pf_skip(cx, "it reduces") : PF_OK;
}

static pf_status create(pf_ctx *cx, pf_call *call)
{
    return read_program(cx, call->op, call->state);
}

static pf_status run(pf_ctx *cx, pf_call *call)
{
    pfk_view inputs[PFK_MOST_INPUTS];
    for (size_t i = 0; i < call->in_count; i++)
        inputs[i] = view_of(&call->in[i]);
    pfg_queue queue = queue_of(call);
    pfg_run_program(&queue, call->state, inputs, view_of(&call->out[0]));
    return check_queue(cx, &queue);
}

static bool lowers_alone(pf_ctx *cx, pf_op op)
{
    return !pf_op_is(cx, op, "pow");
}

static bool may_fuse(pf_ctx *cx, pf_op op)
{
    pf_type result = pf_type_of(cx, pf_result(cx, op, 0));
    int64_t count = pf_element_count(&result);
    return (count == PF_UNKNOWN || count > FEW_ELEMENTS) && !pf_op_is(cx, op, "sum") &&
           !pf_op_is(cx, op, "mean");
}

static pf_status fuse(pf_ctx *cx, pf_op root)
{
    return fuse_elementwise(cx, root, &(elementwise_fusion){GPU_NAME, lowers_alone, may_fuse});
}

void add_programs(pf_ctx *cx)
{
    static const pf_op_def OP = {FUSED, FUSED_ELEMENTWISE_SIGNATURE, infer_fused_elementwise};
    static const pf_lowering LOWERING = {ON_GPU(FUSED, PF_SCORE_TUNED),
                                         .accept = accept,
                                         .create = create,
                                         .run = run,
                                         .state_size = sizeof(pfk_program),
                                         .in_place = (1 << PFK_MOST_INPUTS) - 1};
    pf_add_ops(cx, &OP, 1);
    pf_add_lowerings(cx, &LOWERING, 1);
    pf_add_pass(cx, GPU_NAME "_fuse_elementwise", fuse);
}
