/* gap_cuda: the op gap on the GPU. The host places the tensors, and replays the launch in a CUDA graph. */
#include <pf_cuda.h>

constexpr int WARP = 32;

static __global__ void average_planes(const float *x, int64_t pixels, float *out)
{
    float sum = 0;
    for (int64_t i = threadIdx.x; i < pixels; i += WARP)
        sum += x[blockIdx.x * pixels + i];
    for (int distance = WARP / 2; distance; distance /= 2)
        sum += __shfl_down_sync(~0U, sum, distance);
    if (threadIdx.x == 0)
        out[blockIdx.x] = sum / pixels;
}

static pf_status accept_float32(pf_ctx *cx, pf_op op)
{
    return pf_operand_type(cx, op, 0).dtype == PF_F32 ? PF_OK : pf_skip(cx, "it takes only float32");
}

static pf_status run_gap(pf_ctx *cx, pf_call *call)
{
    const pf_tensor &x = call->in[0], &out = call->out[0];
    const int64_t planes = pf_element_count(&out.type);
    if (planes > INT32_MAX)
        return pf_fail(cx, "it has too many planes for one launch");
    if (planes)
        average_planes<<<planes, WARP, 0, pf_cuda_gpu_of(call)->stream>>>(static_cast<const float *>(x.data),
                                                                          x.type.dims[2] * x.type.dims[3],
                                                                          static_cast<float *>(out.data));
    const cudaError_t launched = cudaGetLastError();
    return launched == cudaSuccess ? PF_OK : pf_fail(cx, "%s", cudaGetErrorString(launched));
}

PF_PLUGIN(cx)
{
    pf_lowering lowering = {"gap", "cuda", PF_SCORE_TUNED, accept_float32};
    lowering.run = run_gap;
    lowering.replayable = true;
    pf_add_lowerings(cx, &lowering, 1);
}
