/* cuda_device: an NVIDIA GPU as a device. The host does the work, so this needs no CUDA Toolkit. */
#include "build_info.h"

#include <pf_cuda.h>

/* A runtime works on any driver of its major version, but its PTX only on one that is as new as itself. */
static pf_status check_driver_version(pf_ctx *cx, const pf_cuda_gpu *gpu)
{
    const build_info *built = pf_extension(cx, BUILD_INFO_EXTENSION);
    if (!built)
        return pf_check(cx);
    bool compiles_ptx = gpu->capability / 10 > *built->newest_capability / 10;
    int needed = compiles_ptx ? *built->runtime_version : *built->runtime_version / 1000 * 1000;
    if (gpu->driver_version >= needed)
        return PF_OK;
    return pf_fail(
        cx,
        "the NVIDIA driver is for CUDA %d.%d, and on %s these kernels need one for CUDA %d.%d or later; "
        "update the driver, or build Passforge with an older CUDA Toolkit",
        gpu->driver_version / 1000, gpu->driver_version % 1000 / 10, gpu->name, needed / 1000,
        needed % 1000 / 10);
}

static pf_status open_gpu(pf_ctx *cx, const pf_run_options *options, unsigned index, void **device)
{
    const char *precision = pf_device_option_string(cx, GPU_NAME, "precision");
    if (strcmp(precision, "f32") != 0 && strcmp(precision, "fp16") != 0 && strcmp(precision, "bf16") != 0)
        return pf_fail(cx, "its precision is f32, fp16 or bf16, not '%s'", precision);
    if (pf_cuda_of(cx)->open(cx, GPU_DRIVER, options, index, device))
        return PF_FAILED;
    const pf_cuda_gpu *gpu = *device;
    if (strcmp(precision, "bf16") == 0 && gpu->capability < 80)
        return pf_fail(cx, "the tensor cores of %s lack bf16; use fp16", gpu->name);
    return check_driver_version(cx, gpu);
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
