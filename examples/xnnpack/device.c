/* xnnpack: a device that compiles each region to an XNNPACK runtime, again whenever its sizes change. */
#include "builder.h"

#include <stdlib.h>

typedef struct region {
    xnn_runtime_t runtime;
    struct buffer {
        struct buffer *next;
        float elements[];
    } * buffers;
    struct xnn_external_value *ports; /* the inputs, and then the outputs */
} region;

void check(builder *b, enum xnn_status status)
{
    if (status != xnn_status_success)
        pf_fail(b->cx, "XNNPACK gave status %d", status);
}

float *keep(builder *b, size_t count)
{
    struct buffer *made = checked(b->cx, calloc(1, sizeof *made + count * sizeof(float) + XNN_EXTRA_BYTES));
    if (!made)
        return NULL;
    made->next = b->region->buffers;
    return (b->region->buffers = made)->elements;
}

void transpose(float *to, const float *from, size_t batch, size_t rows, size_t columns)
{
    for (size_t i = 0; i < batch * rows; i++)
        for (size_t column = 0; column < columns; column++)
            to[(i / rows * columns + column) * rows + i % rows] = from[i * columns + column];
}

/* Copies elements into XNNPACK's layout, or back. */
static void copy_elements(float *to, const float *from, pf_type type, bool back)
{
    size_t pixels = (size_t)(type.dims[2] * type.dims[3]), channels = (size_t)type.dims[1];
    if (type.rank == 4)
        transpose(to, from, (size_t)type.dims[0], back ? pixels : channels, back ? channels : pixels);
    else
        memcpy(to, from, pf_byte_count(&type));
}

pf_type stored_type(pf_type type)
{
    const int64_t *d = type.dims;
    return type.rank == 4 ? pf_tensor_type(PF_F32, 4, (int64_t[]){d[0], d[2], d[3], d[1]}) : type;
}

static uint32_t define_tensor(builder *b, pf_type stored, const float *elements, uint32_t id, uint32_t flags)
{
    check(b, xnn_define_tensor_value(b->subgraph, xnn_datatype_fp32, (size_t)stored.rank,
                                     (const size_t *)stored.dims, elements, id, flags, &id));
    return id;
}

uint32_t new_tensor(builder *b, pf_type stored, const float *elements)
{
    return define_tensor(b, stored, elements, XNN_INVALID_VALUE_ID, 0);
}

static uint32_t bind(builder *b, pf_value value, uint32_t id)
{
    table_put_number(b->cx, &b->ids, value.id, scratch_copy(b->cx, &id, sizeof id));
    return id;
}

/* Defines the value on first use. A constant is given leading axes of size 1, up to `rank`. */
uint32_t tensor_of(builder *b, pf_value value, int rank)
{
    pf_tensor constant;
    const uint32_t *id = table_get_number(&b->ids, value.id);
    if (!pf_known(b->cx, value, &constant))
        return id ? *id : bind(b, value, new_tensor(b, stored_type(constant.type), NULL));
    while (constant.type.rank < rank)
        insert_axis(b->cx, &constant.type, 0, 1);
    float *elements = keep(b, (size_t)pf_element_count(&constant.type));
    if (elements)
        copy_elements(elements, constant.data, constant.type, false);
    return new_tensor(b, stored_type(constant.type), elements);
}

static pf_status compile(pf_ctx *cx, pf_call *call)
{
    builder b = {cx, .region = call->state};
    pf_block body = pf_region_body(cx, call->op);
    uint32_t count = (uint32_t)(call->in_count + call->out_count);
    struct xnn_external_value *ports = b.region->ports = checked(cx, calloc(count + 1, sizeof *ports));
    check(&b, xnn_create_subgraph(count, 0, &b.subgraph));
    for (uint32_t i = 0; i < count && !pf_check(cx); i++) {
        bool in = i < call->in_count;
        pf_value value =
            in ? pf_argument(cx, body, i) : pf_operand(cx, pf_last_op(cx, body), i - call->in_count);
        pf_type type = stored_type(pf_type_of(cx, value));
        uint32_t flags = in ? XNN_VALUE_FLAG_EXTERNAL_INPUT : XNN_VALUE_FLAG_EXTERNAL_OUTPUT;
        ports[i].id = bind(&b, value, define_tensor(&b, type, NULL, i, flags));
        ports[i].data = keep(&b, (size_t)pf_element_count(&type));
    }
    PF_EACH_OP(cx, op, body)
        if (!pf_check(cx) && pf_operand_count(cx, op) && !pf_op_is(cx, op, "yield"))
            define_op(&b, op);
    if (!pf_check(cx))
        check(&b,
              xnn_create_runtime_v2(b.subgraph, call->device, XNN_FLAG_YIELD_WORKERS, &b.region->runtime));
    if (!pf_check(cx))
        check(&b, xnn_setup_runtime(b.region->runtime, count, ports));
    xnn_delete_subgraph(b.subgraph);
    return pf_check(cx);
}

static pf_status run(pf_ctx *cx, pf_call *call)
{
    const region *r = call->state;
    for (size_t i = 0; i < call->in_count; i++)
        copy_elements(r->ports[i].data, call->in[i].data, call->in[i].type, false);
    check(&(builder){cx}, xnn_invoke_runtime(r->runtime));
    for (size_t i = 0; i < call->out_count; i++)
        copy_elements(call->out[i].data, r->ports[call->in_count + i].data, call->out[i].type, true);
    return pf_check(cx);
}

static void destroy(void *state)
{
    region *r = state;
    xnn_delete_runtime(r->runtime);
    for (struct buffer *next; r->buffers; r->buffers = next) {
        next = r->buffers->next;
        free(r->buffers);
    }
    free(r->ports);
}

static pf_status open_device(pf_ctx *cx, const pf_run_options *options, unsigned index, void **threads)
{
    if (index || xnn_initialize(NULL) != xnn_status_success)
        return pf_fail(cx, index ? "there is only one" : "XNNPACK does not support this processor");
    *threads = checked(cx, pthreadpool_create(options->threads));
    return pf_check(cx);
}

static void close_device(void *threads)
{
    pthreadpool_destroy(threads);
}

PF_PLUGIN(cx)
{
    static const pf_region_compiler COMPILER = {
        sizeof COMPILER,    "xnnpack",  .min_ops = 4,      .supports = supports, .state_size = sizeof(region),
        .compile = compile, .run = run, .destroy = destroy};
    pf_add_device(cx,
                  &(pf_device){"xnnpack", PF_PARTITION_PIPELINE, .open = open_device, .close = close_device});
    pf_add_region_compiler(cx, &COMPILER);
}
