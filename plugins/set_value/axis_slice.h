/* One axis of a window as values in the graph, and the ops that read and replace a tensor along it. */
#ifndef SET_VALUE_AXIS_SLICE_H
#define SET_VALUE_AXIS_SLICE_H

#include "set_value.h"

typedef struct {
    int axis;
    pf_value size, start, step, length; /* numbers, as in kit/passes/build.h */
    /* Many runtimes fail on empty tensors. So where the value is broadcast, an empty slice takes one
     * element, which is not used. Otherwise this is the length. */
    pf_value taken;
} axis_slice;

axis_slice axis_slice_of(pf_ctx *cx, pf_op op, const assignment *found, int axis);
/* The `taken` elements of x along the axis. */
pf_value take_slice(pf_ctx *cx, const axis_slice *along, pf_value x);
/* x, with the slice replaced by `part`, which has `taken` elements along the axis. */
pf_value put_slice(pf_ctx *cx, const axis_slice *along, pf_value x, pf_value part);

#endif
