/* Opens a GPU for a session, waits for it, and closes it. */
#include "cuda/gpu.h"

#include <inttypes.h>

enum { OLDEST_CAPABILITY = 75 };

static bool is_set_to(const char *variable, const char *value)
{
    const char *given = getenv(variable);
    return given && strcmp(given, value) == 0;
}

static pf_status choose_device(pf_ctx *cx, gpu *g, unsigned index)
{
    const driver *cu = &g->calls;
    const char *action = "cannot ask about the GPU";
    int count = 0, major = 0, minor = 0;
    if (check_gpu(cx, g, cu->cuDeviceGetCount(&count), action))
        return PF_FAILED;
    if (index >= (unsigned)count)
        return pf_fail(cx, "there is no GPU %u: the driver shows %d, counted from 0", index, count);
    check_gpu(cx, g, cu->cuDeviceGet(&g->device, (int)index), action);
    check_gpu(cx, g, cu->cuDriverGetVersion(&g->public_info.driver_version), action);
    check_gpu(cx, g, cu->cuDeviceGetName(g->name, sizeof g->name - 1, g->device), action);
    check_gpu(cx, g, cu->cuDeviceGetAttribute(&major, DRIVER_CAPABILITY_MAJOR, g->device), action);
    check_gpu(cx, g, cu->cuDeviceGetAttribute(&minor, DRIVER_CAPABILITY_MINOR, g->device), action);
    check_gpu(cx, g,
              cu->cuDeviceGetAttribute(&g->public_info.multiprocessors, DRIVER_MULTIPROCESSORS, g->device),
              action);
    g->public_info.name = g->name;
    g->public_info.capability = 10 * major + minor;
    if (g->public_info.capability < OLDEST_CAPABILITY)
        pf_fail(cx, "%s has compute capability %d.%d, and 7.5 is the least", g->name, major, minor);
    return pf_check(cx);
}

static pf_status start_stream(pf_ctx *cx, gpu *g)
{
    const driver *cu = &g->calls;
    const char *action = "cannot set up the GPU";
    check_gpu(cx, g, cu->cuStreamCreate(&g->public_info.stream, DRIVER_STREAM_NON_BLOCKING), action);
    check_gpu(cx, g, cu->cuEventCreate(&g->started, 0), action);
    check_gpu(cx, g, cu->cuEventCreate(&g->ended, 0), action);
    check_gpu(cx, g, cu->cuEventCreate(&g->produced, DRIVER_EVENT_UNTIMED), action);
    g->public_info.scratch = checked(cx, gpu_allocate(cx, g, PF_CUDA_SCRATCH_SIZE));
    /* In the host's memory, so that looking at it after each wait costs no copy. */
    g->public_info.fault = checked(cx, gpu_allocate_pinned(cx, g, sizeof *g->public_info.fault));
    if (g->public_info.fault)
        *g->public_info.fault = (pf_cuda_fault){0};
    return pf_check(cx);
}

pf_status gpu_open(pf_ctx *cx, const char *library, const pf_run_options *options, unsigned index,
                   void **device)
{
    gpu *made = *device = heap_alloc(cx, 1, sizeof *made);
    if (!made || open_driver(cx, library, &made->calls) || choose_device(cx, made, index) ||
        check_gpu(cx, made, made->calls.cuDevicePrimaryCtxRetain(&made->primary, made->device),
                  "cannot set up the GPU"))
        return PF_FAILED;
    IN_GPU_CONTEXT(g, made);
    if (start_stream(cx, g))
        return PF_FAILED;
    g->public_info.tf32 = options->tf32;
    /* Users ask for blocking launches to find the kernel at fault, which a graph would hide. */
    g->records = !is_set_to("CUDA_LAUNCH_BLOCKING", "1");
    g->public_info.times = !is_set_to("PASSFORGE_CUDA_TUNE", "0");
    g->pool = memory_of(CUDA_EXTENSION.device, g);
    g->pool.name = g->name;
    g->tuning = pf_extension(cx, PF_TUNING_CACHE_EXTENSION);
    g->tuning_cache = g->tuning ? g->tuning->open(cx, g->name, g->public_info.driver_version) : NULL;
    return open_staging(cx, g);
}

void gpu_enter(void *device)
{
    const gpu *g = device;
    if (g->primary)
        g->calls.cuCtxPushCurrent_v2(g->primary);
}

void gpu_leave(void *device)
{
    const gpu *g = device;
    if (g->primary)
        g->calls.cuCtxPopCurrent_v2(&(cu_context){0});
}

pf_status gpu_wait(pf_ctx *cx, void *device, pf_op *culprit)
{
    IN_GPU_CONTEXT(g, device);
    cu_result result = g->calls.cuStreamSynchronize(g->public_info.stream);
    pf_cuda_fault fault = *g->public_info.fault;
    if (!fault.op)
        return check_gpu(cx, g, result, GPU_FAILED);
    *g->public_info.fault = (pf_cuda_fault){0};
    culprit->id = fault.op;
    if (fault.problem)
        return pf_fail(cx, "%s (number %" PRId64 ")", fault.problem, fault.index);
    return pf_fail(cx, "index %" PRId64 " is outside an axis of size %" PRId64, fault.index, fault.size);
}

/* The primary context stays, since the CUDA runtime and libraries keep code loaded in it. */
static void free_resources(void *device)
{
    IN_GPU_CONTEXT(g, device);
    const driver *cu = &g->calls;
    if (g->public_info.stream)
        cu->cuStreamSynchronize(g->public_info.stream);
    while (g->shared) {
        shared_object *first = g->shared;
        g->shared = first->next;
        if (first->object && first->destroy)
            first->destroy(first->object);
        free(first);
    }
    memory_free(&g->pool);
    close_staging(g);
    gpu_release_pinned(g, g->public_info.fault, 0);
    if (g->public_info.scratch)
        gpu_release(g, g->public_info.scratch, 0);
    const cu_event events[] = {g->started, g->ended, g->produced};
    for (size_t i = 0; i < PF_COUNT(events); i++)
        if (events[i])
            cu->cuEventDestroy_v2(events[i]);
    if (g->public_info.stream)
        cu->cuStreamDestroy_v2(g->public_info.stream);
}

void gpu_close(void *device)
{
    gpu *g = device;
    if (g->primary)
        free_resources(g);
    if (g->tuning_cache)
        g->tuning->close(g->tuning_cache);
    free(g);
}
