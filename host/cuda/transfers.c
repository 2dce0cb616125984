/* The GPU's memory, pinned memory, and copies between them. */
#include "cuda/gpu.h"

enum { SLOT_SIZE = 2 << 20, SMALL_PIECE = 256, TASK_SIZE = 128 << 10 };

/* The caller reports a lack of memory, and may first try for less. */
static bool was_allocated(pf_ctx *cx, const gpu *g, cu_result result)
{
    return result != DRIVER_OUT_OF_MEMORY && !check_gpu(cx, g, result, "cannot allocate memory");
}

void *gpu_allocate(pf_ctx *cx, void *device, size_t size)
{
    IN_GPU_CONTEXT(g, device);
    cu_address memory = 0;
    return was_allocated(cx, g, g->calls.cuMemAlloc_v2(&memory, size)) ? (void *)(uintptr_t)memory : NULL;
}

void gpu_release(void *device, void *memory, size_t size)
{
    (void)size;
    IN_GPU_CONTEXT(g, device);
    g->calls.cuStreamSynchronize(g->public_info.stream);
    g->calls.cuMemFree_v2((uintptr_t)memory);
}

void *gpu_allocate_pinned(pf_ctx *cx, void *device, size_t size)
{
    IN_GPU_CONTEXT(g, device);
    void *memory = NULL;
    return was_allocated(cx, g, g->calls.cuMemHostAlloc(&memory, size, DRIVER_HOST_MAPPED)) ? memory : NULL;
}

void gpu_release_pinned(void *device, void *memory, size_t size)
{
    (void)size;
    IN_GPU_CONTEXT(g, device);
    if (memory)
        g->calls.cuMemFreeHost(memory);
}

pf_status open_staging(pf_ctx *cx, gpu *g)
{
    g->staging.memory = checked(cx, gpu_allocate_pinned(cx, g, (size_t)STAGING_SLOTS * SLOT_SIZE));
    for (int i = 0; i < STAGING_SLOTS; i++)
        check_gpu(cx, g, g->calls.cuEventCreate(&g->staging.drained[i], DRIVER_EVENT_UNTIMED),
                  "cannot make an event");
    return pf_check(cx);
}

void close_staging(gpu *g)
{
    gpu_release_pinned(g, g->staging.memory, 0);
    for (int i = 0; i < STAGING_SLOTS; i++)
        if (g->staging.drained[i])
            g->calls.cuEventDestroy_v2(g->staging.drained[i]);
}

/* Returns `size` bytes of the staging ring, at most one slot. */
static char *take_staging(pf_ctx *cx, gpu *g, size_t size)
{
    staging_ring *ring = &g->staging;
    const char *action = "cannot stage a copy";
    if (ring->used + size > SLOT_SIZE) {
        check_gpu(cx, g, g->calls.cuEventRecord(ring->drained[ring->slot], g->public_info.stream), action);
        ring->slot = (ring->slot + 1) % STAGING_SLOTS;
        ring->used = 0;
        check_gpu(cx, g, g->calls.cuEventSynchronize(ring->drained[ring->slot]), action);
    }
    char *staged = ring->memory + ring->slot * SLOT_SIZE + ring->used;
    ring->used += (size + SMALL_PIECE - 1) / SMALL_PIECE * SMALL_PIECE;
    return staged;
}

typedef struct {
    char *to;
    const char *from;
    size_t size;
} piece;

static void copy_part(void *arg, size_t index, unsigned worker)
{
    (void)worker;
    const piece *p = arg;
    size_t start = index * TASK_SIZE, left = p->size - start;
    memcpy(p->to + start, p->from + start, left < TASK_SIZE ? left : TASK_SIZE);
}

/* One core copies far more slowly than the bus does, so all threads stage one piece while the previous one is
 * uploaded. */
pf_status gpu_upload(pf_ctx *cx, void *device, void *to, const void *from, size_t size)
{
    IN_GPU_CONTEXT(g, device);
    for (size_t done = 0; done < size && !pf_check(cx); done += SLOT_SIZE) {
        piece next = {NULL, (const char *)from + done, size - done < SLOT_SIZE ? size - done : SLOT_SIZE};
        next.to = take_staging(cx, g, next.size);
        pf_parallel(cx, (next.size + TASK_SIZE - 1) / TASK_SIZE, copy_part, &next);
        check_gpu(
            cx, g,
            g->calls.cuMemcpyHtoDAsync_v2((uintptr_t)to + done, next.to, next.size, g->public_info.stream),
            "cannot copy to the GPU");
    }
    return pf_check(cx);
}

pf_status gpu_download(pf_ctx *cx, void *device, void *to, const void *from, size_t size)
{
    IN_GPU_CONTEXT(g, device);
    return check_gpu(cx, g, g->calls.cuMemcpyDtoHAsync_v2(to, (uintptr_t)from, size, g->public_info.stream),
                     "cannot copy from the GPU");
}

pf_status gpu_download_now(pf_ctx *cx, void *device, void *to, const void *from, size_t size)
{
    IN_GPU_CONTEXT(g, device);
    for (size_t done = 0; done < size && !pf_check(cx); done += SLOT_SIZE) {
        size_t length = size - done < SLOT_SIZE ? size - done : SLOT_SIZE;
        char *staged = take_staging(cx, g, length);
        if (!gpu_download(cx, g, staged, (const char *)from + done, length) &&
            !check_gpu(cx, g, g->calls.cuStreamSynchronize(g->public_info.stream), GPU_FAILED))
            memcpy((char *)to + done, staged, length);
    }
    return pf_check(cx);
}

/* Our stream is non-blocking, so it would not wait by itself for what the program has on the legacy stream.
 */
pf_status gpu_copy_in(pf_ctx *cx, void *device, void *to, const void *from, size_t size)
{
    IN_GPU_CONTEXT(g, device);
    const char *action = "cannot copy within the GPU";
    cu_stream stream = g->public_info.stream;
    check_gpu(cx, g, g->calls.cuEventRecord(g->produced, DRIVER_LEGACY_STREAM), action);
    check_gpu(cx, g, g->calls.cuStreamWaitEvent(stream, g->produced, 0), action);
    return check_gpu(cx, g, g->calls.cuMemcpyDtoDAsync_v2((uintptr_t)to, (uintptr_t)from, size, stream),
                     action);
}
