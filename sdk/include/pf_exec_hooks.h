/* pf_exec_hooks.h: the extensions through which the executor asks plugins for policy. C11, and valid C++.
 * Since ABI 1.1. The rules at the top of pf.h hold here too.
 *
 * Only a plugin that provides one needs this header. The bundled providers are `device_placement`,
 * `expand_ops` and `tuning_cache`. Slots are appended, never moved or removed. */
#ifndef PF_EXEC_HOOKS_H
#define PF_EXEC_HOOKS_H

#include "pf.h"

/* Called for a device with its own memory, once each op has its highest-scoring lowering. Without it, every
 * op that the device can run stays there. */
#define PF_PLACEMENT_EXTENSION "pf.placement/1"

/* What an op does with an operand's elements. A view, a branch, a loop and a yield forward them. */
typedef enum { PF_READ_NOWHERE, PF_READ_ON_HOST, PF_READ_ON_DEVICE, PF_FORWARDED } pf_operand_access;

/* The host's calls on the plan being made. They are valid only during `refine`. */
typedef struct {
    uint32_t size;
    /* NULL for a structural op, and for one that cannot run. */
    const pf_lowering *(*lowering)(pf_ctx *cx, pf_op op);
    bool (*in_device_memory)(pf_ctx *cx, pf_op op);
    pf_operand_access (*access)(pf_ctx *cx, pf_op op, size_t operand);
    /* Does nothing unless the op is in device memory, and the CPU has a lowering for it. `reason` is kept. */
    void (*move_to_cpu)(pf_ctx *cx, pf_op op, const char *reason);
} pf_placer;

typedef struct {
    uint32_t size;
    /* The prepared graph is current, and read-only. */
    void (*refine)(pf_ctx *cx, const pf_placer *placer);
} pf_placement_api;

/* Asked about an op that no lowering for the CPU accepts. Without it, such an op cannot run. */
#define PF_FALLBACK_EXTENSION "pf.fallback/1"

typedef struct {
    uint32_t size;
    /* Whether the op has a decomposition. */
    bool (*accepts)(pf_ctx *cx, pf_op op);
    /* A lowering's `run` that evaluates the decomposition. */
    pf_call_fn run;
} pf_fallback_api;

/* The slots `recall` and `remember` of pf_cuda.h forward to this. Without it, kernels are timed every time.
 */
#define PF_TUNING_CACHE_EXTENSION "pf.tuning_cache/1"

typedef struct {
    uint32_t size;
    /* The cache of one session, for that kind of GPU and driver. NULL on failure. */
    void *(*open)(pf_ctx *cx, const char *gpu, int driver_version);
    void (*close)(void *cache);
    /* An answer lives until the cache is closed. */
    const char *(*recall)(const void *cache, const char *question);
    void (*remember)(pf_ctx *cx, void *cache, const char *question, const char *answer);
} pf_tuning_cache_api;

#endif
