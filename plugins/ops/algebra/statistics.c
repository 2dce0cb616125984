/* Decomposes counts, and the sums and medians that pass over NaNs. */
#include "decompose.h"
#include "kit/ops/layers.h"
#include "kit/ops/shapes.h"

static pf_value build_tally(pf_ctx *cx, pf_value bins, pf_value places, pf_value weights)
{
    assume_nonnegative(cx, places);
    pf_value zeros = build_expand(cx, build_scalar_like(cx, weights, 0), &bins, 1);
    return BUILD(cx, "index_add", zeros, places, weights);
}

void decompose_bincount(pf_ctx *cx, pf_op op, pf_value *results)
{
    if (!require_rank(cx, op, 0, 1, 1))
        return;
    pf_value x = build_cast(cx, pf_operand(cx, op, 0), PF_I64), weights = pf_operand(cx, op, 1);
    pf_value least[] = {build_item(cx, pf_operand(cx, op, 2), 0), EXPRESSION(cx, "add(x, 1)", x)};
    pf_value bins = build_reduction(cx, "max", build_concat(cx, least, 2, 0), 0, true);
    weights = !weights.id ? build_full_like(cx, x, PF_I64, 1)
                          : build_cast(cx, weights, dtype_of_value(cx, weights) == PF_F32 ? PF_F32 : PF_F64);
    /* A negative element is an error, as an index beyond the bins is. */
    results[0] = build_tally(cx, bins, EXPRESSION(cx, "where(less_than(x, 0), bins, x)", x, bins), weights);
}

/* Equal bounds stand for those of the data, and are moved apart if these are equal too. */
static void build_bounds(pf_ctx *cx, pf_op op, pf_value x, pf_value *low, pf_value *high)
{
    double least = pf_attr_float(cx, op, "min"), most = pf_attr_float(cx, op, "max");
    if (!(least <= most))
        pf_fail(cx, "min is above max");
    *low = least == most ? build_reduction(cx, "min", x, 0, true) : build_scalar_like(cx, x, least);
    *high = least == most ? build_reduction(cx, "max", x, 0, true) : build_scalar_like(cx, x, most);
    pf_value margin = EXPRESSION(cx, "cast(equal(low, high))", *low, *high);
    *low = build_binary(cx, "subtract", *low, margin);
    *high = build_binary(cx, "add", *high, margin);
}

void decompose_histogram(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = build_flat(cx, pf_operand(cx, op, 0)), weights = pf_operand(cx, op, 1), low, high;
    int64_t count = attr_within(cx, op, "bins", 1, INT32_MAX);
    bool density = pf_attr_bool(cx, op, "density");
    x = pf_is_float(dtype_of_value(cx, x)) ? x : build_cast(cx, x, PF_I64);
    build_bounds(cx, op, x, &low, &high);
    pf_value inside = EXPRESSION(cx, "logical_and(greater_equal(x, low), less_equal(x, high))", x, low, high);
    pf_value places = EXPRESSION(
        cx, "minimum(divide(multiply(subtract(x, low), bins), subtract(high, low)), subtract(bins, 1))",
        build_select(cx, inside, x, low), low, build_scalar_like(cx, x, (double)count), high);
    weights = weights.id ? build_cast(cx, build_flat(cx, weights), PF_F32)
                         : build_full_like(cx, x, density ? PF_F32 : PF_I64, 1);
    weights = build_select(cx, inside, weights, build_scalar_like(cx, weights, 0));
    results[0] = build_tally(cx, build_number(cx, count), build_cast(cx, places, PF_I64), weights);
    if (density)
        results[0] = EXPRESSION(cx, "divide(counts, multiply(total, divide(range, bins)))", results[0],
                                build_reduction(cx, "sum", results[0], 0, true),
                                build_cast(cx, build_binary(cx, "subtract", high, low), PF_F32),
                                build_scalar_like(cx, results[0], (double)count));
}

void decompose_nansum(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0);
    pf_ints axes = pf_attr_ints(cx, op, "axis");
    if (!pf_is_integer(dtype_of_value(cx, x)))
        x = build_where(cx, build_unary(cx, "isnan", x), build_full_like(cx, x, dtype_of_value(cx, x), 0), x);
    results[0] = pf_result(
        cx, build_sibling(cx, op, "sum", (pf_value[]){x, pf_constant_ints(cx, axes.at, axes.len)}, 2, 1), 0);
}

void decompose_variance(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0);
    pf_ints axes = pf_attr_ints(cx, op, "axis");
    pf_value squares =
        EXPRESSION(cx, "square(subtract(x, mean))", x, build_reduction_over(cx, "mean", x, axes, true));
    results[0] = build_reduction_over(cx, "mean", squares, axes, pf_attr_bool(cx, op, "keepdim"));
}

/* A dynamic dimension of the target may turn out to be 1, so each slice is added at its position modulo that.
 */
void decompose_reduce_as(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0), like = pf_operand(cx, op, 1);
    pf_type target = pf_type_of(cx, like);
    if (!require_rank(cx, op, 1, 0, rank_of_value(cx, x)))
        return;
    x = dtype_of_value(cx, x) == PF_BOOL || dtype_of_value(cx, x) == PF_I32 ? build_cast(cx, x, PF_I64) : x;
    while (rank_of_value(cx, x) > target.rank && !pf_check(cx))
        x = build_sum(cx, x, (pf_ints){&(int64_t){0}, 1}, false);
    for (int axis = 0; axis < target.rank; axis++) {
        if (target.dims[axis] == 1) {
            x = build_sum(cx, x, (pf_ints){&(int64_t){axis}, 1}, true);
        } else if (target.dims[axis] >= 0) {
            same_size(cx, pf_type_of(cx, x).dims[axis], target.dims[axis],
                      "the sizes of its input and its target");
        } else {
            pf_value size = build_size(cx, like, axis), places = build_positions(cx, build_size(cx, x, axis));
            pf_value zeros = build_full_like(cx, build_slice_between(cx, x, axis, build_number(cx, 0), size),
                                             dtype_of_value(cx, x), 0);
            x = BUILD_WITH(cx, "index_add", ATTRS(pf_int_attr("axis", axis)), zeros,
                           build_binary(cx, "remainder", places, size), x);
        }
    }
    results[0] = x;
}

/* Moves the axes in the mask last, and merges them into one. */
static pf_value build_rows(pf_ctx *cx, pf_value x, unsigned axes)
{
    int rank = rank_of_value(cx, x), moved = 0;
    for (int axis = 0; axis < rank; axis++)
        if (axes >> axis & 1)
            x = build_move_axis(cx, x, axis - moved++, rank - 1);
    return build_merge_axes(cx, x, rank - moved, rank);
}

/* `reduced` ends in an axis that stands for all those in the mask. That is dropped unless it `is_pair`. */
static pf_value build_unreduced(pf_ctx *cx, pf_op op, pf_value reduced, unsigned axes, bool is_pair)
{
    reduced = is_pair ? reduced : build_squeeze(cx, reduced, rank_of_value(cx, reduced) - 1);
    for (int axis = 0; pf_attr_bool(cx, op, "keepdim") && axis < pf_operand_type(cx, op, 0).rank; axis++)
        reduced = axes >> axis & 1 ? build_unsqueeze(cx, reduced, axis) : reduced;
    return reduced;
}

/* A sort puts NaNs last. nanmedian passes over them, and any other median is the first of them. */
void decompose_median(pf_ctx *cx, pf_op op, pf_value *results)
{
    unsigned axes = 0;
    reduction_axes(cx, op, &axes);
    pf_value rows = build_rows(cx, pf_operand(cx, op, 0), axes);
    int last = rank_of_value(cx, rows) - 1;
    bool averages = pf_attr_is(cx, op, "mode", "avg");
    pf_op sorted = pf_create(cx, "argsort", &rows, 1, ATTRS(pf_bool_attr("stable", true)), 2);
    pf_infer(cx, sorted);
    pf_value count =
        build_reduction(cx, "sum", build_cast(cx, build_binary(cx, "equal", rows, rows), PF_I64), last, true);
    pf_value middle[] = {EXPRESSION(cx, "floor_divide(maximum(subtract(count, 1), 0), 2)", count),
                         EXPRESSION(cx, "floor_divide(count, 2)", count)};
    for (int i = 0; i < 2 && !pf_op_is(cx, op, "nanmedian"); i++)
        middle[i] = EXPRESSION(cx, "where(less_than(count, size), count, middle)", count,
                               build_size(cx, rows, last), middle[i]);
    pf_value value = build_take_along(cx, pf_result(cx, sorted, 0), middle[0], last);
    if (averages)
        value = EXPRESSION(cx, "divide(add(low, high), 2)", value,
                           build_take_along(cx, pf_result(cx, sorted, 0), middle[1], last));
    pf_value places =
        build_take_along(cx, pf_result(cx, sorted, 1), build_concat(cx, middle, 1 + averages, last), last);
    if (pf_op_is(cx, op, "nanmedian"))
        places =
            build_select(cx, EXPRESSION(cx, "greater_than(count, 0)", count), places, build_number(cx, -1));
    results[0] = build_unreduced(cx, op, value, axes, false);
    results[1] = build_unreduced(cx, op, places, axes, averages);
}

void decompose_accuracy(pf_ctx *cx, pf_op op, pf_value *results)
{
    if (!require_rank(cx, op, 1, 2, 2) || !require_rank(cx, op, 2, 1, 2))
        return;
    pf_value labels = build_unsqueeze(cx, build_flat(cx, pf_operand(cx, op, 2)), 1),
             guesses = pf_operand(cx, op, 1);
    pf_value hits = build_reduction(cx, "any", build_binary(cx, "equal", guesses, labels), 1, false);
    results[1] = build_sum(cx, build_cast(cx, hits, PF_I32), (pf_ints){0}, false);
    results[2] = build_reshape(cx, build_cast(cx, build_size(cx, guesses, 0), PF_I32), NULL, 0);
    results[0] = EXPRESSION(cx, "divide(correct, maximum(total, 1))", build_cast(cx, results[1], PF_F32),
                            build_cast(cx, results[2], PF_F32));
}
