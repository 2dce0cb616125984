/* The common float32 ops, which take priority over the general kernels. */
#include "kit/tuned/epilogue.h"
#include "tensor.h"

static pf_status create_unary(pf_ctx *cx, pf_call *call)
{
    is_unary(cx, call->op, call->state);
    return pf_check(cx);
}

static pf_status run_unary(pf_ctx *cx, pf_call *call)
{
    pfg_queue queue = queue_of(call);
    pfg_activate(&queue, call->state, pf_element_count(&call->in[0].type), call->in[0].data,
                 call->out[0].data);
    return check_queue(cx, &queue);
}

static pf_status run_function(pf_ctx *cx, pf_call *call)
{
    pfg_queue queue = queue_of(call);
    pfg_apply(&queue, *(const pfg_function *)call->detail, pf_element_count(&call->in[0].type),
              call->in[0].data, call->out[0].data);
    return check_queue(cx, &queue);
}

static pf_status run_binary(pf_ctx *cx, pf_call *call)
{
    pfg_queue queue = queue_of(call);
    pfg_operator operation = *(const pfg_operator *)call->detail;
    pf_tensor b = call->in[1];
    b.type = operation == PFG_PRELU ? slopes_type(cx, call->op, call->in[0].type) : b.type;
    pfg_binary(&queue, operation, &(pfk_epilogue){0}, view_of(&call->in[0]), view_of(&b),
               view_of(&call->out[0]));
    return check_queue(cx, &queue);
}

static pf_status accept_binary(pf_ctx *cx, pf_op op)
{
    return pf_attr_of(cx, op, "release").integer == 2 ? pf_skip(cx, "it treats NaN as Paddle 2 does")
                                                      : accept_float_operands(cx, op);
}

static pf_status accept_softmax(pf_ctx *cx, pf_op op)
{
    int64_t axis = pf_attr_int(cx, op, "axis"), rank = pf_operand_type(cx, op, 0).rank;
    return rank > 0 && (axis == -1 || axis == rank - 1) ? accept_float_input(cx, op)
                                                        : pf_skip(cx, "its axis is not the last");
}

static pf_status run_softmax(pf_ctx *cx, pf_call *call)
{
    pfg_queue queue = queue_of(call);
    const pf_type *x = &call->in[0].type;
    pfg_softmax_rows(&queue, size_product(x, 0, x->rank - 1), x->dims[x->rank - 1], call->in[0].data,
                     call->out[0].data);
    return check_queue(cx, &queue);
}

static pf_status run_layer_norm(pf_ctx *cx, pf_call *call)
{
    pfg_queue queue = queue_of(call);
    const pf_type *x = &call->in[0].type;
    int first = checked_axis(cx, pf_attr_int(cx, call->op, "begin_norm_axis"), x->rank);
    pfg_layer_norm(&queue, size_product(x, 0, first), size_product(x, first, x->rank),
                   (float)pf_attr_float(cx, call->op, "epsilon"), call->in[0].data, floats_of(&call->in[1]),
                   floats_of(&call->in[2]), call->out[0].data);
    return check_queue(cx, &queue);
}

// clang-format off
#define UNARY(name) \
    {ON_GPU(name, PF_SCORE_LIGHT + 1), .accept = accept_unary, .create = create_unary, .run = run_unary, \
     .state_size = sizeof(pfk_epilogue), .in_place = 1, .on_host = 2 | 4}
#define FUNCTION(name, function) \
    {ON_GPU(name, PF_SCORE_LIGHT + 1), .accept = accept_float_operands, .run = run_function, .in_place = 1, \
     .detail = &(const pfg_function){function}}
#define BINARY(name, operation) \
    {ON_GPU(name, PF_SCORE_LIGHT + 1), .accept = accept_binary, .run = run_binary, .in_place = 1 | 2, \
     .detail = &(const pfg_operator){operation}}

static const pf_lowering LOWERINGS[] = {
    UNARY("clip"), UNARY("exp"), UNARY("gelu"), UNARY("hardsigmoid"), UNARY("hardswish"), UNARY("hardtanh"),
    UNARY("leaky_relu"), UNARY("relu"), UNARY("relu6"), UNARY("scale"), UNARY("sigmoid"), UNARY("silu"),
    UNARY("swish"), UNARY("tanh"),
    FUNCTION("abs", PFG_ABS), FUNCTION("erf", PFG_ERF), FUNCTION("floor", PFG_FLOOR), FUNCTION("log", PFG_LOG),
    FUNCTION("reciprocal", PFG_RECIPROCAL), FUNCTION("rsqrt", PFG_RSQRT), FUNCTION("sqrt", PFG_SQRT),
    FUNCTION("square", PFG_SQUARE),
    BINARY("add", PFG_ADD), BINARY("subtract", PFG_SUBTRACT), BINARY("multiply", PFG_MULTIPLY),
    BINARY("divide", PFG_DIVIDE), BINARY("maximum", PFG_MAXIMUM), BINARY("minimum", PFG_MINIMUM),
    BINARY("prelu", PFG_PRELU),
    {ON_GPU("softmax", PF_SCORE_TUNED + 1), .accept = accept_softmax, .run = run_softmax, .in_place = 1},
    {ON_GPU("layer_norm", PF_SCORE_TUNED + 1), .accept = accept_float_operands, .run = run_layer_norm, .in_place = 1},
};
// clang-format on

void add_float_lowerings(pf_ctx *cx)
{
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
