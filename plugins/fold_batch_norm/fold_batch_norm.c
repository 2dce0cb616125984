/* fold_batch_norm: batch_norm(conv(x, w) + b) -> conv(x, w * k) + (b - mean) * k + bias,
 * where k = scale / sqrt(variance + epsilon) for each output channel.
 *
 * A quantised filter keeps its quantiser. If that does not commute with k, the convolution's result is
 * multiplied.
 */
#include "kit/ops/constants.h"
#include "kit/ops/quantization.h"
#include "kit/passes/affine.h"
#include "kit/passes/build.h"
#include "kit/passes/filters.h"

enum { BIAS = 4 };

typedef struct {
    affine_chain chain; /* the batch_norm, and the add before it */
    filter_layer conv;
    pf_op owner;     /* reads w: the convolution, or its filter's quantiser. None where w must stay. */
    pf_value filter; /* w */
} folding;

/* Whether scaling output channels before this op equals scaling them after it. Each of its scales is a
 * maximum absolute value, so that holds if none is shared between output channels, and nothing else reads
 * them.
 */
static bool commutes(pf_ctx *cx, const filter_layer *conv, pf_op quantizer)
{
    if (!pf_op_is(cx, quantizer, "fake_channel_wise_quantize_dequantize_abs_max") ||
        pf_use_count(cx, pf_result(cx, quantizer, 0)) != 1 ||
        pf_use_count(cx, pf_result(cx, quantizer, 1)) != 0)
        return false;
    pf_value weights = pf_operand(cx, quantizer, 0);
    if (!is_immutable(cx, weights) || pf_type_of(cx, weights).dtype != PF_F32)
        return false;
    bool transposed = conv->row_side == INPUT_SIDE;
    if (scale_axis_of(cx, quantizer) == 0)
        return !transposed || conv->columns == 1;
    return scale_axis_of(cx, quantizer) == 1 && transposed && conv->groups == 1;
}

static pf_status match_filter(pf_ctx *cx, folding *f)
{
    f->filter = pf_operand(cx, f->conv.op, 1);
    pf_op producer = pf_producer(cx, f->filter);
    if (is_immutable(cx, f->filter)) {
        f->owner = is_too_large_to_copy(cx, f->filter) ? (pf_op){0} : f->conv.op;
    } else if (commutes(cx, &f->conv, producer)) {
        f->owner = producer;
        f->filter = pf_operand(cx, producer, 0);
    } else if (!strstr(pf_op_name(cx, producer), "quantize")) {
        return pf_skip(cx, "the filter is neither known nor quantised");
    }
    return PF_OK;
}

static pf_status match(pf_ctx *cx, folding *f)
{
    affine_chain *chain = &f->chain;
    if (!prepend_to_chain(cx, chain))
        return pf_skip(cx, "it uses the batch's own statistics, or its parameters are not known");
    if (pf_op_is(cx, pf_producer(cx, chain->x), "add") && pf_use_count(cx, chain->x) == 1)
        prepend_to_chain(cx, chain);
    pf_op conv = pf_producer(cx, chain->x);
    if (!is_convolution(cx, conv) || pf_use_count(cx, chain->x) != 1)
        return pf_skip(cx, "its input does not come from a convolution that nothing else reads");
    if (!is_filter_layer(cx, conv, &f->conv))
        return pf_skip(cx, "the filter is not float32 or float64");
    if (chain->axis != f->conv.axes[OUTPUT_SIDE] || chain->channels != f->conv.channels[OUTPUT_SIDE])
        return pf_skip(cx, "the two have different channels");
    return match_filter(cx, f);
}

/* Moves each weight to the middle of its level, so that no rounding after scaling takes it to another. */
static void snap_to_levels(pf_ctx *cx, pf_op quantizer, const pf_tensor *filter)
{
    pfk_levels levels = levels_of(cx, quantizer);
    scale_runs runs = scale_runs_of(&filter->type, scale_axis_of(cx, quantizer));
    float *scales = pf_alloc(cx, (size_t)runs.channels, sizeof *scales), *at = filter->data;
    if (!scales)
        return;
    measure_scales(runs, at, scales);
    for (int64_t run = 0; run < runs.count; run++, at += runs.length) {
        pfk_ref_quantize(levels, scales[run % runs.channels], at, at, runs.length);
        pfk_ref_dequantize(levels.limit, scales[run % runs.channels], 1, at, at, runs.length);
    }
}

/* Each of these two gives the convolution's result times k. */
static pf_value scale_weights(pf_ctx *cx, const folding *f)
{
    pf_insert_before(cx, f->owner);
    pf_tensor elements;
    pf_value filter = copy_constant(cx, f->filter, &elements);
    bool quantised = f->owner.id != f->conv.op.id;
    if (quantised && elements.data)
        snap_to_levels(cx, f->owner, &elements);
    scale_filter(cx, &f->conv, &elements, (const double *[2]){[OUTPUT_SIDE] = f->chain.factors});
    pf_set_operand(cx, f->owner, !quantised, filter);
    for (size_t i = 0; i < pf_result_count(cx, f->owner); i++)
        pf_set_name(cx, pf_result(cx, f->owner, i), "");
    pf_set_name(cx, f->chain.x, "");
    pf_insert_before(cx, f->conv.op);
    return f->chain.x;
}

static pf_value scale_result(pf_ctx *cx, const folding *f)
{
    return build_binary(cx, "multiply", f->chain.x, channel_constant(cx, &f->chain, f->chain.factors));
}

static pf_status fold(pf_ctx *cx, pf_op norm)
{
    folding f = {empty_chain(pf_result(cx, norm, 0), NO_AXIS, 1)};
    pf_status status = match(cx, &f);
    if (status || (status = compose_chain(cx, &f.chain)))
        return status;
    pf_value scaled = f.owner.id ? scale_weights(cx, &f) : scale_result(cx, &f);
    pf_value shift = channel_constant(cx, &f.chain, f.chain.shifts);
    inherit_name(cx, shift, pf_operand(cx, norm, BIAS));
    pf_insert_before(cx, norm);
    pf_value sum = build_binary(cx, "add", scaled, shift);
    return pf_replace(cx, norm, &sum, 1);
}

PF_PLUGIN(cx)
{
    pf_add_pattern(cx, "fold_batch_norm", "batch_norm", fold);
}
