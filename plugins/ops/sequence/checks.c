/* Checks on operands whose types are partly known. */
#include "infer.h"

#include <inttypes.h>

void check_operand_shape(pf_ctx *cx, pf_op op, size_t i, int rank, const int64_t *dims, const char *what)
{
    pf_type type = operand_of_rank(cx, op, i, rank, what);
    for (int axis = 0; axis < rank; axis++)
        if (type.dims[axis] >= 0 && dims[axis] >= 0 && type.dims[axis] != dims[axis])
            pf_fail(cx, "its %s must be %s, and is %s", what,
                    pf_type_text(cx, pf_tensor_type(type.dtype, rank, dims)), pf_type_text(cx, type));
}

void check_operand_size(pf_ctx *cx, pf_op op, size_t i, int64_t count, const char *what)
{
    pf_type type = pf_operand_type(cx, op, i);
    if (count >= 0 && pf_element_count(&type) >= 0 && pf_element_count(&type) != count)
        pf_fail(cx, "its %s must have %" PRId64 " elements, and is %s", what, count, pf_type_text(cx, type));
}
