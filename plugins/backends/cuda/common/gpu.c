/* Converts the SDK's types to the GPU kernels' types. */
#include "gpu.h"

#include "kit/lowering/reference.h"
#include "kit/lowering/volumes.h"

_Static_assert(sizeof(pfg_fault) == sizeof(pf_cuda_fault) &&
                   offsetof(pfg_fault, problem) == offsetof(pf_cuda_fault, problem),
               "kernels report faults in the host's form");
_Static_assert(PFG_SCRATCH_SIZE <= PF_CUDA_SCRATCH_SIZE, "the host gives kernels enough scratch memory");

pfg_queue queue_of(const pf_call *call)
{
    const pf_cuda_gpu *gpu = pf_cuda_gpu_of(call);
    return (pfg_queue){gpu->stream, gpu->capability, gpu->multiprocessors, gpu->tf32, (pfg_fault *)gpu->fault,
                       call->op.id, gpu->scratch};
}

pf_status check_queue(pf_ctx *cx, const pfg_queue *queue)
{
    return queue->error ? pf_fail(cx, "its kernel could not be launched: %s", queue->error) : pf_check(cx);
}

pfg_window gpu_window_of(const window *shape)
{
    return (pfg_window){shape->channels_last,
                        shape->batch,
                        shape->in_channels,
                        shape->out_channels,
                        {kernel_axis(shape, 0), kernel_axis(shape, 1), kernel_axis(shape, 2)}};
}

void *upload_copy(pf_ctx *cx, const pf_call *call, const void *bytes, size_t size)
{
    void *copy = bytes ? pf_cuda_of(cx)->allocate(cx, call, size) : NULL;
    return copy && pf_cuda_of(cx)->upload(cx, call, copy, bytes, size) == PF_OK ? copy : NULL;
}

void queue_late_sum(pfg_queue *queue, const pf_call *call, const late_sum *late, const pf_tensor *residual,
                    const pfk_epilogue *epilogue)
{
    if (late->needed)
        pfg_binary(queue, PFG_ADD, epilogue,
                   view_of(&(pf_tensor){late->raw_result, raw_result_memory(call, late)}), view_of(residual),
                   view_of(&call->out[0]));
}
