/* Shape inference for ops that sort. */
#include "infer.h"
#include "kit/ops/layers.h"
#include "kit/ops/shapes.h"

#include <inttypes.h>

static pf_status set_values_and_indices(pf_ctx *cx, pf_op op, pf_type type)
{
    set_result(cx, op, type);
    type.dtype = PF_I64;
    return pf_set_type(cx, pf_result(cx, op, 1), type);
}

/* Checks that the sorted axis has k elements, and returns it. */
static int axis_with_at_least(pf_ctx *cx, pf_op op, const pf_type *x, int64_t k)
{
    int axis = checked_axis(cx, pf_op_is(cx, op, "topk_v1") ? -1 : pf_attr_int(cx, op, "axis"), x->rank);
    int64_t size = x->rank ? x->dims[axis] : 1;
    if (size >= 0 && k > size)
        pf_fail(cx, "k is %" PRId64 ", and the axis has only %" PRId64 " elements", k, size);
    return axis;
}

pf_status infer_topk(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    int64_t k = PF_UNKNOWN;
    if (pf_known_ints(cx, pf_operand(cx, op, 1), &k, 1) != PF_UNKNOWN && k < (x.rank == 0))
        return pf_fail(cx, "k must be one number, and cannot be %" PRId64, k);
    if (x.rank != PF_UNKNOWN)
        x.dims[axis_with_at_least(cx, op, &x, k)] = k;
    return set_values_and_indices(cx, op, x);
}

pf_status infer_argsort(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    if (x.rank != PF_UNKNOWN)
        axis_with_at_least(cx, op, &x, 0);
    return set_values_and_indices(cx, op, x);
}

/* For an op that gives one element of each row. A row must have at least k elements. */
static pf_status infer_one_of_each(pf_ctx *cx, pf_op op, int64_t k)
{
    pf_type x = pf_operand_type(cx, op, 0);
    int axis = x.rank == PF_UNKNOWN ? 0 : axis_with_at_least(cx, op, &x, k);
    x.dims[axis] = 1;
    if (x.rank > 0 && !pf_attr_bool(cx, op, "keepdim"))
        remove_axis(&x, axis);
    return set_values_and_indices(cx, op, x);
}

pf_status infer_kthvalue(pf_ctx *cx, pf_op op)
{
    int64_t k = pf_attr_int(cx, op, "k");
    return k < 1 ? pf_fail(cx, "k counts from 1, and cannot be %" PRId64, k) : infer_one_of_each(cx, op, k);
}

pf_status infer_mode(pf_ctx *cx, pf_op op)
{
    return infer_one_of_each(cx, op, 1);
}

pf_status infer_median(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    unsigned axes;
    if (!pf_attr_is(cx, op, "mode", "avg") && !pf_attr_is(cx, op, "mode", "min"))
        return pf_fail(cx, "its mode is '%s', not avg or min", pf_attr_string(cx, op, "mode"));
    if (x.rank == PF_UNKNOWN || !reduction_axes(cx, op, &axes))
        return set_unsized_result(cx, op, x.dtype, PF_UNKNOWN);
    for (int axis = x.rank; axis--;) {
        if (axes >> axis & 1 && x.dims[axis] == 0)
            return pf_fail(cx, "axis %d is empty", axis);
        if (axes >> axis & 1 && pf_attr_bool(cx, op, "keepdim"))
            x.dims[axis] = 1;
        else if (axes >> axis & 1)
            remove_axis(&x, axis);
    }
    return set_result(cx, op, x);
}

pf_status infer_running_extreme(pf_ctx *cx, pf_op op)
{
    pf_type indices = pf_operand_type(cx, op, 0);
    indices.dtype = pf_attr_dtype(cx, op, "dtype") == PF_I32 ? PF_I32 : PF_I64;
    infer_argsort(cx, op);
    return pf_set_type(cx, pf_result(cx, op, 1), indices);
}
