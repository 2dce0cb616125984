/* pf_partition.h: for devices that compile whole subgraphs. The bundled plugin `partition` provides it.
 * Since ABI 1.1. The rules at the top of pf.h hold here too. docs/add_a_device.md is the guide.
 *
 * The device says which ops it supports. The pass `partition` moves those into ops named `region`, each of
 * which is one kernel to the executor, and the device compiles each one's body. */
#ifndef PF_PARTITION_H
#define PF_PARTITION_H

#include "pf.h"

#define PF_PARTITION_EXTENSION "pf.partition/1"
/* For pf_device.pipeline: outlines the device's regions, and prepares the other ops for the CPU. */
#define PF_PARTITION_PIPELINE "partition"
/* The op that the pass makes. Its attribute `device` names the device that compiles it. */
#define PF_REGION_OP "region"
/* The name to give a device's option for its cache folder. It is the one option that keys leave out. */
#define PF_CACHE_OPTION "cache_dir"

/* In the pf_call that a callback is given, `op` is the region, `detail` is `user_data`, and `in` and `out`
 * match the body's arguments and its yield. Constants are ops in the body, in host memory. Every value in the
 * body has its exact type. Each session has its own `state` for each region. */
typedef struct {
    uint32_t size;       /* sizeof(pf_region_compiler) */
    const char *device;  /* the name of a pf_device */
    const char *version; /* for cache keys: change it whenever compiled regions change. May be NULL. */
    const void *user_data;
    size_t min_ops; /* a region with fewer ops, not counting constants, is left to the CPU */

    /* NULL if the device supports the op, and otherwise the reason, which may be scratch. Dimensions may
     * still be dynamic. It is not asked about ops that no region may hold: control flow, arrays, effects, and
     * ops whose results' sizes depend on computed elements. */
    const char *(*supports)(pf_ctx *cx, pf_op op, const void *user_data);

    size_t state_size;
    /* Before the region's first run. The state is zeroed. It may set `workspace_size`, as `reshape` may. */
    pf_call_fn compile;
    /* Before a run with other sizes than the last. If it is NULL or skips, the region is destroyed and
     * compiled again. */
    pf_call_fn reshape;
    pf_call_fn run;
    /* Follows every `compile`, even one that failed. May be NULL. */
    void (*destroy)(void *state);
} pf_region_compiler;

typedef struct {
    char text[33]; /* 128 bits in hexadecimal */
} pf_cache_key;

/* An op that the pass left outside all regions. */
typedef struct {
    const char *op, *name, *reason; /* `name` is its first result's, or "" */
} pf_declined_op;

/* Slots are appended, never moved or removed. */
typedef struct {
    uint32_t size;

    /* The lowering of `region`, which only pf_add_region_compiler calls. Its state is a pf_region_kernel. */
    pf_call_fn reshape_kernel, run_kernel;
    void (*destroy_kernel)(void *state);

    /* For `compile` and `reshape`: a hash of the region's ops, attributes, constants and exact types, of its
     * device's name, version and options, and of `extra`, such as the model of the chip. `extra` may be NULL.
     * The names of values, and the graph around the region, do not count. */
    pf_cache_key (*cache_key)(pf_ctx *cx, pf_op region, const char *extra);
    /* What was stored under the key, as scratch. `at` is NULL, with no error, if the entry is missing or
     * corrupt. With a NULL or empty `folder` the cache is off. */
    pf_bytes (*cache_load)(pf_ctx *cx, const char *folder, const pf_cache_key *key);
    /* Creates the folder if need be, and replaces the entry atomically, so processes may share a folder.
     * Skips if the cache is off. If the entry cannot be written, it warns on stderr and skips. */
    pf_status (*cache_store)(pf_ctx *cx, const char *folder, const pf_cache_key *key, pf_bytes content);

    /* A `run` for tensors in host memory, which computes the body with the reference kernels. It is slow, and
     * is meant for checking a compiler's results. */
    pf_call_fn run_reference;

    /* The ops that the last `partition` pass left out of the current graph's regions, as they were then.
     * Constants, inputs, outputs and yields are not listed. Scratch. */
    const pf_declined_op *(*declined_ops)(pf_ctx *cx, size_t *count);
} pf_partition;

/* NULL, with an error, if the plugin `partition` is not installed. */
static inline const pf_partition *pf_partition_of(pf_ctx *cx)
{
    return (const pf_partition *)pf_require_extension(cx, PF_PARTITION_EXTENSION);
}

/* The ops to compile, in an order in which they can run, and then a yield. */
static inline pf_block pf_region_body(pf_ctx *cx, pf_op region)
{
    return pf_block_at(cx, region, 0);
}

/* ---- Registering a compiler. The callbacks here forward to the plugin `partition`, and open it on first
 * use. ---- */

typedef struct {
    const pf_partition *partition;
    void *compiled;
} pf_region_kernel;

/* A region that was outlined for another device is declined. */
static inline pf_status pf_region_kernel_accept(pf_ctx *cx, pf_op op)
{
    pf_attr running = pf_note(cx, PF_WHOLE_GRAPH, PF_DEVICE_NOTE);
    bool own = running.kind == PF_ATTR_STRING && pf_attr_is(cx, op, "device", (const char *)running.items);
    return own ? PF_OK
               : pf_skip(cx, "it was outlined for %s, or outside this run", pf_attr_string(cx, op, "device"));
}

static inline pf_status pf_region_kernel_reshape(pf_ctx *cx, pf_call *call)
{
    pf_region_kernel *kernel = (pf_region_kernel *)call->state;
    if (!kernel->partition)
        kernel->partition = pf_partition_of(cx);
    return kernel->partition ? kernel->partition->reshape_kernel(cx, call) : PF_FAILED;
}

static inline pf_status pf_region_kernel_run(pf_ctx *cx, pf_call *call)
{
    return ((pf_region_kernel *)call->state)->partition->run_kernel(cx, call);
}

static inline void pf_region_kernel_destroy(void *state)
{
    const pf_partition *partition = ((pf_region_kernel *)state)->partition;
    if (partition)
        partition->destroy_kernel(state);
}

/* The name of the extension by which a device publishes its compiler. Scratch. */
static inline const char *pf_region_compiler_extension(pf_ctx *cx, const char *device)
{
    return pf_text(cx, "pf.region_compiler.%s/1", device);
}

/* Inside PF_PLUGIN. The compiler is kept. This registers that extension, and the device's lowering of
 * `region`. The manifest must list both, and passforge_add_plugin adds them. */
static inline void pf_add_region_compiler(pf_ctx *cx, const pf_region_compiler *compiler)
{
    pf_lowering lowering;
    memset(&lowering, 0, sizeof lowering);
    lowering.op = PF_REGION_OP;
    lowering.device = compiler->device;
    lowering.score = PF_SCORE_TUNED;
    lowering.accept = pf_region_kernel_accept;
    lowering.reshape = pf_region_kernel_reshape;
    lowering.run = pf_region_kernel_run;
    lowering.destroy = pf_region_kernel_destroy;
    lowering.state_size = sizeof(pf_region_kernel);
    lowering.detail = compiler;
    if (!compiler->size || !compiler->device || !compiler->supports || !compiler->compile || !compiler->run) {
        pf_fail(cx, "a region compiler needs `size`, `device`, `supports`, `compile` and `run`");
        return;
    }
    pf_add_lowerings(cx, &lowering, 1);
    pf_add_extension(cx, pf_region_compiler_extension(cx, compiler->device), compiler);
}

#endif
