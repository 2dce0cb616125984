/* Checks of the detection ops' operands. The kernels rely on them to index boxes and pixels in 32 bits. */
#include "infer.h"

static pf_type checked_operand(pf_ctx *cx, pf_op op, size_t i, int rank, const char *what, bool floats)
{
    pf_type type = pf_operand_type(cx, op, i);
    if (type.dtype && !(floats ? pf_is_float(type.dtype) : pf_is_integer(type.dtype)))
        pf_fail(cx, "%s must hold %s, not %s", what, floats ? "floats" : "integers", pf_type_text(cx, type));
    if (rank != PF_UNKNOWN && type.rank != PF_UNKNOWN && type.rank != rank)
        pf_fail(cx, "%s must have rank %d, not be %s", what, rank, pf_type_text(cx, type));
    double elements = 1; /* an empty axis counts as 1, so that the other axes are still bounded */
    for (int axis = 0; axis < type.rank; axis++)
        elements *= type.dims[axis] > 0 ? (double)type.dims[axis] : 1;
    if (elements > INT32_MAX)
        pf_fail(cx, "%s is too large: %s", what, pf_type_text(cx, type));
    bool stands = !pf_check(cx) && (rank == PF_UNKNOWN || rank == type.rank);
    return stands ? type : pf_tensor_type(type.dtype, rank, NULL);
}

pf_type float_operand(pf_ctx *cx, pf_op op, size_t i, int rank, const char *what)
{
    return checked_operand(cx, op, i, rank, what, true);
}

pf_type integer_operand(pf_ctx *cx, pf_op op, size_t i, int rank, const char *what)
{
    return checked_operand(cx, op, i, rank, what, false);
}

pf_type box_operand(pf_ctx *cx, pf_op op, size_t i, int rank, const char *what)
{
    pf_type type = float_operand(cx, op, i, rank, what);
    if (type.rank == 0 || (type.rank > 0 && type.dims[type.rank - 1] >= 0 && type.dims[type.rank - 1] != 4))
        pf_fail(cx, "%s must end in an axis of 4, not be %s", what, pf_type_text(cx, type));
    return type;
}

int64_t images_counted(pf_ctx *cx, pf_op op, size_t i)
{
    pf_type counts = integer_operand(cx, op, i, PF_UNKNOWN, "the numbers of boxes");
    return pf_element_count(&counts);
}

pf_status set_results(pf_ctx *cx, pf_op op, const pf_type *types, size_t count)
{
    for (size_t i = 0; i < count && i < pf_result_count(cx, op); i++)
        pf_set_type(cx, pf_result(cx, op, i), types[i]);
    return pf_check(cx);
}
