/* Convolutions: the fused ones, whose filters are packed once, and the plain ones that no pass could fuse. */
#include "gemm.h"
#include "kit/tuned/fused_conv.h"
#include "kit/tuned/weights.h"

static pf_status create_fused(pf_ctx *cx, pf_call *call)
{
    layer *state = call->state;
    window shape = fused_conv_window(cx, call->op);
    state->conv = (pfg_conv){gpu_window_of(&shape), shape.groups, is_transposed_conv(cx, call->op)};
    read_epilogue(cx, call->op, &state->epilogue);
    size_t size = pf_byte_count(&call->in[CONV_FILTER].type);
    state->constants.bias = upload_copy(cx, call, constant_floats(cx, pf_operand(cx, call->op, CONV_BIAS)),
                                        (size_t)shape.out_channels * sizeof(float));
    float *packed = pf_cuda_of(cx)->allocate(cx, call, size),
          *filter = upload_copy(cx, call, fused_conv_filter(cx, call->op), size);
    pfg_queue queue = queue_of(call);
    if (packed && filter)
        pfg_conv_pack(&queue, &state->conv, filter, packed);
    pf_cuda_of(cx)->release(call, filter);
    return check_queue(cx, &queue) ? PF_FAILED : keep_weights(cx, call, packed);
}

static pf_status reshape(pf_ctx *cx, pf_call *call)
{
    window shape;
    if (any_conv_window(cx, call->op, &shape))
        return PF_FAILED;
    ((layer *)call->state)->conv =
        (pfg_conv){gpu_window_of(&shape), shape.groups, is_transposed_conv(cx, call->op)};
    pf_type raw_result = window_result_type(&shape, PF_F32);
    return reshape_layer(cx, call, &raw_result);
}

static pf_status accept_plain(pf_ctx *cx, pf_op op)
{
    pf_type filter = pf_operand_type(cx, op, CONV_FILTER);
    return filter.dtype == PF_F32 ? accept_float_input(cx, op) : pf_skip(cx, "its filter is not float32");
}

static pf_status fuse(pf_ctx *cx, pf_op op)
{
    return fuse_conv(cx, op, GPU_NAME);
}

// clang-format off
#define CONV(name) \
    ON_GPU(name, PF_SCORE_TUNED), .reshape = reshape, .run = run_layer, .state_size = sizeof(layer), .on_host = 1 << CONV_OUTPUT_SIZE
#define FUSED(name) {CONV(GPU_NAME name), .accept = accept_fused_conv, .create = create_fused, .packed = CONV_CONSTANTS}
#define PLAIN(name) {CONV(name), .accept = accept_plain}

static const pf_lowering LOWERINGS[] = {
    FUSED(".conv"), FUSED(".conv_transpose"),
    PLAIN("conv2d"), PLAIN("depthwise_conv2d"), PLAIN("conv3d"),
    PLAIN("conv2d_transpose"), PLAIN("depthwise_conv2d_transpose"), PLAIN("conv3d_transpose"),
};
// clang-format on

void add_convolutions(pf_ctx *cx)
{
    static const pf_op_def OPS[] = {FUSED_CONV_OP(GPU_NAME ".conv"),
                                    FUSED_CONV_OP(GPU_NAME ".conv_transpose")};
    pf_add_ops(cx, OPS, PF_COUNT(OPS));
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
    add_conv_fusion(cx, GPU_NAME "_fuse_conv", fuse);
}
