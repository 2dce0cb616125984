/* A mock device whose handles are 1, 2, 3..., so that any offset from one would be another buffer's. And an
 * op whose lowerings give the address of what they packed. */
#include <pf.h>
#include <stdlib.h>

enum { MOST_BUFFERS = 64 };

typedef struct {
    int64_t allocated, limit;
    float *buffers[MOST_BUFFERS];
} mock;

static float **buffer_of(void *device, const void *handle)
{
    return &((mock *)device)->buffers[(uintptr_t)handle - 1];
}

static pf_status open_mock(pf_ctx *cx, const pf_run_options *options, unsigned index, void **device)
{
    (void)options, (void)index;
    if (pf_device_option_bool(cx, "handles", "offline"))
        return pf_fail(cx, "it is offline");
    mock *opened = *device = calloc(1, sizeof *opened);
    if (!opened)
        return pf_fail(cx, "out of memory");
    opened->limit = pf_device_option_int(cx, "handles", "buffers");
    return pf_check(cx);
}

static void *allocate(pf_ctx *cx, void *device, size_t size)
{
    (void)cx;
    mock *opened = device;
    if (opened->allocated >= opened->limit || opened->allocated == MOST_BUFFERS)
        return NULL;
    opened->buffers[opened->allocated] = malloc(size);
    return opened->buffers[opened->allocated] ? (void *)(uintptr_t)++opened->allocated : NULL;
}

static void release(void *device, void *handle, size_t size)
{
    (void)size;
    free(*buffer_of(device, handle));
}

static pf_status upload(pf_ctx *cx, void *device, void *to, const void *from, size_t size)
{
    memcpy(*buffer_of(device, to), from, size);
    return pf_check(cx);
}

static pf_status download(pf_ctx *cx, void *device, void *to, const void *from, size_t size)
{
    memcpy(to, *buffer_of(device, from), size);
    return pf_check(cx);
}

static pf_status check_op(pf_ctx *cx, pf_op op)
{
    return pf_op_is(cx, op, pf_device_option_string(cx, "handles", "forbid")) ? pf_fail(cx, "it is forbidden")
                                                                              : PF_SKIPPED;
}

/* For float32 operands of one shape. */
static pf_status run_add(pf_ctx *cx, pf_call *call)
{
    const float *a = *buffer_of(call->device, call->in[0].data),
                *b = *buffer_of(call->device, call->in[1].data);
    float *sum = *buffer_of(call->device, call->out[0].data);
    float offset = (float)pf_device_option_float(cx, "handles", "offset");
    for (int64_t i = 0; i < pf_element_count(&call->out[0].type); i++)
        sum[i] = a[i] + b[i] + offset;
    return pf_check(cx);
}

/* handles.packed(x, w) gives w[0] + key, where the key is 0, or the length of x if it packs in `reshape`. */
static pf_status infer_packed(pf_ctx *cx, pf_op op)
{
    pf_set_type(cx, pf_result(cx, op, 0), pf_tensor_type(PF_F32, 0, NULL));
    return pf_set_type(cx, pf_result(cx, op, 1), pf_tensor_type(PF_I64, 0, NULL));
}

static pf_status pack(pf_ctx *cx, const pf_call *call, size_t key, void *packed)
{
    pf_tensor w;
    if (!packed || !pf_known(cx, pf_operand(cx, call->op, 1), &w))
        return pf_fail(cx, "its weight is gone");
    *(float *)packed = *(const float *)w.data + (float)key;
    return PF_OK;
}

static pf_status pack_for_session(pf_ctx *cx, pf_call *call)
{
    return pack(cx, call, 0, *(void **)call->state = pf_keep(cx, sizeof(float)));
}

static pf_status pack_for_plan(pf_ctx *cx, pf_call *call)
{
    *(const void **)call->state = pf_pack_once(cx, call, 0, sizeof(float), pack);
    return pf_check(cx);
}

static pf_status pack_for_length(pf_ctx *cx, pf_call *call)
{
    *(const void **)call->state =
        pf_pack_once(cx, call, (size_t)call->in[0].type.dims[0], sizeof(float), pack);
    return pf_check(cx);
}

static pf_status run_packed(pf_ctx *cx, pf_call *call)
{
    const float *packed = *(const float **)call->state;
    *(float *)call->out[0].data = *packed;
    *(int64_t *)call->out[1].data = (intptr_t)packed;
    return pf_check(cx);
}

static pf_status accept_kind(pf_ctx *cx, pf_op op)
{
    return pf_attr_is(cx, op, "by", pf_user_data(cx)) ? PF_OK : PF_SKIPPED;
}

static void add_packer(pf_ctx *cx, const char *kind, pf_lowering lowering)
{
    lowering.op = "handles.packed";
    lowering.device = "cpu";
    lowering.score = PF_SCORE_TUNED;
    lowering.accept = accept_kind;
    lowering.run = run_packed;
    lowering.state_size = sizeof(void *);
    pf_set_user_data(cx, (void *)kind, NULL);
    pf_add_lowerings(cx, &lowering, 1);
}

PF_PLUGIN(cx)
{
    pf_add_ops(cx, &(pf_op_def){"handles.packed", "x, w -> value, address {by: string}", infer_packed}, 1);
    add_packer(cx, "session", (pf_lowering){.create = pack_for_session, .packed = 2});
    add_packer(cx, "plan", (pf_lowering){.create = pack_for_plan, .packed = 2, .packs_once = true});
    add_packer(cx, "length", (pf_lowering){.reshape = pack_for_length});

    pf_add_pattern(cx, "handles_check", NULL, check_op);
    pf_add_lowerings(cx, &(pf_lowering){"add", "handles", PF_SCORE_TUNED, .run = run_add, .in_place = 3}, 1);
    pf_add_device(cx, &(pf_device){"handles", "handles", allocate, release, upload, download, open_mock, free,
                                   .opaque_memory = true});
}
