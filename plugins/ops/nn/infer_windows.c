/* Shape inference for the ops that slide a window. */
#include "infer.h"
#include "kit/ops/layers.h"
#include "kit/ops/shapes.h"
#include "kit/ops/window.h"

static pf_status infer_window(pf_ctx *cx, pf_op op, pf_status (*geometry)(pf_ctx *, pf_op, window *))
{
    window shape;
    if (geometry(cx, op, &shape))
        return PF_FAILED;
    return set_result(cx, op, window_result_type(&shape, pf_operand_type(cx, op, 0).dtype));
}

pf_status infer_conv(pf_ctx *cx, pf_op op)
{
    return infer_window(cx, op, conv_window);
}

pf_status infer_transposed_conv(pf_ctx *cx, pf_op op)
{
    return infer_window(cx, op, transposed_conv_window);
}

pf_status infer_pool(pf_ctx *cx, pf_op op)
{
    if (infer_window(cx, op, pool_window) || pf_result_count(cx, op) == 1)
        return pf_check(cx);
    pf_type places = pf_type_of(cx, pf_result(cx, op, 0));
    places.dtype = PF_I32;
    return pf_set_type(cx, pf_result(cx, op, 1), places);
}

pf_status infer_unpool(pf_ctx *cx, pf_op op)
{
    same_shape(cx, pf_operand_type(cx, op, 0), pf_operand_type(cx, op, 1), "its input and its indices");
    return infer_window(cx, op, unpool_window);
}

pf_status infer_resize(pf_ctx *cx, pf_op op)
{
    return infer_window(cx, op, resize_window);
}

pf_status infer_unfold(pf_ctx *cx, pf_op op)
{
    window shape;
    if (patch_window(cx, op, &shape))
        return PF_FAILED;
    int64_t dims[] = {shape.batch,
                      scaled_size(cx, shape.in_channels, shape.axes[0].kernel * shape.axes[1].kernel),
                      scaled_size(cx, shape.axes[0].out, shape.axes[1].out)};
    return set_result(cx, op, pf_tensor_type(pf_operand_type(cx, op, 0).dtype, 3, dims));
}

pf_status infer_fold(pf_ctx *cx, pf_op op)
{
    window shape;
    if (patch_window(cx, op, &shape))
        return PF_FAILED;
    pf_type x = operand_of_rank(cx, op, 0, 3, "input");
    same_size(cx, x.dims[2], shape.axes[0].out * shape.axes[1].out, "the patches that it has and needs");
    int64_t channels =
        divided_size(cx, x.dims[1], shape.axes[0].kernel * shape.axes[1].kernel, "a patch's size");
    int64_t dims[] = {shape.batch, channels, shape.axes[0].in, shape.axes[1].in};
    return set_result(cx, op, pf_tensor_type(x.dtype, 4, dims));
}
