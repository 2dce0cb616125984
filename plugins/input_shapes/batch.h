/* What the parts of the pass `rebatch` share.
 *
 * The pass infers the graph again with a prime as its batch. An axis then holds the batch exactly if
 * its size is a multiple of that prime, so most ops need no rule of their own. */
#ifndef INPUT_SHAPES_BATCH_H
#define INPUT_SHAPES_BATCH_H

#include "kit/base/containers.h"

typedef enum {
    SHARED,  /* the same for all items */
    BATCHED, /* the items lie along an axis */
    RAGGED   /* each item has as many rows as its data decides, as after NMS */
} batch_kind;

typedef struct {
    batch_kind kind;
    int axis;
    int64_t inner;   /* adjacent slices that belong to one item, as heads do along batch * heads */
    bool from_input; /* it depends on an input that does not hold the batch */
    pf_type element; /* of an array, whose own type has no sizes */
} batch_layout;

typedef struct {
    pf_op op;
    size_t position;
    pf_value old;
} operand_edit;

typedef struct {
    pf_ctx *cx;
    int64_t old_batch, probe;
    pf_value input; /* one that holds the batch, and comes before the current op */
    int input_axis;
    uint32_t last_stored_op; /* the ops of this pass have greater ids */
    table layouts;           /* by value id */
    LIST(operand_edit) edits;
} batch_trace;

/* layouts.c */
batch_layout layout_of(const batch_trace *t, pf_value value);
void set_layout(batch_trace *t, pf_value value, batch_layout layout);
/* The position of the op's first operand of that kind, or -1. */
int first_operand_of_kind(const batch_trace *t, pf_op op, batch_kind kind);
bool holds_batch(const batch_trace *t, int64_t size);
/* What a size was at the model's own batch. */
int64_t old_size(const batch_trace *t, int64_t size);
/* Builds the batch size at run time, as a number in the sense of kit/passes/build.h. */
pf_value build_batch(const batch_trace *t);
/* As pf_set_operand, but it can be undone when a loop's body has to be traced again. */
void edit_operand(batch_trace *t, pf_op op, size_t position, pf_value value);

/* reshapes.c: rewrites the shape. Returns the axis of the result that takes the batch, and its size; or -1.
 */
int rebatch_reshape(batch_trace *t, pf_op op, int64_t *size);
/* The `inner` of a reshaped value along `axis`, or 0 if the items are not whole slices there. */
int64_t inner_after_reshape(const batch_trace *t, pf_op op, int axis);

/* sizes.c: rewrites the shapes, bounds, sections and indices that other ops take. */
void rebatch_sizes(batch_trace *t, pf_op op);
/* Item `i` of a list that was written for the old batch size, scaled to the batch size at run time. */
pf_value build_scaled_item(const batch_trace *t, pf_value list, size_t i);
/* Replaces item `i` of a list operand. */
void edit_item(batch_trace *t, pf_op op, size_t position, size_t i, pf_value number);

/* replicate.c: gives each item a copy of a shared operand that has the old batch's size. */
void replicate_operands(batch_trace *t, pf_op op);
/* The same for one operand, unless its size along `axis` is not that of `inner` slices for each old item. */
void replicate_operand(batch_trace *t, pf_op op, size_t position, int axis, int64_t inner);

/* mixing.c: fails if the op computes across items though it keeps their shape, or draws random numbers. */
pf_status refuse_mixing(const batch_trace *t, pf_op op);

#endif
