/* Rewrites the basic ops that reshape, slice, concatenate and fill tensors in terms of each other. */
#include "kit/ops/shapes.h"
#include "rewrites.h"
#include "traits.h"

static bool has_ranks(pf_ctx *cx, pf_op op)
{
    return pf_operand_type(cx, op, 0).rank != PF_UNKNOWN && result_type(cx, op).rank != PF_UNKNOWN;
}

/* An empty result is declined, since a 0 in a reshape's shape would copy a size of its operand. */
static bool reshape_to_known_sizes(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_type type = result_type(cx, op);
    pf_value sizes[PF_MAX_RANK];
    int dynamic = 0;
    for (int axis = 0; axis < type.rank; axis++) {
        if (type.dims[axis] == 0)
            return false;
        dynamic += type.dims[axis] < 0;
        sizes[axis] = build_number(cx, type.dims[axis] < 0 ? -1 : type.dims[axis]);
    }
    if (dynamic <= 1)
        results[0] = build_reshape(cx, pf_operand(cx, op, 0), sizes, type.rank);
    return dynamic <= 1;
}

/* Rewrites a squeeze to rank 0 as a slice that indexes the only element. */
static bool index_only_element(pf_ctx *cx, pf_op op, pf_value *results)
{
    if (result_type(cx, op).rank != 0)
        return false;
    pf_dtype dtype = result_type(cx, op).dtype;
    pf_value flat = build_reshape(cx, pf_operand(cx, op, 0), (pf_value[]){build_number(cx, 1)}, 1);
    pf_value operands[] = {build_cast(cx, flat, dtype == PF_BOOL ? PF_I32 : dtype), build_number(cx, 0),
                           build_number(cx, 1)};
    const int64_t first = 0;
    pf_attr attrs[] = {pf_ints_attr("axes", &first, 1), pf_ints_attr("decrease_axis", &first, 1)};
    results[0] =
        build_cast(cx, pf_build(cx, "slice", operands, PF_COUNT(operands), attrs, PF_COUNT(attrs)), dtype);
    return true;
}

/* Rewrites a squeeze or unsqueeze as a reshape. Both keep the dynamic dimensions in order. */
static bool reshape_around_ones(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0), sizes[PF_MAX_RANK];
    pf_type from = pf_type_of(cx, x), to = result_type(cx, op);
    int64_t axes[PF_MAX_RANK];
    int count = pf_op_is(cx, op, "squeeze") && from.rank
                    ? pf_known_ints(cx, pf_operand(cx, op, 1), axes, PF_MAX_RANK)
                    : 0;
    for (int i = 0; i < count; i++)
        if (from.dims[checked_axis(cx, axes[i], from.rank)] <
            0) /* a dynamic axis is removed only if its size is 1 */
            return false;
    int dynamic = 0; /* the two types' dynamic dimensions must pair off */
    for (int axis = 0; axis < PF_MAX_RANK; axis++)
        dynamic += (axis < from.rank && from.dims[axis] < 0) - (axis < to.rank && to.dims[axis] < 0);
    if (dynamic || !pf_constant_bytes(cx, pf_operand(cx, op, 1)).at)
        return false;
    for (int axis = 0, own = 0; axis < to.rank; axis++) {
        while (to.dims[axis] < 0 && own < from.rank && from.dims[own] >= 0)
            own++;
        if (to.dims[axis] == 0 || (to.dims[axis] < 0 && own == from.rank))
            return false;
        sizes[axis] = to.dims[axis] < 0 ? build_size(cx, x, own++) : build_number(cx, to.dims[axis]);
    }
    results[0] = build_reshape(cx, x, sizes, to.rank);
    return true;
}

static bool flatten_by_reshape(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0), sizes[PF_MAX_RANK];
    int rank = pf_type_of(cx, x).rank, count = 0;
    int start = checked_axis(cx, pf_attr_int(cx, op, "start_axis"), rank),
        stop = checked_axis(cx, pf_attr_int(cx, op, "stop_axis"), rank);
    for (int axis = 0; axis < rank; axis = axis == start ? stop + 1 : axis + 1)
        sizes[count++] = build_size_product(cx, x, axis, axis == start ? stop + 1 : axis + 1);
    results[0] = build_reshape(cx, x, sizes, count);
    return rank > 0 && start <= stop;
}

static bool stack_by_concat(pf_ctx *cx, pf_op op, pf_value *results)
{
    value_list parts = operands_of(cx, op);
    int axis = checked_axis(cx, pf_attr_int(cx, op, "axis"), result_type(cx, op).rank);
    for (size_t i = 0; i < parts.len; i++)
        parts.at[i] = build_binary(cx, "unsqueeze", parts.at[i], build_number(cx, axis));
    results[0] = parts.len ? build_concat(cx, parts.at, parts.len, axis) : pf_no_value();
    return true;
}

static bool concat_without_empty_parts(pf_ctx *cx, pf_op op, pf_value *results)
{
    value_list parts = {0};
    size_t count = pf_operand_count(cx, op) - 1;
    int axis = axis_operand(cx, op, count, result_type(cx, op).rank);
    for (size_t i = 0; axis != PF_UNKNOWN && i < count; i++)
        if (pf_operand_type(cx, op, i).rank <= axis || pf_operand_type(cx, op, i).dims[axis] != 0)
            PUSH(cx, parts, pf_operand(cx, op, i));
    if (!parts.len || (parts.len == count && count > 1))
        return false;
    results[0] = build_concat(cx, parts.at, parts.len, axis);
    return true;
}

/* One section may be -1, for what the others leave. */
static bool split_by_slices(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0), start = build_number(cx, 0);
    size_t count = pf_result_count(cx, op);
    int axis = axis_operand(cx, op, pf_operand_count(cx, op) - 1, pf_type_of(cx, x).rank);
    if (axis == PF_UNKNOWN)
        return false;
    bool equal = pf_op_is(cx, op, "split_with_num");
    pf_value whole = build_size(cx, x, axis), rest = whole;
    pf_value share = build_binary(cx, "floor_divide", whole, build_number(cx, (int64_t)count));
    for (size_t i = 0; !equal && i < count; i++)
        rest = build_binary(cx, "subtract", rest, build_item(cx, pf_operand(cx, op, 1), i));
    for (size_t i = 0; i < count; i++) {
        pf_value length =
            equal ? share : build_wrapped_index(cx, build_item(cx, pf_operand(cx, op, 1), i), rest);
        pf_value end = build_binary(cx, "add", length, start);
        results[i] = build_slice_between(cx, x, axis, start, end);
        start = end;
    }
    return true;
}

static bool slice_then_squeeze(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_ints dropped = pf_attr_ints(cx, op, "decrease_axis"), axes = pf_attr_ints(cx, op, "axes");
    pf_value x = pf_operand(cx, op, 0), sizes[PF_MAX_RANK], one = build_number(cx, 1);
    int rank = pf_type_of(cx, x).rank, kept = 0;
    unsigned drops = 0;
    for (size_t i = 0; i < dropped.len; i++)
        drops |= 1U << checked_axis(cx, dropped.at[i], rank);
    if (!dropped.len || result_type(cx, op).rank != rank - __builtin_popcount(drops))
        return false;
    /* An index of -1 comes with an end of 0, so each dropped axis is cut anew. */
    for (size_t i = 0; i < axes.len; i++) {
        int axis = checked_axis(cx, axes.at[i], rank);
        pf_value start = build_item(cx, pf_operand(cx, op, 1), i),
                 end = build_item(cx, pf_operand(cx, op, 2), i);
        if (drops >> axis & 1) {
            start = build_wrapped_index(cx, start, build_size(cx, x, axis));
            end = build_binary(cx, "add", start, one);
        }
        x = build_slice_between(cx, x, axis, start, end);
    }
    for (int axis = 0; axis < rank; axis++)
        if (!(drops >> axis & 1))
            sizes[kept++] = build_size(cx, x, axis);
    results[0] = build_reshape(cx, x, sizes, kept);
    return true;
}

/* Slices one axis at a time, with known bounds clamped to the axis. */
static bool slice_within_bounds(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_ints axes = pf_attr_ints(cx, op, "axes");
    pf_value x = pf_operand(cx, op, 0);
    pf_type type = pf_type_of(cx, x);
    if (pf_attr_ints(cx, op, "decrease_axis").len)
        return false;
    slice_window window = slice_window_of(cx, op);
    for (size_t i = 0; i < axes.len; i++) {
        int axis = checked_axis(cx, axes.at[i], type.rank);
        if (type.dims[axis] >= 0 && window.length[axis] >= 0)
            x = build_slice(cx, x, axis, window.start[axis], window.start[axis] + window.length[axis]);
        else
            x = build_slice_between(cx, x, axis, build_item(cx, pf_operand(cx, op, 1), i),
                                    build_item(cx, pf_operand(cx, op, 2), i));
    }
    results[0] = x;
    return true;
}

/* Reshapes the operand to three axes, with the sliced one in the middle. */
static bool slice_in_rank_3(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_ints axes = pf_attr_ints(cx, op, "axes");
    pf_value x = pf_operand(cx, op, 0), sizes[PF_MAX_RANK];
    int rank = pf_type_of(cx, x).rank;
    if (rank <= 3 || axes.len != 1 || pf_attr_ints(cx, op, "decrease_axis").len)
        return false;
    int axis = checked_axis(cx, axes.at[0], rank);
    pf_value three[] = {build_size_product(cx, x, 0, axis), build_size(cx, x, axis),
                        build_size_product(cx, x, axis + 1, rank)};
    pf_value cut = build_slice_between(cx, build_reshape(cx, x, three, 3), 1, pf_operand(cx, op, 1),
                                       pf_operand(cx, op, 2));
    for (int other = 0; other < rank; other++)
        sizes[other] = other == axis ? build_size(cx, cut, 1) : build_size(cx, x, other);
    results[0] = build_reshape(cx, cut, sizes, rank);
    return true;
}

static bool has_ranks_and_list_length(pf_ctx *cx, pf_op op)
{
    return has_ranks(cx, op) && list_length(cx, pf_operand(cx, op, 1)) != PF_UNKNOWN;
}

/* Item `axis` of a list that is aligned with the result's last axes. */
static pf_value aligned_item(pf_ctx *cx, pf_op op, int axis, int64_t missing)
{
    int item = axis - (result_type(cx, op).rank - list_length(cx, pf_operand(cx, op, 1)));
    return item < 0 ? build_number(cx, missing) : build_item(cx, pf_operand(cx, op, 1), (size_t)item);
}

static bool repeat_in_full_rank(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value items[PF_MAX_RANK];
    pf_type result = result_type(cx, op);
    pf_value x = build_with_rank(cx, pf_operand(cx, op, 0), result.rank);
    bool tiles = pf_op_is(cx, op, "tile");
    int64_t number;
    for (int axis = 0; axis < result.rank; axis++) {
        items[axis] = aligned_item(cx, op, axis, tiles ? 1 : -1);
        if (!tiles && is_known_number(cx, items[axis], &number) && number == -1)
            items[axis] = build_size(cx, x, axis);
    }
    results[0] =
        result.rank ? build_binary(cx, pf_op_name(cx, op), x, build_list(cx, items, (size_t)result.rank)) : x;
    return true;
}

static bool expand_by_tile(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value repeats[PF_MAX_RANK], one = build_number(cx, 1);
    int rank = result_type(cx, op).rank;
    pf_value x = build_with_rank(cx, pf_operand(cx, op, 0), rank);
    for (int axis = 0; axis < rank; axis++) {
        pf_value wanted = build_unary(cx, "abs", aligned_item(cx, op, axis, -1));
        repeats[axis] = build_where(cx, build_binary(cx, "equal", build_size(cx, x, axis), one), wanted, one);
    }
    results[0] = rank ? build_binary(cx, "tile", x, build_list(cx, repeats, (size_t)rank)) : x;
    return true;
}

static bool tile_by_gathers(pf_ctx *cx, pf_op op, pf_value *results)
{
    int rank = result_type(cx, op).rank;
    pf_value x = build_with_rank(cx, pf_operand(cx, op, 0), rank), zero = build_number(cx, 0),
             one = build_number(cx, 1);
    int64_t known;
    for (int axis = 0; axis < rank; axis++) {
        pf_value times = aligned_item(cx, op, axis, 1), size = build_size(cx, x, axis);
        if (is_known_number(cx, times, &known) && known == 1)
            continue;
        pf_value positions = build_range(cx, zero, build_binary(cx, "multiply", size, times), one);
        pf_value index = build_binary(cx, "remainder", positions, size);
        assume_nonnegative(cx, index);
        x = build_gather(cx, x, index, axis);
    }
    results[0] = x;
    return true;
}

static bool full_by_expand(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_type type = result_type(cx, op);
    pf_value value = build_cast(cx, build_flat(cx, pf_operand(cx, op, 0)), type.dtype);
    results[0] = type.rank ? build_binary(cx, "expand", value, pf_operand(cx, op, 1))
                           : build_reshape(cx, value, NULL, 0);
    return true;
}

static pf_value count_up_to(pf_ctx *cx, pf_value count)
{
    return build_range(cx, build_number(cx, 0), build_item(cx, count, 0), build_number(cx, 1));
}

static bool eye_by_comparison(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value rows = build_item(cx, pf_operand(cx, op, 0), 0),
             columns = build_item(cx, pf_operand(cx, op, 1), 0);
    columns = build_wrapped_index(cx, columns,
                                  build_binary(cx, "add", rows, build_number(cx, 1))); /* -1: as rows */
    pf_value column = build_binary(cx, "unsqueeze", count_up_to(cx, rows), build_number(cx, 1));
    results[0] = build_cast(cx, build_binary(cx, "equal", column, count_up_to(cx, columns)),
                            result_type(cx, op).dtype);
    return true;
}

static bool linspace_by_arange(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_dtype dtype = result_type(cx, op).dtype;
    if (dtype != PF_F32 && dtype != PF_F64)
        return false;
    pf_value count = build_item(cx, pf_operand(cx, op, 2), 0);
    pf_value counted[] = {build_cast(cx, count_up_to(cx, count), dtype), build_cast(cx, count, dtype)};
    pf_value values[] = {build_formula(cx, op, "divide(x, maximum(subtract(y, 1), 1))", counted),
                         build_cast(cx, build_flat(cx, pf_operand(cx, op, 0)), dtype),
                         build_cast(cx, build_flat(cx, pf_operand(cx, op, 1)), dtype)};
    results[0] = build_formula(cx, op, "add(multiply(x, subtract(z, y)), y)", values);
    return true;
}

/* Rewrites a gather whose index is a scalar or a column to take a vector. */
static bool gather_by_vector(pf_ctx *cx, pf_op op, pf_value *results)
{
    int rank = pf_operand_type(cx, op, 1).rank,
        axis = axis_operand(cx, op, 2, pf_operand_type(cx, op, 0).rank);
    if (rank == 1 || axis == PF_UNKNOWN)
        return false;
    results[0] = build_gather(cx, pf_operand(cx, op, 0), build_flat(cx, pf_operand(cx, op, 1)), axis);
    results[0] = rank ? results[0] : build_binary(cx, "squeeze", results[0], build_number(cx, axis));
    return true;
}

static bool gather_by_index_select(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_attr axis = pf_int_attr("axis", axis_operand(cx, op, 2, pf_operand_type(cx, op, 0).rank));
    if (pf_operand_type(cx, op, 1).rank != 1 || axis.integer == PF_UNKNOWN)
        return false;
    results[0] =
        pf_build(cx, "index_select", (pf_value[]){pf_operand(cx, op, 0), pf_operand(cx, op, 1)}, 2, &axis, 1);
    return true;
}

/* Evaluates a generator of boxes on zeros, since it reads only its operands' shapes. */
static bool evaluate_on_zeros(pf_ctx *cx, pf_op op, pf_value *results)
{
    value_list operands = operands_of(cx, op);
    for (size_t i = 0; i < operands.len; i++) {
        pf_type type = pf_operand_type(cx, op, i);
        if (type.rank != 4 || type.dims[2] < 0 || type.dims[3] < 0)
            return false;
        type.dims[0] = type.dims[1] = 1;
        operands.at[i] = pf_constant(cx, type, NULL);
    }
    return pf_evaluate(cx, build_changed(cx, op, operands, NULL, 0), results) == PF_OK;
}

const rewrite TENSOR_REWRITES[] = {
    {"reshape squeeze unsqueeze flatten", .build = reshape_to_known_sizes, .applies = has_ranks},
    {"squeeze unsqueeze", .build = reshape_around_ones, .applies = has_ranks},
    {"squeeze", .build = index_only_element},
    {"flatten", .build = flatten_by_reshape, .applies = has_ranks},
    {"stack", .build = stack_by_concat, .applies = has_ranks},
    {"concat", .build = concat_without_empty_parts, .applies = has_ranks},
    {"split split_with_num", .build = split_by_slices, .applies = has_ranks},
    {"slice", .build = slice_then_squeeze, .applies = has_ranks},
    {"slice", .build = slice_within_bounds, .applies = has_ranks},
    {"slice", .build = slice_in_rank_3, .applies = has_ranks},
    {"expand tile", .build = repeat_in_full_rank, .applies = has_ranks_and_list_length},
    {"expand", .build = expand_by_tile, .applies = has_ranks_and_list_length},
    {"tile", .build = tile_by_gathers, .applies = has_ranks_and_list_length},
    {"full", .build = full_by_expand, .applies = has_ranks},
    {"eye", .build = eye_by_comparison},
    {"linspace", .build = linspace_by_arange},
    {"gather", .build = gather_by_vector, .applies = has_ranks},
    {"gather", .build = gather_by_index_select, .applies = has_ranks},
    {"prior_box density_prior_box anchor_generator", .build = evaluate_on_zeros},
    {0},
};
