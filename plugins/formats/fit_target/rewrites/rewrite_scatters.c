/* Decomposes indexed reads and writes into `gather` and `scatter` on rows. */
#include "kit/ops/shapes.h"
#include "rewrites.h"
#include "traits.h"

static pf_value build_wrapped(pf_ctx *cx, pf_value index, pf_value size)
{
    return build_wrapped_index(cx, build_cast(cx, index, PF_I64), size);
}

/* Extends a row-major offset within x's axes before `axis` by an index along `axis`. */
static pf_value build_next_offset(pf_ctx *cx, pf_value offset, pf_value x, int axis, pf_value index)
{
    pf_value size = build_size(cx, x, axis);
    index = build_wrapped(cx, index, size);
    return offset.id ? EXPRESSION(cx, "add(multiply(offset, size), index)", offset, size, index) : index;
}

/* Returns the offset in the flattened x to which each element of an index along one axis points. */
static pf_value build_offsets_along(pf_ctx *cx, pf_value x, pf_value index, int along)
{
    pf_value offset = {0};
    for (int axis = 0; axis < rank_of_value(cx, x); axis++)
        if (axis == along || pf_type_of(cx, x).dims[axis] != 1)
            offset = build_next_offset(cx, offset, x, axis,
                                       axis == along ? index : build_positions_along(cx, index, axis));
    return build_flat(cx, offset);
}

/* The last axis of `coordinates` indexes x's axes from `first` on. It stays, with a size of 1. */
static pf_value build_offsets_at(pf_ctx *cx, pf_value offset, pf_value x, int first, pf_value coordinates)
{
    pf_type type = pf_type_of(cx, coordinates);
    for (int i = 0; i < type.dims[type.rank - 1]; i++)
        offset = build_next_offset(cx, offset, x, first + i,
                                   build_slice(cx, coordinates, type.rank - 1, i, i + 1));
    return offset;
}

/* Appends x's sizes from axis `first` up to `end` to the `count` already in `sizes`. Returns the new count.
 */
static int append_sizes(pf_ctx *cx, pf_value *sizes, int count, pf_value x, int first, int end)
{
    for (int axis = first; axis < end && count < PF_MAX_RANK; axis++)
        sizes[count++] = build_size(cx, x, axis);
    return count;
}

static pf_value build_put(pf_ctx *cx, pf_value rows, pf_value positions, pf_value updates, bool accumulate)
{
    positions = accumulate ? build_unsqueeze(cx, positions, 1) : positions;
    assume_nonnegative(cx, positions);
    return pf_build(cx, accumulate ? "scatter_nd_add" : "scatter", (pf_value[]){rows, positions, updates}, 3,
                    NULL, 0);
}

static bool take_from_flattened(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0), index = pf_operand(cx, op, 1);
    pf_value offsets = build_offsets_along(cx, x, index, axis_attr(cx, op));
    results[0] = build_reshape_like(cx, build_take(cx, build_flat(cx, x), offsets, 0), index);
    return true;
}

static bool gather_from_merged_axes(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0), index = pf_operand(cx, op, 1), sizes[PF_MAX_RANK];
    pf_type type = pf_type_of(cx, index);
    int depth = type.rank > 0 ? (int)type.dims[type.rank - 1] : 0;
    if (depth < 1)
        return false;
    pf_value offsets = build_flat(cx, build_offsets_at(cx, (pf_value){0}, x, 0, index));
    pf_value rows = build_take(cx, build_merge_axes(cx, x, 0, depth), offsets, 0);
    int rank = append_sizes(cx, sizes, append_sizes(cx, sizes, 0, index, 0, type.rank - 1), x, depth,
                            rank_of_value(cx, x));
    results[0] = type.rank == 2 ? rows : build_reshape(cx, rows, sizes, rank);
    return true;
}

static bool gather_table_rows(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value ids = pf_operand(cx, op, 0), vectors = pf_operand(cx, op, 1), sizes[PF_MAX_RANK];
    pf_value flat = build_flat(cx, ids), rows = build_take(cx, vectors, flat, 0);
    int64_t blank = pf_attr_int(cx, op, "padding_idx");
    if (blank != -1) {
        pf_value kept = build_binary(cx, "not_equal", flat, build_scalar_like(cx, flat, (double)blank));
        rows = build_select(cx, build_unsqueeze(cx, kept, 1), rows, build_scalar_like(cx, rows, 0));
    }
    int rank =
        append_sizes(cx, sizes, append_sizes(cx, sizes, 0, ids, 0, rank_of_value(cx, ids)), vectors, 1, 2);
    results[0] = build_reshape(cx, rows, sizes, rank);
    return true;
}

static pf_value build_true_positions(pf_ctx *cx, pf_value mask)
{
    return build_squeeze(cx, build_unary(cx, "nonzero", build_flat(cx, mask)), 1);
}

static bool gather_where_true(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0), mask = pf_operand(cx, op, 1);
    pf_type own = pf_type_of(cx, x), masks = pf_type_of(cx, mask);
    if (own.rank != masks.rank || memcmp(own.dims, masks.dims, (size_t)own.rank * sizeof *own.dims) != 0) {
        mask = build_binary(cx, "logical_or", mask, build_full_like(cx, x, PF_BOOL, 0));
        x = build_expand_like(cx, x, mask);
    }
    results[0] = build_take(cx, build_flat(cx, x), build_true_positions(cx, mask), 0);
    return true;
}

/* Crops or broadcasts put_along_axis's values to the shape of its index, and flattens them. */
static pf_value build_values_for(pf_ctx *cx, pf_value values, pf_value index)
{
    pf_type own = pf_type_of(cx, values), places = pf_type_of(cx, index);
    for (int axis = 0; axis < own.rank; axis++) {
        int other = axis + places.rank - own.rank;
        if (own.dims[axis] == 1 || (own.dims[axis] == places.dims[other] && own.dims[axis] != PF_UNKNOWN))
            continue;
        pf_value size = build_size(cx, values, axis);
        size = build_binary(cx, "minimum", size, build_size(cx, index, other));
        values = build_take(cx, values, build_positions(cx, size), axis);
    }
    return build_flat(cx, build_expand_like(cx, values, index));
}

static pf_value build_accumulated(pf_ctx *cx, pf_op op, pf_value x, pf_value offsets, pf_value values)
{
    if (!pf_attr_bool(cx, op, "include_self"))
        x = build_put(cx, x, offsets, build_full_like(cx, values, dtype_of_value(cx, x), 0), false);
    return build_put(cx, x, offsets, values, true);
}

static bool put_into_flattened(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0), index = pf_operand(cx, op, 1), flat = build_flat(cx, x);
    pf_dtype dtype = dtype_of_value(cx, x);
    pf_value offsets = build_offsets_along(cx, x, index, axis_attr(cx, op));
    pf_value values = build_values_for(cx, build_cast(cx, pf_operand(cx, op, 2), dtype), index), made;
    if (pf_attr_is(cx, op, "reduce", "assign"))
        made = build_put(cx, flat, offsets, values, false);
    else if (pf_attr_is(cx, op, "reduce", "add") || pf_attr_is(cx, op, "reduce", "mean"))
        made = build_accumulated(cx, op, flat, offsets, values);
    else
        return false;
    if (pf_attr_is(cx, op, "reduce", "mean")) {
        pf_value ones = build_full_like(cx, flat, dtype, 1);
        pf_value counts = build_accumulated(cx, op, ones, offsets, build_full_like(cx, values, dtype, 1));
        made = build_binary(cx, pf_is_float(dtype) ? "divide" : "floor_divide", made, counts);
    }
    results[0] = build_reshape_like(cx, made, x);
    return true;
}

static bool add_to_rows(pf_ctx *cx, pf_op op, pf_value *results)
{
    int axis = axis_attr(cx, op);
    pf_value rows = build_move_axis(cx, pf_operand(cx, op, 0), axis, 0);
    pf_value positions = build_wrapped(cx, build_flat(cx, pf_operand(cx, op, 1)), build_size(cx, rows, 0));
    rows = build_put(cx, rows, positions, build_move_axis(cx, pf_operand(cx, op, 2), axis, 0), true);
    results[0] = build_move_axis(cx, rows, 0, axis);
    return true;
}

/* Rewrites x[mask] = row and x[mask] += row as a `where`, so that no reader meets an empty selection. */
static bool fill_where_true(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0), mask = pf_operand(cx, op, 1), value = pf_operand(cx, op, 2);
    pf_type given = pf_type_of(cx, value);
    int row_rank = rank_of_value(cx, x) - rank_of_value(cx, mask);
    if (pf_operand_count(cx, op) != 3 || dtype_of_value(cx, mask) != PF_BOOL)
        return false;
    for (int axis = 0; axis < given.rank - row_rank; axis++) {
        if (given.dims[axis] != 1)
            return false;
        value = build_squeeze(cx, value, 0);
    }
    for (int axis = rank_of_value(cx, mask); axis < rank_of_value(cx, x); axis++)
        mask = build_unsqueeze(cx, mask, axis);
    value = build_cast(cx, build_with_rank(cx, value, 1), dtype_of_value(cx, x));
    if (pf_attr_bool(cx, op, "accumulate"))
        value = build_binary(cx, dtype_of_value(cx, x) == PF_BOOL ? "logical_or" : "add", x, value);
    results[0] = build_select(cx, build_unary(cx, "logical_not", mask), x, value);
    return true;
}

static bool put_into_merged_axes(pf_ctx *cx, pf_op op, pf_value *results)
{
    size_t last = pf_operand_count(cx, op) - 1;
    pf_value x = pf_operand(cx, op, 0), offsets = {0}, sizes[PF_MAX_RANK];
    int depth = 0;
    for (size_t i = 1; i < last; i++) {
        pf_value index = pf_operand(cx, op, i);
        int covered = 1;
        if (dtype_of_value(cx, index) == PF_BOOL) { /* a mask's axes are merged into one */
            covered = rank_of_value(cx, index);
            index = build_true_positions(cx, index);
        }
        x = build_merge_axes(cx, x, depth, depth + covered);
        offsets = build_next_offset(cx, offsets, x, depth++, index);
    }
    if (!offsets.id)
        return false;
    pf_value values = build_cast(cx, pf_operand(cx, op, last), dtype_of_value(cx, x));
    int rank = append_sizes(cx, sizes, 0, offsets, 0, rank_of_value(cx, offsets));
    rank = append_sizes(cx, sizes, rank, x, depth, rank_of_value(cx, x));
    while (rank_of_value(cx, values) > rank)
        values = build_squeeze(cx, values, 0);
    values = build_merge_axes(cx, build_expand(cx, values, sizes, rank), 0, rank_of_value(cx, offsets));
    x = build_put(cx, build_merge_axes(cx, x, 0, depth), build_flat(cx, offsets), values,
                  pf_attr_bool(cx, op, "accumulate"));
    results[0] = build_reshape_like(cx, x, pf_operand(cx, op, 0));
    return true;
}

static bool add_to_merged_axes(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0), index = pf_operand(cx, op, 1), updates = pf_operand(cx, op, 2);
    pf_type type = pf_type_of(cx, index);
    int depth = type.rank > 0 ? (int)type.dims[type.rank - 1] : 0, each = rank_of_value(cx, x) - depth;
    if (depth < 1 || (type.rank == 2 && depth == 1))
        return false;
    pf_value offsets = build_flat(cx, build_offsets_at(cx, (pf_value){0}, x, 0, index));
    updates = build_merge_axes(cx, updates, 0, rank_of_value(cx, updates) - each);
    results[0] =
        build_reshape_like(cx, build_put(cx, build_merge_axes(cx, x, 0, depth), offsets, updates, true), x);
    return true;
}

/* Returns a scatter's index as a vector, and sets `updates` to one row for each of its elements. */
static pf_value build_scattered_rows(pf_ctx *cx, pf_op op, pf_value *updates)
{
    pf_value x = pf_operand(cx, op, 0), index = build_flat(cx, pf_operand(cx, op, 1));
    *updates = pf_operand(cx, op, 2);
    if (rank_of_value(cx, *updates) < rank_of_value(cx, x))
        *updates = build_unsqueeze(cx, *updates, 0);
    int64_t count = pf_type_of(cx, index).dims[0];
    if (count < 0 || count != pf_type_of(cx, *updates).dims[0])
        *updates = build_take(cx, *updates, build_positions(cx, build_size(cx, index, 0)), 0);
    return build_wrapped(cx, index, build_size(cx, x, 0));
}

/* Without `overwrite`, a row becomes the sum of its updates. */
static bool clear_and_add(pf_ctx *cx, pf_op op, pf_value *results)
{
    if (pf_attr_bool(cx, op, "overwrite"))
        return false;
    pf_value x = pf_operand(cx, op, 0), updates, positions = build_scattered_rows(cx, op, &updates);
    x = build_put(cx, x, positions, build_full_like(cx, updates, dtype_of_value(cx, x), 0), false);
    results[0] = build_put(cx, x, positions, updates, true);
    return true;
}

/* Each row is gathered from its last update, or else from x. Finding that compares every row with every
 * index. */
static bool gather_last_updates(pf_ctx *cx, pf_op op, pf_value *results)
{
    if (!pf_attr_bool(cx, op, "overwrite"))
        return false;
    pf_value parts[] = {pf_operand(cx, op, 0), {0}}, positions = build_scattered_rows(cx, op, &parts[1]);
    pf_value size = build_size(cx, parts[0], 0), rows = build_positions(cx, size);
    pf_value targets = build_concat(cx, (pf_value[]){rows, positions}, 2, 0);
    pf_value sources = build_positions_along(cx, targets, 0), column = build_unsqueeze(cx, rows, 1);
    if (!is_affordable(cx, column, targets))
        return false;
    sources = EXPRESSION(cx, "multiply(sources, cast(equal(rows, targets)))", sources, column, targets);
    results[0] =
        build_take(cx, build_concat(cx, parts, 2, 0), build_reduction(cx, "max", sources, 1, false), 0);
    return true;
}

const rewrite SCATTER_REWRITES[] = {
    {"take_along_axis", .build = take_from_flattened, .applies = has_an_axis},
    {"gather_nd", .build = gather_from_merged_axes, .applies = has_an_axis},
    {"embedding", .build = gather_table_rows, .applies = has_ranked_operands},
    {"masked_select", .build = gather_where_true, .applies = has_ranked_operands},
    {"put_along_axis", .build = put_into_flattened, .applies = has_an_axis},
    {"index_add", .build = add_to_rows, .applies = has_an_axis},
    {"index_put", .build = fill_where_true, .applies = has_an_axis},
    {"index_put", .build = put_into_merged_axes, .applies = has_an_axis},
    {"scatter_nd_add", .build = add_to_merged_axes, .applies = has_an_axis},
    {"scatter", .build = clear_and_add, .applies = has_an_axis},
    {"scatter", .build = gather_last_updates, .applies = has_an_axis},
    {0},
};
