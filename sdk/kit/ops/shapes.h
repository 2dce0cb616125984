/* Arithmetic on partly known shapes, for shape inference, passes and lowerings. */
#ifndef PF_KIT_SHAPES_H
#define PF_KIT_SHAPES_H

#include "kit/ops/items.h"

static inline pf_status set_result(pf_ctx *cx, pf_op op, pf_type type)
{
    return pf_set_type(cx, pf_result(cx, op, 0), type);
}

/* Sets a result's type where only the element type, and perhaps the rank, is known. */
static inline pf_status set_unsized_result(pf_ctx *cx, pf_op op, pf_dtype dtype, int rank)
{
    return set_result(cx, op, pf_tensor_type(dtype, rank, NULL));
}

pf_status infer_like_first_operand(pf_ctx *cx, pf_op op);

/* Counts a negative axis from the end. Out of range fails, and gives 0. Rank 0 has the one axis 0. */
int checked_axis(pf_ctx *cx, int64_t axis, int rank);
/* The axis that a one-element operand holds, checked as above, or PF_UNKNOWN. */
int axis_operand(pf_ctx *cx, pf_op op, size_t operand, int rank);
/* How many elements a shape or list of axes has, or PF_UNKNOWN. Above PF_MAX_RANK fails. */
int list_length(pf_ctx *cx, pf_value list);

/* These insert or remove an axis. Going above PF_MAX_RANK fails. */
void insert_axis(pf_ctx *cx, pf_type *type, int axis, int64_t size);
void remove_axis(pf_type *type, int axis);

/* For an op whose first operand is the left factor, and which has the attribute transpose_x. */
double matmul_multiply_adds(pf_ctx *cx, pf_op op);

/* The product of dims[first] to dims[end - 1]. It is a symbol if one factor is and all others are 1. */
int64_t size_product(const pf_type *type, int first, int end);
/* What is known of a size that must equal both. Fails where they differ, naming them as `what`. */
int64_t same_size(pf_ctx *cx, int64_t a, int64_t b, const char *what);
/* NumPy's broadcasting. The element type is a's. */
pf_type broadcast_types(pf_ctx *cx, pf_type a, pf_type b);

/* Whether a layout attribute such as "NHWC" puts the channels last. */
bool has_channels_last(pf_ctx *cx, pf_op op);

/* The elements that `slice` takes: `length` from `start` along each axis, before any axis is dropped. */
typedef struct {
    int64_t start[PF_MAX_RANK], length[PF_MAX_RANK];
} slice_window;
slice_window slice_window_of(pf_ctx *cx, pf_op op);

/* Any dynamic dimension may be 0, an input's too. */
static inline bool may_be_empty(pf_ctx *cx, pf_value value)
{
    pf_type type = pf_type_of(cx, value);
    return pf_element_count(&type) <= 0;
}

/* Writes the shape that x is to be given as constants, with 0 and -1 for dynamic dimensions. Returns false if
 * those would be ambiguous. A number in `wanted` has the meaning that it has for `reshape`. */
bool reshape_target(pf_ctx *cx, pf_value x, const list_item *wanted, int rank, int64_t *target);

/* What `pad` and `pad3d` add at each end of each axis; below 0, `pad3d` crops. False where that is not known.
 */
typedef struct {
    int64_t before[PF_MAX_RANK], after[PF_MAX_RANK];
} padding;
bool padding_of(pf_ctx *cx, pf_op op, padding *pads);

/* A bit for each axis that a reduction's second operand names; all for an empty list. False if not known. */
bool reduced_axes_of(pf_ctx *cx, pf_op op, unsigned *axes);

#endif
