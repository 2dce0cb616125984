/* Paddle's rules for padding and output sizes, quirks included. */
#include "support/window.h"

#include "support/shapes.h"

#include <inttypes.h>

/* Bounds on sizes that keep all the arithmetic below within 64 bits. */
#define LARGEST_SIZE INT32_MAX
#define LARGEST_STEP (1 << 24)

static pf_type rank_4_operand(pf_ctx *cx, pf_op op, size_t i, const char *what)
{
    pf_type type = pf_operand_type(cx, op, i);
    if (type.rank != 4 && type.rank != PF_UNKNOWN)
        pf_fail(cx, "its %s is %s, not of rank 4", what, pf_type_text(cx, type));
    for (int axis = 0; axis < type.rank; axis++)
        if (type.dims[axis] > LARGEST_SIZE)
            pf_fail(cx, "its %s, %s, is too large", what, pf_type_text(cx, type));
    return type.rank == 4 ? type : pf_tensor_type(type.dtype, 4, NULL);
}

static window window_over_input(pf_ctx *cx, pf_op op)
{
    pf_type x = rank_4_operand(cx, op, 0, "input");
    window shape = {.channels_last = has_channels_last(cx, op), .batch = x.dims[0], .groups = 1};
    shape.in_channels = shape.out_channels = x.dims[shape.channels_last ? 3 : 1];
    for (int i = 0; i < 2; i++)
        shape.axes[i] = (window_axis){.in = x.dims[i + (shape.channels_last ? 1 : 2)],
                                      .out = PF_UNKNOWN,
                                      .kernel = PF_UNKNOWN,
                                      .stride = 1,
                                      .dilation = 1};
    return shape;
}

static int64_t in_range(pf_ctx *cx, int64_t number, int64_t least, int64_t most, const char *what)
{
    if (number >= least && number <= most)
        return number;
    pf_fail(cx, "%s holds %" PRId64 ", which is out of range", what, number);
    return least;
}

static int64_t pair_attr(pf_ctx *cx, pf_op op, const char *name, int axis, int64_t least)
{
    pf_ints pair = pf_attr_ints(cx, op, name);
    if (pair.len != 2)
        pf_fail(cx, "%s has %zu elements, not 2", name, pair.len);
    return pair.len == 2 ? in_range(cx, pair.at[axis], least, LARGEST_STEP, name) : least;
}

/* Needs the axis's size, kernel and stride. Padding that depends on an open size is left at PF_UNKNOWN. */
static void read_padding(pf_ctx *cx, pf_op op, window_axis *axis, size_t i)
{
    pf_ints pads = pf_attr_ints(cx, op, "paddings");
    if (pf_attr_is(cx, op, "padding_algorithm", "SAME")) {
        int64_t total = (axis->in + axis->stride - 1) / axis->stride * axis->stride - axis->stride +
                        axis->kernel - axis->in;
        total = total < 0 ? 0 : total;
        axis->dilation = 1;
        axis->before = axis->in < 0 || axis->kernel < 0 ? PF_UNKNOWN : total / 2;
        axis->after = axis->before < 0 ? PF_UNKNOWN : total - axis->before;
    } else if (pads.len != 2 && pads.len != 4) {
        pf_fail(cx, "paddings has %zu elements, not 2 or 4", pads.len);
    } else if (!pf_attr_is(cx, op, "padding_algorithm", "VALID")) {
        axis->before = in_range(cx, pads.at[pads.len == 2 ? i : 2 * i], 0, LARGEST_STEP, "paddings");
        axis->after = in_range(cx, pads.at[pads.len == 2 ? i : 2 * i + 1], 0, LARGEST_STEP, "paddings");
    }
}

static int64_t extent_of(const window_axis *axis)
{
    return axis->dilation * (axis->kernel - 1) + 1;
}

static void slide(pf_ctx *cx, window_axis *axis, bool round_up)
{
    if (axis->kernel < 0 || pf_check(cx))
        return;
    if (axis->in < 0) {
        bool keeps_size =
            axis->stride == 1 && (axis->before < 0 || axis->before + axis->after + 1 == extent_of(axis));
        axis->out = keeps_size ? axis->in : PF_UNKNOWN;
        return;
    }
    int64_t room = axis->in + axis->before + axis->after - extent_of(axis);
    axis->out = (room + (round_up ? axis->stride - 1 : 0)) / axis->stride + 1;
    if (axis->out < 1 || axis->kernel == 0)
        pf_fail(cx, "a window of %" PRId64 " does not fit an input of %" PRId64, extent_of(axis), axis->in);
}

/* Returns the filter's type. */
static pf_type read_conv(pf_ctx *cx, pf_op op, window *shape)
{
    *shape = window_over_input(cx, op);
    pf_type filter = rank_4_operand(cx, op, 1, "filter");
    shape->groups = in_range(cx, pf_attr_int(cx, op, "groups"), 1, LARGEST_STEP, "groups");
    if (filter.dims[0] > 0 && filter.dims[0] % shape->groups)
        pf_fail(cx, "a filter of %s cannot be split into %" PRId64 " groups", pf_type_text(cx, filter),
                shape->groups);
    for (int i = 0; i < 2 && !pf_check(cx); i++) {
        shape->axes[i].kernel = filter.dims[2 + i];
        shape->axes[i].stride = pair_attr(cx, op, "strides", i, 1);
        shape->axes[i].dilation = pair_attr(cx, op, "dilations", i, 1);
        read_padding(cx, op, &shape->axes[i], (size_t)i);
    }
    return filter;
}

static int64_t times_groups(const window *shape, int64_t channels)
{
    return channels < 0 ? PF_UNKNOWN : channels * shape->groups;
}

pf_status conv_window(pf_ctx *cx, pf_op op, window *shape)
{
    pf_type filter = read_conv(cx, op, shape);
    if (pf_check(cx))
        return PF_FAILED;
    shape->in_channels = same_size(cx, shape->in_channels, times_groups(shape, filter.dims[1]),
                                   "the channels of its input and its filter");
    shape->out_channels = filter.dims[0];
    for (int i = 0; i < 2; i++)
        slide(cx, &shape->axes[i], false);
    return pf_check(cx);
}

pf_status transposed_conv_window(pf_ctx *cx, pf_op op, window *shape)
{
    pf_type filter = read_conv(cx, op, shape);
    int64_t wanted[2] = {0, 0};
    int wanted_count = pf_operand(cx, op, 2).id ? pf_known_ints(cx, pf_operand(cx, op, 2), wanted, 2) : 0;
    if (wanted_count == 1)
        pf_fail(cx, "output_size has 1 element, not 2");
    if (pf_check(cx))
        return PF_FAILED;
    shape->in_channels =
        same_size(cx, shape->in_channels, filter.dims[0], "the channels of its input and its filter");
    shape->out_channels = times_groups(shape, filter.dims[1]);
    for (int i = 0; i < 2 && wanted_count != PF_UNKNOWN; i++) {
        window_axis *axis = &shape->axes[i];
        int64_t extra =
            pf_attr_ints(cx, op, "output_padding").len ? pair_attr(cx, op, "output_padding", i, 0) : 0;
        if (axis->in < 0 || axis->kernel < 0)
            continue;
        int64_t least = (axis->in - 1) * axis->stride - axis->before - axis->after + extent_of(axis);
        axis->out = wanted_count ? in_range(cx, wanted[i], least, least + axis->stride - 1, "output_size")
                                 : least + extra;
        in_range(cx, axis->out, 1, LARGEST_SIZE, "the result's shape");
    }
    return pf_check(cx);
}

pf_status pool_window(pf_ctx *cx, pf_op op, window *shape)
{
    *shape = window_over_input(cx, op);
    int64_t kernel[2];
    int known = pf_known_ints(cx, pf_operand(cx, op, 1), kernel, 2);
    bool global = pf_attr_bool(cx, op, "global_pooling"), adaptive = pf_attr_bool(cx, op, "adaptive");
    if (!global && known != 2 && known != PF_UNKNOWN)
        pf_fail(cx, "the kernel's size has %d elements, not 2", known);
    if (!pf_attr_is(cx, op, "pooling_type", "max") && !pf_attr_is(cx, op, "pooling_type", "avg"))
        pf_fail(cx, "pooling_type is '%s', not max or avg", pf_attr_string(cx, op, "pooling_type"));
    for (int i = 0; i < 2 && !pf_check(cx); i++) {
        window_axis *axis = &shape->axes[i];
        if (axis->in == 0)
            pf_fail(cx, "its input has no pixels");
        axis->kernel = global       ? axis->in
                       : known == 2 ? in_range(cx, kernel[i], 1, LARGEST_SIZE, "the kernel's size")
                                    : PF_UNKNOWN;
        if (adaptive || global) {
            axis->out = adaptive ? axis->kernel : 1;
            continue;
        }
        axis->stride = pair_attr(cx, op, "strides", i, 1);
        read_padding(cx, op, axis, (size_t)i);
        slide(cx, axis, pf_attr_bool(cx, op, "ceil_mode"));
    }
    return pf_check(cx);
}

enum { OUT_SIZE = 1, SIZE_LIST, SCALE_TENSOR };

/* 0 where there is no factor, and below 0 where it is not known yet. */
static float resize_factor(pf_ctx *cx, pf_op op, size_t axis)
{
    pf_floats listed = pf_attr_floats(cx, op, "scale");
    pf_tensor given;
    if (pf_operand(cx, op, SIZE_LIST).id)
        return 0;
    if (!pf_operand(cx, op, SCALE_TENSOR).id)
        return listed.len && listed.at[0] > 0 ? (float)listed.at[axis % listed.len] : 0;
    if (!pf_known(cx, pf_operand(cx, op, SCALE_TENSOR), &given))
        return PF_UNKNOWN;
    float factor = (float)pf_get_float(cx, &given, pf_element_count(&given.type) > 1 ? axis : 0);
    if (!(factor > 0))
        pf_fail(cx, "its scale must be above 0");
    return factor;
}

static int64_t resized_size(pf_ctx *cx, pf_op op, const window_axis *axis, size_t i, float factor)
{
    pf_value sizes = pf_operand(cx, op, pf_operand(cx, op, SIZE_LIST).id ? SIZE_LIST : OUT_SIZE);
    int64_t listed[2] = {0, 0};
    if (sizes.id ? pf_known_ints(cx, sizes, listed, 2) == PF_UNKNOWN
                 : factor < 0 || (factor > 0 && axis->in < 0))
        return PF_UNKNOWN;
    float scaled = (float)axis->in * factor;
    if (!sizes.id && factor > 0)
        listed[i] = scaled < 0x1p40F ? (int64_t)scaled : INT64_MAX;
    else if (!sizes.id)
        listed[i] = pf_attr_int(cx, op, i ? "out_w" : "out_h");
    return in_range(cx, listed[i], 1, LARGEST_SIZE, "the result's shape");
}

pf_status resize_window(pf_ctx *cx, pf_op op, window *shape)
{
    *shape = window_over_input(cx, op);
    for (size_t i = 0; i < 2 && !pf_check(cx); i++) {
        window_axis *axis = &shape->axes[i];
        float factor = resize_factor(cx, op, i);
        axis->out = resized_size(cx, op, axis, i, factor);
        if (axis->in == 0)
            pf_fail(cx, "its input has no pixels");
        if (axis->out <= 1)
            continue;
        if (pf_attr_bool(cx, op, "align_corners"))
            axis->step = (float)(axis->in - 1) / (float)(axis->out - 1);
        else if (factor > 0 && !pf_attr_bool(cx, op, "step_from_sizes"))
            axis->step = 1 / factor;
        else
            axis->step = (float)axis->in / (float)axis->out;
    }
    if (shape->axes[0].in == shape->axes[0].out && shape->axes[1].in == shape->axes[1].out)
        shape->axes[0].step = shape->axes[1].step = 1; /* Paddle copies, whatever the factor */
    return pf_check(cx);
}

pf_type window_result_type(const window *shape, pf_dtype dtype)
{
    int64_t height = shape->axes[0].out, width = shape->axes[1].out;
    if (shape->channels_last)
        return pf_tensor_type(dtype, 4, (int64_t[]){shape->batch, height, width, shape->out_channels});
    return pf_tensor_type(dtype, 4, (int64_t[]){shape->batch, shape->out_channels, height, width});
}
