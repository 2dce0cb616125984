/* gap: the global average pool that Paddle's inference demos define as a custom op. */
#include <pf.h>

static pf_status infer_gap(pf_ctx *cx, pf_op op)
{
    pf_type type = pf_operand_type(cx, op, 0);
    if (type.rank == PF_UNKNOWN)
        type = pf_tensor_type(type.dtype, 4, NULL);
    if (type.rank != 4)
        return pf_fail(cx, "expected [batch, channels, height, width], got %s", pf_type_text(cx, type));
    type.dims[2] = type.dims[3] = 1;
    return pf_set_type(cx, pf_result(cx, op, 0), type);
}

static pf_status accept_float32(pf_ctx *cx, pf_op op)
{
    return pf_operand_type(cx, op, 0).dtype == PF_F32 ? PF_OK : pf_skip(cx, "it takes only float32");
}

static void average_plane(void *arg, size_t plane, unsigned worker)
{
    (void)worker;
    const pf_call *call = arg;
    size_t pixels = (size_t)(call->in[0].type.dims[2] * call->in[0].type.dims[3]);
    const float *x = (const float *)call->in[0].data + plane * pixels;
    double sum = 0;
    for (size_t i = 0; i < pixels; i++)
        sum += x[i];
    ((float *)call->out[0].data)[plane] = (float)(sum / (double)pixels);
}

static pf_status run_gap(pf_ctx *cx, pf_call *call)
{
    pf_parallel(cx, (size_t)pf_element_count(&call->out[0].type), average_plane, call);
    return PF_OK;
}

static pf_status replace_by_pool(pf_ctx *cx, pf_op op)
{
    pf_value operands[] = {pf_operand(cx, op, 0), pf_constant_ints(cx, (int64_t[]){1, 1}, 2)};
    pf_attr attrs[] = {pf_string_attr("pooling_type", "avg"), pf_bool_attr("adaptive", true)};
    pf_value pooled = pf_build(cx, "pool2d", operands, PF_COUNT(operands), attrs, PF_COUNT(attrs));
    return pf_replace(cx, op, &pooled, 1);
}

PF_PLUGIN(cx)
{
    /* The op's two attributes change nothing, but are kept for the kernels that ask for them. */
    static const pf_op_def GAP = {
        .name = "gap",
        .signature = "x -> out {test_attr1: ints = [], test_attr2: int = 0}",
        .infer = infer_gap,
        .spellings = "legacy gap(X) -> Out",
    };
    static const pf_lowering ON_CPU = {
        .op = "gap", .device = "cpu", .score = PF_SCORE_REFERENCE, .accept = accept_float32, .run = run_gap};
    pf_add_ops(cx, &GAP, 1);
    pf_add_lowerings(cx, &ON_CPU, 1);
    pf_add_pattern(cx, "gap_to_pool", "gap", replace_by_pool);
}
