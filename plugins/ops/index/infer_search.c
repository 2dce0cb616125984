/* Shape inference for ops that find elements. How many they find depends on the data. */
#include "infer.h"
#include "kit/ops/shapes.h"

pf_status infer_nonzero(pf_ctx *cx, pf_op op)
{
    int rank = pf_operand_type(cx, op, 0).rank;
    if (rank == 0)
        return pf_fail(cx, "it needs a tensor of rank 1 or more");
    return set_result(cx, op, pf_tensor_type(PF_I64, 2, (int64_t[]){PF_UNKNOWN, rank}));
}

static pf_type broadcast_with_mask(pf_ctx *cx, pf_op op)
{
    return broadcast_types(cx, pf_operand_type(cx, op, 0), pf_operand_type(cx, op, 1));
}

pf_status infer_masked_select(pf_ctx *cx, pf_op op)
{
    return set_unsized_result(cx, op, broadcast_with_mask(cx, op).dtype, 1);
}

/* A single value adds no axis to the result. */
pf_status infer_masked_fill(pf_ctx *cx, pf_op op)
{
    pf_type out = broadcast_with_mask(cx, op), value = pf_operand_type(cx, op, 2);
    return set_result(cx, op, pf_element_count(&value) == 1 ? out : broadcast_types(cx, out, value));
}

/* Either one sorted row serves all values, or each row of values has its own sorted row. */
pf_status infer_searchsorted(pf_ctx *cx, pf_op op)
{
    pf_type sorted = pf_operand_type(cx, op, 0), values = pf_operand_type(cx, op, 1);
    if (sorted.rank == 0)
        return pf_fail(cx, "it needs a sorted tensor of rank 1 or more");
    if (sorted.rank > 1)
        same_size(cx, sorted.rank, values.rank, "the ranks of its operands");
    for (int axis = 0; axis < sorted.rank - 1 && axis < values.rank; axis++)
        same_size(cx, sorted.dims[axis], values.dims[axis], "the sizes of its operands");
    values.dtype = pf_attr_bool(cx, op, "out_int32") ? PF_I32 : PF_I64;
    return set_result(cx, op, values);
}

/* Without an axis, `unique` compares elements. With an axis, it compares the slices along it. The inverse has
 * an entry for each element or slice. */
pf_status infer_unique(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    pf_ints axes = pf_attr_ints(cx, op, "axis");
    pf_dtype index_dtype = pf_attr_dtype(cx, op, "dtype");
    if (axes.len > 1 || (index_dtype != PF_I32 && index_dtype != PF_I64))
        return pf_fail(cx, "it takes at most one axis, and gives indices as i32 or i64");
    if (!axes.len || x.rank == 0)
        x = pf_tensor_type(x.dtype, 1, &(int64_t){pf_element_count(&x)});
    int64_t slices = PF_UNKNOWN;
    if (x.rank != PF_UNKNOWN) {
        int axis = axes.len ? checked_axis(cx, axes.at[0], x.rank) : 0;
        slices = x.dims[axis];
        x.dims[axis] = PF_UNKNOWN;
    }
    size_t count = pf_result_count(cx, op), inverse = count - 2;
    for (size_t i = 1; i < count; i++)
        pf_set_type(cx, pf_result(cx, op, i), pf_tensor_type(index_dtype, 1, i == inverse ? &slices : NULL));
    return set_result(cx, op, x);
}
