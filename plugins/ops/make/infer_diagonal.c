/* Shape inference for ops on the diagonals and triangles of matrices. */
#include "infer.h"
#include "kit/ops/shapes.h"

#include <inttypes.h>

/* How far a diagonal lies above the main one. It is bounded, so that sums with sizes cannot overflow. */
static int64_t offset_in(pf_ctx *cx, pf_op op, const char *attr)
{
    int64_t offset = pf_attr_int(cx, op, attr);
    if (offset == (int32_t)offset)
        return offset;
    pf_fail(cx, "there is no diagonal %" PRId64, offset);
    return 0;
}

static void check_two_axes(pf_ctx *cx, int rank, int row_axis, int column_axis)
{
    if (rank < 2 || row_axis == column_axis)
        pf_fail(cx, "it needs two different axes, for rows and columns");
}

pf_status infer_triangle(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    offset_in(cx, op, "diagonal");
    if (x.rank != PF_UNKNOWN)
        check_two_axes(cx, x.rank, x.rank - 2, x.rank - 1);
    return set_result(cx, op, x);
}

/* The two axes are replaced by a new last axis, which runs along the diagonal. */
static pf_status infer_taken(pf_ctx *cx, pf_op op, int row_axis, int column_axis)
{
    pf_type x = pf_operand_type(cx, op, 0);
    int64_t offset = offset_in(cx, op, "offset"), rows = x.dims[row_axis], columns = x.dims[column_axis];
    check_two_axes(cx, x.rank, row_axis, column_axis);
    if (pf_check(cx))
        return PF_FAILED;
    int64_t length = PF_UNKNOWN;
    if (rows >= 0 && columns >= 0) {
        rows += offset < 0 ? offset : 0;
        columns -= offset > 0 ? offset : 0;
        length = rows < 0 || columns < 0 ? 0 : rows < columns ? rows : columns;
    }
    remove_axis(&x, row_axis > column_axis ? row_axis : column_axis);
    remove_axis(&x, row_axis > column_axis ? column_axis : row_axis);
    insert_axis(cx, &x, x.rank, length);
    return set_result(cx, op, x);
}

/* The inverse of `diagonal`: the last axis is replaced by the two axes of the smallest square that holds it.
 */
static pf_status infer_embedded(pf_ctx *cx, pf_op op, int row_axis, int column_axis)
{
    pf_type x = pf_operand_type(cx, op, 0);
    int64_t offset = offset_in(cx, op, "offset"), side = x.rank ? x.dims[--x.rank] : 1;
    check_two_axes(cx, x.rank + 2, row_axis, column_axis);
    if (pf_check(cx))
        return PF_FAILED;
    if (side < 0 || __builtin_add_overflow(side, offset < 0 ? -offset : offset, &side))
        side = PF_UNKNOWN;
    insert_axis(cx, &x, row_axis > column_axis ? column_axis : row_axis, side);
    insert_axis(cx, &x, row_axis > column_axis ? row_axis : column_axis, side);
    return set_result(cx, op, x);
}

pf_status infer_diag(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    if (x.rank == PF_UNKNOWN)
        return set_result(cx, op, x);
    if (x.rank > 2)
        return pf_fail(cx, "its input is %s, not a vector or a matrix", pf_type_text(cx, x));
    return x.rank == 2 ? infer_taken(cx, op, 0, 1) : infer_embedded(cx, op, 0, 1);
}

pf_status infer_diagonal(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    if (x.rank == PF_UNKNOWN)
        return set_result(cx, op, x);
    return infer_taken(cx, op, checked_axis(cx, pf_attr_int(cx, op, "axis1"), x.rank),
                       checked_axis(cx, pf_attr_int(cx, op, "axis2"), x.rank));
}

pf_status infer_diag_embed(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    if (x.rank <= 0)
        return x.rank ? set_result(cx, op, x) : pf_fail(cx, "it needs a tensor of rank 1 or more");
    return infer_embedded(cx, op, checked_axis(cx, pf_attr_int(cx, op, "dim1"), x.rank + 1),
                          checked_axis(cx, pf_attr_int(cx, op, "dim2"), x.rank + 1));
}
