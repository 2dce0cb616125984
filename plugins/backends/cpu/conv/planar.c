/* Pointwise and depthwise convolutions of planar (NCHW) images. They do so little for each element that
 * transposing the image would double their cost. */
#include "kit/tuned/planar.h"

#include "convolutions.h"
#include "cpu/tuned/matmul.h"
#include "cpu/tuned/planar_depthwise.h"
#include "kit/ops/shapes.h"
#include "kit/tuned/fused_conv.h"
#include "kit/tuned/lowering.h"

enum { LARGEST_STEP = 4 }; /* the depthwise kernel's workspace grows with strides and dilations */

typedef struct {
    pfk_cpu cpu;
    pfk_matmul matmul;
} pointwise_state;

typedef struct {
    pfk_cpu cpu;
    pfk_planar_depthwise conv;
} depthwise_state;

static pf_status accept_planar(pf_ctx *cx, pf_op op)
{
    return has_channels_last(cx, op) ? pf_skip(cx, "its channels are last") : accept_unfused_conv(cx, op);
}

static bool is_at_most(pf_ctx *cx, pf_op op, const char *attr, int64_t most)
{
    pf_ints list = pf_attr_ints(cx, op, attr);
    while (list.len && list.at[list.len - 1] <= most)
        list.len--;
    return list.len == 0;
}

static pf_status accept_pointwise(pf_ctx *cx, pf_op op)
{
    if (accept_planar(cx, op))
        return PF_SKIPPED;
    pf_type filter = pf_operand_type(cx, op, CONV_FILTER);
    bool pointwise = size_product(&filter, 2, 4) == 1 && pf_attr_int(cx, op, "groups") == 1 &&
                     is_at_most(cx, op, "strides", 1) && is_at_most(cx, op, "paddings", 0);
    return pointwise ? PF_OK : pf_skip(cx, "it is not pointwise");
}

static pf_status reshape_pointwise(pf_ctx *cx, pf_call *call)
{
    pointwise_state *state = call->state;
    const pf_type *x = &call->in[CONV_INPUT].type;
    state->matmul = (pfk_matmul){{1, {1}, {x->dims[0]}},
                                 .rows = call->out[0].type.dims[1],
                                 .columns = size_product(x, 2, 4),
                                 .depth = x->dims[1]};
    call->workspace_size = result_is_empty(call) ? 0 : pfk_matmul_workspace_size(&state->cpu, &state->matmul);
    return pf_check(cx);
}

static pf_status run_pointwise(pf_ctx *cx, pf_call *call)
{
    (void)cx;
    const pointwise_state *state = call->state;
    pfk_matmul_run(&state->cpu, &state->matmul, call->in[CONV_FILTER].data, call->in[CONV_INPUT].data,
                   call->out[0].data, call->workspace);
    return PF_OK;
}

static pf_status accept_depthwise(pf_ctx *cx, pf_op op)
{
    if (accept_planar(cx, op))
        return PF_SKIPPED;
    pf_type filter = pf_operand_type(cx, op, CONV_FILTER);
    bool depthwise = filter.dims[1] == 1 && filter.dims[0] == pf_attr_int(cx, op, "groups") &&
                     size_product(&filter, 2, 4) <= PFK_PLANAR_MOST_TAPS &&
                     is_at_most(cx, op, "strides", LARGEST_STEP) &&
                     is_at_most(cx, op, "dilations", LARGEST_STEP);
    return depthwise ? PF_OK : pf_skip(cx, "it is not a small depthwise convolution");
}

static pf_status reshape_depthwise(pf_ctx *cx, pf_call *call)
{
    depthwise_state *state = call->state;
    window shape;
    if (conv_window(cx, call->op, &shape))
        return PF_FAILED;
    pfk_conv conv = describe_plain_conv(cx, call->op);
    state->conv = (pfk_planar_depthwise){conv.groups, conv.vertical, conv.horizontal, extent_of(&shape)};
    call->workspace_size =
        result_is_empty(call) ? 0 : pfk_planar_depthwise_workspace_size(&state->cpu, &state->conv);
    return PF_OK;
}

static pf_status run_depthwise(pf_ctx *cx, pf_call *call)
{
    (void)cx;
    const depthwise_state *state = call->state;
    if (!result_is_empty(call))
        pfk_planar_depthwise_run(&state->cpu, &state->conv, call->in[CONV_INPUT].data,
                                 call->in[CONV_FILTER].data, call->out[0].data, call->workspace);
    return PF_OK;
}

// clang-format off
#define LOWERING(name, kind) \
    {TUNED(name, kind##_state), .accept = accept_##kind, .create = choose_cpu, .reshape = reshape_##kind, .run = run_##kind}
// clang-format on

void add_planar_convolutions(pf_ctx *cx)
{
    static const pf_lowering LOWERINGS[] = {LOWERING("conv2d", pointwise), LOWERING("conv2d", depthwise),
                                            LOWERING("depthwise_conv2d", depthwise)};
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
