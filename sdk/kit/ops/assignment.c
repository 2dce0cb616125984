/* Aligns the axes of a value with those of the window that it is assigned to. */
#include "kit/ops/assignment.h"

#include "kit/ops/shapes.h"

enum { INSERTED = -1 };

static bool contains(pf_ints list, int64_t wanted)
{
    for (size_t i = 0; i < list.len; i++)
        if (list.at[i] == wanted)
            return true;
    return false;
}

/* Lists the axes of the shape that indexing would give, as axes of the window. Axes indexed by an integer are
 * left out, and each None adds one. Returns the rank. */
static int indexed_axes(pf_ctx *cx, pf_op op, int rank, int *axes)
{
    pf_ints inserted = pf_attr_ints(cx, op, "none_axes"), dropped = pf_attr_ints(cx, op, "decrease_axes");
    if (inserted.len > PF_MAX_RANK)
        return pf_fail(cx, "it inserts %zu axes; the most is %d", inserted.len, PF_MAX_RANK), 0;
    int count = 0;
    size_t next = 0;
    for (int axis = 0; axis <= rank; axis++) {
        for (; next < inserted.len && (inserted.at[next] <= axis || axis == rank); next++)
            axes[count++] = INSERTED;
        if (axis < rank && !contains(dropped, axis))
            axes[count++] = axis;
    }
    return count;
}

static void line_up_value(pf_ctx *cx, pf_op op, assignment *found)
{
    const pf_type *value = &found->value_type;
    int axes[2 * PF_MAX_RANK], count = indexed_axes(cx, op, found->window.rank, axes);
    for (int back = 1; back <= value->rank; back++) {
        int axis = back <= count ? axes[count - back] : INSERTED;
        int64_t size = value->dims[value->rank - back],
                length = axis == INSERTED ? 1 : found->window.axes[axis].length;
        if (size >= 0 && length >= 0 && size != 1 && size != length)
            pf_fail(cx, "a value of type %s does not fit its window, which has %lld elements along that axis",
                    pf_type_text(cx, *value), (long long)length);
        if (axis != INSERTED)
            found->value_axis[axis] = value->rank - back;
    }
}

bool assignment_of(pf_ctx *cx, pf_op op, assignment *found)
{
    size_t whole = pf_op_is(cx, op, "set_value_grad");
    *found = (assignment){pf_operand(cx, op, whole), pf_operand(cx, op, !whole),
                          pf_operand_type(cx, op, whole), pf_operand_type(cx, op, !whole)};
    if (found->whole_type.rank == PF_UNKNOWN || (found->value.id && found->value_type.rank == PF_UNKNOWN))
        return false;
    for (int axis = 0; axis < PF_MAX_RANK; axis++)
        found->value_axis[axis] = -1;
    found->window = strided_window_of(cx, op, &found->whole_type);
    if (pf_element_count(&found->whole_type) != 0 || whole)
        line_up_value(cx, op, found);
    return !pf_check(cx);
}

int64_t value_size_along(const assignment *found, int axis)
{
    return found->value_axis[axis] < 0 ? 1 : found->value_type.dims[found->value_axis[axis]];
}
