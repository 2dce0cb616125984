/* Finds which size of a reshape's shape came from the batch. Elements keep their row-major order, so it is
 * the axis at which as many elements lie outside the batch as in the operand. A batch of 1 may fit several.
 */
#include "batch.h"
#include "kit/ops/shapes.h"
#include "kit/passes/build.h"

/* Stands for a dynamic dimension. Most block sizes divide it. */
enum { SAMPLE_SIZE = 720 };

typedef struct {
    pf_type old;                  /* the result's sizes at the old batch */
    list_item items[PF_MAX_RANK]; /* as the shape gives them at the probe */
    int free_axis;                /* of the -1, or -1 */
} target;

static pf_type old_type(const batch_trace *t, pf_value value)
{
    pf_type type = pf_type_of(t->cx, value);
    for (int axis = 0; axis < type.rank; axis++)
        type.dims[axis] = type.dims[axis] < 0 ? SAMPLE_SIZE : old_size(t, type.dims[axis]);
    return type;
}

static int64_t count_outside_batch(const batch_trace *t, pf_value x)
{
    batch_layout layout = layout_of(t, x);
    pf_type old = old_type(t, x);
    return size_product(&old, 0, layout.axis + 1) / (t->old_batch * layout.inner);
}

/* False if the sizes cannot be worked out. */
static bool read_target(const batch_trace *t, pf_op op, target *to)
{
    pf_ctx *cx = t->cx;
    pf_value shape = pf_operand(cx, op, 1);
    pf_type x = old_type(t, pf_operand(cx, op, 0));
    int unknown_axis = -1, unknowns = 0;
    *to = (target){pf_tensor_type(x.dtype, list_length(cx, shape), NULL), .free_axis = -1};
    for (int axis = 0; axis < to->old.rank; axis++) {
        list_item item = to->items[axis] = item_of(cx, shape, axis);
        int64_t *size = &to->old.dims[axis];
        *size = item.source.id ? SAMPLE_SIZE : old_size(t, item.number);
        if (item.is_number && item.number == 0 && axis < x.rank)
            *size = x.dims[axis];
        if (item.number == -1)
            to->free_axis = axis;
        if (*size <= 0) {
            *size = 1;
            unknown_axis = axis;
            unknowns++;
        }
    }
    int64_t taken = pf_element_count(&to->old), count = pf_element_count(&x);
    if (taken <= 0 || count <= 0 || unknowns > 1)
        return false;
    if (unknowns)
        to->old.dims[unknown_axis] = count / taken;
    return pf_element_count(&to->old) == count;
}

static bool fits(const batch_trace *t, const pf_type *old, int axis, int64_t outside)
{
    int64_t before = size_product(old, 0, axis);
    return before > 0 && outside % before == 0 && old->dims[axis] % (outside / before * t->old_batch) == 0;
}

typedef enum {
    NO_FIT,
    JOINS_LAST_AXIS,
    JOINS_EARLIER,
    JOINS_LATER,
    FREE,
    OWN_AXIS,
    FOLLOWS_BATCH
} preference;

static preference preference_for(const batch_trace *t, pf_value x, const target *to, int axis)
{
    int64_t outside = count_outside_batch(t, x), number = to->items[axis].number;
    if (!fits(t, &to->old, axis, outside))
        return NO_FIT;
    if (holds_batch(t, number) || (to->items[axis].is_number && number == 0 && axis == layout_of(t, x).axis))
        return FOLLOWS_BATCH;
    if (to->old.dims[axis] == 1)
        return OWN_AXIS;
    if (axis == to->free_axis)
        return FREE;
    if (size_product(&to->old, 0, axis) < outside)
        return JOINS_EARLIER;
    return axis == to->old.rank - 1 ? JOINS_LAST_AXIS : JOINS_LATER;
}

/* With a batch of 1, a reshape may replace a transpose: [T,1,C] to [1,T,C], or back. This restores the
 * transpose, and returns the result's batch axis; or -1. */
static int restore_transpose(batch_trace *t, pf_op op, const target *to)
{
    pf_value x = pf_operand(t->cx, op, 0);
    pf_type old = old_type(t, x);
    batch_layout layout = layout_of(t, x);
    bool to_front = to->old.dims[0] == 1, to_second = old.rank == 3 && to->old.rank == 3 &&
                                                      layout.axis == 0 && to->old.dims[1] == 1 &&
                                                      to->old.dims[0] == old.dims[1];
    if (old.dims[layout.axis] != 1 || (!to_front && !to_second))
        return -1;
    int64_t perm[PF_MAX_RANK];
    int axis = to_front ? 0 : 1;
    for (int i = 0, next = 0; i < old.rank; i++) {
        next += next == layout.axis;
        perm[i] = i == axis ? layout.axis : next++;
    }
    pf_value moved = build_transpose(t->cx, x, perm, old.rank);
    layout.axis = axis;
    set_layout(t, moved, layout);
    edit_operand(t, op, 0, moved);
    return axis;
}

/* A 0 and a -1 keep the shape constant, which every runtime takes. */
static pf_value build_batch_size(const batch_trace *t, pf_op op, const target *to, int axis)
{
    pf_value x = pf_operand(t->cx, op, 0);
    if (to->free_axis < 0)
        return build_number(t->cx, -1);
    if (axis == layout_of(t, x).axis && old_size(t, pf_type_of(t->cx, x).dims[axis]) == to->old.dims[axis])
        return build_number(t->cx, 0);
    return build_scaled_item(t, pf_operand(t->cx, op, 1), (size_t)axis);
}

int rebatch_reshape(batch_trace *t, pf_op op, int64_t *size)
{
    pf_value x = pf_operand(t->cx, op, 0);
    target to;
    if (layout_of(t, x).kind != BATCHED || !read_target(t, op, &to))
        return -1;
    int axis = -1;
    preference best = NO_FIT;
    for (int i = 0; i < to.old.rank; i++) {
        preference found = preference_for(t, x, &to, i);
        axis = found > best ? i : axis;
        best = found > best ? found : best;
    }
    if (best == NO_FIT) {
        pf_fail(t->cx, "no one axis of its result holds the batch");
        return -1;
    }
    bool may_transpose = best < FREE || (best == FREE && to.old.dims[0] == 1);
    int moved = may_transpose ? restore_transpose(t, op, &to) : -1;
    axis = moved < 0 ? axis : moved;
    int64_t number = to.items[axis].number;
    if (number <= 0 || holds_batch(t, number))
        return -1;
    edit_item(t, op, 1, (size_t)axis, build_batch_size(t, op, &to, axis));
    *size = number / t->old_batch * t->probe;
    return axis;
}

int64_t inner_after_reshape(const batch_trace *t, pf_op op, int axis)
{
    pf_type old = old_type(t, pf_result(t->cx, op, 0));
    int64_t outside = count_outside_batch(t, pf_operand(t->cx, op, 0));
    if (old.dims[axis] == t->old_batch)
        return 1;
    return outside > 0 && fits(t, &old, axis, outside)
               ? size_product(&old, 0, axis + 1) / outside / t->old_batch
               : 0;
}
