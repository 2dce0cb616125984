/* my_plugin: a device with its own memory and one kernel. The host leaves all other ops to the CPU, and
 * copies tensors back and forth. The heap stands in for the device's memory: put your driver's calls in its
 * place. Try it with `passforge run MODEL --plugin-path build --device my_plugin --explain`. */
#include <pf.h>
#include <stdlib.h>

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

static pf_status copy(pf_ctx *cx, void *device, void *to, const void *from, size_t size)
{
    (void)cx, (void)device;
    memcpy(to, from, size);
    return PF_OK;
}

/* An op that is declined runs on the CPU, and --explain gives this reason. */
static pf_status accept_float32(pf_ctx *cx, pf_op op)
{
    return pf_operand_type(cx, op, 0).dtype == PF_F32 ? PF_OK : pf_skip(cx, "it takes only float32");
}

/* The tensors' addresses are the device's. */
static pf_status run_relu(pf_ctx *cx, pf_call *call)
{
    (void)cx;
    const float *x = call->in[0].data;
    float *y = call->out[0].data;
    for (int64_t i = 0, count = pf_element_count(&call->out[0].type); i < count; i++)
        y[i] = x[i] < 0 ? 0 : x[i];
    return PF_OK;
}

/* Whatever is registered here must be listed in plugin.json. */
PF_PLUGIN(cx)
{
    /* pf_device also has `open`, for a driver's state, `wait`, for queued work, and a `pipeline` of passes
     * that fuse ops for the device. */
    static const pf_device DEVICE = {
        .name = "my_plugin", .allocate = allocate, .release = release, .upload = copy, .download = copy};
    static const pf_lowering LOWERINGS[] = {
        {.op = "relu",
         .device = "my_plugin",
         .score = PF_SCORE_TUNED,
         .accept = accept_float32,
         .run = run_relu},
    };
    pf_add_device(cx, &DEVICE);
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
