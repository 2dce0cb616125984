/* Builders of ops that work along one axis. Axes count from 0, and ranks must be known. Sizes are values, as
 * in build.h, so the same code serves static and dynamic dimensions. */
#ifndef PF_KIT_AXES_H
#define PF_KIT_AXES_H

#include "kit/passes/build.h"
#include "kit/passes/formula.h"

static inline int rank_of_value(pf_ctx *cx, pf_value x)
{
    return pf_type_of(cx, x).rank;
}

static inline pf_dtype dtype_of_value(pf_ctx *cx, pf_value x)
{
    return pf_type_of(cx, x).dtype;
}

/* Predicates for a rewrite's `applies`. */
bool has_ranked_operands(pf_ctx *cx, pf_op op);
bool has_an_axis(pf_ctx *cx, pf_op op); /* also requires ranked operands */
/* The attribute `axis`, as an axis of the first operand. */
int axis_attr(pf_ctx *cx, pf_op op);

/* BUILD(cx, "where", a, b, c), and BUILD_WITH(cx, "flip", ATTRS(axis), x) for an op with attributes. */
#define BUILD_WITH(cx, name, attrs, ...) \
    build_folded(cx, name, (pf_value[]){__VA_ARGS__}, PF_COUNT(((pf_value[]){__VA_ARGS__})), attrs)
#define BUILD(cx, name, ...) \
    build_folded(cx, name, (pf_value[]){__VA_ARGS__}, PF_COUNT(((pf_value[]){__VA_ARGS__})), NULL, 0)
#define ATTRS(...) (pf_attr[]){__VA_ARGS__}, PF_COUNT(((pf_attr[]){__VA_ARGS__}))
#define RESHAPE(cx, x, ...) \
    build_reshape(cx, x, (pf_value[]){__VA_ARGS__}, (int)PF_COUNT(((pf_value[]){__VA_ARGS__})))
pf_value build_unsqueeze(pf_ctx *cx, pf_value x, int axis);
pf_value build_squeeze(pf_ctx *cx, pf_value x, int axis);
pf_value build_move_axis(pf_ctx *cx, pf_value x, int from, int to);
pf_value build_split_axis(pf_ctx *cx, pf_value x, int axis, pf_value outer, pf_value inner);
/* Merges the axes from `first` up to `end` into one. If that range is empty, it inserts an axis of size 1. */
pf_value build_merge_axes(pf_ctx *cx, pf_value x, int first, int end);
/* x as a vector. Its rank need not be known. */
pf_value build_flat(pf_ctx *cx, pf_value x);
/* A slice whose bounds are vectors of one element, which may be computed. */
pf_value build_slice_between(pf_ctx *cx, pf_value x, int axis, pf_value start, pf_value end);
pf_value build_expand_like(pf_ctx *cx, pf_value x, pf_value like);
/* Adds leading axes of size 1 until x has that rank. */
pf_value build_with_rank(pf_ctx *cx, pf_value x, int rank);
/* x times a number, in x's dtype. */
pf_value build_scaled(pf_ctx *cx, pf_value x, double factor);
/* Reshapes a vector to broadcast along `axis` of a tensor of rank `rank`. */
pf_value build_along(pf_ctx *cx, pf_value vector, int axis, int rank);

/* The reductions that take their axes as an attribute. The others take an operand. */
#define AXES_IN_ATTR "all any amax amin logsumexp"
/* Reduces x by the op `name`. An empty list of axes means all of them. */
pf_value build_reduction_over(pf_ctx *cx, const char *name, pf_value x, pf_ints axes, bool keep);
pf_value build_reduction(pf_ctx *cx, const char *name, pf_value x, int axis, bool keep);
/* A sum in x's own dtype, where the op would widen an int32. */
pf_value build_sum(pf_ctx *cx, pf_value x, pf_ints axes, bool keep);
pf_value build_cumsum(pf_ctx *cx, pf_value x, int axis);

/* Notes that an index has no negative element, so that no target wraps it. */
#define NONNEGATIVE_NOTE "nonnegative"
void assume_nonnegative(pf_ctx *cx, pf_value value);

/* The int64 vector from 0 up to `count`. */
pf_value build_positions(pf_ctx *cx, pf_value count);
/* The positions along one of x's axes, shaped to broadcast against x. */
pf_value build_positions_along(pf_ctx *cx, pf_value x, int axis);
/* Gathers the slices at `positions`, which must lie within the axis. A matrix of positions replaces the axis
 * by two. */
pf_value build_take(pf_ctx *cx, pf_value x, pf_value positions, int axis);
/* Like build_take, but a position outside the axis gives `fill`. */
pf_value build_take_or_fill(pf_ctx *cx, pf_value x, pf_value positions, int axis, double fill);
pf_value build_take_along(pf_ctx *cx, pf_value x, pf_value positions, int axis);
/* Pads one axis with `fill`, which has one element. A negative width crops. */
pf_value build_padded(pf_ctx *cx, pf_value x, int axis, int64_t before, int64_t after, pf_value fill);
/* Takes `count` slices from `start` on. Those outside x are zeros. */
pf_value build_span(pf_ctx *cx, pf_value x, int axis, pf_value start, pf_value count);
pf_value build_reversed(pf_ctx *cx, pf_value x, int axis);
/* Like the op `diagonal`: the axes `down` and `across` are replaced by a new last axis. */
pf_value build_diagonal(pf_ctx *cx, pf_value x, int down, int across, int64_t offset);
/* Builds a `where`. `condition` and `otherwise` are broadcast to x's shape. */
pf_value build_select(pf_ctx *cx, pf_value condition, pf_value x, pf_value otherwise);
/* x, with NaN wherever the floats `counts`, which are whole numbers, are above 0. */
pf_value build_nan_where(pf_ctx *cx, pf_value counts, pf_value x);

/* Whether broadcasting x against y gives few enough elements for a rewrite that compares all pairs. Dynamic
 * dimensions count as 1. */
bool is_affordable(pf_ctx *cx, pf_value x, pf_value y);

#endif
