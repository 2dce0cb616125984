/* Shape inference for ops that only rearrange elements. */
#include "infer.h"
#include "kit/ops/releases.h"
#include "kit/ops/shapes.h"
#include "kit/ops/strided.h"

#include <inttypes.h>

/* Returns the size of the free axis that makes `out` hold all of x. Sizes copied with a 0, and symbols or
 * zeros on both sides, cancel first, so that the size is found even with a dynamic or empty batch. */
static int64_t free_size(pf_type x, pf_type out, int free_axis, unsigned copied)
{
    out.dims[free_axis] = 1;
    for (int axis = 0; axis < out.rank; axis++)
        if (copied >> axis & 1 && x.dims[axis] < 0)
            x.dims[axis] = out.dims[axis] = 1;
    for (int axis = 0; axis < out.rank; axis++)
        for (int from = 0; from < x.rank && (out.dims[axis] < PF_UNKNOWN || out.dims[axis] == 0); from++)
            if (x.dims[from] == out.dims[axis])
                x.dims[from] = out.dims[axis] = 1;
    int64_t taken = pf_element_count(&out), known = 1, dynamic = 0;
    if (x.rank == PF_UNKNOWN || taken <= 0)
        return taken == 0 ? 0 : PF_UNKNOWN;
    for (int axis = 0; axis < x.rank; axis++)
        if (x.dims[axis] >= 0)
            known *= x.dims[axis];
        else
            dynamic = dynamic ? PF_UNKNOWN : x.dims[axis];
    return !dynamic ? known / taken : known == taken ? dynamic : PF_UNKNOWN;
}

/* Whether a 0 in the shape copies a size of x. Paddle 2 copies from an empty x too, but fails if the result
 * then has elements; Paddle 3's meaning serves there. */
static bool zeros_copy_sizes(pf_ctx *cx, pf_op op, const pf_type *x, int rank)
{
    if (pf_element_count(x) != 0)
        return true;
    for (int axis = 0; release_of(cx, op) == PADDLE_2 && axis < rank; axis++) {
        list_item wanted = item_of(cx, pf_operand(cx, op, 1), axis);
        if (!wanted.is_number || wanted.number < 0 ||
            (wanted.number == 0 && (axis >= x->rank || x->dims[axis] <= 0)))
            return true;
    }
    return false;
}

pf_status infer_reshape(pf_ctx *cx, pf_op op)
{
    pf_value input = pf_operand(cx, op, 0), shape = pf_operand(cx, op, 1);
    pf_type x = pf_type_of(cx, input), out = pf_tensor_type(x.dtype, list_length(cx, shape), NULL);
    int free_axis = -1, unknown_axis = -1, unknowns = 0;
    unsigned copied = 0;
    bool copies = zeros_copy_sizes(cx, op, &x, out.rank);
    /* With release 3, whether these copy depends on whether x turns out to be empty. */
    unsigned unsure = copies && release_of(cx, op) == PADDLE_3 ? disputed_zeros(cx, op) : 0;
    for (int axis = 0; axis < out.rank; axis++) {
        list_item wanted = item_of(cx, shape, axis);
        bool zero = wanted.is_number && wanted.number == 0;
        out.dims[axis] = zero && x.rank == PF_UNKNOWN ? PF_UNKNOWN : size_of_item(cx, wanted);
        if (wanted.is_number && wanted.number < 0) {
            if (wanted.number < -1 || free_axis >= 0)
                return pf_fail(cx, "a shape may hold one -1, and no other negative size");
            free_axis = axis;
        } else if (zero ? axis < x.rank && copies : is_size_of(cx, wanted, input, axis)) {
            out.dims[axis] = x.dims[axis];
            copied |= 1U << axis;
        } else if (out.dims[axis] == PF_UNKNOWN) {
            unknown_axis = axis;
            unknowns++;
        }
    }
    if (free_axis < 0 && unknowns == 1 &&
        pf_element_count(&x) != 0) /* the only unknown size follows from the element count */
        free_axis = unknown_axis;
    if (free_axis >= 0)
        out.dims[free_axis] = free_size(x, out, free_axis, copied);
    for (int axis = 0; axis < out.rank; axis++)
        out.dims[axis] = (unsure & copied) >> axis & 1 ? PF_UNKNOWN : out.dims[axis];
    if (pf_element_count(&x) != PF_UNKNOWN && pf_element_count(&out) != PF_UNKNOWN &&
        pf_element_count(&x) != pf_element_count(&out))
        return pf_fail(cx, "%s cannot be reshaped to %s", pf_type_text(cx, x), pf_type_text(cx, out));
    return set_result(cx, op, out);
}

/* A named axis whose size is not 1 stays, so a dynamic dimension makes the result's rank unknown. */
pf_status infer_squeeze(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    unsigned axes;
    if (!reduced_axes_of(cx, op, &axes))
        return set_unsized_result(cx, op, x.dtype, PF_UNKNOWN);
    for (int axis = x.rank; axis--;) {
        if (axes >> axis & 1 && x.dims[axis] < 0)
            return set_unsized_result(cx, op, x.dtype, PF_UNKNOWN);
        if (axes >> axis & 1 && x.dims[axis] == 1)
            remove_axis(&x, axis);
    }
    return set_result(cx, op, x);
}

pf_status infer_unsqueeze(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    int64_t axes[PF_MAX_RANK];
    int count = list_length(cx, pf_operand(cx, op, 1));
    if (x.rank == PF_UNKNOWN || count == PF_UNKNOWN)
        return set_unsized_result(cx, op, x.dtype, PF_UNKNOWN);
    if (pf_known_ints(cx, pf_operand(cx, op, 1), axes, PF_MAX_RANK) != count)
        return set_unsized_result(cx, op, x.dtype, x.rank + count);
    for (int i = 0; i < count; i++)
        insert_axis(cx, &x, checked_axis(cx, axes[i], x.rank + 1), 1);
    return set_result(cx, op, x);
}

pf_status infer_flatten(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    if (x.rank <= 0)
        return set_result(cx, op, x.rank ? x : pf_tensor_type(x.dtype, 1, &(int64_t){1}));
    int first = checked_axis(cx, pf_attr_int(cx, op, "start_axis"), x.rank);
    int last = checked_axis(cx, pf_attr_int(cx, op, "stop_axis"), x.rank);
    if (last < first)
        return pf_fail(cx, "stop_axis comes before start_axis");
    x.dims[first] = size_product(&x, first, last + 1);
    while (last > first)
        remove_axis(&x, last--);
    return set_result(cx, op, x);
}

pf_status infer_flatten2(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    if (x.rank == PF_UNKNOWN)
        return set_unsized_result(cx, op, x.dtype, 2);
    if (x.rank == 0)
        return infer_flatten(cx, op);
    int axis = checked_axis(cx, pf_attr_int(cx, op, "axis"), x.rank + 1);
    return set_result(
        cx, op,
        pf_tensor_type(x.dtype, 2, (int64_t[]){size_product(&x, 0, axis), size_product(&x, axis, x.rank)}));
}

pf_status infer_transpose(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    pf_ints perm = pf_attr_ints(cx, op, "perm");
    if (perm.len > PF_MAX_RANK || (x.rank != PF_UNKNOWN && perm.len != (size_t)x.rank))
        return pf_fail(cx, "perm has %zu axes, and the input is %s", perm.len, pf_type_text(cx, x));
    pf_type out = pf_tensor_type(x.dtype, (int)perm.len, NULL);
    unsigned seen = 0;
    for (int i = 0; i < out.rank; i++) {
        int axis = checked_axis(cx, perm.at[i], out.rank);
        if (seen >> axis & 1)
            return pf_fail(cx, "perm names axis %d twice", axis);
        seen |= 1U << axis;
        out.dims[i] = x.rank == PF_UNKNOWN ? PF_UNKNOWN : x.dims[axis];
    }
    return set_result(cx, op, out);
}

static pf_status set_decreased_result(pf_ctx *cx, pf_op op, pf_type x)
{
    pf_ints dropped = pf_attr_ints(cx, op, "decrease_axis");
    unsigned axes = 0;
    for (size_t i = 0; i < dropped.len; i++)
        axes |= 1U << checked_axis(cx, dropped.at[i], x.rank);
    for (int axis = x.rank; axis--;)
        if (axes >> axis & 1) {
            same_size(cx, x.dims[axis], 1, "the length of a dropped axis, and one,");
            remove_axis(&x, axis);
        }
    return set_result(cx, op, x);
}

pf_status infer_slice(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    if (x.rank == PF_UNKNOWN)
        return set_result(cx, op, x);
    memcpy(x.dims, slice_window_of(cx, op).length, sizeof x.dims);
    return set_decreased_result(cx, op, x);
}

pf_status infer_strided_slice(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    if (x.rank == PF_UNKNOWN)
        return set_result(cx, op, x);
    strided_window window = strided_window_of(cx, op, &x);
    for (int axis = 0; axis < x.rank; axis++)
        x.dims[axis] = window.axes[axis].length;
    return set_decreased_result(cx, op, x);
}

/* Returns the type that the first `count` operands share. Along `free_axis`, their sizes are added. */
static pf_type common_type(pf_ctx *cx, pf_op op, size_t count, int free_axis)
{
    pf_type common = pf_operand_type(cx, op, 0);
    for (size_t i = 1; i < count && !pf_check(cx); i++) {
        pf_type other = pf_operand_type(cx, op, i);
        if (other.rank == PF_UNKNOWN)
            other = pf_tensor_type(other.dtype, common.rank, NULL);
        same_size(cx, common.rank, other.rank, "the ranks of its operands");
        for (int axis = 0; axis < common.rank && axis < other.rank; axis++) {
            int64_t *size = &common.dims[axis];
            if (axis != free_axis)
                *size = same_size(cx, *size, other.dims[axis], "the sizes of its operands");
            else if (*size < 0 || other.dims[axis] < 0 ||
                     __builtin_add_overflow(*size, other.dims[axis], size))
                *size = PF_UNKNOWN;
        }
    }
    return common;
}

pf_status infer_concat(pf_ctx *cx, pf_op op)
{
    size_t count = pf_operand_count(cx, op) - 1;
    pf_type first = pf_operand_type(cx, op, 0);
    if (!count || first.rank == 0)
        return pf_fail(cx, "it needs at least one tensor, of rank 1 or more");
    int axis = first.rank == PF_UNKNOWN ? PF_UNKNOWN : axis_operand(cx, op, count, first.rank);
    if (axis == PF_UNKNOWN)
        return set_unsized_result(cx, op, first.dtype, first.rank);
    return set_result(cx, op, common_type(cx, op, count, axis));
}

pf_status infer_stack(pf_ctx *cx, pf_op op)
{
    size_t count = pf_operand_count(cx, op);
    pf_type type = common_type(cx, op, count, -1);
    if (type.rank != PF_UNKNOWN)
        insert_axis(cx, &type, checked_axis(cx, pf_attr_int(cx, op, "axis"), type.rank + 1), (int64_t)count);
    return set_result(cx, op, type);
}

static int64_t even_section(pf_ctx *cx, pf_op op, int64_t total)
{
    int64_t count = (int64_t)pf_result_count(cx, op);
    if (pf_attr_int(cx, op, "num") != count || (total > 0 && total % count))
        pf_fail(cx, "a size of %" PRId64 " cannot be split evenly into its %" PRId64 " results", total,
                count);
    return total < 0 ? PF_UNKNOWN : total / count;
}

/* Returns the size of a section of -1: the part of `total` that the other sections leave. */
static int64_t free_section(pf_ctx *cx, const pf_tensor *sections, size_t count, int64_t total)
{
    int64_t left = total < 0 ? INT64_MAX : total, free_count = 0;
    same_size(cx, pf_element_count(&sections->type), (int64_t)count, "the numbers of sections and results");
    for (size_t i = 0; i < count && !pf_check(cx); i++) {
        int64_t size = pf_get_int(cx, sections, i);
        free_count += size == -1;
        if (size < -1 || size > left || free_count > 1)
            pf_fail(cx, "its sections do not fit a size of %" PRId64, total);
        left -= size > 0 ? size : 0;
    }
    if (total >= 0 && left && !free_count)
        pf_fail(cx, "its sections do not add up to %" PRId64, total);
    return total < 0 ? PF_UNKNOWN : left;
}

/* Sections that are computed may still be known statically. `numbers` then holds them. */
static bool known_sections(pf_ctx *cx, pf_value list, int64_t numbers[PF_MAX_RANK], pf_tensor *sections)
{
    if (pf_known(cx, list, sections))
        return true;
    int64_t count = numbers_of(cx, list, numbers, PF_MAX_RANK);
    *sections = (pf_tensor){pf_tensor_type(PF_I64, 1, &count), numbers};
    return count > 0;
}

pf_status infer_split(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    size_t count = pf_result_count(cx, op);
    if (!count || x.rank == 0)
        return pf_fail(cx, "it needs a result, and a tensor of rank 1 or more");
    int axis = x.rank == PF_UNKNOWN ? PF_UNKNOWN : axis_operand(cx, op, pf_operand_count(cx, op) - 1, x.rank);
    pf_tensor sections;
    int64_t numbers[PF_MAX_RANK];
    bool even = pf_op_is(cx, op, "split_with_num"),
         listed = !even && known_sections(cx, pf_operand(cx, op, 1), numbers, &sections);
    int64_t rest = PF_UNKNOWN;
    if (axis == PF_UNKNOWN)
        x = pf_tensor_type(x.dtype, x.rank, NULL);
    else if (even || listed)
        rest = even ? even_section(cx, op, x.dims[axis]) : free_section(cx, &sections, count, x.dims[axis]);
    for (size_t i = 0; i < count; i++) {
        if (axis != PF_UNKNOWN)
            x.dims[axis] = listed && pf_get_int(cx, &sections, i) >= 0 ? pf_get_int(cx, &sections, i) : rest;
        pf_set_type(cx, pf_result(cx, op, i), x);
    }
    return pf_check(cx);
}
