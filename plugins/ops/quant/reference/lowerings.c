/* Reference lowerings for simulated quantisation, and the pass fold_quant, which runs them on
 * constants. As in Paddle, zero points are not used. */
#include "kit/lowering/reference.h"
#include "kit/ops/compact_weights.h"
#include "kit/ops/constants.h"
#include "kit/ops/quantization.h"

enum { ELEMENTS_PER_TASK = 1 << 14 };

/* Quantises, dequantises, or does one after the other. */
typedef struct {
    bool quantize, dequantize;
    pfk_levels levels;
    const float *scales;
    float second_scale;
    scale_runs runs;
    const float *x;
    float *out;
} conversion;

static const conversion QUANTIZE = {.quantize = true},
                        THERE_AND_BACK = {.quantize = true, .dequantize = true, .second_scale = 1};

static void convert_part(void *arg, size_t task, unsigned worker)
{
    (void)worker;
    const conversion *job = arg;
    int64_t at = (int64_t)task * ELEMENTS_PER_TASK, total = job->runs.count * job->runs.length;
    int64_t end = at + ELEMENTS_PER_TASK < total ? at + ELEMENTS_PER_TASK : total;
    while (at < end) {
        int64_t run = at / job->runs.length, run_end = (run + 1) * job->runs.length;
        int64_t count = (run_end < end ? run_end : end) - at;
        float scale = job->scales[run % job->runs.channels], *out = job->out + at;
        if (job->quantize)
            pfk_ref_quantize(job->levels, scale, job->x + at, out, count);
        if (job->dequantize)
            pfk_ref_dequantize(job->levels.limit, scale, job->second_scale, job->quantize ? out : job->x + at,
                               out, count);
        at += count;
    }
}

/* An op with a second result computes its scales from the data. The others take them as operands. */
static pf_status convert(pf_ctx *cx, const pf_call *call, conversion job)
{
    const pf_tensor *x = &call->in[0];
    job.runs = scale_runs_of(&x->type, scale_axis_of(cx, call->op));
    job.out = call->out[0].data;
    job.x = x->type.dtype == PF_F32 ? x->data : job.out;
    job.scales = call->out_count > 1 ? call->out[1].data : call->in[1].data;
    if (x->type.dtype != PF_F32)
        pfk_ref_copy(view_of(x), view_of(&call->out[0]));
    if (call->out_count > 1)
        measure_scales(job.runs, job.x, call->out[1].data);
    size_t tasks = (size_t)(pf_element_count(&x->type) + ELEMENTS_PER_TASK - 1) / ELEMENTS_PER_TASK;
    pf_parallel(cx, tasks, convert_part, &job);
    return pf_check(cx);
}

static pf_status dequantize(pf_ctx *cx, const pf_call *call, float limit, float second_scale)
{
    return convert(cx, call,
                   (conversion){.dequantize = true, .levels = {limit}, .second_scale = second_scale});
}

static pf_status run_quantize(pf_ctx *cx, pf_call *call)
{
    conversion job = *(const conversion *)call->detail;
    job.levels = levels_of(cx, call->op);
    return convert(cx, call, job);
}

static pf_status run_dequantize(pf_ctx *cx, pf_call *call)
{
    return dequantize(cx, call, (float)pf_attr_float(cx, call->op, "max_range"), 1);
}

static pf_status run_channel_dequantize(pf_ctx *cx, pf_call *call)
{
    pf_ints bits = pf_attr_ints(cx, call->op, "quant_bits");
    float limit = highest_level(cx, bits.at[0]);
    if (call->in_count == 2)
        return dequantize(cx, call, limit, 1);
    return dequantize(cx, call, limit * highest_level(cx, bits.at[1]),
                      (float)pf_get_float(cx, &call->in[2], 0));
}

static pf_status run_dequantize_linear(pf_ctx *cx, pf_call *call)
{
    return dequantize(cx, call, levels_of(cx, call->op).limit, 1);
}

/* Dequantising to float16 or float64, which no integer kernel takes. */
static pf_status run_dequantize_any(pf_ctx *cx, pf_call *call)
{
    scale_runs runs = scale_runs_of(&call->in[0].type, scale_axis_of(cx, call->op));
    pf_ints bits =
        pf_attr_of(cx, call->op, "quant_bits").kind ? pf_attr_ints(cx, call->op, "quant_bits") : (pf_ints){0};
    double limit = bits.len                                      ? highest_level(cx, bits.at[0])
                   : pf_op_is(cx, call->op, "dequantize_linear") ? levels_of(cx, call->op).limit
                                                                 : pf_attr_float(cx, call->op, "max_range");
    if (bits.len && call->in_count == 3)
        limit *= highest_level(cx, bits.at[1]) / pf_get_float(cx, &call->in[2], 0);
    pfk_row x = as_one_row(&call->in[0]), scales = as_one_row(&call->in[1]), out = as_one_row(&call->out[0]);
    for (int64_t i = 0; i < out.length; i++)
        pfk_store(out, i, pfk_load(x, i) * pfk_load(scales, i / runs.length % runs.channels) / limit);
    return pf_check(cx);
}

static pf_status accept_other_floats(pf_ctx *cx, pf_op op)
{
    pf_dtype made = pf_type_of(cx, pf_result(cx, op, 0)).dtype;
    bool observes = pf_attr_of(cx, op, "only_observer").integer;
    return pf_is_float(made) && made != PF_F32 && !observes ? accept_numbers(cx, op) : PF_SKIPPED;
}

static pf_status accept_observer(pf_ctx *cx, pf_op op)
{
    return pf_attr_bool(cx, op, "only_observer") ? PF_OK : pf_skip(cx, "it changes its input");
}

// clang-format off
#define CONVERSION(name, function) REFERENCE(name), .accept = accept_quantizer, .run = (function), .in_place = 1

static const pf_lowering LOWERINGS[] = {
    {CONVERSION("fake_quantize_abs_max", run_quantize), .detail = &QUANTIZE},
    {CONVERSION("fake_channel_wise_quantize_abs_max", run_quantize), .detail = &QUANTIZE},
    {CONVERSION("fake_quantize_moving_average_abs_max", run_quantize), .detail = &QUANTIZE},
    {CONVERSION("fake_quantize_range_abs_max", run_quantize), .detail = &QUANTIZE},
    {CONVERSION("fake_quantize_dequantize_abs_max", run_quantize), .detail = &THERE_AND_BACK},
    {CONVERSION("fake_channel_wise_quantize_dequantize_abs_max", run_quantize), .detail = &THERE_AND_BACK},
    {CONVERSION("fake_quantize_dequantize_moving_average_abs_max", run_quantize), .detail = &THERE_AND_BACK},
    {CONVERSION("fake_dequantize_max_abs", run_dequantize)},
    {CONVERSION("fake_channel_wise_dequantize_max_abs", run_channel_dequantize)},
    {REFERENCE("quantize_linear"), .accept = accept_observer},
    {REFERENCE("dequantize_linear"), .accept = accept_observer},
    {REFERENCE("quantize_linear"), .accept = accept_linear_quantizer, .run = run_quantize, .detail = &QUANTIZE},
    {REFERENCE("dequantize_linear"), .accept = accept_linear_quantizer, .run = run_dequantize_linear},
    {REFERENCE("dequantize_linear"), .accept = accept_other_floats, .run = run_dequantize_any},
    {REFERENCE("fake_dequantize_max_abs"), .accept = accept_other_floats, .run = run_dequantize_any},
    {REFERENCE("fake_channel_wise_dequantize_max_abs"), .accept = accept_other_floats, .run = run_dequantize_any},
    {REFERENCE("moving_average_abs_max_scale"), .accept = accept_numbers},
};
// clang-format on

static pf_status evaluate(pf_ctx *cx, pf_op op, const pf_lowering *lowering)
{
    enum { MOST_OPERANDS = 5, MOST_RESULTS = 2 };
    pf_tensor in[MOST_OPERANDS] = {0}, out[MOST_RESULTS] = {0};
    pf_value results[MOST_RESULTS];
    pf_call call = {op, lowering->detail, NULL, in, pf_operand_count(cx, op), out, pf_result_count(cx, op)};
    for (size_t i = 0; i < call.in_count; i++)
        if (pf_operand(cx, op, i).id && !is_immutable(cx, pf_operand(cx, op, i)))
            return pf_skip(cx, "operand %zu is not constant", i);
    if (pf_parent_block(cx, op).id != pf_body(cx).id)
        return pf_skip(cx, "it lies in a nested block, where its sizes need not fit");
    if (pf_infer(cx, op))
        return PF_FAILED;
    for (size_t i = 0; i < call.in_count; i++)
        pf_known(cx, pf_operand(cx, op, i), &in[i]);
    for (size_t i = 0; i < call.out_count; i++) {
        out[i].type = pf_type_of(cx, pf_result(cx, op, i));
        results[i] = pf_new_constant(cx, &out[i], true);
    }
    return pf_check(cx) || lowering->run(cx, &call) ? PF_FAILED : pf_replace(cx, op, results, call.out_count);
}

/* A saved model keeps the quantisation ops on its weights. A run folds them, because tuned kernels need
 * constant weights. */
static pf_status fold_for_running(pf_ctx *cx, pf_op op)
{
    if (widens_int8_weight(cx, op))
        return fold_op(cx, op, INT64_MAX);
    for (const pf_lowering *lowering = LOWERINGS; lowering < LOWERINGS + PF_COUNT(LOWERINGS); lowering++)
        if (lowering->run && pf_op_is(cx, op, lowering->op))
            return lowering->accept(cx, op) ? PF_SKIPPED : evaluate(cx, op, lowering);
    return PF_SKIPPED;
}

void add_reference_lowerings(pf_ctx *cx)
{
    pf_add_pattern(cx, "fold_quant", NULL, fold_for_running);
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
