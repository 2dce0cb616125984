/* Finds how a layer's filter is laid out, and does arithmetic on it by channel. */
#include "kit/passes/filters.h"

#include "kit/ops/layers.h"
#include "kit/ops/shapes.h"
#include "kit/ops/window.h"

bool is_convolution(pf_ctx *cx, pf_op op)
{
    static const char *const NAMES[] = {"conv2d",           "depthwise_conv2d",           "conv3d",
                                        "conv2d_transpose", "depthwise_conv2d_transpose", "conv3d_transpose"};
    const char *name = pf_op_name(cx, op);
    for (size_t i = 0; i < PF_COUNT(NAMES); i++)
        if (strcmp(name, NAMES[i]) == 0)
            return true;
    return false;
}

static bool read_convolution(pf_ctx *cx, filter_layer *layer)
{
    int rank = pf_operand_type(cx, layer->op, 1).rank;
    layer->row_side = is_transposed_conv(cx, layer->op) ? INPUT_SIDE : OUTPUT_SIDE;
    layer->groups = pf_attr_int(cx, layer->op, "groups");
    layer->axes[INPUT_SIDE] = layer->axes[OUTPUT_SIDE] = has_channels_last(cx, layer->op) ? rank - 1 : 1;
    return rank > 2;
}

/* The matrix may be on either side of the input, and either may be transposed. */
static bool read_product(pf_ctx *cx, filter_layer *layer)
{
    pf_op op = layer->op;
    bool on_right =
        pf_op_is(cx, op, "linear_v2") || pf_op_is(cx, pf_producer(cx, pf_operand(cx, op, 1)), "constant");
    int rank = pf_operand_type(cx, op, !on_right).rank;
    layer->filter_position = on_right;
    layer->row_side = on_right != is_transposed_factor(cx, op, on_right) ? INPUT_SIDE : OUTPUT_SIDE;
    layer->axes[INPUT_SIDE] = on_right != is_transposed_factor(cx, op, !on_right) ? rank - 1 : rank - 2;
    layer->axes[OUTPUT_SIDE] = on_right ? rank - 1 : rank - 2;
    return rank >= 2 && pf_operand_type(cx, op, on_right).rank == 2 &&
           pf_op_is(cx, pf_producer(cx, pf_operand(cx, op, on_right)), "constant");
}

bool is_filter_layer(pf_ctx *cx, pf_op op, filter_layer *layer)
{
    *layer = (filter_layer){.op = op, .filter_position = 1, .groups = 1};
    bool is_product = pf_op_is(cx, op, "matmul") || pf_op_is(cx, op, "linear_v2");
    if (is_product ? !read_product(cx, layer) : !is_convolution(cx, op) || !read_convolution(cx, layer))
        return false;
    pf_type filter = pf_operand_type(cx, op, layer->filter_position);
    if ((filter.dtype != PF_F32 && filter.dtype != PF_F64) || pf_element_count(&filter) <= 0 ||
        filter.dtype != pf_operand_type(cx, op, !layer->filter_position).dtype)
        return false;
    layer->rows = filter.dims[0];
    layer->columns = filter.dims[1];
    layer->taps = size_product(&filter, 2, filter.rank);
    if (layer->groups <= 0 || layer->rows % layer->groups)
        return false;
    layer->channels[layer->row_side] = layer->rows;
    layer->channels[!layer->row_side] = layer->columns * layer->groups;
    return true;
}

/* Paddle rounds the number of windows toward zero, so with a stride the filter may overhang a small image. */
static bool may_overhang(pf_ctx *cx, pf_op convolution)
{
    window shape;
    if (pf_operand_type(cx, convolution, 0).rank == PF_UNKNOWN || any_conv_window(cx, convolution, &shape))
        return true;
    for (const window_axis *axis = shape.axes; axis < shape.axes + shape.rank; axis++)
        if (axis->stride > 1 && axis->kernel > 1 && (axis->kernel - 1) * axis->dilation >= axis->in)
            return true;
    return false;
}

bool reads_every_tap(pf_ctx *cx, const filter_layer *layer)
{
    if (!is_convolution(cx, layer->op))
        return true;
    if (layer->row_side == INPUT_SIDE /* transposed */ || may_overhang(cx, layer->op))
        return false;
    if (pf_attr_is(cx, layer->op, "padding_algorithm", "SAME"))
        return layer->taps == 1;
    pf_ints paddings = pf_attr_ints(cx, layer->op, "paddings");
    while (paddings.len && paddings.at[paddings.len - 1] == 0)
        paddings.len--;
    return paddings.len == 0 || pf_attr_is(cx, layer->op, "padding_algorithm", "VALID");
}

void inherit_name(pf_ctx *cx, pf_value replacement, pf_value old)
{
    if (pf_use_count(cx, old) == 1)
        pf_set_name(cx, replacement, pf_name(cx, old));
}

pf_value copy_constant(pf_ctx *cx, pf_value constant, pf_tensor *copy)
{
    *copy = (pf_tensor){pf_type_of(cx, constant), NULL};
    pf_value value = pf_new_constant(cx, copy, pf_is_weight(cx, constant));
    if (copy->data)
        memcpy(copy->data, pf_constant_bytes(cx, constant).at, pf_byte_count(&copy->type));
    inherit_name(cx, value, constant);
    return value;
}

bool is_too_large_to_copy(pf_ctx *cx, pf_value constant)
{
    int64_t most = pf_option_int(cx, "max_copy");
    return most >= 0 && pf_constant_bytes(cx, constant).len > (size_t)most;
}

/* A number for each channel on the columns' side, repeated for each tap: one row's worth for each group. */
static const double *spread_over_taps(pf_ctx *cx, const filter_layer *layer, const double *numbers)
{
    int64_t count = layer->channels[!layer->row_side];
    double *spread = pf_alloc(cx, (size_t)(count * layer->taps), sizeof *spread);
    for (int64_t channel = 0; spread && channel < count; channel++)
        for (int64_t tap = 0; tap < layer->taps; tap++)
            spread[channel * layer->taps + tap] = numbers[channel];
    return spread;
}

static int64_t group_of(const filter_layer *layer, int64_t row)
{
    return row / (layer->rows / layer->groups);
}

/* `own` is NULL, or a further factor for each element. */
static void scale_row(const pf_tensor *filter, int64_t first, int64_t length, double factor,
                      const double *own)
{
    float *narrow = (float *)filter->data + first;
    if (filter->type.dtype == PF_F64)
        for (int64_t i = 0; i < length; i++)
            ((double *)filter->data)[first + i] *= own ? factor * own[i] : factor;
    else if (own)
        for (int64_t i = 0; i < length; i++)
            narrow[i] *= (float)(factor * own[i]);
    else
        for (int64_t i = 0; i < length; i++)
            narrow[i] *= (float)factor;
}

void scale_filter(pf_ctx *cx, const filter_layer *layer, const pf_tensor *filter,
                  const double *const factors[2])
{
    const double *by_row = factors[layer->row_side], *by_column = factors[!layer->row_side];
    if (by_column)
        by_column = spread_over_taps(cx, layer, by_column);
    int64_t length = layer->columns * layer->taps;
    for (int64_t row = 0; filter->data && row < layer->rows; row++)
        scale_row(filter, row * length, length, by_row ? by_row[row] : 1,
                  by_column ? by_column + group_of(layer, row) * length : NULL);
}

static double element_of(const pf_tensor *filter, int64_t i)
{
    return filter->type.dtype == PF_F32 ? ((const float *)filter->data)[i]
                                        : ((const double *)filter->data)[i];
}

/* Uses several accumulators, so that the additions can overlap. */
static double dot_row(const pf_tensor *filter, int64_t first, int64_t length, const double *numbers)
{
    enum { LANES = 4 };
    double sums[LANES] = {0};
    int64_t i = 0;
    for (; i + LANES <= length; i += LANES)
        for (int lane = 0; lane < LANES; lane++)
            sums[lane] += element_of(filter, first + i + lane) * numbers[i + lane];
    for (; i < length; i++)
        sums[0] += element_of(filter, first + i) * numbers[i];
    return sums[0] + sums[1] + sums[2] + sums[3];
}

void add_filter_response(pf_ctx *cx, const filter_layer *layer, const pf_tensor *filter, const double *inputs,
                         double *outputs)
{
    int64_t length = layer->columns * layer->taps;
    if (layer->row_side == OUTPUT_SIDE)
        inputs = spread_over_taps(cx, layer, inputs);
    for (int64_t row = 0; inputs && filter->data && row < layer->rows; row++)
        if (layer->row_side == OUTPUT_SIDE)
            outputs[row] += dot_row(filter, row * length, length, inputs + group_of(layer, row) * length);
        else /* a matrix, since a transposed convolution does not read every tap */
            for (int64_t column = 0; column < length; column++)
                outputs[column] += element_of(filter, row * length + column) * inputs[row];
}
