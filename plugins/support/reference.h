/* Joins the SDK's tensors to the reference kernels. */
#ifndef SUPPORT_REFERENCE_H
#define SUPPORT_REFERENCE_H

#include "cpu/reference/map.h"

#include <pf.h>

/* The start of a pf_lowering's initialiser. */
#define REFERENCE(op_name) .op = (op_name), .device = "cpu", .score = PF_SCORE_REFERENCE

pfk_view view_of(const pf_tensor *tensor);
pfk_view view_of_number(double *number);

/* Bids that decline any other element type among the operands. */
pf_status accept_numbers(pf_ctx *cx, pf_op op);
pf_status accept_floats(pf_ctx *cx, pf_op op); /* asked of the first operand; the rest need only be numbers */

#endif
