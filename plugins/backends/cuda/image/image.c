/* cuda_image: pooling, resizing and grid sampling on the GPU. */
#include "gpu.h"
#include "kit/lowering/volumes.h"
#include "kit/tuned/fused_resize.h"

typedef struct {
    pfg_window window;
    pfk_ref_pooling how;
} pool_state;

typedef struct {
    pfg_window window;
    pfk_ref_resizing how;
    late_sum late;
} resize_state;

static pf_status reshape_pool(pf_ctx *cx, pf_call *call)
{
    pool_state *state = call->state;
    window shape;
    if (pool_window(cx, call->op, &shape))
        return PF_FAILED;
    *state = (pool_state){gpu_window_of(&shape), pooling_of(cx, call->op, &shape)};
    call->workspace_size = pfg_pool_workspace_size(&state->window, &state->how);
    return pf_check(cx);
}

static pf_status run_pool(pf_ctx *cx, pf_call *call)
{
    const pool_state *state = call->state;
    pfg_queue queue = queue_of(call);
    pfg_pool(&queue, &state->window, &state->how, call->in[0].data, call->out[0].data, call->workspace);
    return check_queue(cx, &queue);
}

static pf_status reshape_resize(pf_ctx *cx, pf_call *call)
{
    window shape;
    if (resize_window(cx, call->op, &shape))
        return PF_FAILED;
    pf_type raw_result = window_result_type(&shape, PF_F32);
    *(resize_state *)call->state = (resize_state){gpu_window_of(&shape), resizing_of(cx, call->op, &shape),
                                                  plan_late_sum(call, &raw_result, resize_residual(call))};
    return pf_check(cx);
}

static pf_status run_resize(pf_ctx *cx, pf_call *call)
{
    const resize_state *state = call->state;
    pfg_queue queue = queue_of(call);
    pfg_resize(&queue, &state->window, &state->how, call->in[0].data,
               state->late.needed ? NULL : floats_of(resize_residual(call)),
               raw_result_memory(call, &state->late));
    queue_late_sum(&queue, call, &state->late, resize_residual(call), &(pfk_epilogue){0});
    return check_queue(cx, &queue);
}

static pf_status run_grid_sample(pf_ctx *cx, pf_call *call)
{
    if (!pf_element_count(&call->out[0].type))
        return PF_OK;
    pfg_queue queue = queue_of(call);
    pfk_grid_sampling how = grid_sampling_of(cx, call);
    pfg_grid_sample(&queue, call->in[0].type.dims[0], &how);
    return check_queue(cx, &queue);
}

static pf_status fuse(pf_ctx *cx, pf_op op)
{
    return fuse_resize(cx, op, GPU_NAME);
}

// clang-format off
#define POOL(name) \
    {ON_GPU(name, PF_SCORE_TUNED), .accept = accept_float_input, .reshape = reshape_pool, .run = run_pool, \
     .state_size = sizeof(pool_state), .on_host = 2}
#define RESIZE(name) \
    {ON_GPU(name, PF_SCORE_TUNED), .accept = accept_float_input, .reshape = reshape_resize, .run = run_resize, \
     .state_size = sizeof(resize_state), .on_host = 2 | 4 | 8, .in_place = 1 << RESIZE_RESIDUAL}

static const pf_lowering LOWERINGS[] = {
    POOL("pool2d"), POOL("pool3d"),
    RESIZE("nearest_interp"), RESIZE("linear_interp"), RESIZE("bilinear_interp"), RESIZE("trilinear_interp"),
    RESIZE(GPU_NAME ".nearest_add"), RESIZE(GPU_NAME ".bilinear_add"),
    {ON_GPU("grid_sample", PF_SCORE_TUNED), .accept = accept_float_operands, .run = run_grid_sample},
};
// clang-format on

PF_PLUGIN(cx)
{
    static const pf_op_def OPS[] = {{GPU_NAME ".nearest_add", FUSED_RESIZE_SIGNATURE, infer_fused_resize},
                                    {GPU_NAME ".bilinear_add", FUSED_RESIZE_SIGNATURE, infer_fused_resize}};
    pf_add_ops(cx, OPS, PF_COUNT(OPS));
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
    pf_add_pattern(cx, GPU_NAME "_fuse_resize", "nearest_interp", fuse);
    pf_add_pattern(cx, GPU_NAME "_fuse_resize", "bilinear_interp", fuse);
}
