/* Computes an op on operands of another rank or shape, between reshapes. */
#include "kit/ops/shapes.h"
#include "rewrites.h"

/* How many of an elementwise op's first operands are tensors, rather than scalars such as clip's bounds. 0
 * for any other op, and where a rank is not known. */
static size_t elementwise_operands(pf_ctx *cx, pf_op op)
{
    size_t count = has_word("scale clip", pf_op_name(cx, op)) ? 1 : pf_operand_count(cx, op);
    bool elementwise =
        pf_schema_of(cx, op)->def->traits & PF_OP_ELEMENTWISE || pf_op_is(cx, op, "masked_fill");
    for (size_t i = 0; i < count; i++)
        elementwise &= pf_operand_type(cx, op, i).rank != PF_UNKNOWN;
    return elementwise ? count : 0;
}

static pf_value rebuilt(pf_ctx *cx, pf_op op, value_list operands)
{
    return pf_result(cx, build_changed(cx, op, operands, NULL, 0), 0);
}

pf_value build_reshape_like(pf_ctx *cx, pf_value x, pf_value like)
{
    pf_type type = pf_type_of(cx, like);
    return build_binary(cx, "reshape", x,
                        pf_element_count(&type) == PF_UNKNOWN
                            ? build_unary(cx, "shape", like)
                            : pf_constant_ints(cx, type.dims, (size_t)type.rank));
}

static bool equalise_ranks(pf_ctx *cx, pf_op op, pf_value *results)
{
    value_list operands = operands_of(cx, op);
    int own = result_type(cx, op).rank, rank = own ? own : 1;
    bool changed = false;
    for (size_t i = 0; i < elementwise_operands(cx, op) && !pf_check(cx); i++) {
        changed |= pf_operand_type(cx, op, i).rank != rank;
        operands.at[i] = build_with_rank(cx, operands.at[i], rank);
    }
    if (changed)
        results[0] = own ? rebuilt(cx, op, operands) : build_reshape(cx, rebuilt(cx, op, operands), NULL, 0);
    return changed;
}

/* The size of a result's axis, from the operands that broadcast to it. */
static pf_value broadcast_size(pf_ctx *cx, pf_op op, size_t operands, int axis)
{
    pf_type result = result_type(cx, op);
    pf_value size = {0}, one = build_number(cx, 1);
    for (size_t i = 0; result.dims[axis] < 0 && i < operands; i++) {
        pf_type type = pf_operand_type(cx, op, i);
        int own = axis - (result.rank - type.rank);
        if (own < 0 || type.dims[own] == 1)
            continue;
        pf_value next = build_size(cx, pf_operand(cx, op, i), own);
        size = size.id ? build_where(cx, build_binary(cx, "equal", size, one), next, size) : next;
    }
    return size.id ? size : build_number(cx, result.dims[axis]);
}

static bool broadcast_explicitly(pf_ctx *cx, pf_op op, pf_value *results)
{
    value_list operands = operands_of(cx, op);
    pf_type result = result_type(cx, op);
    pf_value sizes[PF_MAX_RANK];
    size_t count = elementwise_operands(cx, op);
    if (count < 2 || result.rank < 1 || pf_check(cx))
        return false;
    for (int axis = 0; axis < result.rank; axis++)
        sizes[axis] = broadcast_size(cx, op, count, axis);
    for (size_t i = 0; i < count; i++)
        operands.at[i] =
            build_expand(cx, build_with_rank(cx, operands.at[i], result.rank), sizes, result.rank);
    results[0] = rebuilt(cx, op, operands);
    return true;
}

static bool has_same_sizes(pf_type a, pf_type b)
{
    bool same = a.rank == b.rank;
    for (int axis = 0; same && axis < a.rank; axis++)
        same = a.dims[axis] == b.dims[axis] && a.dims[axis] != PF_UNKNOWN;
    return same;
}

static bool compute_on_vectors(pf_ctx *cx, pf_op op, pf_value *results)
{
    value_list operands = operands_of(cx, op);
    size_t count = elementwise_operands(cx, op);
    pf_type result = result_type(cx, op);
    pf_value whole = {0};
    for (size_t i = 0; i < count && !pf_check(cx); i++) {
        pf_type type = pf_operand_type(cx, op, i);
        bool single = pf_element_count(&type) == 1 && pf_element_count(&result) != 1;
        if (!single &&
            (type.rank != result.rank || (whole.id && !has_same_sizes(type, pf_type_of(cx, whole)))))
            return false;
        whole = single ? whole : operands.at[i];
        operands.at[i] = build_flat(cx, operands.at[i]);
    }
    if (!whole.id || result.rank < 2)
        return false;
    results[0] = build_reshape_like(cx, rebuilt(cx, op, operands), whole);
    return true;
}

/* Which operand of maximum or minimum is NaN may matter. */
static bool swap_operands(pf_ctx *cx, pf_op op, pf_value *results)
{
    if (!(pf_schema_of(cx, op)->def->traits & PF_OP_COMMUTES) ||
        has_word("maximum minimum", pf_op_name(cx, op)) ||
        pf_operand_type(cx, op, 0).dtype != pf_operand_type(cx, op, 1).dtype)
        return false;
    pf_value swapped[] = {pf_operand(cx, op, 1), pf_operand(cx, op, 0)};
    return give_results(cx, op, build_like(cx, op, pf_op_name(cx, op), swapped, 2, "", 1), results);
}

/* Returns the axis of an op that works along one axis and keeps its operand's shape, or PF_UNKNOWN for any
 * other op. */
static int scanned_axis(pf_ctx *cx, pf_op op)
{
    int rank = pf_operand_type(cx, op, 0).rank;
    if (!has_word("softmax log_softmax cumsum cumprod logcumsumexp argsort", pf_op_name(cx, op)) ||
        rank == PF_UNKNOWN || pf_attr_of(cx, op, "flatten").integer)
        return PF_UNKNOWN;
    return pf_op_is(cx, op, "cumsum") ? axis_operand(cx, op, 1, rank)
                                      : checked_axis(cx, pf_attr_int(cx, op, "axis"), rank);
}

static pf_op scan_along(pf_ctx *cx, pf_op op, pf_value x, int axis)
{
    pf_value operands[] = {x, build_number(cx, axis)};
    pf_attr attr = pf_int_attr("axis", axis);
    bool in_operand = pf_op_is(cx, op, "cumsum");
    return build_changed(cx, op, (value_list){operands, 1 + in_operand}, &attr, !in_operand);
}

/* Reshapes the operand to a matrix if the scanned axis is the last, and otherwise to three axes with that one
 * in the middle. */
static bool scan_in_low_rank(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0);
    int axis = scanned_axis(cx, op), rank = pf_type_of(cx, x).rank;
    if (axis == PF_UNKNOWN)
        return false;
    pf_value sizes[] = {build_size_product(cx, x, 0, axis),
                        build_size_product(cx, x, axis, rank ? axis + 1 : 0),
                        build_size_product(cx, x, axis + 1, rank)};
    pf_op made = scan_along(cx, op, build_reshape(cx, x, sizes, axis + 1 < rank ? 3 : 2), 1);
    for (size_t i = 0; i < pf_result_count(cx, op); i++)
        results[i] = build_reshape_like(cx, pf_result(cx, made, i), x);
    return true;
}

static bool scan_last_axis(pf_ctx *cx, pf_op op, pf_value *results)
{
    int64_t perm[PF_MAX_RANK];
    int axis = scanned_axis(cx, op), rank = pf_operand_type(cx, op, 0).rank;
    if (axis == PF_UNKNOWN || axis >= rank - 1)
        return false;
    for (int i = 0; i < rank; i++)
        perm[i] = i;
    perm[axis] = rank - 1, perm[rank - 1] = axis;
    pf_op made = scan_along(cx, op, build_transpose(cx, pf_operand(cx, op, 0), perm, rank), rank - 1);
    for (size_t i = 0; i < pf_result_count(cx, op); i++)
        results[i] = build_transpose(cx, pf_result(cx, made, i), perm, rank);
    return true;
}

static bool make_empty_results(pf_ctx *cx, pf_op op, pf_value *results)
{
    for (size_t i = 0; i < pf_result_count(cx, op); i++) {
        pf_type type = pf_type_of(cx, pf_result(cx, op, i));
        if (type.kind != PF_TENSOR || pf_element_count(&type) != 0 ||
            pf_schema_of(cx, op)->def->traits & PF_OP_EFFECTS)
            return false;
        results[i] = pf_constant(cx, type, NULL);
    }
    return true;
}

const generic_rewrite RANK_REWRITES[] = {
    {"=empty", make_empty_results},
    {"broadcast=first x.source=constant", swap_operands},
    {".rank= broadcast=", equalise_ranks},
    {".rank=", compute_on_vectors},
    {".rank= broadcast=", broadcast_explicitly},
    {".rank=", scan_in_low_rank},
    {"axis", scan_last_axis},
    {0},
};
