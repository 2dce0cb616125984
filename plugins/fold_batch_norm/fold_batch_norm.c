/* fold_batch_norm: batch_norm(conv(x, w) + b) -> conv(x, w * k) + (b - mean) * k + bias,
 * where k = scale / sqrt(variance + epsilon) for each output channel. */
#include "support/constants.h"
#include "support/layers.h"
#include "support/shapes.h"

#include <math.h>

enum { MEAN = 1, VARIANCE, SCALE, BIAS };

typedef struct {
    pf_op norm, conv;
    pf_value offset; /* b, or none */
    bool transposed;
    int channel_axis;
    int64_t channels;
    double *factors, *shifts;
} folding;

static bool is_conv(pf_ctx *cx, pf_op op, bool *transposed)
{
    *transposed = pf_op_is(cx, op, "conv2d_transpose") || pf_op_is(cx, op, "depthwise_conv2d_transpose");
    return *transposed || pf_op_is(cx, op, "conv2d") || pf_op_is(cx, op, "depthwise_conv2d");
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
                type.rank <= 4;
    for (int axis = 0; fits && axis < type.rank; axis++)
        fits = type.dims[axis] == 1 ||
               (axis + 4 - type.rank == f->channel_axis && type.dims[axis] == f->channels);
    return fits;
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
    pf_value filter = pf_operand(cx, f->conv, 1);
    pf_dtype dtype = pf_type_of(cx, filter).dtype;
    if (!is_settled(cx, filter) || (dtype != PF_F32 && dtype != PF_F64) || dtype != pf_type_of(cx, x).dtype)
        return pf_skip(cx, "the filter is not a known float32 or float64 tensor");
    pf_type mean = pf_operand_type(cx, f->norm, MEAN);
    f->channel_axis = has_channels_last(cx, f->conv) ? 3 : 1;
    f->channels = pf_element_count(&mean);
    if (f->channels == 0 || f->channels != pf_type_of(cx, x).dims[f->channel_axis])
        return pf_skip(cx, "the two have different numbers of channels");
    if (f->offset.id && !is_per_channel(cx, f, f->offset))
        return pf_skip(cx, "what is added in between is not one constant for each channel");
    return PF_OK;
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

/* A filter is [out][in / groups][taps], or when transposed [in][out / groups][taps]. */
static pf_value scaled_filter(pf_ctx *cx, const folding *f, pf_value old)
{
    pf_tensor filter = {pf_type_of(cx, old), NULL};
    pf_value scaled = pf_new_constant(cx, &filter, true);
    if (!filter.data)
        return scaled;
    memcpy(filter.data, pf_constant_bytes(cx, old).at, pf_byte_count(&filter.type));
    const int64_t *dims = filter.type.dims;
    int64_t run = size_product(&filter.type, f->transposed ? 2 : 1, 4),
            per_group = dims[0] / pf_attr_int(cx, f->conv, "groups");
    for (int64_t i = 0; i < dims[0] * (f->transposed ? dims[1] : 1); i++)
        scale_run(&filter, i * run, run,
                  f->factors[f->transposed ? i / dims[1] / per_group * dims[1] + i % dims[1] : i]);
    return scaled;
}

static pf_value shift_weight(pf_ctx *cx, const folding *f, pf_dtype dtype)
{
    pf_tensor shift = {pf_tensor_type(dtype, 4, (int64_t[]){1, 1, 1, 1}), NULL};
    shift.type.dims[f->channel_axis] = f->channels;
    pf_value weight = pf_new_constant(cx, &shift, true);
    for (size_t c = 0; shift.data && c < (size_t)f->channels; c++)
        pf_put_float(cx, &shift, c, f->shifts[c]);
    return weight;
}

/* A new weight takes the name of the one that it stands for, if that one is about to go. */
static void inherit_name(pf_ctx *cx, pf_value heir, pf_value old)
{
    if (pf_use_count(cx, old) == 1)
        pf_set_name(cx, heir, pf_name(cx, old));
}

static pf_status fold(pf_ctx *cx, pf_op norm)
{
    folding f = {.norm = norm};
    pf_status status = match(cx, &f);
    if (status || (status = work_out_channels(cx, &f)))
        return status;
    pf_value old_filter = pf_operand(cx, f.conv, 1), convolved = pf_result(cx, f.conv, 0);
    pf_insert_before(cx, f.conv);
    pf_value filter = scaled_filter(cx, &f, old_filter),
             shift = shift_weight(cx, &f, pf_type_of(cx, convolved).dtype);
    inherit_name(cx, filter, old_filter);
    inherit_name(cx, shift, pf_operand(cx, norm, BIAS));
    pf_set_operand(cx, f.conv, 1, filter);
    pf_set_name(cx, convolved, "");
    pf_insert_before(cx, norm);
    pf_value sum = pf_build(cx, "add", (pf_value[]){convolved, shift}, 2, NULL, 0);
    return pf_replace(cx, norm, &sum, 1);
}

PF_PLUGIN(cx)
{
    pf_add_pattern(cx, "fold_batch_norm", "batch_norm", fold);
}
