/* pf_cuda.h: the host's CUDA runtime, for plugins that lower ops to an NVIDIA GPU. C11, and valid C++.
 *
 * A lowering for the device "cuda" finds its operands, results and workspace in the GPU's memory, and queues
 * its kernels on pf_cuda_gpu_of(call)->stream. The GPU's primary context is current, so the CUDA runtime,
 * cuBLAS and cuDNN work as usual. A `replayable` lowering's `run` may be called while the stream is being
 * captured. The rules at the top of pf.h hold here too. */
#ifndef PF_CUDA_H
#define PF_CUDA_H

#include "pf.h"

#ifdef __cplusplus
extern "C" {
#endif

#define PF_CUDA_EXTENSION "cuda/1"
#define PF_CUDA_SCRATCH_SIZE (32 << 10)

/* Where a kernel reports an index that is out of range. The run then fails, naming the op. */
typedef struct {
    uint32_t op; /* the call's op.id; the first kernel to swap it for 0 fills in the rest */
    int64_t index, size;
    const char *problem; /* Since 1.1. NULL, or a lasting text on the host: another fault, of item `index`. */
} pf_cuda_fault;

typedef struct {
    struct CUstream_st *stream; /* a cudaStream_t or CUstream */
    const char *name;
    int capability; /* 90 for 9.0 */
    int multiprocessors;
    bool tf32;            /* the user allows it */
    bool times;           /* kernels may be chosen by timing; if not, choose the same ones every time */
    pf_cuda_fault *fault; /* an address that kernels can use */
    /* Since 1.1. */
    int driver_version; /* the latest CUDA that it supports: 13000 for 13.0 */
    void *scratch;      /* PF_CUDA_SCRATCH_SIZE bytes of the GPU's memory, which any other op may overwrite */
} pf_cuda_gpu;

/* Slots are appended, never moved or removed. */
typedef struct {
    uint32_t size;
    /* All of a device but its name, pipeline and `open`, which is a call to the next slot. */
    const pf_device *device;
    /* `driver` is a library with the driver's API; NULL is the installed driver. */
    pf_status (*open)(pf_ctx *cx, const char *driver, const pf_run_options *options, unsigned index,
                      void **device);

    /* Not for a replayable `run`. Pooled, 256-byte aligned memory, which lasts until it is released or the
     * session ends. NULL, with the context failed, if there is none. */
    void *(*allocate)(pf_ctx *cx, const pf_call *call, size_t size);
    /* Work that is already on the stream may still use the memory. */
    void (*release)(const pf_call *call, void *memory);
    /* Queues a copy through pinned memory. It has done with `from` when it returns. */
    pf_status (*upload)(pf_ctx *cx, const pf_call *call, void *to, const void *from, size_t size);

    /* For reshape: the microseconds that the work which `queue` queues takes when replayed. Infinite if
     * `queue` returns false. Work that cannot be captured is timed as plain launches. */
    double (*time)(pf_ctx *cx, const pf_call *call, bool (*queue)(void *arg), void *arg);
    /* Choices that last from one process to the next, for each kind of GPU. Neither text may have a tab or a
     * line break. `recall` gives NULL if there is none; what it gives may be stale, so check it. */
    const char *(*recall)(const pf_call *call, const char *question);
    void (*remember)(pf_ctx *cx, const pf_call *call, const char *question, const char *answer);

    /* A place, NULL at first, for something that a session's lowerings share, such as a library's handle.
     * `name` is kept. `destroy` is given what is there when the session ends, unless that is NULL. */
    void **(*shared)(pf_ctx *cx, const pf_call *call, const char *name, void (*destroy)(void *thing));

    /* Since 1.1. Not for a replayable `run`. Waits for the stream and copies to ordinary memory, such as the
     * size of a result that depends on data. */
    pf_status (*download)(pf_ctx *cx, const pf_call *call, void *to, const void *from, size_t size);
} pf_cuda;

/* NULL in a host without the extension. */
static inline const pf_cuda *pf_cuda_of(pf_ctx *cx)
{
    return (const pf_cuda *)pf_extension(cx, PF_CUDA_EXTENSION);
}

/* Lives as long as the session. */
static inline const pf_cuda_gpu *pf_cuda_gpu_of(const pf_call *call)
{
    return (const pf_cuda_gpu *)call->device;
}

#ifdef __cplusplus
}
#endif
#endif
