/* A few plain float32 kernels, with one work item for each element of the result. Each takes its operands'
 * buffers, then the result's, and then any arguments that `reshape` has set. */
#include "kit/ops/window.h"
#include "opencl.h"

enum { RANK = 4 };

const char KERNEL_SOURCE[] =
    "#define IN global const float *\n"
    "#define OUT global float *\n"
    "#define I get_global_id(0)\n"
    "kernel void relu(IN x, OUT out) { out[I] = x[I] < 0 ? 0 : x[I]; }\n"
    "kernel void sigmoid(IN x, OUT out) { out[I] = 1 / (1 + exp(-x[I])); }\n"
    "long4 position(long4 dims) {\n"
    "    return (long4)(I / dims.w / dims.z / dims.y, I / dims.w / dims.z, I / dims.w, I) % dims;\n"
    "}\n"
    "float broadcast(IN x, long4 dims, long4 at) {\n"
    "    at %= dims;\n"
    "    return x[((at.x * dims.y + at.y) * dims.z + at.z) * dims.w + at.w];\n"
    "}\n"
    "#define BINARY(name, OP) kernel void name(IN a, IN b, OUT out, long4 as, long4 bs, long4 outs) \\\n"
    "    { out[I] = broadcast(a, as, position(outs)) OP broadcast(b, bs, position(outs)); }\n"
    "BINARY(add, +)\n"
    "BINARY(multiply, *)\n"
    "kernel void conv2d(IN x, IN w, OUT out, long4 xs, long4 ws, long4 outs, long4 steps, long2 pads) {\n"
    "    long4 at = position(outs);\n"
    "    long first = at.y / (outs.y / (xs.y / ws.y)) * ws.y; /* the first input channel of the group */\n"
    "    float sum = 0;\n"
    "    for (long c = 0; c < ws.y; c++)\n"
    "        for (long i = 0; i < ws.z; i++)\n"
    "            for (long j = 0; j < ws.w; j++) {\n"
    "                long2 p = at.zw * steps.xy + (long2)(i, j) * steps.zw - pads;\n"
    "                if (all(p >= 0 & p < xs.zw))\n"
    "                    sum += x[((at.x * xs.y + first + c) * xs.z + p.x) * xs.w + p.y] *\n"
    "                           w[((at.y * ws.y + c) * ws.z + i) * ws.w + j];\n"
    "            }\n"
    "    out[I] = sum;\n"
    "}\n";

static pf_status accept(pf_ctx *cx, pf_op op)
{
    for (size_t i = 0; i < pf_operand_count(cx, op); i++) {
        pf_type type = pf_operand_type(cx, op, i);
        if (type.dtype != PF_F32 || type.rank == PF_UNKNOWN || type.rank > RANK)
            return pf_skip(cx, "it takes only float32 of rank %d or less", RANK);
    }
    return PF_OK;
}

static pf_status accept_conv(pf_ctx *cx, pf_op op)
{
    return pf_attr_is(cx, op, "data_format", "NCHW") ? accept(cx, op) : pf_skip(cx, "it takes only NCHW");
}

/* The call's state is its cl_kernel, which has the op's name. */
static pf_status create(pf_ctx *cx, pf_call *call)
{
    cl_int error;
    cl_program program = ((const opencl_device *)call->device)->program;
    *(cl_kernel *)call->state = clCreateKernel(program, pf_op_name(cx, call->op), &error);
    return check_cl(cx, error, "create a kernel");
}

static void destroy(void *state)
{
    if (*(cl_kernel *)state)
        clReleaseKernel(*(cl_kernel *)state);
}

static void set_argument(pf_ctx *cx, const pf_call *call, size_t i, const void *value, size_t size)
{
    check_cl(cx, clSetKernelArg(*(cl_kernel *)call->state, (cl_uint)i, size, value), "set an argument");
}

/* For two operands: sets arguments 3 to 5 to their shapes and the result's, with ones put in front. */
static pf_status set_shapes(pf_ctx *cx, pf_call *call)
{
    for (size_t i = 0; i < 3; i++) {
        const pf_type *type = i < 2 ? &call->in[i].type : &call->out[0].type;
        cl_long4 dims = {{1, 1, 1, 1}};
        for (int axis = 0; axis < type->rank; axis++)
            dims.s[RANK - type->rank + axis] = type->dims[axis];
        set_argument(cx, call, 3 + i, &dims, sizeof dims);
    }
    return pf_check(cx);
}

static pf_status reshape_conv(pf_ctx *cx, pf_call *call)
{
    window shape;
    if (conv_window(cx, call->op, &shape))
        return PF_FAILED;
    const window_axis *y = &shape.axes[0], *x = &shape.axes[1];
    set_argument(cx, call, 6, &(cl_long4){{y->stride, x->stride, y->dilation, x->dilation}},
                 sizeof(cl_long4));
    set_argument(cx, call, 7, &(cl_long2){{y->before, x->before}}, sizeof(cl_long2));
    return set_shapes(cx, call);
}

/* Each tensor's `data` is a cl_mem. The buffers may differ from one run to the next. */
static pf_status enqueue(pf_ctx *cx, pf_call *call)
{
    size_t count = (size_t)pf_element_count(&call->out[0].type);
    for (size_t i = 0; i <= call->in_count; i++)
        set_argument(cx, call, i, i < call->in_count ? &call->in[i].data : &call->out[0].data,
                     sizeof(cl_mem));
    if (!count || pf_check(cx))
        return pf_check(cx);
    cl_command_queue queue = ((const opencl_device *)call->device)->queue;
    return check_cl(
        cx, clEnqueueNDRangeKernel(queue, *(cl_kernel *)call->state, 1, NULL, &count, NULL, 0, NULL, NULL),
        "enqueue a kernel");
}

void add_lowerings(pf_ctx *cx)
{
#define KERNEL .create = create, .run = enqueue, .destroy = destroy, .state_size = sizeof(cl_kernel)
    static const pf_lowering LOWERINGS[] = {
        {"conv2d", "opencl", PF_SCORE_TUNED, accept_conv, KERNEL, .reshape = reshape_conv},
        {"add", "opencl", PF_SCORE_LIGHT, accept, KERNEL, .reshape = set_shapes, .in_place = 1 | 2},
        {"multiply", "opencl", PF_SCORE_LIGHT, accept, KERNEL, .reshape = set_shapes, .in_place = 1 | 2},
        {"relu", "opencl", PF_SCORE_LIGHT, accept, KERNEL, .in_place = 1},
        {"sigmoid", "opencl", PF_SCORE_LIGHT, accept, KERNEL, .in_place = 1},
    };
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
