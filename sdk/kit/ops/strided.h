/* The elements that starts, ends and steps pick out of a tensor. This one routine serves set_value, its
 * gradient and strided_slice: their shape inference, their kernels and their decompositions. */
#ifndef PF_KIT_STRIDED_H
#define PF_KIT_STRIDED_H

#include "common/view.h"

#include <pf.h>

/* An op's `bounds` attribute is "python" or "paddle2". They differ only where the step is negative. */
typedef struct {
    bool minus_one_passes_zero;       /* an end of -1 means through index 0, rather than the last element */
    int64_t lowest_start, lowest_end; /* what a bound that is still negative after adding the size becomes */
} bounds_rule;

bounds_rule bounds_rule_of(pf_ctx *cx, pf_op op);

typedef struct {
    int item;                    /* its place in the op's lists, or -1 for an axis that is taken whole */
    int64_t start, step, length; /* where the length of a listed axis is below 0, the others are not known */
} strided_axis;

typedef struct {
    int rank;
    strided_axis axes[PF_MAX_RANK];
} strided_window;

/* The bounds are the op's last three operands, and apply to its attribute `axes`. `x` must have a rank. */
strided_window strided_window_of(pf_ctx *cx, pf_op op, const pf_type *x);
pfk_view view_through(const strided_window *window, pfk_view x);

bool is_dropped_by_strided_slice(pf_ctx *cx, pf_op op, int axis);
/* Whether every step is known to be positive. */
bool steps_forward(pf_ctx *cx, pf_op op);

/* Whether an op makes a vector with one item for each operand. */
bool lists_its_operands(pf_ctx *cx, pf_op op);
/* Item `i` of a list of integers, if that is known, though the others may not be. */
bool known_item(pf_ctx *cx, pf_value list, size_t i, int64_t *item);

#endif
