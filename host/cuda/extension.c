/* Offers the CUDA runtime to plugins. */
#include "cuda/gpu.h"
#include "exec/session.h"

static void *allocate(pf_ctx *cx, const pf_call *call, size_t size)
{
    return memory_take(cx, &((gpu *)call->device)->pool, size);
}

/* All work is on one stream, so whatever uses the memory next comes after what used it last. */
static void release(const pf_call *call, void *memory)
{
    memory_drop(&((gpu *)call->device)->pool, memory);
}

static pf_status upload(pf_ctx *cx, const pf_call *call, void *to, const void *from, size_t size)
{
    return gpu_upload(cx, call->device, to, from, size);
}

static const char *recall(const pf_call *call, const char *question)
{
    const gpu *g = call->device;
    return g->tuning_cache ? g->tuning->recall(g->tuning_cache, question) : NULL;
}

static void remember(pf_ctx *cx, const pf_call *call, const char *question, const char *answer)
{
    const gpu *g = call->device;
    if (g->tuning_cache)
        g->tuning->remember(cx, g->tuning_cache, question, answer);
}

static void **shared(pf_ctx *cx, const pf_call *call, const char *name, void (*destroy)(void *object))
{
    gpu *g = call->device;
    shared_object *found = g->shared;
    while (found && strcmp(found->name, name) != 0)
        found = found->next;
    if (!found && (found = heap_alloc(cx, 1, sizeof *found))) {
        *found = (shared_object){g->shared, name, NULL, destroy};
        g->shared = found;
    }
    return found ? &found->object : NULL;
}

static pf_status download(pf_ctx *cx, const pf_call *call, void *to, const void *from, size_t size)
{
    pf_traffic *traffic = &host(cx)->session->info.traffic;
    traffic->downloads++;
    traffic->downloaded_bytes += size;
    traffic->waits++;
    return gpu_download_now(cx, call->device, to, from, size);
}

static const pf_device DEVICE = {.allocate = gpu_allocate,
                                 .release = gpu_release,
                                 .upload = gpu_upload,
                                 .download = gpu_download,
                                 .enter = gpu_enter,
                                 .close = gpu_close,
                                 .wait = gpu_wait,
                                 .allocate_pinned = gpu_allocate_pinned,
                                 .release_pinned = gpu_release_pinned,
                                 .record = gpu_record,
                                 .replay = gpu_replay,
                                 .forget = gpu_forget,
                                 .leave = gpu_leave,
                                 .copy_in = gpu_copy_in};

const pf_cuda CUDA_EXTENSION = {sizeof CUDA_EXTENSION,
                                &DEVICE,
                                gpu_open,
                                allocate,
                                release,
                                upload,
                                gpu_time,
                                recall,
                                remember,
                                shared,
                                download};
