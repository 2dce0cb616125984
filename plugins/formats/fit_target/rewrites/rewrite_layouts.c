/* Rewrites a channels-last layer as a channels-first one between transposes. */
#include "kit/ops/shapes.h"
#include "rewrites.h"

static const char *channels_first_layout(pf_ctx *cx, pf_op op)
{
    const char *name = pf_op_name(cx, op);
    return strstr(name, "3d") || strlen(pf_attr_string(cx, op, "data_format")) == strlen("NDHWC") ? "NCDHW"
                                                                                                  : "NCHW";
}

static bool put_channels_first(pf_ctx *cx, pf_op op, pf_value *results)
{
    const char *layout = channels_first_layout(cx, op);
    if (pf_attr_is(cx, op, "data_format", layout))
        return false;
    value_list operands = operands_of(cx, op);
    attr_list attrs = attrs_of(cx, op, "data_format");
    PUSH(cx, attrs, pf_string_attr("data_format", layout));
    int channels = has_channels_last(cx, op) ? pf_operand_type(cx, op, 0).rank - 1 : 1;
    size_t images = strncmp(pf_op_name(cx, op), "unpool", strlen("unpool")) == 0 ? 2 : 1;
    for (size_t i = 0; i < images && i < operands.len; i++)
        operands.at[i] = build_move_axis(cx, operands.at[i], channels, 1);
    pf_value made = pf_build(cx, pf_op_name(cx, op), operands.at, operands.len, attrs.at, attrs.len);
    results[0] = build_move_axis(cx, made, 1, channels);
    return true;
}

static bool has_channels(pf_ctx *cx, pf_op op)
{
    return pf_operand_type(cx, op, 0).rank >= 2 && has_ranked_operands(cx, op);
}

static bool has_slope_per_channel(pf_ctx *cx, pf_op op)
{
    return has_channels(cx, op) && pf_attr_is(cx, op, "mode", "channel") &&
           pf_operand_type(cx, op, 1).rank == 1;
}

const rewrite LAYOUT_REWRITES[] = {
    {"conv2d depthwise_conv2d conv3d conv2d_transpose depthwise_conv2d_transpose conv3d_transpose "
     "pool2d pool3d lp_pool2d unpool unpool3d "
     "nearest_interp linear_interp bilinear_interp trilinear_interp bicubic_interp "
     "pixel_shuffle pixel_unshuffle channel_shuffle temporal_shift pad3d batch_norm group_norm instance_norm "
     "lrn",
     .build = put_channels_first, .applies = has_channels},
    {"prelu", .build = put_channels_first, .applies = has_slope_per_channel},
    {0},
};
