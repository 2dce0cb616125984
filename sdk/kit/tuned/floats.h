/* `accept` functions and operand access for lowerings that take only float32. */
#ifndef PF_KIT_TUNED_FLOATS_H
#define PF_KIT_TUNED_FLOATS_H

#include <pf.h>

/* These require float32 in the first `count` operands, in the first, and in all that are given. */
pf_status accept_floats_up_to(pf_ctx *cx, pf_op op, size_t count);
pf_status accept_float_input(pf_ctx *cx, pf_op op);
pf_status accept_float_operands(pf_ctx *cx, pf_op op);

/* NULL for an omitted operand. */
static inline const float *floats_of(const pf_tensor *tensor)
{
    return tensor->type.dtype ? tensor->data : NULL;
}

/* The first operand must be a channels-last image. */
pf_status accept_channels_last(pf_ctx *cx, pf_op op);

/* The slopes are stored in any shape. This one broadcasts them to the axes of x that the mode names. */
pf_type slopes_type(pf_ctx *cx, pf_op prelu, pf_type x);

#endif
