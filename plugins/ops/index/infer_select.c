/* Shape inference for ops that read or write the elements that index tensors pick. */
#include "infer.h"
#include "kit/ops/shapes.h"

#include <inttypes.h>

static pf_type of_unknown_rank(pf_dtype dtype)
{
    return pf_tensor_type(dtype, PF_UNKNOWN, NULL);
}

/* Returns x's type, with the index's axes in place of `count` of its own. */
static pf_type selected(pf_ctx *cx, pf_type x, int axis, int64_t count, pf_type index)
{
    if (x.rank == PF_UNKNOWN || index.rank == PF_UNKNOWN || count < 0)
        return of_unknown_rank(x.dtype);
    if (count > x.rank - axis) {
        pf_fail(cx, "%s has too few axes to index %" PRId64, pf_type_text(cx, x), count);
        return x;
    }
    while (count--)
        remove_axis(&x, axis);
    for (int i = 0; i < index.rank; i++)
        insert_axis(cx, &x, axis + i, index.dims[i]);
    return x;
}

/* The index is a scalar, a vector or a column. */
static pf_type index_list(pf_ctx *cx, pf_op op)
{
    pf_type index = pf_operand_type(cx, op, 1);
    if (index.rank > 2 || (index.rank == 2 && index.dims[1] >= 0 && index.dims[1] != 1))
        pf_fail(cx, "its index is %s, not a list", pf_type_text(cx, index));
    index.rank = index.rank > 1 ? 1 : index.rank;
    return index;
}

static int axis_in_attr(pf_ctx *cx, pf_op op)
{
    int rank = pf_operand_type(cx, op, 0).rank;
    return rank == PF_UNKNOWN ? 0 : checked_axis(cx, pf_attr_int(cx, op, "axis"), rank);
}

pf_status infer_gather(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    int axis = x.rank == PF_UNKNOWN ? 0 : axis_operand(cx, op, 2, x.rank);
    pf_type out = selected(cx, x, axis == PF_UNKNOWN ? 0 : axis, 1, index_list(cx, op));
    return axis == PF_UNKNOWN ? set_unsized_result(cx, op, x.dtype, out.rank) : set_result(cx, op, out);
}

/* This op treats a scalar index as a vector of one element. */
static pf_type slices_along_axis(pf_ctx *cx, pf_op op)
{
    pf_type index = index_list(cx, op);
    int64_t count = size_product(&index, 0, index.rank);
    return selected(cx, pf_operand_type(cx, op, 0), axis_in_attr(cx, op), 1,
                    pf_tensor_type(index.dtype, 1, index.rank == PF_UNKNOWN ? NULL : &count));
}

pf_status infer_index_select(pf_ctx *cx, pf_op op)
{
    return set_result(cx, op, slices_along_axis(cx, op));
}

/* The index's last axis holds coordinates. */
static pf_type slices_at_coordinates(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0), index = pf_operand_type(cx, op, 1);
    if (index.rank == 0)
        pf_fail(cx, "its index needs an axis of coordinates");
    if (index.rank <= 0)
        return of_unknown_rank(x.dtype);
    index.rank--;
    return selected(cx, x, 0, index.dims[index.rank], index);
}

pf_status infer_gather_nd(pf_ctx *cx, pf_op op)
{
    return set_result(cx, op, slices_at_coordinates(cx, op));
}

static pf_type elements_along(pf_ctx *cx, pf_op op, int axis)
{
    pf_type x = pf_operand_type(cx, op, 0), index = pf_operand_type(cx, op, 1);
    bool fits = x.rank != 0 && (x.rank == index.rank || x.rank == PF_UNKNOWN || index.rank == PF_UNKNOWN);
    for (int i = 0; i < x.rank && i < index.rank; i++)
        fits &= i == axis || x.dims[i] < 0 || x.dims[i] == 1 || index.dims[i] <= x.dims[i];
    if (!fits)
        pf_fail(cx, "an index of %s does not fit %s", pf_type_text(cx, index), pf_type_text(cx, x));
    index.dtype = x.dtype;
    return index;
}

pf_status infer_index_sample(pf_ctx *cx, pf_op op)
{
    same_size(cx, pf_operand_type(cx, op, 0).rank, 2, "the rank of its input, and two,");
    return set_result(cx, op, elements_along(cx, op, 1));
}

pf_status infer_take_along_axis(pf_ctx *cx, pf_op op)
{
    return set_result(cx, op, elements_along(cx, op, axis_in_attr(cx, op)));
}

/* The result has x's type. `places` is the shape of the elements that the index selects. */
static pf_status infer_update(pf_ctx *cx, pf_op op, pf_type places, pf_type updates)
{
    same_size(cx, updates.rank, places.rank, "the ranks of its updates and of what they change");
    for (int axis = 0; axis < places.rank && axis < updates.rank; axis++)
        same_size(cx, updates.dims[axis], places.dims[axis],
                  "the sizes of its updates and of what they change");
    return infer_like_first_operand(cx, op);
}

/* Rows of updates beyond the last index are left unused. */
pf_status infer_scatter(pf_ctx *cx, pf_op op)
{
    pf_type index = index_list(cx, op), updates = pf_operand_type(cx, op, 2);
    pf_type places = selected(cx, pf_operand_type(cx, op, 0), 0, 1, index);
    if (index.rank == 1 && updates.rank > 0 && updates.dims[0] > index.dims[0])
        updates.dims[0] = index.dims[0];
    if (index.rank == 0 && updates.rank > 0 && updates.rank == places.rank + 1 && updates.dims[0] == 1)
        remove_axis(&updates, 0);
    return infer_update(cx, op, places, updates);
}

/* Files older than tensors of rank 0 give a scalar as a vector of one element. */
pf_status infer_scatter_nd_add(pf_ctx *cx, pf_op op)
{
    pf_type places = slices_at_coordinates(cx, op), updates = pf_operand_type(cx, op, 2);
    return infer_update(cx, op, places,
                        places.rank == 0 && pf_element_count(&updates) == 1 ? places : updates);
}

pf_status infer_index_add(pf_ctx *cx, pf_op op)
{
    return infer_update(cx, op, slices_along_axis(cx, op), pf_operand_type(cx, op, 2));
}

/* Along each axis, the values are either broadcast or at least as long as the index. */
pf_status infer_put_along_axis(pf_ctx *cx, pf_op op)
{
    pf_type places = elements_along(cx, op, axis_in_attr(cx, op)), values = pf_operand_type(cx, op, 2);
    bool fits = places.rank == PF_UNKNOWN || values.rank <= places.rank;
    for (int back = 1; back <= places.rank && back <= values.rank; back++) {
        int64_t size = values.dims[values.rank - back];
        fits &= size < 0 || size == 1 || size >= places.dims[places.rank - back];
    }
    if (!fits)
        return pf_fail(cx, "values of %s cannot fill %s", pf_type_text(cx, values), pf_type_text(cx, places));
    return infer_like_first_operand(cx, op);
}

/* A mask indexes as many axes as it has. How many elements it picks is known only to the lowering, which
 * therefore checks that the indices and values broadcast. */
pf_status infer_index_put(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    pf_range indices = pf_operands_at(cx, op, 1);
    int axis = 0;
    for (size_t i = indices.first; i < indices.first + indices.count && x.rank != PF_UNKNOWN; i++) {
        pf_type index = pf_operand_type(cx, op, i);
        int covered = index.dtype == PF_BOOL ? index.rank : 1;
        if (covered == PF_UNKNOWN)
            break;
        if (!covered || axis + covered > x.rank)
            return pf_fail(cx, "%s has no axes left for an index of %s", pf_type_text(cx, x),
                           pf_type_text(cx, index));
        for (int own = 0; own < covered && index.dtype == PF_BOOL; own++)
            same_size(cx, index.dims[own], x.dims[axis + own], "the sizes of a mask and of what it indexes");
        axis += covered;
    }
    return infer_like_first_operand(cx, op);
}

pf_status infer_multiplex(pf_ctx *cx, pf_op op)
{
    size_t count = pf_operand_count(cx, op) - 1;
    pf_type out = pf_operand_type(cx, op, 0), index = pf_operand_type(cx, op, count);
    if (!count || out.rank == 0 || !pf_is_integer(index.dtype))
        return pf_fail(cx, "it needs tensors with rows, and an index of integers");
    for (size_t i = 1; i < count; i++) {
        pf_type other = pf_operand_type(cx, op, i);
        same_size(cx, out.rank, other.rank, "the ranks of its operands");
        for (int axis = 0; axis < out.rank && axis < other.rank; axis++)
            out.dims[axis] = same_size(cx, out.dims[axis], other.dims[axis], "the sizes of its operands");
        if (other.dtype != out.dtype)
            return pf_fail(cx, "its operands have several dtypes");
    }
    if (out.rank != PF_UNKNOWN)
        out.dims[0] =
            same_size(cx, out.dims[0], pf_element_count(&index), "the numbers of rows and of indices");
    return set_result(cx, op, out);
}
