/* One session's state on a GPU: its stream, events, staging buffers and tuning cache. */
#ifndef HOST_CUDA_GPU_H
#define HOST_CUDA_GPU_H

#include "cuda/driver.h"
#include "exec/memory.h"

#include <pf_cuda.h>
#include <pf_exec_hooks.h>

#define GPU_FAILED "the GPU failed; CUDA_LAUNCH_BLOCKING=1 finds the op"

enum { STAGING_SLOTS = 4 };

/* Pinned memory that uploads pass through. A slot is filled piece by piece, and is free again after its
 * event. */
typedef struct {
    char *memory;
    cu_event drained[STAGING_SLOTS];
    size_t slot, used;
} staging_ring;

typedef struct shared_object {
    struct shared_object *next;
    const char *name;
    void *object;
    void (*destroy)(void *object);
} shared_object;

typedef struct {
    pf_cuda_gpu public_info; /* first, since lowerings see it */
    driver calls;
    int device;
    char name[128];
    cu_context primary;
    cu_event started, ended, produced;
    bool records;
    staging_ring staging;
    memory_pool pool; /* for lowerings */
    const pf_tuning_cache_api *tuning;
    void *tuning_cache; /* what its `open` made, or NULL */
    shared_object *shared;
} gpu;

static inline pf_status check_gpu(pf_ctx *cx, const gpu *g, cu_result result, const char *action)
{
    return check_driver(cx, &g->calls, result, action);
}

/* extension.c */
extern const pf_cuda CUDA_EXTENSION;

/* gpu.c */
pf_status gpu_open(pf_ctx *cx, const char *library, const pf_run_options *options, unsigned index,
                   void **device);
void gpu_close(void *device);
pf_status gpu_wait(pf_ctx *cx, void *device, pf_op *culprit);
/* Makes the GPU's context current, and then the thread's own again. */
void gpu_enter(void *device);
void gpu_leave(void *device);

static inline void leave_at_end_of_scope(gpu *const *g)
{
    gpu_leave(*g);
}

/* Declares the gpu `name`, whose context is current until the end of the scope. */
#define IN_GPU_CONTEXT(name, device) \
    gpu *const name __attribute__((cleanup(leave_at_end_of_scope))) = (gpu_enter(device), (device))

/* transfers.c */
void *gpu_allocate(pf_ctx *cx, void *device, size_t size);
void gpu_release(void *device, void *memory, size_t size);
void *gpu_allocate_pinned(pf_ctx *cx, void *device, size_t size);
void gpu_release_pinned(void *device, void *memory, size_t size);
pf_status open_staging(pf_ctx *cx, gpu *g);
void close_staging(gpu *g);
pf_status gpu_upload(pf_ctx *cx, void *device, void *to, const void *from, size_t size);
pf_status gpu_download(pf_ctx *cx, void *device, void *to, const void *from, size_t size);
pf_status gpu_download_now(pf_ctx *cx, void *device, void *to, const void *from, size_t size);
pf_status gpu_copy_in(pf_ctx *cx, void *device, void *to, const void *from, size_t size);

/* dlpack.c */
struct DLManagedTensor *gpu_export(pf_ctx *cx, void *device, const pf_tensor *tensor);

/* graphs.c */
void *gpu_record(pf_ctx *cx, void *device, void (*queue)(pf_ctx *cx, void *arg), void *arg);
pf_status gpu_replay(pf_ctx *cx, void *device, void *recording);
void gpu_forget(void *device, void *recording);
double gpu_time(pf_ctx *cx, const pf_call *call, bool (*queue)(void *arg), void *arg);

#endif
