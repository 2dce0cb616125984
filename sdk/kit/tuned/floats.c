/* Declines all but float32. */
#include "kit/tuned/floats.h"

#include "kit/ops/shapes.h"

pf_status accept_floats_up_to(pf_ctx *cx, pf_op op, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        pf_type type = pf_operand_type(cx, op, i);
        if (pf_operand(cx, op, i).id && (type.kind != PF_TENSOR || type.dtype != PF_F32))
            return pf_skip(cx, "operand %zu is not a float32 tensor", i);
    }
    return PF_OK;
}

pf_status accept_float_input(pf_ctx *cx, pf_op op)
{
    return accept_floats_up_to(cx, op, 1);
}

pf_status accept_float_operands(pf_ctx *cx, pf_op op)
{
    return accept_floats_up_to(cx, op, pf_operand_count(cx, op));
}

pf_status accept_channels_last(pf_ctx *cx, pf_op op)
{
    if (pf_operand_type(cx, op, 0).rank != 4)
        return pf_skip(cx, "its input is no image");
    return has_channels_last(cx, op) ? accept_float_input(cx, op) : pf_skip(cx, "its channels are not last");
}

pf_type slopes_type(pf_ctx *cx, pf_op prelu, pf_type x)
{
    bool by_element = pf_attr_is(cx, prelu, "mode", "element"),
         by_channel = pf_attr_is(cx, prelu, "mode", "channel");
    int channel_axis = has_channels_last(cx, prelu) ? x.rank - 1 : 1;
    for (int axis = 0; axis < x.rank; axis++)
        if (!(by_element && axis > 0) && !(by_channel && axis == channel_axis))
            x.dims[axis] = 1;
    return x;
}
