/* A mock device that takes subgraphs. Its memory holds every bit inverted, so a missing copy shows in the
 * results. It supports any op whose result's name does not start with "cpu", and runs regions on the
 * reference kernels. */
#include <pf_partition.h>
#include <stdio.h>
#include <stdlib.h>

#define DEVICE "accelerator"
#define BINARY "a compiled region"

enum { ALIGNMENT = 256 };

static void *allocate(pf_ctx *cx, void *device, size_t size)
{
    (void)cx, (void)device;
    return aligned_alloc(ALIGNMENT, (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT);
}

static void release(void *device, void *memory, size_t size)
{
    (void)device, (void)size;
    free(memory);
}

static pf_status copy_inverted(pf_ctx *cx, void *device, void *to, const void *from, size_t size)
{
    (void)device;
    for (size_t i = 0; to && i < size; i++)
        ((uint8_t *)to)[i] = (uint8_t) ~((const uint8_t *)from)[i];
    return pf_check(cx);
}

static const char *supports(pf_ctx *cx, pf_op op, const void *prefix)
{
    if (pf_result_count(cx, op) && strncmp(pf_name(cx, pf_result(cx, op, 0)), prefix, strlen(prefix)) == 0)
        return pf_text(cx, "its name starts with %s", (const char *)prefix);
    int64_t draw = (op.id * 2654435761U >> 16) % 100;
    return draw < pf_device_option_int(cx, DEVICE, "percent") ? NULL : "it was not drawn";
}

static void log_event(pf_ctx *cx, const pf_call *call, const char *event)
{
    const char *path = pf_device_option_string(cx, DEVICE, "log");
    FILE *log = *path ? fopen(path, "a") : NULL;
    if (!log)
        return;
    pf_value last = pf_result(cx, pf_previous_op(cx, pf_last_op(cx, pf_region_body(cx, call->op))), 0);
    fprintf(log, "%s %s\n", event, pf_type_text(cx, pf_type_of(cx, last)));
    fclose(log);
}

static bool is_to_fail(pf_ctx *cx, const char *stage)
{
    return strcmp(pf_device_option_string(cx, DEVICE, "fail"), stage) == 0;
}

/* The state holds memory, so that the leak checker notices a missing `destroy`. */
static pf_status compile(pf_ctx *cx, pf_call *call)
{
    void **held = call->state;
    if (*held || strcmp(call->detail, "cpu") != 0)
        return pf_fail(cx, "its state is not zeroed, or its user data is missing");
    if (!(*held = malloc(1)))
        return pf_fail_out_of_memory(cx);
    if (is_to_fail(cx, "compile"))
        return pf_fail(cx, "out of tiles");
    const pf_partition *partition = pf_partition_of(cx);
    const char *folder = pf_device_option_string(cx, DEVICE, PF_CACHE_OPTION);
    pf_cache_key key = partition->cache_key(cx, call->op, NULL);
    pf_bytes cached = partition->cache_load(cx, folder, &key);
    if (cached.at && (cached.len != sizeof BINARY || memcmp(cached.at, BINARY, cached.len) != 0))
        return pf_fail(cx, "the cache gave something else");
    if (!cached.at)
        partition->cache_store(cx, folder, &key, (pf_bytes){BINARY, sizeof BINARY});
    log_event(cx, call, cached.at ? "load" : "compile");
    return pf_check(cx);
}

static pf_status reshape(pf_ctx *cx, pf_call *call)
{
    if (!pf_device_option_bool(cx, DEVICE, "reshapes"))
        return PF_SKIPPED;
    log_event(cx, call, "reshape");
    return PF_OK;
}

static pf_status run(pf_ctx *cx, pf_call *call)
{
    pf_tensor *in = pf_alloc(cx, call->in_count, sizeof *in);
    if (!in || is_to_fail(cx, "run"))
        return PF_FAILED;
    for (size_t i = 0; i < call->in_count; i++) {
        in[i] = call->in[i];
        in[i].data = pf_alloc(cx, pf_byte_count(&in[i].type), 1);
        copy_inverted(cx, NULL, in[i].data, call->in[i].data, pf_byte_count(&in[i].type));
    }
    pf_call on_host = *call;
    on_host.in = in;
    pf_partition_of(cx)->run_reference(cx, &on_host);
    for (const pf_tensor *out = call->out; out < call->out + call->out_count && !pf_check(cx); out++)
        copy_inverted(cx, NULL, out->data, out->data, pf_byte_count(&out->type));
    return pf_check(cx);
}

static void destroy(void *state)
{
    free(*(void **)state);
}

PF_PLUGIN(cx)
{
    static const pf_region_compiler COMPILER = {sizeof COMPILER,
                                                DEVICE,
                                                "1",
                                                "cpu",
                                                .supports = supports,
                                                .state_size = sizeof(void *),
                                                .compile = compile,
                                                .reshape = reshape,
                                                .run = run,
                                                .destroy = destroy};
    pf_add_device(
        cx, &(pf_device){DEVICE, PF_PARTITION_PIPELINE, allocate, release, copy_inverted, copy_inverted});
    pf_add_region_compiler(cx, &COMPILER);
}
