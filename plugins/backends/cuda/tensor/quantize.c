/* Simulated quantisation of activations, whose scales are given. fold_quant has dealt with the weights. */
#include "kit/ops/quantization.h"
#include "tensor.h"

static pf_status accept(pf_ctx *cx, pf_op op)
{
    if (pf_operand_type(cx, op, 0).dtype != PF_F32)
        return pf_skip(cx, "its input is not float32");
    return strstr(pf_op_name(cx, op), "_linear") ? accept_linear_quantizer(cx, op) : accept_quantizer(cx, op);
}

static pf_status run(pf_ctx *cx, pf_call *call)
{
    const char *name = pf_op_name(cx, call->op);
    scale_runs runs = scale_runs_of(&call->in[0].type, scale_axis_of(cx, call->op));
    pfg_conversion how = {.quantizes = strcmp(name, "dequantize_linear") != 0,
                          .dequantizes = strstr(name, "dequantize"),
                          .levels = levels_of(cx, call->op),
                          runs.length,
                          runs.channels};
    pfg_queue queue = queue_of(call);
    pfg_convert(&queue, &how, runs.count * runs.length, call->in[0].data, call->in[1].data,
                call->out[0].data);
    return check_queue(cx, &queue);
}

void add_quantizers(pf_ctx *cx)
{
    static const char *const OPS[] = {"fake_quantize_moving_average_abs_max", "fake_quantize_range_abs_max",
                                      "fake_quantize_dequantize_moving_average_abs_max", "quantize_linear",
                                      "dequantize_linear"};
    for (size_t i = 0; i < PF_COUNT(OPS); i++)
        pf_add_lowerings(
            cx, &(pf_lowering){ON_GPU(OPS[i], PF_SCORE_LIGHT), .accept = accept, .run = run, .in_place = 1},
            1);
}
