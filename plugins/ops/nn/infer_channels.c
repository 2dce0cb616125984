/* Shape inference for the layers that rearrange or merge an image's channels and pixels. */
#include "infer.h"
#include "kit/ops/layers.h"
#include "kit/ops/shapes.h"

/* An image's sizes, in either layout. */
typedef struct {
    pf_type type;
    int channels, height; /* axes; the width follows the height */
} image;

static image input_image(pf_ctx *cx, pf_op op)
{
    bool last = has_channels_last(cx, op);
    return (image){operand_of_rank(cx, op, 0, 4, "input"), last ? 3 : 1, last ? 1 : 2};
}

pf_status infer_pixel_shuffle(pf_ctx *cx, pf_op op)
{
    image x = input_image(cx, op);
    int64_t factor = pf_attr_int(cx, op, "upscale_factor"), *dims = x.type.dims;
    for (int axis = x.height; axis < x.height + 2; axis++) {
        dims[x.channels] = divided_size(cx, dims[x.channels], factor, "the number of channels");
        dims[axis] = scaled_size(cx, dims[axis], factor);
    }
    return set_result(cx, op, x.type);
}

pf_status infer_pixel_unshuffle(pf_ctx *cx, pf_op op)
{
    image x = input_image(cx, op);
    int64_t factor = pf_attr_int(cx, op, "downscale_factor"), *dims = x.type.dims;
    for (int axis = x.height; axis < x.height + 2; axis++) {
        dims[axis] = divided_size(cx, dims[axis], factor, "a side of its input");
        dims[x.channels] = scaled_size(cx, dims[x.channels], factor);
    }
    return set_result(cx, op, x.type);
}

pf_status infer_channel_shuffle(pf_ctx *cx, pf_op op)
{
    image x = input_image(cx, op);
    divided_size(cx, x.type.dims[x.channels], pf_attr_int(cx, op, "groups"), "the number of channels");
    return set_result(cx, op, x.type);
}

pf_status infer_temporal_shift(pf_ctx *cx, pf_op op)
{
    image x = input_image(cx, op);
    double ratio = pf_attr_float(cx, op, "shift_ratio");
    if (!(ratio >= 0 && ratio <= 0.5))
        return pf_fail(cx, "shift_ratio is %g, not between 0 and 0.5", ratio);
    divided_size(cx, x.type.dims[0], pf_attr_int(cx, op, "seg_num"), "the number of frames");
    return set_result(cx, op, x.type);
}

static int64_t padded_size(pf_ctx *cx, pf_op op, int64_t size, const int64_t *pads)
{
    int64_t widest = pads[0] > pads[1] ? pads[0] : pads[1];
    if (pads[0] < 0 || pads[1] < 0 || widest > INT32_MAX)
        pf_fail(cx, "a padding is out of range");
    else if (size >= 0 && !pf_attr_is(cx, op, "mode", "constant") &&
             size <= (pf_attr_is(cx, op, "mode", "reflect") ? widest : 0))
        pf_fail(cx, "its input is too small to pad from");
    return size < 0 || pf_check(cx) ? PF_UNKNOWN : size + pads[0] + pads[1];
}

pf_status infer_pad2d(pf_ctx *cx, pf_op op)
{
    image x = input_image(cx, op);
    const char *mode = pf_attr_string(cx, op, "mode");
    if (strcmp(mode, "constant") != 0 && strcmp(mode, "reflect") != 0 && strcmp(mode, "edge") != 0)
        return pf_fail(cx, "mode is '%s', not constant, reflect or edge", mode);
    int64_t pads[4], *sides = &x.type.dims[x.height];
    int count = pf_known_ints(cx, pf_operand(cx, op, 1), pads, 4);
    if (count != 4 && count != PF_UNKNOWN)
        return pf_fail(cx, "it has %d paddings, not 4", count);
    for (size_t i = 0; i < 2; i++)
        sides[i] = count == 4 ? padded_size(cx, op, sides[i], &pads[2 * i]) : PF_UNKNOWN;
    return set_result(cx, op, x.type);
}

static pf_status divide_axis(pf_ctx *cx, pf_op op, int64_t axis, int64_t parts)
{
    pf_type x = pf_operand_type(cx, op, 0);
    if (x.rank == 0)
        return pf_fail(cx, "a tensor of rank 0 has no channels");
    if (x.rank != PF_UNKNOWN) {
        int64_t *size = &x.dims[checked_axis(cx, axis, x.rank)];
        *size = divided_size(cx, *size, parts, "the number of channels");
    }
    return set_result(cx, op, x);
}

pf_status infer_maxout(pf_ctx *cx, pf_op op)
{
    return divide_axis(cx, op, pf_attr_int(cx, op, "axis"), pf_attr_int(cx, op, "groups"));
}

pf_status infer_swiglu(pf_ctx *cx, pf_op op)
{
    if (!pf_operand(cx, op, 1).id)
        return divide_axis(cx, op, -1, 2);
    return set_result(cx, op,
                      same_shape(cx, pf_operand_type(cx, op, 0), pf_operand_type(cx, op, 1), "its operands"));
}
