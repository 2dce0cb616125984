/* Shapes and runs a convolution or a linear layer. A fused op's residual is its last operand. */
#include "gemm.h"

static const pf_tensor *residual_of(const pf_call *call)
{
    static const pf_tensor omitted;
    return ((const layer *)call->state)->constants.weights ? &call->in[call->in_count - 1] : &omitted;
}

static const char *question_of(pf_ctx *cx, const pfg_conv *conv)
{
    const pfg_window *w = &conv->window;
    int64_t pixels = w->batch * w->axes[0].out * w->axes[1].out * w->axes[2].out;
    const char *text = pf_text(cx, "conv%s%s %lld x %lld>%lld/%lld", conv->transposed ? " back" : "",
                               w->channels_last ? "" : " planar", (long long)size_class(pixels),
                               (long long)w->inputs, (long long)w->outputs, (long long)conv->groups);
    for (const pfk_slide *axis = w->axes; axis < w->axes + PF_COUNT(w->axes); axis++)
        text = pf_text(cx, "%s %lld:%lld:%lld", text, (long long)axis->kernel, (long long)axis->stride,
                       (long long)axis->dilation);
    return pf_text(cx, "%s then %d%d %d%d", text, conv->has_bias, conv->has_residual,
                   conv->epilogue.activation, conv->epilogue.affine);
}

pfg_conv linear_as_conv(int64_t rows, int64_t inputs, int64_t outputs)
{
    pfk_slide one = {1, 1, 1, 1, 1, 0};
    return (pfg_conv){{true, rows, inputs, outputs, {one, one, one}}, 1};
}

pf_status choose_conv_method(pf_ctx *cx, const pf_call *call, const pfg_conv *conv, pfg_buffers constants,
                             pfg_method *method)
{
    const pfg_window *w = &conv->window;
    tuning_problem tuned = {&PFG_CONV,
                            conv,
                            question_of(cx, conv),
                            w->batch * w->inputs,
                            w->inputs / conv->groups * w->outputs,
                            w->batch * w->outputs,
                            constants,
                            conv->has_residual};
    for (const pfk_slide *axis = w->axes; axis < w->axes + PF_COUNT(w->axes); axis++) {
        tuned.x_count *= axis->in;
        tuned.weight_count *= axis->kernel;
        tuned.out_count *= axis->out;
    }
    return choose_method(cx, call, &tuned, method);
}

pf_status keep_weights(pf_ctx *cx, const pf_call *call, const float *packed)
{
    int64_t count = pf_element_count(&call->in[1].type);
    void *rounded =
        rounded_type(cx) ? pf_cuda_of(cx)->allocate(cx, call, (size_t)count * sizeof(uint16_t)) : NULL;
    pfg_queue queue = queue_of(call);
    if (rounded && !pf_check(cx))
        pfg_round(&queue, rounded_type(cx), count, packed, rounded);
    layer *state = call->state;
    state->constants.weights = packed;
    state->constants.rounded_weights = rounded;
    return check_queue(cx, &queue);
}

pf_status reshape_layer(pf_ctx *cx, pf_call *call, const pf_type *raw_result)
{
    layer *state = call->state;
    pfg_conv *conv = &state->conv;
    bool late = broadcasts_residual(raw_result, residual_of(call));
    conv->has_bias = state->constants.bias;
    conv->has_residual = residual_of(call)->type.dtype && !late;
    conv->epilogue = late ? (pfk_epilogue){0} : state->epilogue;
    if (choose_conv_method(cx, call, conv, state->constants, &state->method))
        return PF_FAILED;
    call->workspace_size = state->method.workspace_size;
    if (!state->constants.weights)
        state->packed_offset = extend_workspace(call, pf_byte_count(&call->in[1].type));
    state->late = plan_late_sum(call, raw_result, residual_of(call));
    return PF_OK;
}

pf_status run_layer(pf_ctx *cx, pf_call *call)
{
    const layer *state = call->state;
    pfg_queue queue = queue_of(call);
    pfg_buffers buffers = state->constants;
    buffers.x = call->in[0].data;
    buffers.residual = state->conv.has_residual ? residual_of(call)->data : NULL;
    buffers.out = raw_result_memory(call, &state->late);
    buffers.workspace = call->workspace;
    if (!state->constants.weights) {
        float *packed = (float *)call->workspace + state->packed_offset / sizeof(float);
        pfg_conv_pack(&queue, &state->conv, call->in[1].data, packed);
        buffers.weights = packed;
    }
    PFG_CONV.run(&queue, libraries_of(cx, call), &state->conv, &state->method, &buffers);
    queue_late_sum(&queue, call, &state->late, residual_of(call), &state->epilogue);
    return check_queue(cx, &queue);
}
