/* Fused linear layers, as convolutions with one tap. */
#include "gemm.h"
#include "kit/lowering/dense_views.h"
#include "kit/tuned/fused_linear.h"
#include "kit/tuned/weights.h"

static float *transposed_on_gpu(pf_ctx *cx, const pf_call *call, pf_tensor matrix)
{
    pfk_view from = pfk_view_move_last(view_of(&matrix), 0);
    pf_tensor turned = {matrix.type, pf_cuda_of(cx)->allocate(cx, call, pf_byte_count(&matrix.type))};
    pfg_queue queue = queue_of(call);
    if (matrix.data && turned.data)
        pfg_copy(&queue, from, view_shaped(&turned, 2, from.dims));
    pf_cuda_of(cx)->release(call, matrix.data);
    check_queue(cx, &queue);
    return turned.data;
}

static pf_status create(pf_ctx *cx, pf_call *call)
{
    layer *state = call->state;
    pf_op op = call->op;
    read_epilogue(cx, op, &state->epilogue);
    state->constants.bias = upload_copy(cx, call, constant_floats(cx, pf_operand(cx, op, LINEAR_BIAS)),
                                        (size_t)linear_output_width(cx, op) * sizeof(float));
    pf_tensor matrix = call->in[LINEAR_WEIGHTS];
    matrix.data = upload_copy(cx, call, fused_linear_weights(cx, op), pf_byte_count(&matrix.type));
    return keep_weights(
        cx, call, pf_attr_bool(cx, op, "transpose_y") ? matrix.data : transposed_on_gpu(cx, call, matrix));
}

static pf_status reshape(pf_ctx *cx, pf_call *call)
{
    pf_type raw_result = linear_result_type(cx, call->op);
    ((layer *)call->state)->conv =
        linear_as_conv(size_product(&raw_result, 0, raw_result.rank - 1), linear_input_width(cx, call->op),
                       linear_output_width(cx, call->op));
    return pf_check(cx) ? PF_FAILED : reshape_layer(cx, call, &raw_result);
}

static pf_status fuse(pf_ctx *cx, pf_op op)
{
    return fuse_linear(cx, op, GPU_NAME);
}

void add_linear(pf_ctx *cx)
{
    static const pf_op_def OP = FUSED_LINEAR_OP(GPU_NAME ".linear");
    static const pf_lowering LOWERING = {ON_GPU(GPU_NAME ".linear", PF_SCORE_TUNED),
                                         .accept = accept_fused_linear,
                                         .create = create,
                                         .reshape = reshape,
                                         .run = run_layer,
                                         .state_size = sizeof(layer),
                                         .packed = LINEAR_CONSTANTS};
    pf_add_ops(cx, &OP, 1);
    pf_add_lowerings(cx, &LOWERING, 1);
    add_linear_fusion(cx, GPU_NAME "_fuse_linear", fuse);
}
