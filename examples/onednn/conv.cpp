/* onednn.conv as one oneDNN primitive, for oneDNN 2 or 3. */
#include "backend.h"

#include <dnnl.hpp>
#include <omp.h>

using dnnl::memory;
using Layout = memory::format_tag;
using Forward = dnnl::convolution_forward;

struct Conv {
    dnnl::engine engine{dnnl::engine::kind::cpu, 0};
    dnnl::stream stream{engine};
    Forward primitive;
    std::unordered_map<int, memory> arguments;
};

static Conv *&conv_of(void *state)
{
    return *static_cast<Conv **>(state);
}

static memory::desc floats(const memory::dims &dims, Layout layout)
{
    return {dims, memory::data_type::f32, layout};
}

/* oneDNN lists an image's sizes with the channels first, however it lies. */
static memory::desc image(const pf_type &type)
{
    return floats({type.dims[0], type.dims[3], type.dims[1], type.dims[2]}, Layout::nhwc);
}

static memory::dims pair_of(pf_ctx *cx, pf_op op, const char *name)
{
    const pf_ints pair = pf_attr_ints(cx, op, name);
    return memory::dims(pair.at, pair.at + pair.len);
}

static memory::dims filter_dims(const pf_call *call)
{
    const int64_t *dims = call->in[CONV_FILTER].type.dims;
    return memory::dims(dims, dims + 4);
}

static bool has(const pf_call *call, int operand)
{
    return call->in[operand].type.dtype != PF_NO_DTYPE;
}

static Forward::primitive_desc describe(pf_ctx *cx, const pf_call *call, const dnnl::engine &engine)
{
    const memory::desc x = image(call->in[CONV_X].type), out = image(call->out[0].type);
    const memory::desc filter = floats(filter_dims(call), Layout::any);
    const memory::desc bias =
        has(call, CONV_BIAS) ? floats({filter_dims(call)[0]}, Layout::x) : memory::desc();
    const memory::dims strides = pair_of(cx, call->op, "strides"),
                       paddings = pair_of(cx, call->op, "paddings");
    const auto purpose = dnnl::prop_kind::forward_inference;
    const auto method = dnnl::algorithm::convolution_direct;
    const bool relu = pf_attr_bool(cx, call->op, "relu");
    dnnl::post_ops then;
    dnnl::primitive_attr attributes;
    if (has(call, CONV_RESIDUAL))
        then.append_sum();
#if DNNL_VERSION_MAJOR < 3
    if (relu)
        then.append_eltwise(1, dnnl::algorithm::eltwise_relu, 0, 0);
    attributes.set_post_ops(then);
    return {{purpose, method, x, filter, bias, out, strides, paddings, paddings}, attributes, engine};
#else
    if (relu)
        then.append_eltwise(dnnl::algorithm::eltwise_relu, 0, 0);
    attributes.set_post_ops(then);
    return {engine, purpose, method, x, filter, bias, out, strides, paddings, paddings, attributes};
#endif
}

static pf_status create(pf_ctx *, pf_call *call)
{
    conv_of(call->state) = new Conv;
    return PF_OK;
}

static void destroy(void *state)
{
    delete conv_of(state);
}

/* oneDNN chooses the filter's order by the image's size, so the filter is packed here rather than in
 * `create`. */
static pf_status reshape(pf_ctx *cx, pf_call *call)
{
    Conv &conv = *conv_of(call->state);
    pf_tensor stored;
    if (!pf_known(cx, pf_operand(cx, call->op, CONV_FILTER), &stored))
        return pf_fail(cx, "its filter is not known");
    omp_set_num_threads(int(pf_thread_count(cx)));
    const Forward::primitive_desc chosen = describe(cx, call, conv.engine);
    memory plain(floats(filter_dims(call), Layout::oihw), conv.engine, stored.data);
    memory packed(chosen.weights_desc(), conv.engine);
    dnnl::reorder(plain, packed).execute(conv.stream, plain, packed);
    conv.stream.wait();
    conv.primitive = Forward(chosen);
    conv.arguments = {{DNNL_ARG_SRC, memory(chosen.src_desc(), conv.engine, DNNL_MEMORY_NONE)},
                      {DNNL_ARG_WEIGHTS, packed},
                      {DNNL_ARG_BIAS, memory(chosen.bias_desc(), conv.engine, DNNL_MEMORY_NONE)},
                      {DNNL_ARG_DST, memory(chosen.dst_desc(), conv.engine, DNNL_MEMORY_NONE)}};
    return pf_check(cx);
}

/* oneDNN adds to what the result already holds. Mostly that is the residual, whose memory the host handed on.
 */
static pf_status run(pf_ctx *cx, pf_call *call)
{
    Conv &conv = *conv_of(call->state);
    const pf_tensor &out = call->out[0];
    if (has(call, CONV_RESIDUAL) && call->in[CONV_RESIDUAL].data != out.data)
        memcpy(out.data, call->in[CONV_RESIDUAL].data, pf_byte_count(&out.type));
    conv.arguments[DNNL_ARG_SRC].set_data_handle(call->in[CONV_X].data);
    conv.arguments[DNNL_ARG_BIAS].set_data_handle(call->in[CONV_BIAS].data);
    conv.arguments[DNNL_ARG_DST].set_data_handle(out.data);
    omp_set_num_threads(int(pf_thread_count(cx)));
    conv.primitive.execute(conv.stream, conv.arguments);
    conv.stream.wait();
    return PF_OK;
}

void add_conv_lowering(pf_ctx *cx)
{
    pf_lowering lowering = {CONV, "onednn", PF_SCORE_TUNED};
    lowering.create = pf_guarded<create>;
    lowering.reshape = pf_guarded<reshape>;
    lowering.run = pf_guarded<run>;
    lowering.destroy = destroy;
    lowering.state_size = sizeof(Conv *);
    lowering.in_place = 1 << CONV_RESIDUAL;
    pf_add_lowerings(cx, &lowering, 1);
}
