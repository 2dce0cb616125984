/* Which values of the outermost block can pass from one model to another. */
#ifndef PF_KIT_CUT_CROSSING_H
#define PF_KIT_CUT_CROSSING_H

#include "kit/base/containers.h"

typedef LIST(pf_op) op_list;

enum {
    COPIED = 1,      /* a constant or the like: each part that reads it makes its own */
    SEQUENCES = 2,   /* it may have sequence offsets */
    MAYBE_UNSET = 4, /* a branch or loop may leave it unwritten, and nothing relies on it */
    VARIES = 8,      /* it depends on an input */
    UNRUNNABLE = 16  /* it depends on an opaque op, or on a weight whose elements are missing */
};

/* By value, for the current graph, which is sorted. NULL on failure. */
const uint8_t *mark_values(pf_ctx *cx);
/* Completes "it is ...", or gives NULL if the value can be one model's output and another's input. */
const char *obstacle_to_crossing(pf_ctx *cx, pf_value value, unsigned marks);
/* Adds the values of the outermost block that an op reads, in its blocks too. Some may come twice. */
void add_reads(pf_ctx *cx, pf_op op, value_list *reads);

#endif
