/* Paddle's rules for padding and output sizes, quirks included. */
#include "kit/ops/window.h"

#include "kit/ops/layers.h"
#include "kit/ops/releases.h"
#include "kit/ops/shapes.h"

#include <inttypes.h>

/* Bounds on sizes that keep all the arithmetic below within 64 bits. */
#define LARGEST_SIZE INT32_MAX
#define LARGEST_STEP (1 << 24)

static int spatial_rank(pf_ctx *cx, pf_op op)
{
    if (pf_op_is(cx, op, "nearest_interp"))
        return pf_operand_type(cx, op, 0).rank == 5 ? 3 : 2;
    if (pf_op_is(cx, op, "linear_interp"))
        return 1;
    return strstr(pf_op_name(cx, op), "3d") || pf_op_is(cx, op, "trilinear_interp") ? 3 : 2;
}

static pf_type bounded_operand(pf_ctx *cx, pf_op op, size_t i, int rank, const char *what)
{
    pf_type type = operand_of_rank(cx, op, i, rank, what);
    for (int axis = 0; axis < type.rank; axis++)
        if (type.dims[axis] > LARGEST_SIZE)
            pf_fail(cx, "its %s, %s, is too large", what, pf_type_text(cx, type));
    return type;
}

static window window_over(pf_type x, bool channels_last)
{
    window shape = {.channels_last = channels_last, .batch = x.dims[0], .groups = 1, .rank = x.rank - 2};
    shape.in_channels = shape.out_channels = x.dims[channels_last ? x.rank - 1 : 1];
    for (int i = 0; i < shape.rank; i++)
        shape.axes[i] = (window_axis){.in = x.dims[i + (channels_last ? 1 : 2)],
                                      .out = PF_UNKNOWN,
                                      .kernel = PF_UNKNOWN,
                                      .stride = 1,
                                      .dilation = 1};
    return shape;
}

static window window_over_input(pf_ctx *cx, pf_op op)
{
    return window_over(bounded_operand(cx, op, 0, spatial_rank(cx, op) + 2, "input"),
                       has_channels_last(cx, op));
}

static int64_t attr_element(pf_ctx *cx, pf_op op, const char *name, int length, int i, int64_t least)
{
    return attr_item_within(cx, op, name, length, i, least, LARGEST_STEP);
}

/* Reads sizes that some ops have as an attribute, and others as an operand. Returns how many, or PF_UNKNOWN.
 */
static int listed_sizes(pf_ctx *cx, pf_op op, const char *name, size_t operand, int64_t *sizes)
{
    pf_attr list = pf_attr_of(cx, op, name);
    if (list.kind != PF_ATTR_INTS)
        return pf_operand(cx, op, operand).id
                   ? pf_known_ints(cx, pf_operand(cx, op, operand), sizes, WINDOW_RANK)
                   : 0;
    if (list.len > WINDOW_RANK)
        pf_fail(cx, "%s has %zu elements, which is too many", name, list.len);
    for (size_t i = 0; i < list.len && i < WINDOW_RANK; i++)
        sizes[i] = ((const int64_t *)list.items)[i];
    return pf_check(cx) ? PF_UNKNOWN : (int)list.len;
}

/* The list has a size for each axis, or is empty. */
static int wanted_sizes(pf_ctx *cx, pf_op op, int rank, int64_t *sizes)
{
    int count = listed_sizes(cx, op, "output_size", 2, sizes);
    if (count > 0 && count != rank)
        pf_fail(cx, "output_size has %d elements, not %d", count, rank);
    return count;
}

/* Needs the axis's size, kernel and stride. Padding that depends on a dynamic dimension is left at
 * PF_UNKNOWN. */
static void read_padding(pf_ctx *cx, pf_op op, window *shape, int i)
{
    window_axis *axis = &shape->axes[i];
    pf_ints pads = pf_attr_ints(cx, op, "paddings");
    bool even = pads.len == (size_t)shape->rank;
    if (pf_attr_is(cx, op, "padding_algorithm", "SAME")) {
        int64_t total = (axis->in + axis->stride - 1) / axis->stride * axis->stride - axis->stride +
                        axis->kernel - axis->in;
        total = total < 0 ? 0 : total;
        axis->dilation = 1;
        axis->before = axis->in < 0 || axis->kernel < 0 ? PF_UNKNOWN : total / 2;
        axis->after = axis->before < 0 ? PF_UNKNOWN : total - axis->before;
    } else if (!even && pads.len != 2 * (size_t)shape->rank) {
        pf_fail(cx, "paddings has %zu elements, not %d or %d", pads.len, shape->rank, 2 * shape->rank);
    } else if (!pf_attr_is(cx, op, "padding_algorithm", "VALID")) {
        axis->before = number_within(cx, pads.at[even ? i : 2 * i], 0, LARGEST_STEP, "paddings");
        axis->after = number_within(cx, pads.at[even ? i : 2 * i + 1], 0, LARGEST_STEP, "paddings");
    }
}

static int64_t extent_of(const window_axis *axis)
{
    return axis->dilation * (axis->kernel - 1) + 1;
}

void slide_window(pf_ctx *cx, window_axis *axis, bool round_up)
{
    if (axis->kernel < 0 || pf_check(cx))
        return;
    if (axis->in < 0) {
        bool keeps_size =
            axis->stride == 1 && (axis->before < 0 || axis->before + axis->after + 1 == extent_of(axis));
        axis->out = keeps_size ? axis->in : PF_UNKNOWN;
        return;
    }
    int64_t span = axis->in + axis->before + axis->after - extent_of(axis);
    axis->out = (span + (round_up ? axis->stride - 1 : 0)) / axis->stride + 1;
    if (axis->out < 1 || axis->kernel == 0)
        pf_fail(cx, "a window of %" PRId64 " does not fit an input of %" PRId64, extent_of(axis), axis->in);
}

/* Returns the filter's type. */
static pf_type read_conv(pf_ctx *cx, pf_op op, window *shape)
{
    *shape = window_over_input(cx, op);
    pf_type filter = bounded_operand(cx, op, 1, shape->rank + 2, "filter");
    shape->groups = number_within(cx, pf_attr_int(cx, op, "groups"), 1, LARGEST_STEP, "groups");
    if (filter.dims[0] > 0 && filter.dims[0] % shape->groups)
        pf_fail(cx, "a filter of %s cannot be split into %" PRId64 " groups", pf_type_text(cx, filter),
                shape->groups);
    for (int i = 0; i < shape->rank && !pf_check(cx); i++) {
        shape->axes[i].kernel = filter.dims[2 + i];
        shape->axes[i].stride = attr_element(cx, op, "strides", shape->rank, i, 1);
        shape->axes[i].dilation = attr_element(cx, op, "dilations", shape->rank, i, 1);
        read_padding(cx, op, shape, i);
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
    for (int i = 0; i < shape->rank; i++)
        slide_window(cx, &shape->axes[i], false);
    return pf_check(cx);
}

/* The smallest size that the forward convolution would reduce to the axis's input size. */
static int64_t spread_size(const window_axis *axis)
{
    return (axis->in - 1) * axis->stride - axis->before - axis->after + extent_of(axis);
}

pf_status transposed_conv_window(pf_ctx *cx, pf_op op, window *shape)
{
    pf_type filter = read_conv(cx, op, shape);
    int64_t wanted[WINDOW_RANK] = {0};
    int wanted_count = wanted_sizes(cx, op, shape->rank, wanted);
    if (pf_check(cx))
        return PF_FAILED;
    shape->in_channels =
        same_size(cx, shape->in_channels, filter.dims[0], "the channels of its input and its filter");
    shape->out_channels = times_groups(shape, filter.dims[1]);
    for (int i = 0; i < shape->rank && wanted_count != PF_UNKNOWN; i++) {
        window_axis *axis = &shape->axes[i];
        int64_t extra = pf_attr_ints(cx, op, "output_padding").len
                            ? attr_element(cx, op, "output_padding", shape->rank, i, 0)
                            : 0;
        if (axis->in < 0 || axis->kernel < 0)
            continue;
        int64_t least = spread_size(axis);
        axis->out = wanted_count
                        ? number_within(cx, wanted[i], least, least + axis->stride - 1, "output_size")
                        : least + extra;
        number_within(cx, axis->out, 1, LARGEST_SIZE, "each size of its result");
    }
    return pf_check(cx);
}

pf_status pool_window(pf_ctx *cx, pf_op op, window *shape)
{
    *shape = window_over_input(cx, op);
    int64_t kernel[WINDOW_RANK] = {0};
    int known = listed_sizes(cx, op, "kernel_size", 1, kernel);
    bool global = pf_attr_bool(cx, op, "global_pooling"), adaptive = pf_attr_bool(cx, op, "adaptive");
    if (!global && known != shape->rank && known != PF_UNKNOWN)
        pf_fail(cx, "the kernel's size has %d elements, not %d", known, shape->rank);
    if (!pf_op_is(cx, op, "lp_pool2d") && !pf_attr_is(cx, op, "pooling_type", "max") &&
        !pf_attr_is(cx, op, "pooling_type", "avg"))
        pf_fail(cx, "pooling_type is '%s', not max or avg", pf_attr_string(cx, op, "pooling_type"));
    for (int i = 0; i < shape->rank && !pf_check(cx); i++) {
        window_axis *axis = &shape->axes[i];
        if (axis->in == 0)
            pf_fail(cx, "its input has no pixels");
        axis->kernel = global      ? axis->in
                       : known > 0 ? number_within(cx, kernel[i], 1, LARGEST_SIZE, "the kernel's size")
                                   : PF_UNKNOWN;
        if (adaptive || global) {
            axis->out = adaptive ? axis->kernel : 1;
            continue;
        }
        axis->stride = attr_element(cx, op, "strides", shape->rank, i, 1);
        read_padding(cx, op, shape, i);
        slide_window(cx, axis, pf_attr_bool(cx, op, "ceil_mode"));
    }
    return pf_check(cx);
}

pf_status unpool_window(pf_ctx *cx, pf_op op, window *shape)
{
    *shape = window_over_input(cx, op);
    int64_t wanted[WINDOW_RANK] = {0};
    if (wanted_sizes(cx, op, shape->rank, wanted) == PF_UNKNOWN)
        return pf_check(cx);
    for (int i = 0; i < shape->rank && !pf_check(cx); i++) {
        window_axis *axis = &shape->axes[i];
        axis->kernel = attr_element(cx, op, "ksize", shape->rank, i, 1);
        axis->stride = attr_element(cx, op, "strides", shape->rank, i, 1);
        axis->before = axis->after = attr_element(cx, op, "paddings", shape->rank, i, 0);
        if (wanted[i] || axis->in >= 0)
            axis->out = number_within(cx, wanted[i] ? wanted[i] : spread_size(axis), 1, LARGEST_SIZE,
                                      "each size of its result");
    }
    return pf_check(cx);
}

/* Describes the image that `fold` produces. Its number of channels is left unknown. */
static pf_type folded_image(pf_ctx *cx, pf_op op)
{
    pf_type patches = bounded_operand(cx, op, 0, 3, "input");
    int64_t dims[] = {patches.dims[0], PF_UNKNOWN, attr_element(cx, op, "output_sizes", 2, 0, 1),
                      attr_element(cx, op, "output_sizes", 2, 1, 1)};
    return pf_tensor_type(patches.dtype, 4, dims);
}

pf_status patch_window(pf_ctx *cx, pf_op op, window *shape)
{
    *shape = window_over(
        pf_op_is(cx, op, "fold") ? folded_image(cx, op) : bounded_operand(cx, op, 0, 4, "input"), false);
    for (int i = 0; i < 2; i++) {
        window_axis *axis = &shape->axes[i];
        axis->kernel = attr_element(cx, op, "kernel_sizes", 2, i, 1);
        axis->stride = attr_element(cx, op, "strides", 2, i, 1);
        axis->dilation = attr_element(cx, op, "dilations", 2, i, 1);
        axis->before = attr_element(cx, op, "paddings", 4, i, 0);
        axis->after = attr_element(cx, op, "paddings", 4, i + 2, 0);
        slide_window(cx, axis, false);
    }
    return pf_check(cx);
}

enum { OUT_SIZE = 1, SIZE_LIST, SCALE_TENSOR };

/* Returns the scale factor: 0 if there is none, and below 0 if it is not known yet. Paddle 2 applies it in
 * float. */
static double resize_factor(pf_ctx *cx, pf_op op, size_t axis)
{
    pf_floats listed = pf_attr_floats(cx, op, "scale");
    pf_tensor given;
    if (pf_operand(cx, op, SIZE_LIST).id)
        return 0;
    pf_value scale = pf_operand(cx, op, SCALE_TENSOR);
    if (!scale.id && !(listed.len && listed.at[0] > 0))
        return 0;
    if (scale.id && !pf_known(cx, scale, &given))
        return PF_UNKNOWN;
    double factor = scale.id ? pf_get_float(cx, &given, pf_element_count(&given.type) > 1 ? axis : 0)
                             : listed.at[axis % listed.len];
    factor = release_of(cx, op) == PADDLE_2 ? (float)factor : factor;
    if (!(factor > 0))
        pf_fail(cx, "its scale must be above 0");
    return factor;
}

static int64_t resized_size(pf_ctx *cx, pf_op op, const window *shape, int i, double factor)
{
    static const char *const SIZE_ATTRS[WINDOW_RANK] = {"out_d", "out_h", "out_w"};
    const window_axis *axis = &shape->axes[i];
    pf_value sizes = pf_operand(cx, op, pf_operand(cx, op, SIZE_LIST).id ? SIZE_LIST : OUT_SIZE);
    int64_t listed[WINDOW_RANK] = {0};
    if (sizes.id ? pf_known_ints(cx, sizes, listed, (size_t)shape->rank) == PF_UNKNOWN
                 : factor < 0 || (factor > 0 && axis->in < 0))
        return PF_UNKNOWN;
    double scaled =
        release_of(cx, op) == PADDLE_2 ? (float)axis->in * (float)factor : (double)axis->in * factor;
    if (!sizes.id && factor > 0)
        listed[i] = scaled < 0x1p40 ? (int64_t)scaled : INT64_MAX;
    else if (!sizes.id)
        listed[i] = pf_attr_int(cx, op, SIZE_ATTRS[WINDOW_RANK - shape->rank + i]);
    return number_within(cx, listed[i], 1, LARGEST_SIZE, "each size of its result");
}

bool centres_single_pixel(pf_ctx *cx, pf_op op)
{
    return release_of(cx, op) == PADDLE_3 && !pf_attr_bool(cx, op, "align_corners") &&
           spatial_rank(cx, op) != 2;
}

pf_status resize_window(pf_ctx *cx, pf_op op, window *shape)
{
    *shape = window_over_input(cx, op);
    bool unchanged = true;
    for (int i = 0; i < shape->rank && !pf_check(cx); i++) {
        window_axis *axis = &shape->axes[i];
        double factor = resize_factor(cx, op, (size_t)i);
        axis->out = resized_size(cx, op, shape, i, factor);
        unchanged &= axis->in == axis->out;
        if (axis->in == 0)
            pf_fail(cx, "its input has no pixels");
        if (axis->out < (centres_single_pixel(cx, op) ? 1 : 2))
            continue;
        if (pf_attr_bool(cx, op, "align_corners"))
            axis->step = (float)(axis->in - 1) / (float)(axis->out - 1);
        else if (factor > 0 && !pf_attr_bool(cx, op, "step_from_sizes"))
            axis->step = (float)(1 / factor);
        else
            axis->step = (float)axis->in / (float)axis->out;
    }
    for (int i = 0; unchanged && i < shape->rank; i++)
        shape->axes[i].step = 1; /* Paddle copies, whatever the factor */
    return pf_check(cx);
}

pf_type window_result_type(const window *shape, pf_dtype dtype)
{
    pf_type type = pf_tensor_type(dtype, shape->rank + 2, NULL);
    type.dims[0] = shape->batch;
    type.dims[shape->channels_last ? shape->rank + 1 : 1] = shape->out_channels;
    for (int i = 0; i < shape->rank; i++)
        type.dims[i + (shape->channels_last ? 1 : 2)] = shape->axes[i].out;
    return type;
}

double conv_multiply_adds(pf_ctx *cx, pf_op op)
{
    pf_type filter = pf_operand_type(cx, op, 1);
    /* Each element of this tensor is multiplied by all the weights at one index of the filter's first axis.
     */
    pf_type image =
        is_transposed_conv(cx, op) ? pf_operand_type(cx, op, 0) : pf_type_of(cx, pf_result(cx, op, 0));
    return (double)pf_element_count(&image) * (double)size_product(&filter, 1, filter.rank);
}
