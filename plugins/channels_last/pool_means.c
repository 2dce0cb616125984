/* pool_means: turns a mean over an image's pixels into a pool2d, which has a tuned kernel. */
#include "pool_means.h"

#include "kit/ops/shapes.h"
#include "nhwc_values.h"

/* mean(x, [2, 3]) -> a global pool2d, flattened unless the axes are kept. */
pf_status pool_instead_of_mean(pf_ctx *cx, pf_op op)
{
    const unsigned pixel_axes = 1U << 2 | 1U << 3;
    unsigned axes;
    if (!is_image(cx, pf_operand(cx, op, 0)) || !reduced_axes_of(cx, op, &axes) || axes != pixel_axes)
        return pf_skip(cx, "it is not over the pixels of a float32 image");
    pf_attr pooling[] = {pf_string_attr("pooling_type", "avg"), pf_bool_attr("global_pooling", true)};
    pf_value operands[] = {pf_operand(cx, op, 0), pf_constant_ints(cx, (int64_t[]){1, 1}, 2)};
    pf_value mean = pf_build(cx, "pool2d", operands, 2, pooling, PF_COUNT(pooling));
    pf_attr after_batch[] = {pf_int_attr("start_axis", 1), pf_int_attr("stop_axis", -1)};
    if (!pf_attr_bool(cx, op, "keepdim"))
        mean = pf_build(cx, "flatten", &mean, 1, after_batch, PF_COUNT(after_batch));
    return pf_replace(cx, op, &mean, 1);
}
