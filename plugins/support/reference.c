/* The two enumerations of element types agree as far as the kernels' one goes. */
#include "support/reference.h"

_Static_assert((int)PFK_BOOL == PF_BOOL && (int)PFK_I64 == PF_I64 && (int)PFK_F64 == PF_F64, "element types");
_Static_assert(PFK_VIEW_RANK >= 2 * PF_MAX_RANK, "tiling splits every axis in two");

pfk_view view_of(const pf_tensor *tensor)
{
    const pf_type *type = &tensor->type;
    pfk_dtype dtype = type->dtype <= PF_F64 ? (pfk_dtype)type->dtype : PFK_NOT_NUMERIC;
    return pfk_view_dense(tensor->data, dtype, pf_dtype_size(type->dtype), type->rank, type->dims);
}

pfk_view view_of_number(double *number)
{
    return pfk_view_doubles(number, 0, NULL);
}

static bool is_number(pf_type type)
{
    return type.kind == PF_TENSOR && (pf_is_float(type.dtype) || pf_is_integer(type.dtype));
}

pf_status accept_numbers(pf_ctx *cx, pf_op op)
{
    for (size_t i = 0; i < pf_operand_count(cx, op); i++)
        if (pf_operand(cx, op, i).id && !is_number(pf_operand_type(cx, op, i)))
            return pf_skip(cx, "it cannot compute with %s", pf_type_text(cx, pf_operand_type(cx, op, i)));
    pf_type result = pf_type_of(cx, pf_result(cx, op, 0));
    return is_number(result) ? PF_OK : pf_skip(cx, "it cannot make %s", pf_type_text(cx, result));
}

pf_status accept_floats(pf_ctx *cx, pf_op op)
{
    if (!pf_is_float(pf_operand_type(cx, op, 0).dtype))
        return pf_skip(cx, "it needs floats, not %s", pf_type_text(cx, pf_operand_type(cx, op, 0)));
    return accept_numbers(cx, op);
}
