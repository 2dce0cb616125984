/* cuda_device: an NVIDIA GPU as a device. The host does the work, so this needs no CUDA Toolkit. */
#include <pf_cuda.h>

static pf_status open_gpu(pf_ctx *cx, const pf_run_options *options, unsigned index, void **device)
{
    return pf_cuda_of(cx)->open(cx, GPU_DRIVER, options, index, device);
}

PF_PLUGIN(cx)
{
    if (!pf_cuda_of(cx)) {
        pf_fail(cx, "the host lacks the extension " PF_CUDA_EXTENSION);
        return;
    }
    pf_device device = *pf_cuda_of(cx)->device;
    device.name = device.pipeline = GPU_NAME;
    device.open = open_gpu;
    pf_add_device(cx, &device);
}
