/* Shape inference for ops that copy a tensor's elements to other places. */
#include "infer.h"
#include "kit/ops/shapes.h"

#include <inttypes.h>

static pf_status infer_same_with_axes(pf_ctx *cx, pf_op op, pf_ints axes)
{
    int rank = pf_operand_type(cx, op, 0).rank;
    for (size_t i = 0; i < axes.len && rank != PF_UNKNOWN; i++)
        checked_axis(cx, axes.at[i], rank);
    return infer_like_first_operand(cx, op);
}

pf_status infer_flip(pf_ctx *cx, pf_op op)
{
    return infer_same_with_axes(cx, op, pf_attr_ints(cx, op, "axis"));
}

pf_status infer_reverse(pf_ctx *cx, pf_op op)
{
    int64_t axes[PF_MAX_RANK];
    int count = pf_known_ints(cx, pf_operand(cx, op, 1), axes, PF_MAX_RANK);
    return infer_same_with_axes(cx, op, (pf_ints){axes, count == PF_UNKNOWN ? 0 : (size_t)count});
}

/* Without axes, `roll` treats the tensor as flat. */
pf_status infer_roll(pf_ctx *cx, pf_op op)
{
    pf_type shifts = pf_operand_type(cx, op, 1);
    pf_ints axes = pf_attr_ints(cx, op, "axis");
    same_size(cx, pf_element_count(&shifts), axes.len ? (int64_t)axes.len : 1,
              "the numbers of shifts and axes");
    return infer_same_with_axes(cx, op, axes);
}

/* `wanted` holds the known sizes. The axes in `to_end` extend to the end of x. Omitted offsets are zeros. */
static pf_status infer_window(pf_ctx *cx, pf_op op, pf_type wanted, unsigned to_end)
{
    pf_type x = pf_operand_type(cx, op, 0);
    int64_t offsets[PF_MAX_RANK] = {0};
    int count = pf_known_ints(cx, pf_operand(cx, op, 2), offsets, PF_MAX_RANK);
    same_size(cx, wanted.rank, x.rank, "the ranks of its shape and its input");
    same_size(cx, count ? count : PF_UNKNOWN, x.rank, "the number of offsets and the rank");
    for (int axis = 0; axis < x.rank && axis < wanted.rank && !pf_check(cx); axis++) {
        int64_t size = x.dims[axis], offset = offsets[axis], *length = &wanted.dims[axis];
        if (offset < 0 || (size >= 0 && (offset > size || *length > size - offset)))
            return pf_fail(cx, "its window at %" PRId64 " does not fit a size of %" PRId64, offset, size);
        if (to_end >> axis & 1)
            *length = count == PF_UNKNOWN || size < 0 ? PF_UNKNOWN : size - offset;
    }
    wanted.dtype = x.dtype;
    return set_result(cx, op, wanted);
}

/* Returns the type that a list of sizes describes. Each -1 is a dynamic dimension, and sets its bit in
 * `dynamic`. */
static pf_type listed_shape(pf_ctx *cx, pf_ints sizes, unsigned *dynamic)
{
    if (sizes.len > PF_MAX_RANK)
        pf_fail(cx, "its shape has more than %d axes", PF_MAX_RANK);
    pf_type type = pf_tensor_type(PF_NO_DTYPE, pf_check(cx) ? 0 : (int)sizes.len, sizes.at);
    *dynamic = 0;
    for (int axis = 0; axis < type.rank; axis++) {
        if (type.dims[axis] < -1)
            pf_fail(cx, "a size cannot be %" PRId64, type.dims[axis]);
        *dynamic |= (unsigned)(type.dims[axis] == -1) << axis;
    }
    return type;
}

pf_status infer_crop(pf_ctx *cx, pf_op op)
{
    int64_t sizes[PF_MAX_RANK];
    int rank = pf_operand_type(cx, op, 0).rank,
        count = pf_known_ints(cx, pf_operand(cx, op, 1), sizes, PF_MAX_RANK);
    if (count <= 0)
        return infer_window(cx, op, pf_tensor_type(PF_NO_DTYPE, rank, NULL), count ? 0 : ~0U);
    unsigned to_end;
    pf_type wanted = listed_shape(cx, (pf_ints){sizes, (size_t)count}, &to_end);
    return infer_window(cx, op, wanted, to_end);
}

/* Returns the shape of operand 1 if it is given, and otherwise the shape that the attribute lists. */
static pf_type wanted_shape(pf_ctx *cx, pf_op op, const char *attr, unsigned *dynamic)
{
    *dynamic = 0;
    return pf_operand(cx, op, 1).id ? pf_operand_type(cx, op, 1)
                                    : listed_shape(cx, pf_attr_ints(cx, op, attr), dynamic);
}

pf_status infer_legacy_crop(pf_ctx *cx, pf_op op)
{
    unsigned to_end;
    pf_type wanted = wanted_shape(cx, op, "shape", &to_end);
    return infer_window(cx, op, wanted, to_end);
}

static pf_status set_every_result(pf_ctx *cx, pf_op op, pf_type type)
{
    for (size_t i = 0; i < pf_result_count(cx, op); i++)
        pf_set_type(cx, pf_result(cx, op, i), type);
    return pf_check(cx);
}

pf_status infer_unbind(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    if (x.rank == 0)
        return pf_fail(cx, "it needs a tensor of rank 1 or more");
    if (x.rank != PF_UNKNOWN) {
        int axis = checked_axis(cx, pf_attr_int(cx, op, "axis"), x.rank);
        same_size(cx, x.dims[axis], (int64_t)pf_result_count(cx, op), "the numbers of slices and results");
        remove_axis(&x, axis);
    }
    return set_every_result(cx, op, x);
}

/* A size of -1 keeps that size of x. */
pf_status infer_expand_as(pf_ctx *cx, pf_op op)
{
    unsigned kept;
    pf_type x = pf_operand_type(cx, op, 0), wanted = wanted_shape(cx, op, "target_shape", &kept);
    wanted.dtype = x.dtype;
    bool fits = wanted.rank == PF_UNKNOWN || x.rank <= wanted.rank;
    for (int back = 1; back <= x.rank && back <= wanted.rank; back++) {
        int64_t own = x.dims[x.rank - back], *size = &wanted.dims[wanted.rank - back];
        *size = kept >> (wanted.rank - back) & 1 ? own : *size;
        fits &= own < 0 || own == 1 || *size < 0 || own == *size;
    }
    if (!fits || (x.rank != PF_UNKNOWN && wanted.rank > x.rank && kept % (1U << (wanted.rank - x.rank))))
        return pf_fail(cx, "%s cannot be expanded to %s", pf_type_text(cx, x), pf_type_text(cx, wanted));
    return set_result(cx, op, wanted);
}

/* Each result is its operand, broadcast to a common shape. */
static pf_status infer_broadcast_results(pf_ctx *cx, pf_op op, pf_type shape)
{
    size_t count = pf_operand_count(cx, op);
    same_size(cx, (int64_t)count, (int64_t)pf_result_count(cx, op), "the numbers of operands and results");
    for (size_t i = 0; i < count && !pf_check(cx); i++) {
        shape.dtype = pf_operand_type(cx, op, i).dtype;
        pf_set_type(cx, pf_result(cx, op, i), shape);
    }
    return pf_check(cx);
}

pf_status infer_tile_as(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0), wanted = pf_operand_type(cx, op, 1);
    bool fits = x.rank == wanted.rank || x.rank == PF_UNKNOWN || wanted.rank == PF_UNKNOWN;
    for (int axis = 0; axis < x.rank && axis < wanted.rank; axis++)
        fits &= x.dims[axis] < 0 || wanted.dims[axis] < 0 ||
                (x.dims[axis] && wanted.dims[axis] % x.dims[axis] == 0);
    wanted.dtype = x.dtype;
    return fits ? set_result(cx, op, wanted)
                : pf_fail(cx, "%s cannot be repeated to %s", pf_type_text(cx, x), pf_type_text(cx, wanted));
}

pf_status infer_broadcast_tensors(pf_ctx *cx, pf_op op)
{
    pf_type shape = pf_tensor_type(PF_BOOL, 0, NULL);
    for (size_t i = 0; i < pf_operand_count(cx, op); i++)
        shape = broadcast_types(cx, pf_operand_type(cx, op, i), shape);
    return infer_broadcast_results(cx, op, shape);
}

pf_status infer_meshgrid(pf_ctx *cx, pf_op op)
{
    pf_type shape = pf_tensor_type(PF_BOOL, 0, NULL);
    for (size_t i = 0; i < pf_operand_count(cx, op); i++) {
        pf_type x = pf_operand_type(cx, op, i);
        if (x.rank > 1)
            return pf_fail(cx, "operand %zu is %s, not a vector", i, pf_type_text(cx, x));
        insert_axis(cx, &shape, shape.rank, x.rank == PF_UNKNOWN ? PF_UNKNOWN : size_product(&x, 0, x.rank));
    }
    return infer_broadcast_results(cx, op, shape);
}

static int64_t add_repeats(pf_ctx *cx, int64_t total, int64_t slices, int64_t times)
{
    int64_t added;
    if (times < 0 || __builtin_mul_overflow(slices, times, &added) ||
        __builtin_add_overflow(total, added, &total))
        pf_fail(cx, "a slice cannot be repeated %" PRId64 " times", times);
    return total;
}

static int64_t sum_of_repeats(pf_ctx *cx, pf_op op, int64_t slices)
{
    pf_type type = pf_operand_type(cx, op, 1);
    pf_tensor repeats;
    same_size(cx, pf_element_count(&type), slices, "the numbers of repeats and slices");
    if (!pf_known(cx, pf_operand(cx, op, 1), &repeats))
        return PF_UNKNOWN;
    int64_t total = 0;
    for (size_t i = 0, count = (size_t)pf_element_count(&repeats.type); i < count && !pf_check(cx); i++)
        total = add_repeats(cx, total, 1, pf_get_int(cx, &repeats, i));
    return total;
}

pf_status infer_repeat_interleave(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    if (x.rank <= 0)
        return x.rank ? set_result(cx, op, x) : pf_fail(cx, "it needs a tensor of rank 1 or more");
    int64_t *size = &x.dims[checked_axis(cx, pf_attr_int(cx, op, "axis"), x.rank)];
    if (pf_operand_count(cx, op) > 1)
        *size = sum_of_repeats(cx, op, *size);
    else
        *size = *size < 0 ? PF_UNKNOWN : add_repeats(cx, 0, *size, pf_attr_int(cx, op, "repeats"));
    return set_result(cx, op, x);
}
