/* Shape inference for ops that read images: inside boxes, at a grid's positions, or channel by channel. */
#include "cpu/reference/box_pooling.h"
#include "infer.h"

#include <inttypes.h>

/* These limits keep the kernels' sizes and positions well within 64 bits. */
enum { MOST_BINS = 1 << 12, LARGEST_STEP = 1 << 24 };

pf_status infer_box_pooling(pf_ctx *cx, pf_op op)
{
    pf_type x = float_operand(cx, op, 0, 4, "the input"), boxes = box_operand(cx, op, 1, 2, "the boxes");
    images_counted(cx, op, 2);
    int64_t height = attr_within(cx, op, "pooled_height", 1, MOST_BINS);
    int64_t width = attr_within(cx, op, "pooled_width", 1, MOST_BINS), channels = x.dims[1];
    if (pf_op_is(cx, op, "roi_align"))
        attr_within(cx, op, "sampling_ratio", INT32_MIN, PFK_MOST_SAMPLES);
    if (pf_op_is(cx, op, "psroi_pool")) {
        channels = attr_within(cx, op, "output_channels", 1, INT32_MAX);
        same_size(cx, x.dims[1], channels * height * width, "the numbers of channels and of bins");
    }
    return SET_RESULTS(cx, op, SIZED(x.dtype, boxes.dims[0], channels, height, width),
                       SIZED(PF_I64, boxes.dims[0], channels, height, width));
}

pf_status infer_grid_sample(pf_ctx *cx, pf_op op)
{
    if (!pf_attr_is(cx, op, "mode", "bilinear") && !pf_attr_is(cx, op, "mode", "nearest"))
        return pf_fail(cx, "mode is '%s', not bilinear or nearest", pf_attr_string(cx, op, "mode"));
    const char *padding_mode = pf_attr_string(cx, op, "padding_mode");
    if (strcmp(padding_mode, "zeros") != 0 && strcmp(padding_mode, "border") != 0 &&
        strcmp(padding_mode, "reflection") != 0)
        return pf_fail(cx, "padding_mode is '%s', not zeros, border or reflection", padding_mode);
    int rank = pf_operand_type(cx, op, pf_operand_type(cx, op, 0).rank == PF_UNKNOWN).rank;
    if (rank == PF_UNKNOWN)
        return infer_like_first_operand(cx, op);
    rank = (int)number_within(cx, rank, 4, 5, "the rank");
    pf_type out = float_operand(cx, op, 0, rank, "the input"),
            grid = float_operand(cx, op, 1, rank, "the grid");
    same_size(cx, grid.dims[rank - 1], rank - 2,
              "the numbers of the grid's coordinates and the image's axes");
    out.dims[0] = same_size(cx, out.dims[0], grid.dims[0], "the numbers of images and grids");
    memcpy(&out.dims[2], &grid.dims[1], (size_t)(rank - 2) * sizeof *out.dims);
    return set_result(cx, op, out);
}

/* The second operand is the shape of the output image. Its batch and channels are ignored. */
pf_status infer_affine_grid(pf_ctx *cx, pf_op op)
{
    pf_type theta = float_operand(cx, op, 0, 3, "theta");
    int rank = list_length(cx, pf_operand(cx, op, 1));
    if (rank == PF_UNKNOWN)
        return set_unsized_result(cx, op, theta.dtype, PF_UNKNOWN);
    rank = (int)number_within(cx, rank, 4, 5, "the length of the shape");
    same_size(cx, theta.dims[1], rank - 2, "the numbers of theta's rows and the image's axes");
    same_size(cx, theta.dims[2], rank - 1, "the actual and expected numbers of theta's columns");
    pf_type grid = pf_tensor_type(theta.dtype, rank, NULL);
    int64_t shape[5];
    if (pf_known_ints(cx, pf_operand(cx, op, 1), shape, PF_COUNT(shape)) == rank)
        for (int axis = 2; axis < rank; axis++)
            grid.dims[axis - 1] = number_within(cx, shape[axis], 0, INT32_MAX, "a size");
    grid.dims[0] = theta.dims[0];
    grid.dims[rank - 1] = rank - 2;
    return set_result(cx, op, grid);
}

static int64_t convolved_size(pf_ctx *cx, pf_op op, int axis, int64_t size, int64_t kernel)
{
    int64_t stride = attr_item_within(cx, op, "strides", 2, axis, 1, LARGEST_STEP);
    int64_t padded = size + 2 * attr_item_within(cx, op, "paddings", 2, axis, 0, LARGEST_STEP);
    int64_t dilation = attr_item_within(cx, op, "dilations", 2, axis, 1, LARGEST_STEP);
    if (size < 0 || kernel < 0)
        return PF_UNKNOWN;
    int64_t extent = dilation * (kernel - 1) + 1;
    if (!kernel || extent > padded)
        pf_fail(cx, "a window of %" PRId64 " does not fit an input of %" PRId64, extent, size);
    return (padded - extent) / stride + 1;
}

static void check_groups(pf_ctx *cx, int64_t channels, int64_t groups)
{
    if (channels > 0 && channels % groups)
        pf_fail(cx, "%" PRId64 " channels cannot be split into %" PRId64 " groups", channels, groups);
}

pf_status infer_deformable_conv(pf_ctx *cx, pf_op op)
{
    pf_type out = float_operand(cx, op, 0, 4, "the input"),
            filter = float_operand(cx, op, 2, 4, "the filter");
    pf_type offsets = float_operand(cx, op, 1, 4, "the offsets"),
            mask = float_operand(cx, op, 3, 4, "the mask");
    int64_t groups = attr_within(cx, op, "groups", 1, LARGEST_STEP);
    int64_t offset_groups = attr_within(cx, op, "deformable_groups", 1, LARGEST_STEP);
    check_groups(cx, out.dims[1], offset_groups);
    check_groups(cx, filter.dims[0], groups);
    same_size(cx, out.dims[1], scaled_size(cx, groups, filter.dims[1]),
              "the channels of the input and the filter");
    int64_t taps = scaled_size(cx, offset_groups, scaled_size(cx, filter.dims[2], filter.dims[3]));
    same_size(cx, offsets.dims[1], scaled_size(cx, 2, taps), "the offsets' channels and twice the taps");
    same_size(cx, mask.dims[1], taps, "the mask's channels and the taps");
    for (int axis = 0; axis < 4; axis++) {
        if (axis == 1)
            continue;
        int64_t size =
            axis ? convolved_size(cx, op, axis - 2, out.dims[axis], filter.dims[axis]) : out.dims[0];
        size = same_size(cx, size, offsets.dims[axis], "the sizes of the result and offsets");
        out.dims[axis] = same_size(cx, size, mask.dims[axis], "the sizes of the result and mask");
    }
    out.dims[1] = filter.dims[0];
    return set_result(cx, op, out);
}

pf_status infer_affine_channel(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    if (x.rank == 0 || x.rank == 1)
        return pf_fail(cx, "its input, %s, has no channels", pf_type_text(cx, x));
    bool channels_first = pf_attr_is(cx, op, "data_layout", "NCHW");
    int64_t channels = x.rank == PF_UNKNOWN ? PF_UNKNOWN : x.dims[channels_first ? 1 : x.rank - 1];
    for (size_t i = 1; i < 3; i++)
        same_size(cx, channels, float_operand(cx, op, i, 1, "a parameter").dims[0],
                  "the numbers of channels and parameters");
    return set_result(cx, op, x);
}
