/* fold_batch_norm: batch_norm(conv(x, w) + b) -> conv(x, w * k) + (b - mean) * k + bias,
 * where k = scale / sqrt(variance + epsilon) for each output channel.
 *
 * A quantised filter keeps its op. If that does not commute with k, the convolution's result is multiplied.
 */
#include "support/constants.h"
#include "support/layers.h"
#include "support/quantization.h"
#include "support/shapes.h"

#include <math.h>

enum { MEAN = 1, VARIANCE, SCALE, BIAS };

typedef struct {
    pf_op norm, conv;
    pf_op owner;     /* reads w: the convolution, or its filter's quantiser. None where w must stay. */
    pf_value offset; /* b, or none */
    pf_value filter; /* w */
    bool transposed;
    int rank, channel_axis;
    int64_t channels;
    double *factors, *shifts;
} folding;

static bool is_conv(pf_ctx *cx, pf_op op, bool *transposed)
{
    *transposed = pf_op_is(cx, op, "conv2d_transpose") || pf_op_is(cx, op, "depthwise_conv2d_transpose") ||
                  pf_op_is(cx, op, "conv3d_transpose");
    return *transposed || pf_op_is(cx, op, "conv2d") || pf_op_is(cx, op, "depthwise_conv2d") ||
           pf_op_is(cx, op, "conv3d");
}

/* Exporters reshape a bias in the graph, which leaves its elements in their order. */
static pf_value before_reshaping(pf_ctx *cx, pf_value value)
{
    pf_op op = pf_producer(cx, value);
    return pf_op_is(cx, op, "reshape") || pf_op_is(cx, op, "unsqueeze") ? pf_operand(cx, op, 0) : value;
}

/* Whether adding it to an image adds one number to each channel. */
static bool is_per_channel(pf_ctx *cx, const folding *f, pf_value offset)
{
    pf_type type = pf_type_of(cx, offset);
    bool fits = is_settled(cx, before_reshaping(cx, offset)) && pf_is_float(type.dtype) && type.rank >= 0 &&
                type.rank <= f->rank;
    for (int axis = 0; fits && axis < type.rank; axis++)
        fits = type.dims[axis] == 1 ||
               (axis + f->rank - type.rank == f->channel_axis && type.dims[axis] == f->channels);
    return fits;
}

/* Whether scaling output channels before this op comes to scaling them after it. Each of its scales is a
 * greatest magnitude, so that holds if none is shared between output channels, and nothing else reads them.
 */
static bool commutes(pf_ctx *cx, const folding *f, pf_op quantizer)
{
    if (!pf_op_is(cx, quantizer, "fake_channel_wise_quantize_dequantize_abs_max") ||
        pf_use_count(cx, pf_result(cx, quantizer, 0)) != 1 ||
        pf_use_count(cx, pf_result(cx, quantizer, 1)) != 0)
        return false;
    pf_value weights = pf_operand(cx, quantizer, 0);
    pf_type type = pf_type_of(cx, weights);
    if (!is_settled(cx, weights) || type.dtype != PF_F32)
        return false;
    if (scale_axis_of(cx, quantizer) == 0)
        return !f->transposed || type.dims[1] == 1;
    return scale_axis_of(cx, quantizer) == 1 && f->transposed && type.dims[1] == f->channels;
}

static pf_status match_filter(pf_ctx *cx, folding *f)
{
    f->filter = pf_operand(cx, f->conv, 1);
    pf_op producer = pf_producer(cx, f->filter);
    pf_dtype dtype = pf_type_of(cx, f->filter).dtype;
    if ((dtype != PF_F32 && dtype != PF_F64) || dtype != pf_operand_type(cx, f->conv, 0).dtype)
        return pf_skip(cx, "the filter is not float32 or float64");
    if (is_settled(cx, f->filter)) {
        f->owner = f->conv;
    } else if (commutes(cx, f, producer)) {
        f->owner = producer;
        f->filter = pf_operand(cx, producer, 0);
    } else if (!strstr(pf_op_name(cx, producer), "quantize")) {
        return pf_skip(cx, "the filter is neither known nor quantised");
    }
    return PF_OK;
}

static pf_status match(pf_ctx *cx, folding *f)
{
    if (!uses_stored_statistics(cx, f->norm))
        return pf_skip(cx, "it normalises by the batch's own statistics");
    for (size_t i = MEAN; i <= BIAS; i++)
        if (pf_operand(cx, f->norm, i).id && !is_settled(cx, pf_operand(cx, f->norm, i)))
            return pf_skip(cx, "its parameters are not known");
    pf_value x = pf_operand(cx, f->norm, 0);
    pf_op add = pf_producer(cx, x);
    if (pf_op_is(cx, add, "add") && pf_use_count(cx, x) == 1) {
        bool offset_first = is_settled(cx, before_reshaping(cx, pf_operand(cx, add, 0)));
        f->offset = pf_operand(cx, add, !offset_first);
        x = pf_operand(cx, add, offset_first);
    }
    f->conv = pf_producer(cx, x);
    if (!is_conv(cx, f->conv, &f->transposed) || pf_use_count(cx, x) != 1)
        return pf_skip(cx, "its input does not come from a convolution that nothing else reads");
    if (has_channels_last(cx, f->conv) != has_channels_last(cx, f->norm))
        return pf_skip(cx, "the two have their channels on different axes");
    pf_type mean = pf_operand_type(cx, f->norm, MEAN);
    f->rank = strstr(pf_op_name(cx, f->conv), "3d") ? 5 : 4;
    f->channel_axis = has_channels_last(cx, f->conv) ? f->rank - 1 : 1;
    f->channels = pf_element_count(&mean);
    if (f->channels == 0 || f->channels != pf_type_of(cx, x).dims[f->channel_axis])
        return pf_skip(cx, "the two have different numbers of channels");
    if (f->offset.id && !is_per_channel(cx, f, f->offset))
        return pf_skip(cx, "what is added in between is not one constant for each channel");
    return match_filter(cx, f);
}

static double channel_value(pf_ctx *cx, pf_value parameter, size_t channel, double fallback)
{
    pf_tensor tensor;
    if (!pf_known(cx, before_reshaping(cx, parameter), &tensor))
        return fallback;
    return pf_get_float(cx, &tensor, pf_element_count(&tensor.type) == 1 ? 0 : channel);
}

static pf_status work_out_channels(pf_ctx *cx, folding *f)
{
    f->factors = pf_alloc(cx, (size_t)f->channels, sizeof(double));
    f->shifts = pf_alloc(cx, (size_t)f->channels, sizeof(double));
    if (!f->factors || !f->shifts)
        return PF_FAILED;
    double epsilon = pf_attr_float(cx, f->norm, "epsilon");
    for (size_t c = 0; c < (size_t)f->channels; c++) {
        double centred =
            channel_value(cx, f->offset, c, 0) - channel_value(cx, pf_operand(cx, f->norm, MEAN), c, 0);
        f->factors[c] = channel_value(cx, pf_operand(cx, f->norm, SCALE), c, 1) /
                        sqrt(channel_value(cx, pf_operand(cx, f->norm, VARIANCE), c, 0) + epsilon);
        f->shifts[c] = centred * f->factors[c] + channel_value(cx, pf_operand(cx, f->norm, BIAS), c, 0);
        if (!isfinite((float)f->factors[c]) || !isfinite((float)f->shifts[c]))
            return pf_skip(cx, "channel %zu is not scaled by a finite number", c);
    }
    return pf_check(cx);
}

static void scale_run(const pf_tensor *filter, int64_t first, int64_t length, double factor)
{
    if (filter->type.dtype == PF_F32)
        for (float *at = (float *)filter->data + first, *end = at + length; at < end; at++)
            *at = (float)(*at * factor);
    else
        for (double *at = (double *)filter->data + first, *end = at + length; at < end; at++)
            *at *= factor;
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

/* A filter is [out][in / groups][taps], or when transposed [in][out / groups][taps]. */
static pf_value scaled_filter(pf_ctx *cx, const folding *f)
{
    pf_tensor filter = {pf_type_of(cx, f->filter), NULL};
    pf_value scaled = pf_new_constant(cx, &filter, true);
    if (!filter.data)
        return scaled;
    memcpy(filter.data, pf_constant_bytes(cx, f->filter).at, pf_byte_count(&filter.type));
    if (f->owner.id != f->conv.id)
        snap_to_levels(cx, f->owner, &filter);
    const int64_t *dims = filter.type.dims;
    int64_t run = size_product(&filter.type, f->transposed ? 2 : 1, f->rank),
            per_group = dims[0] / pf_attr_int(cx, f->conv, "groups");
    for (int64_t i = 0; i < dims[0] * (f->transposed ? dims[1] : 1); i++)
        scale_run(&filter, i * run, run,
                  f->factors[f->transposed ? i / dims[1] / per_group * dims[1] + i % dims[1] : i]);
    return scaled;
}

static pf_value channel_weight(pf_ctx *cx, const folding *f, const double *numbers)
{
    pf_tensor tensor = {pf_tensor_type(pf_type_of(cx, f->filter).dtype, f->rank, (int64_t[]){1, 1, 1, 1, 1}),
                        NULL};
    tensor.type.dims[f->channel_axis] = f->channels;
    pf_value weight = pf_new_constant(cx, &tensor, true);
    for (size_t c = 0; tensor.data && c < (size_t)f->channels; c++)
        pf_put_float(cx, &tensor, c, numbers[c]);
    return weight;
}

/* A new weight takes the name of the one that it stands for, if that one is about to go. */
static void inherit_name(pf_ctx *cx, pf_value heir, pf_value old)
{
    if (pf_use_count(cx, old) == 1)
        pf_set_name(cx, heir, pf_name(cx, old));
}

/* Each of these two gives the convolution's result times k. */
static pf_value scale_filter(pf_ctx *cx, const folding *f)
{
    pf_insert_before(cx, f->owner);
    pf_value filter = scaled_filter(cx, f), convolved = pf_result(cx, f->conv, 0);
    inherit_name(cx, filter, f->filter);
    pf_set_operand(cx, f->owner, f->owner.id == f->conv.id, filter);
    for (size_t i = 0; i < pf_result_count(cx, f->owner); i++)
        pf_set_name(cx, pf_result(cx, f->owner, i), "");
    pf_set_name(cx, convolved, "");
    pf_insert_before(cx, f->conv);
    return convolved;
}

static pf_value scale_result(pf_ctx *cx, const folding *f)
{
    pf_value factors = channel_weight(cx, f, f->factors);
    return pf_build(cx, "multiply", (pf_value[]){pf_result(cx, f->conv, 0), factors}, 2, NULL, 0);
}

static pf_status fold(pf_ctx *cx, pf_op norm)
{
    folding f = {.norm = norm};
    pf_status status = match(cx, &f);
    if (status || (status = work_out_channels(cx, &f)))
        return status;
    pf_value scaled = f.owner.id ? scale_filter(cx, &f) : scale_result(cx, &f);
    pf_value shift = channel_weight(cx, &f, f.shifts);
    inherit_name(cx, shift, pf_operand(cx, norm, BIAS));
    pf_insert_before(cx, norm);
    pf_value sum = pf_build(cx, "add", (pf_value[]){scaled, shift}, 2, NULL, 0);
    return pf_replace(cx, norm, &sum, 1);
}

PF_PLUGIN(cx)
{
    pf_add_pattern(cx, "fold_batch_norm", "batch_norm", fold);
}
