/* Describes the assignment that set_value or its gradient makes, for shape inference, kernels and
 * decomposition.
 */
#ifndef PF_KIT_ASSIGNMENT_H
#define PF_KIT_ASSIGNMENT_H

#include "kit/ops/strided.h"

/* Where a value, or its gradient, lies in a tensor. */
typedef struct {
    pf_value whole, value; /* x, or the gradient of the result; a gradient op may have no value */
    pf_type whole_type, value_type;
    strided_window window;
    int value_axis[PF_MAX_RANK]; /* for each axis of the window; -1 where the value has none */
} assignment;

/* For set_value or set_value_grad. False where a rank is not known, and on failure. */
bool assignment_of(pf_ctx *cx, pf_op op, assignment *found);
/* The value's size along an axis of the window. */
int64_t value_size_along(const assignment *found, int axis);

#endif
