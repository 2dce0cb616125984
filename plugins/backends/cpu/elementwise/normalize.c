/* softmax, layer_norm, and a batch_norm that was not fused into a convolution. */
#include "cpu/tuned/normalize.h"
#include "cpu/tuned/elementwise.h"
#include "elementwise.h"
#include "kit/ops/layers.h"
#include "kit/ops/shapes.h"
#include "kit/tuned/lowering.h"

#include <math.h>

enum { MEAN = 1, VARIANCE, SCALE, BIAS };

static pf_status accept_softmax(pf_ctx *cx, pf_op op)
{
    if (pf_operand_type(cx, op, 0).rank < 1)
        return pf_skip(cx, "it may have no axis");
    return accept_float_input(cx, op);
}

static pf_status run_softmax(pf_ctx *cx, pf_call *call)
{
    const pf_type *x = &call->in[0].type;
    int axis = checked_axis(cx, pf_attr_int(cx, call->op, "axis"), x->rank);
    if (!result_is_empty(call))
        pfk_softmax(call->state, size_product(x, 0, axis), x->dims[axis], size_product(x, axis + 1, x->rank),
                    call->in[0].data, call->out[0].data);
    return pf_check(cx);
}

static pf_status run_layer_norm(pf_ctx *cx, pf_call *call)
{
    const pf_type *x = &call->in[0].type;
    int first = checked_axis(cx, pf_attr_int(cx, call->op, "begin_norm_axis"), x->rank);
    pfk_layer_norm(call->state, size_product(x, 0, first), size_product(x, first, x->rank), call->in[0].data,
                   floats_of(&call->in[1]), floats_of(&call->in[2]),
                   (float)pf_attr_float(cx, call->op, "epsilon"), call->out[0].data);
    return pf_check(cx);
}

static pf_status accept_batch_norm(pf_ctx *cx, pf_op op)
{
    return uses_stored_statistics(cx, op) ? accept_float_operands(cx, op)
                                          : pf_skip(cx, "it normalises by the batch's own statistics");
}

static pf_status reshape_batch_norm(pf_ctx *cx, pf_call *call)
{
    (void)cx;
    call->workspace_size = pf_byte_count(&call->in[MEAN].type);
    return PF_OK;
}

/* The mean is subtracted first, so that a large mean costs no precision. */
static pf_status run_batch_norm(pf_ctx *cx, pf_call *call)
{
    const pf_type *x = &call->in[0].type;
    int axis = has_channels_last(cx, call->op) ? x->rank - 1 : 1;
    size_t channels = x->dims[axis];
    pfk_broadcast shapes = {
        3, {size_product(x, 0, axis), channels, size_product(x, axis + 1, x->rank)}, {1, channels, 1}};
    const float *variance = call->in[VARIANCE].data, *scale = floats_of(&call->in[SCALE]);
    float *factors = call->workspace, *y = call->out[0].data;
    double epsilon = pf_attr_float(cx, call->op, "epsilon");
    for (size_t i = 0; i < channels; i++)
        factors[i] = (float)((scale ? scale[i] : 1) / sqrt(variance[i] + epsilon));

    const pfk_epilogue none = {0};
    pfk_binary(call->state, PFK_SUBTRACT, &shapes, &none, call->in[0].data, call->in[MEAN].data, y);
    pfk_binary(call->state, PFK_MULTIPLY, &shapes, &none, y, factors, y);
    if (floats_of(&call->in[BIAS]))
        pfk_binary(call->state, PFK_ADD, &shapes, &none, y, call->in[BIAS].data, y);
    return pf_check(cx);
}

#define IN_PLACE(name) TUNED(name, pfk_cpu), .create = choose_cpu, .in_place = 1

void add_normalizations(pf_ctx *cx)
{
    static const pf_lowering LOWERINGS[] = {
        {IN_PLACE("softmax"), .accept = accept_softmax, .run = run_softmax},
        {IN_PLACE("layer_norm"), .accept = accept_float_operands, .run = run_layer_norm},
        {IN_PLACE("batch_norm"), .accept = accept_batch_norm, .reshape = reshape_batch_norm,
         .run = run_batch_norm},
    };
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
