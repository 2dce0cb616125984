/* Makes and checks a device's fused convolutions. */
#include "kit/tuned/fused_conv.h"

#include "kit/ops/shapes.h"
#include "kit/tuned/floats.h"
#include "kit/tuned/fusion.h"
#include "kit/tuned/weights.h"

pf_status infer_fused_conv(pf_ctx *cx, pf_op op)
{
    window shape;
    return any_conv_window(cx, op, &shape) ? PF_FAILED
                                           : infer_with_residual(cx, op, window_result_type(&shape, PF_F32));
}

static int64_t output_channels(pf_ctx *cx, pf_op op)
{
    pf_type filter = pf_operand_type(cx, op, CONV_FILTER);
    return is_transposed_conv(cx, op) ? filter.dims[1] * pf_attr_int(cx, op, "groups") : filter.dims[0];
}

/* In a transposed filter with groups, one output channel's weights do not recur at a fixed interval. */
static bool takes_factors(pf_ctx *cx, pf_op op)
{
    return !is_transposed_conv(cx, op) || pf_attr_int(cx, op, "groups") == 1;
}

static pf_status check_layer(pf_ctx *cx, pf_op op)
{
    if (!has_channels_last(cx, op))
        return pf_skip(cx, "its channels are not last");
    if (!is_packable(cx, pf_operand(cx, op, CONV_FILTER), 4))
        return pf_skip(cx, "its filter is not a float32 constant");
    if (pf_operand_type(cx, op, CONV_FILTER).dims[0] % pf_attr_int(cx, op, "groups"))
        return pf_skip(cx, "its filter cannot be split into its groups");
    return accept_float_input(cx, op);
}

pf_status fuse_conv(pf_ctx *cx, pf_op op, const char *device)
{
    if (check_layer(cx, op))
        return PF_SKIPPED;
    fusion f = fusion_from(op);
    absorb_channel_arithmetic(cx, &f, output_channels(cx, op), takes_factors(cx, op));
    absorb_residual(cx, &f);
    absorb_epilogue(cx, &f);
    return replace_fused(cx, &f,
                         pf_text(cx, "%s.conv%s", device, is_transposed_conv(cx, op) ? "_transpose" : ""),
                         CONV_FACTORS);
}

pf_status accept_fused_conv(pf_ctx *cx, pf_op op)
{
    pf_value factors = pf_operand(cx, op, CONV_FACTORS);
    if (factors.id && !takes_factors(cx, op))
        return pf_skip(cx, "it has both groups and factors");
    if (check_layer(cx, op))
        return PF_SKIPPED;
    return accept_layer_constants(cx, factors, pf_operand(cx, op, CONV_BIAS), output_channels(cx, op));
}

window fused_conv_window(pf_ctx *cx, pf_op op)
{
    pf_type filter = pf_operand_type(cx, op, CONV_FILTER);
    bool dilates = !pf_attr_is(cx, op, "padding_algorithm", "SAME"); /* as in Paddle */
    window shape = {.channels_last = true,
                    .out_channels = output_channels(cx, op),
                    .groups = pf_attr_int(cx, op, "groups"),
                    .rank = 2};
    shape.in_channels = is_transposed_conv(cx, op) ? filter.dims[0] : filter.dims[1] * shape.groups;
    for (int i = 0; i < shape.rank; i++)
        shape.axes[i] = (window_axis){.kernel = filter.dims[2 + i],
                                      .stride = pf_attr_ints(cx, op, "strides").at[i],
                                      .dilation = dilates ? pf_attr_ints(cx, op, "dilations").at[i] : 1};
    return shape;
}

const float *fused_conv_filter(pf_ctx *cx, pf_op op)
{
    pf_type filter = pf_operand_type(cx, op, CONV_FILTER);
    return scaled_floats(cx, pf_operand(cx, op, CONV_FILTER), pf_operand(cx, op, CONV_FACTORS),
                         size_product(&filter, is_transposed_conv(cx, op) ? 2 : 1, 4));
}

void add_conv_fusion(pf_ctx *cx, const char *pass, pf_op_fn fuse)
{
    static const char *const CONVOLUTIONS[] = {"conv2d", "depthwise_conv2d", "conv2d_transpose",
                                               "depthwise_conv2d_transpose"};
    for (size_t i = 0; i < PF_COUNT(CONVOLUTIONS); i++)
        pf_add_pattern(cx, pass, CONVOLUTIONS[i], fuse);
}
