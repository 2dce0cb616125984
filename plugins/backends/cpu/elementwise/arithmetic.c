/* Activations and broadcasting arithmetic that were not fused into a matmul or a convolution. */
#include "cpu/tuned/elementwise.h"
#include "elementwise.h"
#include "kit/tuned/epilogue.h"
#include "kit/tuned/lowering.h"

typedef struct {
    pfk_cpu cpu;
    pfk_epilogue epilogue;
} unary_state;

typedef struct {
    pfk_cpu cpu;
    pfk_broadcast shapes;
} binary_state;

static pf_status create_unary(pf_ctx *cx, pf_call *call)
{
    is_unary(cx, call->op, &((unary_state *)call->state)->epilogue);
    return choose_cpu(cx, call);
}

static pf_status run_unary(pf_ctx *cx, pf_call *call)
{
    (void)cx;
    const unary_state *state = call->state;
    pfk_activate(&state->cpu, &state->epilogue, pf_element_count(&call->in[0].type), call->in[0].data,
                 call->out[0].data);
    return PF_OK;
}

static pf_status reshape_binary(pf_ctx *cx, pf_call *call)
{
    (void)cx;
    ((binary_state *)call->state)->shapes = broadcast_of(&call->in[0].type, &call->in[1].type);
    return PF_OK;
}

static pf_status reshape_prelu(pf_ctx *cx, pf_call *call)
{
    pf_type slopes = slopes_type(cx, call->op, call->in[0].type);
    ((binary_state *)call->state)->shapes = broadcast_of(&call->in[0].type, &slopes);
    return pf_check(cx);
}

static pf_status run_binary(pf_ctx *cx, pf_call *call)
{
    (void)cx;
    const binary_state *state = call->state;
    pfk_binary(&state->cpu, *(const pfk_operator *)call->detail, &state->shapes, &(pfk_epilogue){0},
               call->in[0].data, call->in[1].data, call->out[0].data);
    return PF_OK;
}

static pf_status accept_add_n(pf_ctx *cx, pf_op op)
{
    return pf_operand_count(cx, op) > 1 ? accept_float_operands(cx, op) : pf_skip(cx, "it only copies");
}

/* The result has the shape that all terms broadcast to, which the first two alone may not reach. */
static pf_status run_add_n(pf_ctx *cx, pf_call *call)
{
    (void)cx;
    const pf_tensor *total = &call->out[0];
    bool is_whole = pf_element_count(&call->in[0].type) == pf_element_count(&total->type);
    if (!is_whole)
        memset(total->data, 0, pf_byte_count(&total->type));
    for (size_t i = is_whole; i < call->in_count; i++) {
        pfk_broadcast shapes = broadcast_of(&total->type, &call->in[i].type);
        pfk_binary(call->state, PFK_ADD, &shapes, &(pfk_epilogue){0},
                   is_whole && i == 1 ? call->in[0].data : total->data, call->in[i].data, total->data);
    }
    return PF_OK;
}

// clang-format off
#define UNARY(name) \
    {TUNED(name, unary_state), .accept = accept_unary, .create = create_unary, .run = run_unary, .in_place = 1}
#define BINARY(name, operator, shaping) \
    {TUNED(name, binary_state), .accept = accept_float_operands, .create = choose_cpu, .reshape = (shaping), \
     .run = run_binary, .in_place = 1 | 2, .detail = &(const pfk_operator){operator}}

static const pf_lowering LOWERINGS[] = {
    UNARY("clip"), UNARY("exp"), UNARY("gelu"), UNARY("hardsigmoid"), UNARY("hardswish"), UNARY("hardtanh"),
    UNARY("leaky_relu"), UNARY("relu"), UNARY("relu6"), UNARY("scale"), UNARY("sigmoid"), UNARY("silu"),
    UNARY("swish"), UNARY("tanh"),
    BINARY("add", PFK_ADD, reshape_binary),
    BINARY("subtract", PFK_SUBTRACT, reshape_binary),
    BINARY("multiply", PFK_MULTIPLY, reshape_binary),
    BINARY("divide", PFK_DIVIDE, reshape_binary),
    BINARY("prelu", PFK_PRELU, reshape_prelu),
    {TUNED("add_n", pfk_cpu), .accept = accept_add_n, .create = choose_cpu, .run = run_add_n},
};
// clang-format on

void add_arithmetic(pf_ctx *cx)
{
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
