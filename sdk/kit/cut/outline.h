/* The outline of a model: a sequence of units, between which it can be cut. The model being cut is the
 * parent. All memory is scratch. */
#ifndef PF_KIT_CUT_OUTLINE_H
#define PF_KIT_CUT_OUTLINE_H

#include "kit/cut/crossing.h"

/* Ops that must stay in one part. That is one op, or all ops in the live range of a value that cannot cross a
 * cut. Ops that are copied into each part, such as constants, belong to no unit. */
typedef struct {
    op_list ops;
    size_t first, last; /* their positions */
    value_list reads;   /* the inputs, and the results of other units, in order of first use */
    pf_value bound_by;  /* a value that keeps its ops together, or none */
} unit;

typedef struct {
    pf_ctx *cx;
    pf_graph graph; /* the parent; none inside a pass */
    const uint8_t *marks;
    op_list inputs, outputs;
    op_list ops;       /* the rest of the outermost block, but for weights */
    size_t *positions; /* by op */
    size_t length;     /* above every position */
    LIST(unit) units;
    unit **producer; /* by value; NULL for an input or a copied value */

    const char **names; /* by value, once it has crossed a cut */
    table taken_names;
} outline;

/* Numbers the ops in their present order, unless their file's positions still fit that. */
pf_status assign_positions(pf_ctx *cx);

/* Outlines the current graph, which is sorted. Set `carries_offsets` if the caller passes sequence offsets
 * from part to part, so that sequences may cross cuts. */
outline make_outline(pf_ctx *cx, pf_graph graph, bool carries_offsets);

bool is_copied(const outline *parent, pf_op op);

/* The name under which a value passes between parts: its own, unless another value has taken that. */
const char *crossing_name(outline *parent, pf_value value);
/* Makes the parent's outputs cross cuts under other names, so that the last part can have them as both inputs
 * and outputs. */
void keep_output_names_apart(outline *parent);
/* Reserves `name`, or NAME_2 and so on if it is taken. */
const char *unused_name(outline *parent, const char *name);
/* Such as "x is a tensor array", for a value that cannot cross. */
const char *describe_obstacle(const outline *parent, pf_value value);

#endif
