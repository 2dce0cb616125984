/* Builds ops that work along one axis. */
#include "kit/passes/axes.h"

#include "kit/base/containers.h"
#include "kit/ops/releases.h"
#include "kit/ops/shapes.h"

bool has_ranked_operands(pf_ctx *cx, pf_op op)
{
    for (size_t i = 0; i < pf_operand_count(cx, op); i++)
        if (pf_operand(cx, op, i).id && pf_operand_type(cx, op, i).rank == PF_UNKNOWN)
            return false;
    return true;
}

/* The rank must leave space for the axes that rewrites add. */
bool has_an_axis(pf_ctx *cx, pf_op op)
{
    int rank = pf_operand_type(cx, op, 0).rank;
    return rank > 0 && rank < PF_MAX_RANK - 1 && has_ranked_operands(cx, op);
}

int axis_attr(pf_ctx *cx, pf_op op)
{
    return checked_axis(cx, pf_attr_int(cx, op, "axis"), pf_operand_type(cx, op, 0).rank);
}

pf_value build_unsqueeze(pf_ctx *cx, pf_value x, int axis)
{
    return build_binary(cx, "unsqueeze", x, build_number(cx, axis));
}

pf_value build_squeeze(pf_ctx *cx, pf_value x, int axis)
{
    return build_binary(cx, "squeeze", x, build_number(cx, axis));
}

pf_value build_move_axis(pf_ctx *cx, pf_value x, int from, int to)
{
    int64_t order[PF_MAX_RANK];
    int rank = rank_of_value(cx, x);
    if (rank == PF_UNKNOWN && from != to)
        pf_fail(cx, "it needs to know the rank of %s", pf_type_text(cx, pf_type_of(cx, x)));
    for (int axis = 0, next = 0; axis < rank; axis++) {
        next += axis != to && next == from;
        order[axis] = axis == to ? from : next++;
    }
    return from == to || pf_check(cx) ? x : build_transpose(cx, x, order, rank);
}

/* A 0 in the shape copies the size of each axis before `axis`, unless x is empty. */
pf_value build_split_axis(pf_ctx *cx, pf_value x, int axis, pf_value outer, pf_value inner)
{
    pf_value sizes[PF_MAX_RANK + 1];
    pf_type type = pf_type_of(cx, x);
    int rank = type.rank;
    bool copies = false;
    for (int own = 0; own < rank; own++)
        if (own < axis && type.dims[own] < 0)
            sizes[own] = build_number(cx, 0), copies = true;
        else if (own != axis)
            sizes[own + (own > axis)] = build_size(cx, x, own);
    sizes[axis] = outer, sizes[axis + 1] = inner;
    if (pf_check(cx))
        return x;
    /* Only Paddle 2's 0 copies a size of an empty operand too. */
    pf_attr release = pf_int_attr(RELEASE_ATTR, PADDLE_2);
    return build_folded(cx, "reshape", (pf_value[]){x, build_list(cx, sizes, (size_t)rank + 1)}, 2, &release,
                        copies);
}

pf_value build_merge_axes(pf_ctx *cx, pf_value x, int first, int end)
{
    if (end - first < 2)
        return end == first ? build_unsqueeze(cx, x, first) : x;
    pf_attr axes[] = {pf_int_attr("start_axis", first), pf_int_attr("stop_axis", end - 1)};
    return build_folded(cx, "flatten", &x, 1, axes, PF_COUNT(axes));
}

pf_value build_flat(pf_ctx *cx, pf_value x)
{
    int rank = rank_of_value(cx, x);
    if (rank > 0)
        return build_merge_axes(cx, x, 0, rank);
    return build_reshape(cx, x, (pf_value[]){build_number(cx, rank == 0 ? 1 : -1)}, 1);
}

pf_value build_slice_between(pf_ctx *cx, pf_value x, int axis, pf_value start, pf_value end)
{
    bool known = pf_constant_bytes(cx, start).at && pf_constant_bytes(cx, end).at;
    pf_attr attrs[] = {pf_ints_attr("axes", &(int64_t){axis}, 1),
                       pf_ints_attr("infer_flags", &(int64_t){known ? 1 : -1}, 1)};
    return pf_build(cx, "slice", (pf_value[]){x, start, end}, 3, attrs, PF_COUNT(attrs));
}

static int sizes_of(pf_ctx *cx, pf_value x, pf_value *sizes)
{
    int rank = rank_of_value(cx, x);
    for (int axis = 0; axis < rank; axis++)
        sizes[axis] = build_size(cx, x, axis);
    return rank < 0 ? 0 : rank;
}

pf_value build_expand_like(pf_ctx *cx, pf_value x, pf_value like)
{
    pf_value sizes[PF_MAX_RANK];
    return build_expand(cx, x, sizes, sizes_of(cx, like, sizes));
}

pf_value build_with_rank(pf_ctx *cx, pf_value x, int rank)
{
    static const int64_t LEADING[PF_MAX_RANK] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9};
    pf_type type = pf_type_of(cx, x);
    pf_value sizes[PF_MAX_RANK];
    int added = rank - type.rank;
    if (added <= 0)
        return x;
    if (pf_element_count(&type) <= 0)
        return build_binary(cx, "unsqueeze", x, pf_constant_ints(cx, LEADING, (size_t)added));
    for (int axis = 0; axis < rank; axis++)
        sizes[axis] = build_number(cx, axis < added ? 1 : type.dims[axis - added]);
    return build_reshape(cx, x, sizes, rank);
}

pf_value build_scaled(pf_ctx *cx, pf_value x, double factor)
{
    return factor == 1 ? x : build_binary(cx, "multiply", x, build_scalar_like(cx, x, factor));
}

pf_value build_along(pf_ctx *cx, pf_value vector, int axis, int rank)
{
    for (int own = 0; own < rank; own++)
        vector = own == axis ? vector : build_unsqueeze(cx, vector, own);
    return vector;
}

pf_value build_reduction_over(pf_ctx *cx, const char *name, pf_value x, pf_ints axes, bool keep)
{
    pf_attr attrs[] = {pf_bool_attr("keepdim", keep), pf_ints_attr("axis", axes.at, axes.len)};
    if (has_word(AXES_IN_ATTR, name))
        return build_folded(cx, name, &x, 1, attrs, 2);
    return build_folded(cx, name, (pf_value[]){x, pf_constant_ints(cx, axes.at, axes.len)}, 2, attrs, 1);
}

pf_value build_reduction(pf_ctx *cx, const char *name, pf_value x, int axis, bool keep)
{
    return build_reduction_over(cx, name, x, (pf_ints){&(int64_t){axis}, 1}, keep);
}

pf_value build_sum(pf_ctx *cx, pf_value x, pf_ints axes, bool keep)
{
    return build_cast(cx, build_reduction_over(cx, "sum", x, axes, keep), dtype_of_value(cx, x));
}

pf_value build_cumsum(pf_ctx *cx, pf_value x, int axis)
{
    return build_binary(cx, "cumsum", x, pf_constant_number(cx, PF_I32, axis));
}

void assume_nonnegative(pf_ctx *cx, pf_value value)
{
    pf_set_note(cx, value, pf_bool_attr(NONNEGATIVE_NOTE, true));
}

pf_value build_positions(pf_ctx *cx, pf_value count)
{
    pf_value zero = build_number(cx, 0);
    return build_range(cx, zero, count, build_number(cx, 1));
}

pf_value build_positions_along(pf_ctx *cx, pf_value x, int axis)
{
    return build_along(cx, build_positions(cx, build_size(cx, x, axis)), axis, rank_of_value(cx, x));
}

pf_value build_take(pf_ctx *cx, pf_value x, pf_value positions, int axis)
{
    pf_value flat = build_flat(cx, positions);
    assume_nonnegative(cx, flat);
    x = build_gather(cx, x, flat, axis);
    if (rank_of_value(cx, positions) != 2)
        return x;
    pf_value outer = build_size(cx, positions, 0);
    return build_split_axis(cx, x, axis, outer, build_size(cx, positions, 1));
}

static bool is_known_to_lie_within(pf_ctx *cx, pf_value positions, int64_t size)
{
    pf_tensor known;
    if (!pf_known(cx, positions, &known))
        return false;
    for (size_t i = 0; i < (size_t)pf_element_count(&known.type); i++)
        if (pf_get_int(cx, &known, i) < 0 || pf_get_int(cx, &known, i) >= size)
            return false;
    return true;
}

pf_value build_take_or_fill(pf_ctx *cx, pf_value x, pf_value positions, int axis, double fill)
{
    if (is_known_to_lie_within(cx, positions, pf_type_of(cx, x).dims[axis]))
        return build_take(cx, x, positions, axis);
    positions =
        EXPRESSION(cx, "add(minimum(maximum(positions, -1), size), 1)", positions, build_size(cx, x, axis));
    x = build_padded(cx, x, axis, 1, 1, build_scalar_like(cx, x, fill));
    return build_take(cx, x, positions, axis);
}

pf_value build_take_along(pf_ctx *cx, pf_value x, pf_value positions, int axis)
{
    pf_attr along = pf_int_attr("axis", axis);
    assume_nonnegative(cx, positions);
    return pf_build(cx, "take_along_axis", (pf_value[]){x, positions}, 2, &along, 1);
}

static pf_value build_slab(pf_ctx *cx, pf_value x, int axis, int64_t thickness, pf_value fill)
{
    pf_value sizes[PF_MAX_RANK];
    int rank = sizes_of(cx, x, sizes);
    sizes[axis] = build_number(cx, thickness);
    pf_attr dtype = pf_dtype_attr("dtype", dtype_of_value(cx, x));
    return pf_build(cx, "full", (pf_value[]){fill, build_list(cx, sizes, (size_t)rank)}, 2, &dtype, 1);
}

/* Cropping comes last, since it may take off more than x has. */
pf_value build_padded(pf_ctx *cx, pf_value x, int axis, int64_t before, int64_t after, pf_value fill)
{
    pf_value parts[3];
    size_t count = 0;
    if (before > 0)
        parts[count++] = build_slab(cx, x, axis, before, fill);
    parts[count++] = x;
    if (after > 0)
        parts[count++] = build_slab(cx, x, axis, after, fill);
    x = build_concat(cx, parts, count, axis);
    if (before >= 0 && after >= 0)
        return x;
    return build_slice(cx, x, axis, before < 0 ? -before : 0, after < 0 ? after : INT32_MAX);
}

pf_value build_span(pf_ctx *cx, pf_value x, int axis, pf_value start, pf_value count)
{
    int64_t first, length, size = pf_type_of(cx, x).dims[axis];
    if (size >= 0 && is_known_number(cx, start, &first) && is_known_number(cx, count, &length))
        return build_padded(cx, x, axis, -first, first + length - size, build_scalar_like(cx, x, 0));
    return build_take_or_fill(cx, x, build_binary(cx, "add", build_positions(cx, count), start), axis, 0);
}

pf_value build_reversed(pf_ctx *cx, pf_value x, int axis)
{
    pf_value size = build_size(cx, x, axis);
    return build_take(
        cx, x, EXPRESSION(cx, "subtract(subtract(size, 1), positions)", size, build_positions(cx, size)),
        axis);
}

pf_value build_diagonal(pf_ctx *cx, pf_value x, int down, int across, int64_t offset)
{
    int last = rank_of_value(cx, x) - 1;
    pf_value rows = build_size(cx, x, down), columns = build_size(cx, x, across);
    pf_value top = build_number(cx, offset < 0 ? -offset : 0),
             left = build_number(cx, offset > 0 ? offset : 0);
    pf_value length = EXPRESSION(cx, "maximum(minimum(subtract(rows, top), subtract(columns, left)), 0)",
                                 rows, top, columns, left);
    pf_value positions = EXPRESSION(cx, "add(multiply(add(steps, top), columns), add(steps, left))",
                                    build_positions(cx, length), top, columns, left);
    x = build_move_axis(cx, build_move_axis(cx, x, down, last), across - (across > down), last);
    return build_take(cx, build_merge_axes(cx, x, last - 1, last + 1), positions, last - 1);
}

pf_value build_select(pf_ctx *cx, pf_value condition, pf_value x, pf_value otherwise)
{
    condition = build_expand_like(cx, condition, x);
    return build_where(cx, condition, x, build_expand_like(cx, otherwise, x));
}

pf_value build_nan_where(pf_ctx *cx, pf_value counts, pf_value x)
{
    pf_value valid = build_cast(cx, EXPRESSION(cx, "less_than(counts, 0.5)", counts), dtype_of_value(cx, x));
    return EXPRESSION(cx, "multiply(x, divide(valid, valid))", x, valid);
}

bool is_affordable(pf_ctx *cx, pf_value x, pf_value y)
{
    enum { MOST_PAIRS = 1 << 26 };
    pf_type pairs = broadcast_types(cx, pf_type_of(cx, x), pf_type_of(cx, y));
    double count = 1;
    for (int axis = 0; axis < pairs.rank; axis++)
        count *= pairs.dims[axis] < 0 ? 1 : (double)pairs.dims[axis];
    return count <= MOST_PAIRS;
}
