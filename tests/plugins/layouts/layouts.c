/* A stranger's ops, which meet the layout pass in each way that PF_OP_ANY_LAYOUT allows, and without it. */
#include <pf.h>

static pf_status infer_like_x(pf_ctx *cx, pf_op op)
{
    for (size_t i = 0; i < pf_result_count(cx, op); i++)
        pf_set_type(cx, pf_result(cx, op, i), pf_operand_type(cx, op, 0));
    return pf_check(cx);
}

static pf_status add_bias(pf_ctx *cx, pf_call *call)
{
    const int64_t *dims = call->in[0].type.dims;
    bool last = pf_op_is(cx, call->op, "channel_bias") && pf_attr_is(cx, call->op, "data_format", "NHWC");
    int64_t channels = dims[last ? 3 : 1], stride = last ? 1 : dims[2] * dims[3];
    const float *x = call->in[0].data, *bias = call->in[1].data;
    for (int64_t i = 0; i < pf_element_count(&call->in[0].type); i++)
        ((float *)call->out[0].data)[i] = x[i] + bias[i / stride % channels];
    return PF_OK;
}

static pf_status add_and_subtract(pf_ctx *cx, pf_call *call)
{
    const float *a = call->in[0].data, *b = call->in[1].data;
    for (int64_t i = 0; i < pf_element_count(&call->in[0].type); i++) {
        ((float *)call->out[0].data)[i] = a[i] + b[i];
        ((float *)call->out[1].data)[i] = a[i] - b[i];
    }
    return pf_check(cx);
}

PF_PLUGIN(cx)
{
    static const pf_op_def OPS[] = {
        {"channel_bias", "x, bias, unused? -> out {data_format: string = \"NCHW\"}", infer_like_x,
         PF_OP_ANY_LAYOUT},
        {"sum_and_difference", "a, b -> sum, difference", infer_like_x, PF_OP_ANY_LAYOUT},
        {"nchw_only", "x, bias -> out", infer_like_x},
    };
    static const pf_lowering LOWERINGS[] = {
        {"channel_bias", "cpu", PF_SCORE_REFERENCE, .run = add_bias},
        {"sum_and_difference", "cpu", PF_SCORE_REFERENCE, .run = add_and_subtract},
        {"nchw_only", "cpu", PF_SCORE_REFERENCE, .run = add_bias},
    };
    pf_add_ops(cx, OPS, PF_COUNT(OPS));
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
