/* Bids and views that do not depend on the element type. */
#include "support/moving.h"

pf_status accept_only_tensors(pf_ctx *cx, pf_op op)
{
    for (size_t i = 0; i < pf_operand_count(cx, op); i++)
        if (pf_operand_type(cx, op, i).kind != PF_TENSOR)
            return pf_skip(cx, "operand %zu is not a tensor", i);
    return PF_OK;
}

pfk_view view_with_shape(const pf_tensor *tensor, int rank, const int64_t *dims)
{
    pfk_view view = view_of(tensor);
    return pfk_view_dense(view.data, view.dtype, (size_t)view.item_size, rank, dims);
}

pfk_view flat_view_of(const pf_tensor *tensor)
{
    return view_with_shape(tensor, 1, &(int64_t){pf_element_count(&tensor->type)});
}
