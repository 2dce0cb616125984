/* cpu_tuned_conv: channels-last convolutions by constant filters, fused with the ops that follow them. */
#include "cpu/tuned/conv.h"
#include "support/shapes.h"
#include "support/tuned/epilogue.h"
#include "support/tuned/fusion.h"
#include "support/tuned/lowering.h"
#include "support/tuned/weights.h"

#include <stdlib.h>

enum { INPUT, FILTER, OUTPUT_SIZE, FACTORS, BIAS, RESIDUAL };

typedef struct {
    pfk_cpu cpu;
    pfk_conv conv;
    float *packed;
    pfk_extent extent;
    late_sum late;
} conv_state;

static bool is_transposed(pf_ctx *cx, pf_op op)
{
    return strstr(pf_op_name(cx, op), "transpose") != NULL;
}

static pf_status window_of(pf_ctx *cx, pf_op op, window *shape)
{
    return (is_transposed(cx, op) ? transposed_conv_window : conv_window)(cx, op, shape);
}

static pf_status infer(pf_ctx *cx, pf_op op)
{
    window shape;
    return window_of(cx, op, &shape) ? PF_FAILED
                                     : infer_with_residual(cx, op, window_result_type(&shape, PF_F32));
}

static int64_t output_channels(pf_ctx *cx, pf_op op)
{
    pf_type filter = pf_operand_type(cx, op, FILTER);
    return is_transposed(cx, op) ? filter.dims[1] * pf_attr_int(cx, op, "groups") : filter.dims[0];
}

/* In a transposed filter with groups, one output channel's weights do not recur at a fixed interval. */
static bool takes_factors(pf_ctx *cx, pf_op op)
{
    return !is_transposed(cx, op) || pf_attr_int(cx, op, "groups") == 1;
}

static pf_status check_product(pf_ctx *cx, pf_op op)
{
    if (!has_channels_last(cx, op))
        return pf_skip(cx, "its channels are not last");
    if (!is_packable(cx, pf_operand(cx, op, FILTER), 4))
        return pf_skip(cx, "its filter is not a float32 constant");
    if (pf_operand_type(cx, op, FILTER).dims[0] % pf_attr_int(cx, op, "groups"))
        return pf_skip(cx, "its filter cannot be split into its groups");
    return accept_float_input(cx, op);
}

static pf_status fuse(pf_ctx *cx, pf_op op)
{
    if (check_product(cx, op))
        return PF_SKIPPED;
    fusion f = fusion_from(op);
    absorb_channel_arithmetic(cx, &f, output_channels(cx, op), takes_factors(cx, op));
    absorb_residual(cx, &f);
    absorb_epilogue(cx, &f);
    return replace_fused(cx, &f, is_transposed(cx, op) ? "cpu.conv_transpose" : "cpu.conv", FACTORS);
}

static pf_status accept(pf_ctx *cx, pf_op op)
{
    pf_value factors = pf_operand(cx, op, FACTORS);
    if (factors.id && !takes_factors(cx, op))
        return pf_skip(cx, "it has both groups and factors");
    if (check_product(cx, op))
        return PF_SKIPPED;
    return accept_layer_constants(cx, factors, pf_operand(cx, op, BIAS), output_channels(cx, op));
}

/* Does not look at the input, whose sizes need not fit in a branch that never runs. */
static pfk_conv describe(pf_ctx *cx, pf_op op)
{
    pf_type filter = pf_operand_type(cx, op, FILTER);
    const int64_t *strides = pf_attr_ints(cx, op, "strides").at,
                  *dilations = pf_attr_ints(cx, op, "dilations").at;
    bool dilates = !pf_attr_is(cx, op, "padding_algorithm", "SAME"); /* as in Paddle */
    pfk_conv conv = {.outputs = output_channels(cx, op),
                     .groups = pf_attr_int(cx, op, "groups"),
                     .vertical = {filter.dims[2], strides[0], dilates ? dilations[0] : 1},
                     .horizontal = {filter.dims[3], strides[1], dilates ? dilations[1] : 1},
                     .transposed = is_transposed(cx, op)};
    conv.inputs = conv.transposed ? (size_t)filter.dims[0] : filter.dims[1] * conv.groups;
    read_epilogue(cx, op, &conv.epilogue);
    return conv;
}

static pf_status create(pf_ctx *cx, pf_call *call)
{
    conv_state *state = call->state;
    if (choose_cpu(cx, call))
        return PF_FAILED;
    state->conv = describe(cx, call->op);
    size_t run = size_product(&call->in[FILTER].type, state->conv.transposed ? 2 : 1, 4);
    const float *filter =
        scaled_floats(cx, pf_operand(cx, call->op, FILTER), pf_operand(cx, call->op, FACTORS), run);
    const float *bias = constant_floats(cx, pf_operand(cx, call->op, BIAS));
    state->packed = allocate_packed(cx, pfk_conv_packed_size(&state->cpu, &state->conv));
    if (!pf_check(cx))
        pfk_conv_pack(&state->cpu, &state->conv, filter, bias, state->packed);
    return pf_check(cx);
}

static pf_status reshape(pf_ctx *cx, pf_call *call)
{
    conv_state *state = call->state;
    window shape;
    if (window_of(cx, call->op, &shape))
        return PF_FAILED;
    pf_type product = window_result_type(&shape, PF_F32);
    state->extent = extent_of(&shape);
    call->workspace_size = pfk_conv_workspace_size(&state->cpu, &state->conv, &state->extent);
    state->late = plan_late_sum(call, &product, &call->in[RESIDUAL]);
    return PF_OK;
}

static pf_status run(pf_ctx *cx, pf_call *call)
{
    (void)cx;
    const conv_state *state = call->state;
    pfk_conv conv = state->conv;
    pfk_conv_buffers buffers = {call->in[INPUT].data, state->packed, floats_of(&call->in[RESIDUAL]),
                                product_memory(call, &state->late), call->workspace};
    if (state->late.needed) {
        conv.epilogue = (pfk_epilogue){0};
        buffers.residual = NULL;
    }
    pfk_conv_run(&state->cpu, &conv, &state->extent, &buffers);
    add_late(call, &state->late, &call->in[RESIDUAL], &state->conv.epilogue);
    return PF_OK;
}

static void destroy(void *state)
{
    free(((conv_state *)state)->packed);
}

// clang-format off
#define SIGNATURE \
    "x, filter, output_size?, factors?, bias?, residual? -> out {strides: ints = [1, 1], paddings: ints = [0, 0]," \
    " padding_algorithm: string = \"EXPLICIT\", data_format: string, dilations: ints = [1, 1], groups: int = 1," \
    " output_padding: ints = [], " EPILOGUE_SIGNATURE "}"
#define LOWERING(name) \
    {TUNED(name, conv_state), .accept = accept, .create = create, .reshape = reshape, .run = run, .destroy = destroy, \
     .in_place = 1 << RESIDUAL, .packed = 1 << FILTER | 1 << FACTORS | 1 << BIAS}
// clang-format on

PF_PLUGIN(cx)
{
    static const pf_op_def OPS[] = {{"cpu.conv", SIGNATURE, infer}, {"cpu.conv_transpose", SIGNATURE, infer}};
    static const pf_lowering LOWERINGS[] = {LOWERING("cpu.conv"), LOWERING("cpu.conv_transpose")};
    static const char *const CONVOLUTIONS[] = {"conv2d", "depthwise_conv2d", "conv2d_transpose",
                                               "depthwise_conv2d_transpose"};
    pf_add_ops(cx, OPS, PF_COUNT(OPS));
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
    for (size_t i = 0; i < PF_COUNT(CONVOLUTIONS); i++)
        pf_add_pattern(cx, "cpu_fuse_conv", CONVOLUTIONS[i], fuse);
}
