/* cpu.elementwise, and cpu_fuse_elementwise, which makes it. */
#include "cpu/tuned/interpreter.h"
#include "elementwise.h"
#include "kit/tuned/epilogue.h"
#include "kit/tuned/fused_elementwise.h"
#include "kit/tuned/lowering.h"

typedef struct {
    pfk_cpu cpu;
    pfk_program program;
    pfk_loop_nest nest;
} program_state;

/* A reduced result can have as many elements as an input of another shape, and must not overwrite that. */
static pf_status accept_in_place(pf_ctx *cx, pf_op op)
{
    pfk_program program;
    if (read_program(cx, op, &program))
        return PF_FAILED;
    return pfk_program_reduces(&program) ? pf_skip(cx, "it reduces") : PF_OK;
}

static pf_status create(pf_ctx *cx, pf_call *call)
{
    read_program(cx, call->op, &((program_state *)call->state)->program);
    return choose_cpu(cx, call) ? PF_FAILED : pf_check(cx);
}

static pf_status reshape(pf_ctx *cx, pf_call *call)
{
    (void)cx;
    program_state *state = call->state;
    const pf_type *result = &call->out[0].type;
    pfk_input_shapes shapes = {(size_t)result->rank};
    for (size_t i = 0; i < call->in_count; i++)
        memcpy(shapes.of[i], broadcast_of(&call->in[i].type, result).a, sizeof shapes.of[i]);
    pfk_plan_loop_nest(&state->program, &shapes, &state->nest);
    call->workspace_size =
        result_is_empty(call) ? 0 : pfk_interpreter_workspace_size(&state->cpu, &state->nest);
    return PF_OK;
}

static pf_status run(pf_ctx *cx, pf_call *call)
{
    (void)cx;
    const program_state *state = call->state;
    const float *inputs[PFK_MOST_INPUTS];
    for (size_t i = 0; i < call->in_count; i++)
        inputs[i] = call->in[i].data;
    if (!result_is_empty(call))
        pfk_interpret(&state->cpu, &state->nest, inputs, call->out[0].data, call->workspace);
    return PF_OK;
}

static bool lowers_alone(pf_ctx *cx, pf_op op)
{
    static const char *const OPS[] = {"add", "subtract", "multiply", "divide", "sum", "mean"};
    for (size_t i = 0; i < PF_COUNT(OPS); i++)
        if (pf_op_is(cx, op, OPS[i]))
            return true;
    return is_unary(cx, op, &(pfk_epilogue){0});
}

static pf_status fuse(pf_ctx *cx, pf_op root)
{
    return fuse_elementwise(cx, root, &(elementwise_fusion){"cpu", lowers_alone});
}

#define PROGRAM TUNED("cpu.elementwise", program_state), .create = create, .reshape = reshape, .run = run

void add_programs(pf_ctx *cx)
{
    static const pf_op_def OP = {"cpu.elementwise", FUSED_ELEMENTWISE_SIGNATURE, infer_fused_elementwise};
    /* Of equal scores, the first lowering wins. */
    static const pf_lowering LOWERINGS[] = {
        {PROGRAM, .accept = accept_in_place, .in_place = (1 << PFK_MOST_INPUTS) - 1}, {PROGRAM}};
    pf_add_ops(cx, &OP, 1);
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
    pf_add_pass(cx, "cpu_fuse_elementwise", fuse);
}
