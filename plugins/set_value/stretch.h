/* One axis of a window as values in the graph, and the ops that read and replace a tensor along it. */
#ifndef SET_VALUE_STRETCH_H
#define SET_VALUE_STRETCH_H

#include "set_value.h"

typedef struct {
    int axis;
    pf_value size, start, step, length; /* numbers, as in support/passes/build.h */
    /* Many runtimes fail on empty tensors. So where the value is broadcast, an empty stretch takes one slice,
     * which then goes unused. Otherwise this is the length. */
    pf_value taken;
} stretch;

stretch stretch_of(pf_ctx *cx, pf_op op, const assignment *found, int axis);
/* The `taken` slices of x. */
pf_value take_stretch(pf_ctx *cx, const stretch *along, pf_value x);
/* x, with the stretch replaced by the `taken` slices of `part`. */
pf_value put_stretch(pf_ctx *cx, const stretch *along, pf_value x, pf_value part);

#endif
