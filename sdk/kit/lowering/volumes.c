/* Reads the attributes of pooling, resizing and grid sampling. */
#include "kit/lowering/volumes.h"

static window_axis volume_axis(const window *shape, int i)
{
    int own = i - (WINDOW_RANK - shape->rank);
    return own < 0 ? (window_axis){.in = 1, .out = 1, .kernel = 1, .stride = 1, .dilation = 1}
                   : shape->axes[own];
}

pfk_slide kernel_axis(const window *shape, int i)
{
    window_axis axis = volume_axis(shape, i);
    return (pfk_slide){axis.in, axis.out, axis.kernel, axis.stride, axis.dilation, axis.before};
}

pfk_ref_pooling pooling_of(pf_ctx *cx, pf_op op, const window *shape)
{
    return (pfk_ref_pooling){.axes = {kernel_axis(shape, 0), kernel_axis(shape, 1), kernel_axis(shape, 2)},
                             .kind = pf_attr_is(cx, op, "pooling_type", "max") ? PFK_POOLING_MAX
                                                                               : PFK_POOLING_MEAN,
                             .adaptive = pf_attr_bool(cx, op, "adaptive"),
                             .exclusive = pf_attr_bool(cx, op, "exclusive")};
}

static bool keeps_size(const window *shape)
{
    for (int i = 0; i < shape->rank; i++)
        if (shape->axes[i].in < 0 || shape->axes[i].in != shape->axes[i].out)
            return false;
    return true;
}

pfk_ref_resizing resizing_of(pf_ctx *cx, pf_op op, const window *shape)
{
    bool corners = pf_attr_bool(cx, op, "align_corners");
    pfk_ref_resizing resizing = {
        .step = {volume_axis(shape, 0).step, volume_axis(shape, 1).step, volume_axis(shape, 2).step},
        .sampling = PFK_SAMPLING_LINEAR,
        .centred = !corners && pf_attr_int(cx, op, "align_mode") == 0};
    if (keeps_size(shape)) { /* Paddle copies. A blend would turn an infinity times 0 into NaN. */
        resizing.sampling = PFK_SAMPLING_NEAREST;
        resizing.centred = false;
    } else if (strstr(pf_op_name(cx, op), "nearest")) {
        resizing.sampling = PFK_SAMPLING_NEAREST;
        resizing.centred = corners;
    } else if (pf_op_is(cx, op, "bicubic_interp")) {
        resizing.sampling = PFK_SAMPLING_CUBIC;
        resizing.centred = !corners;
    }
    return resizing;
}

pfk_grid_sampling grid_sampling_of(pf_ctx *cx, const pf_call *call)
{
    const pf_type *x = &call->in[0].type;
    pfk_grid_sampling sampling = {
        .axes = x->rank - 2,
        .channels = x->dims[1],
        .points = pf_element_count(&call->out[0].type) / (x->dims[0] * x->dims[1]),
        .outside = pf_attr_is(cx, call->op, "padding_mode", "zeros")    ? PFK_OUTSIDE_ZEROS
                   : pf_attr_is(cx, call->op, "padding_mode", "border") ? PFK_OUTSIDE_BORDER
                                                                        : PFK_OUTSIDE_REFLECTED,
        .corners = pf_attr_bool(cx, call->op, "align_corners"),
        .nearest = pf_attr_is(cx, call->op, "mode", "nearest"),
        .old_rounding = pf_attr_bool(cx, call->op, "old_rounding"),
        .x = call->in[0].data,
        .grid = call->in[1].data,
        .out = call->out[0].data};
    for (int axis = 0; axis < sampling.axes; axis++)
        sampling.size[axis] = x->dims[x->rank - 1 - axis];
    return sampling;
}
