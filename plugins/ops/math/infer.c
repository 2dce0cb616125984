/* Shape inference for elementwise arithmetic and reductions. */
#include "infer.h"

#include "kit/base/types.h"
#include "kit/ops/layers.h"
#include "kit/ops/shapes.h"

static pf_status broadcast_operands(pf_ctx *cx, pf_op op, pf_dtype dtype)
{
    pf_type type = pf_operand_type(cx, op, 0);
    for (size_t i = 1; i < pf_operand_count(cx, op); i++)
        type = broadcast_types(cx, type, pf_operand_type(cx, op, i));
    type.dtype = dtype;
    return set_result(cx, op, type);
}

pf_status infer_broadcast(pf_ctx *cx, pf_op op)
{
    return broadcast_operands(cx, op, pf_operand_type(cx, op, 0).dtype);
}

pf_status infer_real_function(pf_ctx *cx, pf_op op)
{
    pf_dtype dtype = pf_operand_type(cx, op, 0).dtype;
    return broadcast_operands(cx, op,
                              !pf_is_integer(dtype)       ? dtype
                              : pf_op_is(cx, op, "atan2") ? PF_F64
                                                          : PF_F32);
}

pf_status infer_real_part(pf_ctx *cx, pf_op op)
{
    pf_dtype dtype = pf_operand_type(cx, op, 0).dtype;
    return broadcast_operands(cx, op, real_dtype(dtype));
}

pf_status infer_complex(pf_ctx *cx, pf_op op)
{
    return broadcast_operands(cx, op, complex_dtype(pf_operand_type(cx, op, 0).dtype));
}

pf_status infer_predicate(pf_ctx *cx, pf_op op)
{
    return broadcast_operands(cx, op, PF_BOOL);
}

pf_status infer_where(pf_ctx *cx, pf_op op)
{
    return broadcast_operands(cx, op, pf_operand_type(cx, op, 1).dtype);
}

pf_status infer_cast(pf_ctx *cx, pf_op op)
{
    if (!pf_attr_dtype(cx, op, "dtype"))
        return pf_fail(cx, "it names no type to cast to");
    return broadcast_operands(cx, op, pf_attr_dtype(cx, op, "dtype"));
}

static pf_status check_scalars(pf_ctx *cx, pf_op op, size_t first)
{
    for (size_t i = first; i < pf_operand_count(cx, op); i++) {
        pf_type type = pf_operand_type(cx, op, i);
        if (pf_element_count(&type) != 1 && pf_element_count(&type) != PF_UNKNOWN)
            return pf_fail(cx, "operand %zu is %s, not one number", i, pf_type_text(cx, type));
    }
    return PF_OK;
}

pf_status infer_with_scalars(pf_ctx *cx, pf_op op)
{
    return check_scalars(cx, op, 1) ? PF_FAILED : infer_like_first_operand(cx, op);
}

pf_status infer_closeness(pf_ctx *cx, pf_op op)
{
    pf_type pairs = broadcast_types(cx, pf_operand_type(cx, op, 0), pf_operand_type(cx, op, 1));
    check_scalars(cx, op, 2);
    return set_result(cx, op,
                      pf_tensor_type(PF_BOOL, pf_op_is(cx, op, "allclose") ? 0 : pairs.rank, pairs.dims));
}

pf_status infer_equal_all(pf_ctx *cx, pf_op op)
{
    return set_unsized_result(cx, op, PF_BOOL, 0);
}

pf_status infer_dist(pf_ctx *cx, pf_op op)
{
    pf_type pairs = broadcast_types(cx, pf_operand_type(cx, op, 0), pf_operand_type(cx, op, 1));
    return set_unsized_result(cx, op, pairs.dtype, 0);
}

static pf_type without_axes(pf_type type, unsigned axes, bool keep)
{
    for (int axis = type.rank; axis--;)
        if (axes >> axis & 1 && keep)
            type.dims[axis] = 1;
        else if (axes >> axis & 1)
            remove_axis(&type, axis);
    return type;
}

static pf_dtype summed_dtype(pf_ctx *cx, pf_op op, pf_dtype given)
{
    pf_dtype asked = pf_attr_dtype(cx, op, "dtype");
    return asked ? asked : given == PF_BOOL || given == PF_I32 ? PF_I64 : given;
}

pf_status infer_reduction(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    bool keep = pf_attr_of(cx, op, "keepdim").integer;
    unsigned axes;
    if (pf_op_is(cx, op, "sum"))
        x.dtype = summed_dtype(cx, op, x.dtype);
    if (pf_op_is(cx, op, "any") || pf_op_is(cx, op, "all"))
        x.dtype = PF_BOOL;
    if (!reduction_axes(cx, op, &axes))
        return set_unsized_result(cx, op, x.dtype, keep ? x.rank : PF_UNKNOWN);
    if (x.rank == PF_UNKNOWN) /* all axes are reduced */
        return set_unsized_result(cx, op, x.dtype, keep ? PF_UNKNOWN : 0);
    return set_result(cx, op, without_axes(x, axes, keep));
}

pf_status infer_arg_extreme(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    bool keep = pf_attr_bool(cx, op, "keepdims"), flat = pf_attr_bool(cx, op, "flatten");
    x.dtype = pf_attr_dtype(cx, op, "dtype") == PF_I32 ? PF_I32 : PF_I64;
    int axis = x.rank == PF_UNKNOWN ? PF_UNKNOWN : flat ? 0 : axis_operand(cx, op, 1, x.rank);
    if (axis == PF_UNKNOWN)
        return set_unsized_result(cx, op, x.dtype, keep ? x.rank : PF_UNKNOWN);
    if (flat ? pf_element_count(&x) == 0 : x.rank && x.dims[axis] == 0)
        return pf_fail(cx, "there is no element to choose in %s",
                       pf_type_text(cx, pf_operand_type(cx, op, 0)));
    return set_result(cx, op, without_axes(x, flat ? ~0U : 1U << axis, keep));
}

pf_status infer_scan(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    if (pf_attr_of(cx, op, "flatten").integer)
        x = pf_tensor_type(x.dtype, 1, &(int64_t){pf_element_count(&x)});
    scan_axis(cx, op, x.rank);
    return set_result(cx, op, x);
}
