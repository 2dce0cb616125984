/* cpu_tuned_image: pooling and resizing of channels-last images on the tuned kernels. */
#include "image.h"
#include "support/shapes.h"
#include "support/tuned/lowering.h"

pf_status accept_channels_last(pf_ctx *cx, pf_op op)
{
    if (pf_operand_type(cx, op, 0).rank != 4)
        return pf_skip(cx, "its input is no image");
    return has_channels_last(cx, op) ? accept_float_input(cx, op) : pf_skip(cx, "its channels are not last");
}

PF_PLUGIN(cx)
{
    add_pooling(cx);
    add_resizing(cx);
}
