/* An attribute that an op does not declare reads as zero. */
#include "support/layers.h"

#include "support/shapes.h"

bool reduction_axes(pf_ctx *cx, pf_op op, unsigned *axes)
{
    int rank = pf_operand_type(cx, op, 0).rank;
    *axes = ~0U;
    if (pf_attr_of(cx, op, "reduce_all").integer || pf_attr_of(cx, op, "asvector").integer)
        return true;
    if (pf_operand_count(cx, op) > 1)
        return reduced_axes_of(cx, op, axes);
    pf_attr axis = pf_attr_of(cx, op, "axis");
    pf_ints listed = axis.kind == PF_ATTR_INT ? (pf_ints){&axis.integer, 1} : (pf_ints){axis.items, axis.len};
    if (!listed.len || rank == PF_UNKNOWN)
        return !listed.len;
    *axes = 0;
    for (size_t i = 0; i < listed.len; i++)
        *axes |= 1U << checked_axis(cx, listed.at[i], rank);
    return !pf_check(cx);
}

bool scans_flat(pf_ctx *cx, pf_op op)
{
    return pf_attr_of(cx, op, "flatten").integer;
}

int scan_axis(pf_ctx *cx, pf_op op, int rank)
{
    if (rank == PF_UNKNOWN)
        return PF_UNKNOWN;
    return pf_operand_count(cx, op) > 1 ? axis_operand(cx, op, 1, rank)
                                        : checked_axis(cx, pf_attr_int(cx, op, "axis"), rank);
}
