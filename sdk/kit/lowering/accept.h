/* The `accept` of lowerings that several plugins share. */
#ifndef PF_KIT_ACCEPT_H
#define PF_KIT_ACCEPT_H

#include <pf.h>

/* These decline any other element type among the operands. */
pf_status accept_numbers(pf_ctx *cx, pf_op op);
pf_status accept_floats(pf_ctx *cx, pf_op op); /* asked of the first operand; the rest need only be numbers */
pf_status accept_complex(pf_ctx *cx, pf_op op); /* asked of the first operand alone */

/* For a kernel that draws no random numbers. */
pf_status accept_rnn(pf_ctx *cx, pf_op op);
/* The second is for quantize_linear and dequantize_linear. */
pf_status accept_quantizer(pf_ctx *cx, pf_op op);
pf_status accept_linear_quantizer(pf_ctx *cx, pf_op op);

#endif
