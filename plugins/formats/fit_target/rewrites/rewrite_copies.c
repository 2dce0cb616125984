/* Decomposes the ops that repeat, reorder or mask elements by position into gathers and comparisons. */
#include "kit/ops/layers.h"
#include "kit/ops/shapes.h"
#include "rewrites.h"
#include "traits.h"

static bool flip_by_gathers(pf_ctx *cx, pf_op op, pf_value *results)
{
    int64_t known[PF_MAX_RANK];
    int count = pf_op_is(cx, op, "flip") ? 0 : pf_known_ints(cx, pf_operand(cx, op, 1), known, PF_MAX_RANK);
    if (count == PF_UNKNOWN)
        return false;
    pf_ints axes = pf_op_is(cx, op, "flip") ? pf_attr_ints(cx, op, "axis") : (pf_ints){known, (size_t)count};
    pf_value x = pf_operand(cx, op, 0);
    unsigned flipped = 0;
    for (size_t i = 0; i < axes.len; i++)
        flipped |= 1U << checked_axis(cx, axes.at[i], rank_of_value(cx, x));
    for (int axis = 0; axis < rank_of_value(cx, x); axis++)
        if (flipped >> axis & 1)
            x = build_reversed(cx, x, axis);
    results[0] = x;
    return true;
}

static pf_value build_rolled(pf_ctx *cx, pf_value x, int axis, pf_value shift)
{
    pf_value size = build_size(cx, x, axis), positions = build_positions(cx, size);
    shift = EXPRESSION(cx, "subtract(multiply(abs(shift), size), shift)", shift,
                       size); /* the opposite shift, made nonnegative */
    return build_take(
        cx, x, EXPRESSION(cx, "remainder(add(positions, back), maximum(size, 1))", positions, shift, size),
        axis);
}

static bool roll_by_gathers(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_ints axes = pf_attr_ints(cx, op, "axis");
    pf_value x = pf_operand(cx, op, 0), shifts = pf_operand(cx, op, 1);
    if (!axes.len) {
        pf_value flat = build_flat(cx, x);
        x = build_reshape_like(cx, build_rolled(cx, flat, 0, build_item(cx, shifts, 0)), x);
    }
    for (size_t i = 0; i < axes.len; i++)
        x = build_rolled(cx, x, checked_axis(cx, axes.at[i], rank_of_value(cx, x)),
                         build_item(cx, shifts, i));
    results[0] = x;
    return true;
}

static bool swap_heads_by_gather(pf_ctx *cx, pf_op op, pf_value *results)
{
    if (strcmp(swaps_equal_heads(cx, op), "true") != 0)
        return false;
    pf_value x = pf_operand(cx, op, 0), size = build_size(cx, x, 1), positions = build_positions(cx, size);
    positions = EXPRESSION(cx, "add(multiply(columns, size), rows)", positions, size,
                           build_unsqueeze(cx, positions, 1));
    results[0] = build_take(cx, build_merge_axes(cx, x, 1, 3), positions, 1);
    return true;
}

static bool repeat_evenly(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0), times = build_number(cx, pf_attr_int(cx, op, "repeats"));
    pf_value positions =
        build_positions(cx, build_binary(cx, "multiply", build_size(cx, x, axis_attr(cx, op)), times));
    results[0] =
        build_take(cx, x, EXPRESSION(cx, "floor_divide(positions, maximum(times, 1))", positions, times),
                   axis_attr(cx, op));
    return true;
}

/* A slice's copies end at the running total of the repeats. */
static bool repeat_unevenly(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0), size = build_size(cx, x, axis_attr(cx, op));
    pf_value repeats =
        build_expand(cx, build_cast(cx, build_flat(cx, pf_operand(cx, op, 1)), PF_I64), &size, 1);
    pf_value operands[2];
    operands[0] = build_cumsum(cx, repeats, 0);
    operands[1] = build_positions(cx, build_reduction(cx, "sum", repeats, 0, true));
    pf_attr right = pf_bool_attr("right", true);
    results[0] =
        build_take(cx, x, build_folded(cx, "searchsorted", operands, 2, &right, 1), axis_attr(cx, op));
    return true;
}

static bool crop_by_gathers(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0), offsets = pf_operand(cx, op, 2);
    pf_type out = pf_type_of(cx, pf_result(cx, op, 0));
    int count = list_length(cx, offsets);
    if (count == PF_UNKNOWN || pf_element_count(&out) == PF_UNKNOWN)
        return false;
    for (int axis = 0; axis < out.rank; axis++) {
        pf_value start = count ? build_item(cx, offsets, (size_t)axis) : build_number(cx, 0);
        x = build_span(cx, x, axis, start, build_number(cx, out.dims[axis]));
    }
    results[0] = x;
    return true;
}

static bool expand_each(pf_ctx *cx, pf_op op, pf_value *results)
{
    size_t count = pf_operand_count(cx, op);
    pf_value like = {0};
    for (size_t i = 0; i < count; i++) {
        results[i] = pf_operand(cx, op, i);
        if (pf_op_is(cx, op, "meshgrid"))
            results[i] = build_along(cx, build_flat(cx, results[i]), (int)i, (int)count);
        pf_value own = build_full_like(cx, results[i], PF_F32, 0);
        like = i ? build_binary(cx, "add", like, own) : own;
    }
    for (size_t i = 0; i < count; i++)
        results[i] = build_expand_like(cx, results[i], like);
    return true;
}

/* How far each element of a matrix lies above its main diagonal. */
static pf_value build_diagonal_numbers(pf_ctx *cx, pf_value rows, pf_value columns)
{
    pf_value down = build_unsqueeze(cx, build_positions(cx, rows), 1);
    return build_binary(cx, "subtract", build_positions(cx, columns), down);
}

static bool decompose_triangle(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0), rows = build_size(cx, x, rank_of_value(cx, x) - 2);
    pf_value numbers = build_diagonal_numbers(cx, rows, build_size(cx, x, rank_of_value(cx, x) - 1));
    pf_value kept = build_binary(cx, pf_op_is(cx, op, "tril") ? "less_equal" : "greater_equal", numbers,
                                 build_number(cx, pf_attr_int(cx, op, "diagonal")));
    results[0] = build_select(cx, kept, x, build_scalar_like(cx, x, 0));
    return true;
}

static int axis_named(pf_ctx *cx, pf_op op, const char *name, int rank)
{
    return checked_axis(cx, pf_attr_int(cx, op, name), rank);
}

static bool take_diagonal(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0);
    int rank = rank_of_value(cx, x);
    bool plain = pf_op_is(cx, op, "diag");
    if (rank < 2)
        return false;
    results[0] = build_diagonal(cx, x, plain ? 0 : axis_named(cx, op, "axis1", rank),
                                plain ? 1 : axis_named(cx, op, "axis2", rank), pf_attr_int(cx, op, "offset"));
    return true;
}

static bool embed_diagonal(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0);
    int last = rank_of_value(cx, x) - 1;
    bool plain = pf_op_is(cx, op, "diag");
    if (plain && last != 0)
        return false;
    pf_value offset = build_number(cx, pf_attr_int(cx, op, "offset"));
    pf_value size = EXPRESSION(cx, "add(length, abs(offset))", build_size(cx, x, last), offset);
    pf_value rows = build_unsqueeze(cx, build_positions(cx, size), 1),
             numbers = build_diagonal_numbers(cx, size, size);
    pf_value positions = EXPRESSION(
        cx, "subtract(multiply(add(add(rows, minimum(offset, 0)), 1), cast(equal(numbers, offset))), 1)",
        rows, offset, numbers);
    x = build_take_or_fill(cx, x, positions, last, plain ? pf_attr_float(cx, op, "padding_value") : 0);
    int down = plain ? 0 : axis_named(cx, op, "dim1", last + 2),
        across = plain ? 1 : axis_named(cx, op, "dim2", last + 2);
    results[0] = build_move_axis(cx, build_move_axis(cx, x, last, down - (down > across)), last + 1, across);
    return true;
}

static bool compare_with_positions(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0), count = build_item(cx, pf_operand(cx, op, 1), 0);
    bool mask = pf_op_is(cx, op, "sequence_mask");
    int64_t known;
    if (mask && (!is_known_number(cx, count, &known) || known < 0)) {
        pf_value longest = build_reduction(cx, "max", build_flat(cx, build_cast(cx, x, PF_I64)), 0, true);
        count = EXPRESSION(cx, "where(less_than(count, 0), maximum(longest, 0), count)", count, longest);
    }
    pf_value positions = build_cast(cx, build_positions(cx, count), dtype_of_value(cx, x));
    x = build_unsqueeze(cx, x, rank_of_value(cx, x));
    results[0] =
        build_cast(cx, build_binary(cx, mask ? "greater_than" : "equal", x, positions), result_dtype(cx, op));
    return true;
}

static bool decompose_is_empty(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value count = build_unary(cx, "numel", pf_operand(cx, op, 0));
    results[0] = build_reshape_like(cx, EXPRESSION(cx, "equal(count, 0)", count), pf_result(cx, op, 0));
    return true;
}

const rewrite COPY_REWRITES[] = {
    {"flip reverse", .build = flip_by_gathers, .applies = has_an_axis},
    {"transpose", .build = swap_heads_by_gather},
    {"roll", .build = roll_by_gathers, .applies = has_an_axis},
    {"repeat_interleave", .build = repeat_evenly, .applies = has_an_axis},
    {"repeat_interleave_with_tensor_index", .build = repeat_unevenly, .applies = has_an_axis},
    {"crop legacy_crop", .build = crop_by_gathers, .applies = has_an_axis},
    {"broadcast_tensors meshgrid", .build = expand_each, .applies = has_ranked_operands},
    {"tril triu", .build = decompose_triangle, .applies = has_an_axis},
    {"diag diagonal", .build = take_diagonal, .applies = has_an_axis},
    {"diag diag_embed", .build = embed_diagonal, .applies = has_an_axis},
    {"one_hot sequence_mask", .build = compare_with_positions, .applies = has_ranked_operands},
    {"is_empty", .build = decompose_is_empty},
    {0},
};
