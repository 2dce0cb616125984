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
    gpu *g = gpu_enter(device);
    cu_address memory = 0;
    return was_allocated(cx, g, g->calls.cuMemAlloc_v2(&memory, size)) ? (void *)(uintptr_t)memory : NULL;
}

void gpu_release(void *device, void *memory, size_t size)
{
    (void)size;
    gpu *g = gpu_enter(device);
    g->calls.cuStreamSynchronize(g->public_info.stream);
    g->calls.cuMemFree_v2((uintptr_t)memory);
}

void *gpu_allocate_pinned(pf_ctx *cx, void *device, size_t size)
{
    gpu *g = gpu_enter(device);
    void *memory = NULL;
    return was_allocated(cx, g, g->calls.cuMemHostAlloc(&memory, size, DRIVER_HOST_MAPPED)) ? memory : NULL;
}

void gpu_release_pinned(void *device, void *memory, size_t size)
{
    (void)size;
    if (memory)
        gpu_enter(device)->calls.cuMemFreeHost(memory);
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
    gpu *g = gpu_enter(device);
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
    gpu *g = gpu_enter(device);
    return check_gpu(cx, g, g->calls.cuMemcpyDtoHAsync_v2(to, (uintptr_t)from, size, g->public_info.stream),
                     "cannot copy from the GPU");
}
