/* Shape inference for ops that make new elements, or repeat old ones. */
#include "infer.h"
#include "kit/ops/shapes.h"

#include <inttypes.h>

pf_status infer_choice(pf_ctx *cx, pf_op op)
{
    size_t count = pf_operand_count(cx, op) - 1;
    int64_t chosen = 0;
    bool known = pf_known_ints(cx, pf_operand(cx, op, 0), &chosen, 1) == 1;
    if (chosen < 0 || (size_t)chosen >= count)
        return pf_fail(cx, "it is asked for choice %" PRId64 " of %zu", chosen, count);
    pf_type type = pf_operand_type(cx, op, 1 + (size_t)chosen);
    for (size_t i = 1; !known && i < count; i++) {
        pf_type other = pf_operand_type(cx, op, 1 + i);
        pf_dtype declared = pf_type_of(cx, pf_result(cx, op, 0)).dtype;
        type.rank = type.rank == other.rank && type.dtype == other.dtype ? type.rank : PF_UNKNOWN;
        type.dtype = other.dtype == declared ? declared : type.dtype; /* one is an exporter's placeholder */
        for (int axis = 0; axis < type.rank; axis++)
            type.dims[axis] = type.dims[axis] == other.dims[axis] ? type.dims[axis] : PF_UNKNOWN;
    }
    return set_result(cx, op, type);
}

pf_status infer_int_list(pf_ctx *cx, pf_op op)
{
    int64_t count = (int64_t)pf_operand_count(cx, op);
    for (size_t i = 0; i < (size_t)count; i++) {
        pf_type item = pf_operand_type(cx, op, i);
        same_size(cx, pf_element_count(&item), 1, "the elements of an item, and one,");
    }
    return set_result(cx, op, pf_tensor_type(PF_I64, 1, &count));
}

pf_status infer_shape(pf_ctx *cx, pf_op op)
{
    int64_t rank = pf_operand_type(cx, op, 0).rank;
    return set_result(cx, op, pf_tensor_type(pf_op_is(cx, op, "shape") ? PF_I32 : PF_I64, 1, &rank));
}

pf_status infer_full(pf_ctx *cx, pf_op op)
{
    pf_type value = pf_operand_type(cx, op, 0);
    pf_type type =
        pf_tensor_type(pf_attr_dtype(cx, op, "dtype"), list_length(cx, pf_operand(cx, op, 1)), NULL);
    same_size(cx, pf_element_count(&value), 1, "the elements of its value, and one,");
    for (int axis = 0; axis < type.rank; axis++)
        type.dims[axis] = size_of_item(cx, item_of(cx, pf_operand(cx, op, 1), axis));
    return set_result(cx, op, type);
}

pf_status infer_full_like(pf_ctx *cx, pf_op op)
{
    pf_type type = pf_operand_type(cx, op, 0), value = pf_operand_type(cx, op, 1);
    same_size(cx, pf_element_count(&value), 1, "the elements of its value, and one,");
    type.dtype = pf_attr_dtype(cx, op, "dtype") ? pf_attr_dtype(cx, op, "dtype") : type.dtype;
    return set_result(cx, op, type);
}

/* Prepends ones to x's sizes or to the list in the second operand, until both are equally long. If either
 * length is unknown, sets as much of the result's type as is known and returns false. */
static bool align_with_list(pf_ctx *cx, pf_op op, pf_type *x, list_item *list)
{
    *x = pf_operand_type(cx, op, 0);
    int length = list_length(cx, pf_operand(cx, op, 1));
    if (x->rank == PF_UNKNOWN || length == PF_UNKNOWN)
        return set_unsized_result(cx, op, x->dtype, PF_UNKNOWN), false;
    while (x->rank < length)
        insert_axis(cx, x, 0, 1);
    for (int axis = 0, i = length - x->rank; axis < x->rank; axis++, i++)
        list[axis] =
            i < 0 ? (list_item){.is_number = true, .number = 1} : item_of(cx, pf_operand(cx, op, 1), i);
    return true;
}

pf_status infer_expand(pf_ctx *cx, pf_op op)
{
    pf_type x;
    list_item wanted[PF_MAX_RANK];
    if (!align_with_list(cx, op, &x, wanted))
        return pf_check(cx);
    for (int axis = 0; axis < x.rank; axis++) {
        int64_t number = wanted[axis].number, *size = &x.dims[axis];
        bool stays = *size >= 0 && *size != 1;
        if (wanted[axis].is_number && (number < -1 || (number >= 0 && stays && *size != number)))
            return pf_fail(cx, "a size of %" PRId64 " cannot be expanded to %" PRId64, *size, number);
        *size = stays || number == -1 ? *size : size_of_item(cx, wanted[axis]);
    }
    return set_result(cx, op, x);
}

pf_status infer_tile(pf_ctx *cx, pf_op op)
{
    pf_type x;
    list_item repeats[PF_MAX_RANK];
    if (!align_with_list(cx, op, &x, repeats))
        return pf_check(cx);
    for (int axis = 0; axis < x.rank; axis++) {
        int64_t times = size_of_item(cx, repeats[axis]), *size = &x.dims[axis];
        bool fixed = *size >= 0 && times >= 0;
        if (repeats[axis].number < 0 || (fixed && __builtin_mul_overflow(*size, times, size)))
            return pf_fail(cx, "an axis cannot be repeated %" PRId64 " times", repeats[axis].number);
        if (!fixed)
            *size = *size == 1 ? times : times == 1 ? *size : PF_UNKNOWN;
    }
    return set_result(cx, op, x);
}

pf_status infer_pad(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0), second = pf_operand_type(cx, op, 1);
    const char *mode = pf_op_is(cx, op, "pad3d") ? pf_attr_string(cx, op, "mode") : "constant";
    bool reflect = strcmp(mode, "reflect") == 0, constant = strcmp(mode, "constant") == 0;
    if (!reflect && !constant && strcmp(mode, "replicate") != 0 && strcmp(mode, "circular") != 0)
        return pf_fail(cx, "there is no padding mode '%s'", mode);
    if (pf_op_is(cx, op, "pad"))
        same_size(cx, pf_element_count(&second), 1, "the elements of its value, and one,");
    padding pads;
    if (!padding_of(cx, op, &pads))
        return set_unsized_result(cx, op, x.dtype, x.rank);
    for (int axis = 0; axis < x.rank; axis++) {
        int64_t widest = pads.before[axis] > pads.after[axis] ? pads.before[axis] : pads.after[axis];
        if (!constant && widest > 0 && x.dims[axis] >= 0 && x.dims[axis] <= (reflect ? widest : 0))
            return pf_fail(cx, "a size of %" PRId64 " is too small to pad by %" PRId64, x.dims[axis], widest);
        if (x.dims[axis] >= 0 && x.dims[axis] + pads.before[axis] + pads.after[axis] < 0)
            return pf_fail(cx, "its paddings crop more than a size of %" PRId64, x.dims[axis]);
        if (pads.before[axis] || pads.after[axis])
            x.dims[axis] =
                x.dims[axis] < 0 ? PF_UNKNOWN : x.dims[axis] + pads.before[axis] + pads.after[axis];
    }
    return set_result(cx, op, x);
}

pf_status infer_embedding(pf_ctx *cx, pf_op op)
{
    pf_type type = pf_operand_type(cx, op, 0), table = pf_operand_type(cx, op, 1);
    if (table.rank != 2 && table.rank != PF_UNKNOWN)
        return pf_fail(cx, "its table is %s, not a matrix", pf_type_text(cx, table));
    type.dtype = table.dtype;
    if (type.rank != PF_UNKNOWN)
        insert_axis(cx, &type, type.rank, table.rank == 2 ? table.dims[1] : PF_UNKNOWN);
    return set_result(cx, op, type);
}
