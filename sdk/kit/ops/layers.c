/* Checks of sizes and attributes, and the axes that ops name. An attribute that an op does not declare reads
 * as zero through pf_attr_of. */
#include "kit/ops/layers.h"

#include "kit/ops/shapes.h"

#include <inttypes.h>

pf_type operand_of_rank(pf_ctx *cx, pf_op op, size_t i, int rank, const char *what)
{
    pf_type type = pf_operand_type(cx, op, i);
    if (type.rank != rank && type.rank != PF_UNKNOWN)
        pf_fail(cx, "its %s is %s, not of rank %d", what, pf_type_text(cx, type), rank);
    return type.rank == rank ? type : pf_tensor_type(type.dtype, rank, NULL);
}

pf_type same_shape(pf_ctx *cx, pf_type a, pf_type b, const char *what)
{
    if (a.rank == PF_UNKNOWN || b.rank == PF_UNKNOWN)
        return a;
    bool same = a.rank == b.rank;
    for (int axis = 0; same && axis < a.rank; axis++)
        same = a.dims[axis] < 0 || b.dims[axis] < 0 || a.dims[axis] == b.dims[axis];
    if (!same)
        pf_fail(cx, "%s differ in shape: %s and %s", what, pf_type_text(cx, a), pf_type_text(cx, b));
    for (int axis = 0; same && axis < a.rank; axis++)
        a.dims[axis] = same_size(cx, a.dims[axis], b.dims[axis], what);
    return a;
}

int64_t scaled_size(pf_ctx *cx, int64_t size, int64_t factor)
{
    int64_t scaled = PF_UNKNOWN;
    if (size >= 0 && factor >= 0 && __builtin_mul_overflow(size, factor, &scaled))
        pf_fail(cx, "its result would be too large");
    return pf_check(cx) ? PF_UNKNOWN : scaled;
}

int64_t divided_size(pf_ctx *cx, int64_t size, int64_t parts, const char *what)
{
    if (parts < 1 || (size >= 0 && size % parts))
        pf_fail(cx, "%s cannot be divided by %" PRId64, what, parts);
    return size < 0 || parts < 1 ? PF_UNKNOWN : size / parts;
}

int64_t number_within(pf_ctx *cx, int64_t number, int64_t least, int64_t most, const char *what)
{
    if (number >= least && number <= most)
        return number;
    pf_fail(cx, "%s must be from %" PRId64 " to %" PRId64 ", not %" PRId64, what, least, most, number);
    return least;
}

int64_t attr_within(pf_ctx *cx, pf_op op, const char *name, int64_t least, int64_t most)
{
    return number_within(cx, pf_attr_int(cx, op, name), least, most, name);
}

int64_t attr_item_within(pf_ctx *cx, pf_op op, const char *name, int length, int i, int64_t least,
                         int64_t most)
{
    pf_ints list = pf_attr_ints(cx, op, name);
    if (list.len == (size_t)length)
        return number_within(cx, list.at[i], least, most, name);
    pf_fail(cx, "%s has %zu elements, not %d", name, list.len, length);
    return least;
}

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

int scan_axis(pf_ctx *cx, pf_op op, int rank)
{
    if (rank == PF_UNKNOWN)
        return PF_UNKNOWN;
    return pf_operand_count(cx, op) > 1 ? axis_operand(cx, op, 1, rank)
                                        : checked_axis(cx, pf_attr_int(cx, op, "axis"), rank);
}

bool drops_at_random(pf_ctx *cx, pf_op op)
{
    bool drops =
        pf_op_is(cx, op, "dropout") || (pf_op_is(cx, op, "rnn") && pf_attr_int(cx, op, "num_layers") > 1 &&
                                        pf_attr_float(cx, op, "dropout_prob") != 0);
    return drops && !pf_attr_bool(cx, op, "is_test");
}

double lowest_finite(pf_dtype dtype)
{
    return dtype == PF_F64    ? -0x1.fffffffffffffp1023
           : dtype == PF_F16  ? -65504
           : dtype == PF_BF16 ? -0x1.fep127
                              : -0x1.fffffep127;
}

int cross_axis(pf_ctx *cx, pf_op op, const pf_type *x)
{
    enum { FIRST_THAT_FITS = 9 };
    bool chosen = pf_attr_int(cx, op, "axis") != FIRST_THAT_FITS;
    int axis = chosen ? checked_axis(cx, pf_attr_int(cx, op, "axis"), x->rank) : 0;
    while (!chosen && axis < x->rank && x->dims[axis] >= 0 && x->dims[axis] != 3)
        axis++;
    if (axis == x->rank || (x->dims[axis] >= 0 && x->dims[axis] != 3))
        return pf_fail(cx, "%s has no axis of size 3 there", pf_type_text(cx, *x)), PF_UNKNOWN;
    return chosen || x->dims[axis] == 3 ? axis : PF_UNKNOWN;
}
