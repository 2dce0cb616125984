/* Checks on operands whose types are partly known. */
#include "infer.h"

#include <inttypes.h>

pf_type ranked_operand(pf_ctx *cx, pf_op op, size_t i, int rank, const char *what)
{
    pf_type type = pf_operand_type(cx, op, i);
    if (type.rank != rank && type.rank != PF_UNKNOWN)
        pf_fail(cx, "its %s must have rank %d, and is %s", what, rank, pf_type_text(cx, type));
    return type.rank == rank ? type : pf_tensor_type(type.dtype, rank, NULL);
}

void check_operand_shape(pf_ctx *cx, pf_op op, size_t i, int rank, const int64_t *dims, const char *what)
{
    pf_type type = ranked_operand(cx, op, i, rank, what);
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

int64_t times(pf_ctx *cx, int64_t a, int64_t b)
{
    int64_t product = PF_UNKNOWN;
    if (a >= 0 && b >= 0 && __builtin_mul_overflow(a, b, &product))
        pf_fail(cx, "a size of %" PRId64 " times %" PRId64 " is too large", a, b);
    return pf_check(cx) ? PF_UNKNOWN : product;
}
