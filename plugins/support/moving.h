/* For lowerings that move elements without computing on them. */
#ifndef SUPPORT_MOVING_H
#define SUPPORT_MOVING_H

#include "support/reference.h"

/* A bid that takes every element type, but no array. */
pf_status accept_only_tensors(pf_ctx *cx, pf_op op);

/* The tensor's elements under another shape, which must not hold more. */
pfk_view view_with_shape(const pf_tensor *tensor, int rank, const int64_t *dims);
/* All of the tensor as one axis. */
pfk_view flat_view_of(const pf_tensor *tensor);

#endif
