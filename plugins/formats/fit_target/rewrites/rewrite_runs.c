/* Decomposes the ops that look for runs and records along an axis, by comparing elements in pairs. */
#include "kit/ops/shapes.h"
#include "rewrites.h"

static pf_value count_flags(pf_ctx *cx, pf_value flags, int axis)
{
    return build_cast(cx, build_reduction(cx, "sum", build_cast(cx, flags, PF_I32), axis, false), PF_I64);
}

/* An element is a record if no earlier one beats it. As in Paddle, a NaN is one, and beats every number. */
static bool find_running_extreme(pf_ctx *cx, pf_op op, pf_value *results)
{
    int axis = axis_attr(cx, op);
    pf_value x = pf_operand(cx, op, 0), own = build_unsqueeze(cx, x, axis + 1),
             other = build_unsqueeze(cx, x, axis);
    if (!is_affordable(cx, own, other))
        return false;
    pf_value place = build_positions_along(cx, own, axis),
             other_place = build_positions_along(cx, other, axis + 1);
    pf_value beaten = EXPRESSION(cx,
                                 pf_op_is(cx, op, "cummax")
                                     ? "logical_and(logical_not(greater_equal(own, other)), equal(own, own))"
                                     : "logical_and(logical_not(less_equal(own, other)), equal(own, own))",
                                 own, other);
    pf_value is_seen = build_binary(cx, "less_equal", other_place, place);
    pf_value defeats = count_flags(cx, build_binary(cx, "logical_and", beaten, is_seen), axis + 1);
    pf_value records = build_unsqueeze(cx, EXPRESSION(cx, "cast(equal(defeats, 0))", defeats), axis);
    pf_value places =
        EXPRESSION(cx, "multiply(multiply(records, place), cast(seen))", records, other_place, is_seen);
    places = build_reduction(cx, "max", places, axis + 1, false);
    results[0] = build_take_along(cx, x, places, axis);
    results[1] = build_cast(cx, places, dtype_of_value(cx, pf_result(cx, op, 1)));
    return true;
}

/* The mode is the end of the first longest run in the sorted row. NaNs equal each other there. */
static bool find_longest_run(pf_ctx *cx, pf_op op, pf_value *results)
{
    int axis = axis_attr(cx, op);
    pf_attr along = pf_int_attr("axis", axis), keepdims = pf_bool_attr("keepdims", true);
    pf_op sort = pf_create(cx, "argsort", (pf_value[]){pf_operand(cx, op, 0)}, 1, &along, 1, 2);
    pf_infer(cx, sort);
    pf_value sorted = pf_result(cx, sort, 0);
    pf_value own = build_unsqueeze(cx, sorted, axis + 1), other = build_unsqueeze(cx, sorted, axis);
    if (!is_affordable(cx, own, other))
        return false;
    pf_value same =
        EXPRESSION(cx, "logical_or(equal(a, b), logical_and(not_equal(a, a), not_equal(b, b)))", own, other);
    pf_value lengths = count_flags(cx, same, axis + 1);
    pf_value start = pf_build(cx, "argmax", (pf_value[]){lengths, build_number(cx, axis)}, 2, &keepdims, 1);
    pf_value end =
        EXPRESSION(cx, "subtract(add(start, length), 1)", start, build_take_along(cx, lengths, start, axis));
    for (size_t i = 0; i < 2; i++) {
        if (!pf_use_count(cx, pf_result(cx, op, i)))
            continue;
        results[i] = build_take_along(cx, pf_result(cx, sort, i), end, axis);
        results[i] = pf_attr_bool(cx, op, "keepdim") ? results[i] : build_squeeze(cx, results[i], axis);
    }
    return true;
}

/* A run starts where a slice differs from the one before it. NaNs equal each other. */
static bool find_starts_of_runs(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_ints axes = pf_attr_ints(cx, op, "axis");
    pf_value x = axes.len ? pf_operand(cx, op, 0) : build_flat(cx, pf_operand(cx, op, 0));
    int rank = rank_of_value(cx, x), axis = axes.len ? checked_axis(cx, axes.at[0], rank) : 0;
    pf_value count = build_size(cx, x, axis), places = build_positions(cx, count);
    pf_value previous = build_take(cx, x, EXPRESSION(cx, "maximum(subtract(place, 1), 0)", places), axis);
    pf_value differences =
        EXPRESSION(cx, "logical_and(not_equal(a, b), logical_or(equal(a, a), equal(b, b)))", x, previous);
    differences = build_cast(cx, differences, PF_I64);
    for (int other = rank; other--;)
        differences = other == axis ? differences : build_reduction(cx, "sum", differences, other, false);
    pf_value is_start =
        EXPRESSION(cx, "logical_or(greater_than(differences, 0), equal(place, 0))", differences, places);
    pf_value starts = build_squeeze(cx, build_unary(cx, "nonzero", is_start), 1);
    pf_value ends = build_slice(cx, build_concat(cx, (pf_value[]){starts, count}, 2, 0), 0, 1, INT32_MAX);
    results[0] = build_take(cx, x, starts, axis);
    results[1] = EXPRESSION(cx, "subtract(runs, 1)", build_cumsum(cx, build_cast(cx, is_start, PF_I64), 0));
    results[2] = build_binary(cx, "subtract", ends, starts);
    for (size_t i = 1; i < 3; i++)
        results[i] = build_cast(cx, results[i], dtype_of_value(cx, pf_result(cx, op, i)));
    return true;
}

const rewrite RUN_REWRITES[] = {
    {"cummax cummin", .build = find_running_extreme, .applies = has_an_axis},
    {"mode", .build = find_longest_run, .applies = has_an_axis},
    {"unique_consecutive", .build = find_starts_of_runs, .applies = has_an_axis},
    {0},
};
