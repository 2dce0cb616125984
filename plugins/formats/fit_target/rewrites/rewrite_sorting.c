/* Rewrites sorts, topk, argmax and argmin into forms that keep Paddle's order of equal elements. */
#include "kit/ops/layers.h"
#include "kit/ops/shapes.h"
#include "rewrites.h"
#include "sorting.h"

#include <math.h>

/* Finds the first of the extremes. As in Paddle, a NaN ties with the worst finite number. */
static bool find_first_extreme(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0);
    int axis = pf_attr_bool(cx, op, "flatten") ? PF_UNKNOWN : axis_operand(cx, op, 1, rank_of_value(cx, x));
    if (axis == PF_UNKNOWN)
        return false;
    bool largest = pf_op_is(cx, op, "argmax");
    pf_value size = build_size(cx, x, axis), positions = build_positions_along(cx, x, axis);
    if (pf_is_float(dtype_of_value(cx, x))) {
        pf_value worst = build_scalar_like(cx, x, (largest ? 1 : -1) * lowest_finite(dtype_of_value(cx, x)));
        x = build_select(cx, build_binary(cx, largest ? "greater_than" : "less_than", x, worst), x, worst);
    }
    pf_value hits = build_binary(cx, "equal", x, build_reduction(cx, largest ? "max" : "min", x, axis, true));
    pf_value from_end = build_cast(cx, build_binary(cx, "subtract", size, positions), PF_I32);
    from_end = EXPRESSION(cx, "multiply(distances, cast(hits))", from_end, hits);
    from_end = build_cast(cx, build_reduction(cx, "max", from_end, axis, true), PF_I64);
    pf_value found = build_cast(cx, build_binary(cx, "subtract", size, from_end),
                                dtype_of_value(cx, pf_result(cx, op, 0)));
    results[0] = pf_attr_bool(cx, op, "keepdims") ? found : build_squeeze(cx, found, axis);
    return true;
}

static pf_value build_wanted(pf_ctx *cx, pf_op op, const sorting *sort)
{
    if (sort->wanted >= 0)
        return build_number(cx, sort->wanted);
    return pf_op_is(cx, op, "argsort") ? build_size(cx, pf_operand(cx, op, 0), sort->axis)
                                       : build_item(cx, pf_operand(cx, op, 1), 0);
}

bool give_sorted(pf_ctx *cx, pf_op op, const sorting *sort, pf_value *results)
{
    for (int i = 0; i < 2 && pf_op_is(cx, op, "kthvalue"); i++) {
        results[i] = build_slice(cx, results[i], sort->axis, sort->wanted - 1, sort->wanted);
        results[i] = pf_attr_bool(cx, op, "keepdim") ? results[i] : build_squeeze(cx, results[i], sort->axis);
    }
    return true;
}

static bool sort_by_topk(pf_ctx *cx, pf_op op, pf_value *results)
{
    sorting sort = sorting_of(cx, op);
    /* topk_v1 always uses a heap, and topk only if it selects few of many elements. */
    bool reorders =
        pf_op_is(cx, op, "topk_v1") && !(sort.wanted >= 0 && sort.wanted < (sort.length + 63) / 64);
    if (sort.ties != TIES_UNSEEN && (sort.ties != TIES_OPEN || reorders))
        return false;
    pf_value x = pf_operand(cx, op, 0);
    pf_value k = build_cast(cx, build_wanted(cx, op, &sort), PF_I32);
    pf_attr attrs[] = {pf_int_attr("axis", sort.axis), pf_bool_attr("largest", sort.descending)};
    pf_op topk = pf_create(cx, "topk", (pf_value[]){x, k}, 2, attrs, PF_COUNT(attrs), 2);
    pf_infer(cx, topk);
    return give_results(cx, op, topk, results) && give_sorted(cx, op, &sort, results);
}

/* Selects one element in linear time, as the first of those with the best score. NaN is the largest. */
static bool select_one_by_argmax(pf_ctx *cx, pf_op op, pf_value *results)
{
    sorting sort = sorting_of(cx, op);
    if (sort.wanted != 1 || sort.ties != TIES_BY_POSITION)
        return false;
    pf_value x = pf_operand(cx, op, 0), scores = x;
    if (on_floats(cx, op)) {
        pf_value nans = build_binary(cx, "not_equal", x, x);
        pf_value numbers = build_select(cx, build_unary(cx, "logical_not", nans), x,
                                        build_scalar_like(cx, x, sort.descending ? -INFINITY : INFINITY));
        pf_value best = build_reduction(cx, sort.descending ? "max" : "min", numbers, sort.axis, true);
        scores = EXPRESSION(cx,
                            sort.descending ? "add(cast(greater_equal(x, best)), multiply(cast(nans), 2))"
                                            : "multiply(cast(less_equal(x, best)), -1)",
                            x, best, nans);
    }
    pf_attr keepdims = pf_bool_attr("keepdims", true);
    results[1] = pf_build(cx, sort.descending ? "argmax" : "argmin",
                          (pf_value[]){scores, build_number(cx, sort.axis)}, 2, &keepdims, 1);
    results[0] = build_take_along(cx, x, results[1], sort.axis);
    return give_sorted(cx, op, &sort, results);
}

/* Rows that are being sorted. Each member is int64 [rows][length], or broadcasts to that. */
typedef struct {
    pf_ctx *cx;
    pf_value keys;      /* how many elements are strictly before each in the order */
    pf_value origins;   /* where each element was at first */
    pf_value positions; /* 0, 1, 2... */
    pf_value low, high; /* the run that each position is in, as partitions have cut the row */
} rows;

/* For each of `bounds`, how many of its row's `numbers` are below it. */
static pf_value count_below(pf_ctx *cx, pf_value numbers, pf_value bounds)
{
    pf_value row = build_unsqueeze(cx, numbers, 1);
    pf_value below = build_binary(cx, "less_than", row, build_unsqueeze(cx, bounds, 2));
    return build_reduction(cx, "sum", build_cast(cx, below, PF_I64), 2, false);
}

pf_value build_sort_keys(pf_ctx *cx, pf_value x, bool descending)
{
    pf_value less = build_unsqueeze(cx, x, descending ? 2 : 1),
             more = build_unsqueeze(cx, x, descending ? 1 : 2);
    pf_value before =
        EXPRESSION(cx,
                   pf_is_float(dtype_of_value(cx, x))
                       ? "logical_or(less_than(a, b), logical_and(equal(a, a), not_equal(b, b)))"
                       : "less_than(a, b)",
                   less, more);
    return build_reduction(cx, "sum", build_cast(cx, before, PF_I64), 2, false);
}

static pf_value at(const rows *r, pf_value numbers, pf_value positions)
{
    return build_take_along(r->cx, numbers, positions, 1);
}

static void permute(rows *r, pf_value sources)
{
    r->keys = at(r, r->keys, sources);
    r->origins = at(r, r->origins, sources);
}

static void sort_stably(rows *r, pf_value keys)
{
    pf_ctx *cx = r->cx;
    pf_value distinct =
        EXPRESSION(cx, "add(multiply(keys, length), positions)", keys, build_size(cx, keys, 1), r->positions);
    pf_value targets = build_unsqueeze(cx, count_below(cx, distinct, distinct), 1);
    pf_value sources = EXPRESSION(cx, "multiply(positions, cast(equal(targets, places)))", r->positions,
                                  targets, build_unsqueeze(cx, r->positions, 1));
    permute(r, build_reduction(cx, "sum", sources, 2, false));
}

/* Selects x where `flags` is 1, and y where it is 0. */
static pf_value pick(pf_ctx *cx, pf_value flags, pf_value x, pf_value y)
{
    return EXPRESSION(cx, "add(multiply(flags, subtract(x, y)), y)", flags, x, y);
}

/* Swaps the start of each active run with the median of its second, middle and last elements. */
static void place_pivots(rows *r, pf_value active)
{
    pf_ctx *cx = r->cx;
    pf_value a = build_binary(cx, "add", r->low, active);
    pf_value b = EXPRESSION(cx, "floor_divide(add(low, high), 2)", r->low, r->high);
    pf_value c = EXPRESSION(cx, "subtract(high, 1)", r->high), keys[3];
    for (int i = 0; i < 3; i++)
        keys[i] = at(r, r->keys, (pf_value[]){a, b, c}[i]);
    pf_value takes_b = EXPRESSION(cx, "cast(equal(cast(less_than(a, b)), cast(less_than(b, c))))", keys[0],
                                  keys[1], keys[2]);
    pf_value takes_c = EXPRESSION(cx, "cast(equal(cast(less_than(a, b)), cast(less_than(a, c))))", keys[0],
                                  keys[1], keys[2]);
    pf_value median = pick(cx, takes_b, b, pick(cx, takes_c, c, a));
    permute(r, EXPRESSION(cx,
                          "add(position, multiply(multiply(active, subtract(median, low)), "
                          "subtract(cast(equal(position, low)), cast(equal(position, median)))))",
                          r->positions, active, median, r->low));
}

/* Hoare's partition of every active run at once. The scan from the left stops at keys that are not below the
 * pivot, that from the right at keys that are not above it, and their nth stops swap until the scans meet. */
static void partition(rows *r, pf_value active)
{
    pf_ctx *cx = r->cx;
    place_pivots(r, active);
    pf_value pivots = at(r, r->keys, r->low), last = EXPRESSION(cx, "subtract(high, 1)", r->high);
    pf_value scanned =
        EXPRESSION(cx, "multiply(active, cast(greater_than(position, low)))", active, r->positions, r->low);
    pf_value left =
        EXPRESSION(cx, "multiply(scanned, cast(greater_equal(key, pivot)))", scanned, r->keys, pivots);
    pf_value right =
        EXPRESSION(cx, "multiply(scanned, cast(less_equal(key, pivot)))", scanned, r->keys, pivots);
    pf_value lefts = build_cumsum(cx, left, 1), rights = build_cumsum(cx, right, 1);
    pf_value lefts_at_start = at(r, lefts, r->low), rights_at_end = at(r, rights, last);
    pf_value lefts_before =
        EXPRESSION(cx, "subtract(subtract(lefts, left), start)", lefts, left, lefts_at_start);
    pf_value rights_after = build_binary(cx, "subtract", rights_at_end, rights);
    pf_value goes_right =
        EXPRESSION(cx, "multiply(left, cast(less_than(before, after)))", left, lefts_before, rights_after);
    pf_value goes_left =
        EXPRESSION(cx, "multiply(right, cast(less_than(after, before)))", right, rights_after, lefts_before);
    pf_value from_right = count_below(cx, rights, build_binary(cx, "subtract", rights_at_end, lefts_before));
    pf_value from_left =
        count_below(cx, lefts, EXPRESSION(cx, "add(add(start, after), 1)", lefts_at_start, rights_after));
    permute(r, pick(cx, goes_right, from_right, pick(cx, goes_left, from_left, r->positions)));

    /* The run is cut where the scan from the left stops last. */
    pf_value stops =
        EXPRESSION(cx, "maximum(subtract(left, goes_right), goes_left)", left, goes_right, goes_left);
    stops = build_cumsum(cx, stops, 1);
    pf_value cut = count_below(cx, stops, EXPRESSION(cx, "add(stops, 1)", at(r, stops, r->low)));
    pf_value upper =
        EXPRESSION(cx, "multiply(active, cast(greater_equal(position, cut)))", active, r->positions, cut);
    r->low = pick(cx, upper, cut, r->low);
    r->high = pick(cx, build_binary(cx, "subtract", active, upper), cut, r->high);
}

/* Gives 1 for the positions in the same run as `place`, and 0 for the others. */
static pf_value run_around(const rows *r, pf_value place)
{
    return EXPRESSION(r->cx, "cast(logical_and(less_equal(low, place), less_than(place, high)))", r->low,
                      place, r->high);
}

/* Partitions the first `length` elements of each row until all runs are short, or only the run around `place`
 * if that is given. It stops after the number of rounds at which std::sort turns to a heap, which only
 * adversarial rows reach. */
static void partition_runs(rows *r, pf_value length, int64_t most, pf_value place)
{
    pf_ctx *cx = r->cx;
    int64_t shortest = place.id ? LONGEST_INSERTION_SELECT : LONGEST_INSERTION_SORT;
    pf_value outside = EXPRESSION(cx, "cast(greater_equal(position, length))", r->positions, length);
    r->low = build_expand_like(cx, build_binary(cx, "multiply", outside, r->positions), r->keys);
    r->high = build_expand_like(
        cx, pick(cx, outside, EXPRESSION(cx, "add(position, 1)", r->positions), length), r->keys);
    for (int64_t round = 0; most - round > shortest && most >> (round / 2 + 1) && !pf_check(cx); round++) {
        pf_value active = EXPRESSION(cx, "cast(greater_than(subtract(high, low), shortest))", r->high, r->low,
                                     build_number(cx, shortest));
        partition(r, place.id ? build_binary(cx, "multiply", active, run_around(r, place)) : active);
    }
}

/* Reorders each row as std::nth_element does, followed by std::sort of the selected elements if the op sorts
 * them. */
static void select_first(rows *r, pf_op op, const sorting *sort, pf_value wanted)
{
    pf_ctx *cx = r->cx;
    pf_value length = build_number(cx, sort->length), place = EXPRESSION(cx, "subtract(wanted, 1)", wanted);
    partition_runs(r, length, sort->length, place);
    pf_value beyond =
        EXPRESSION(cx, "subtract(multiply(cast(greater_than(position, place)), add(length, 1)), 1)",
                   r->positions, place, length);
    sort_stably(r, pick(cx, run_around(r, place), r->keys, beyond));
    if (pf_attr_of(cx, op, "sorted").integer) {
        partition_runs(r, place, (sort->wanted < 0 ? sort->length : sort->wanted) - 1, (pf_value){0});
        sort_stably(r, r->keys);
    }
}

static bool sort_by_counting(pf_ctx *cx, pf_op op, pf_value *results)
{
    sorting sort = sorting_of(cx, op);
    int last = pf_operand_type(cx, op, 0).rank - 1;
    pf_value moved = build_move_axis(cx, pf_operand(cx, op, 0), sort.axis, last),
             x = build_merge_axes(cx, moved, 0, last);
    bool may_use_heap = (sort.ties == TIES_OPEN && pf_op_is(cx, op, "topk_v1")) ||
                        (sort.ties == TIES_BY_PARTITION && sort.wanted < 0 && sort.length > 64);
    if (sort.ties == TIES_BY_HEAP || may_use_heap || (sort.ties == TIES_OPEN && sort.unsorted) ||
        !is_affordable(cx, build_unsqueeze(cx, x, 1), build_unsqueeze(cx, x, 2)))
        return false;
    bool sorts_all = pf_op_is(cx, op, "argsort");
    pf_value wanted = build_wanted(cx, op, &sort);
    rows r = {cx, .keys = build_sort_keys(cx, x, sort.descending)};
    r.positions = build_positions(cx, build_size(cx, x, 1));
    r.origins = build_expand_like(cx, r.positions, x);
    if (sort.ties == TIES_BY_PARTITION && sorts_all)
        partition_runs(&r, wanted, sort.length, (pf_value){0});
    if (sort.ties == TIES_BY_PARTITION && !sorts_all)
        select_first(&r, op, &sort, wanted);
    else
        sort_stably(&r, r.keys);
    pf_value origins = build_reshape_like(cx, r.origins, moved);
    origins = sorts_all ? origins : build_span(cx, origins, last, build_number(cx, 0), wanted);
    results[1] = build_move_axis(cx, origins, last, sort.axis);
    results[0] = build_take_along(cx, pf_operand(cx, op, 0), results[1], sort.axis);
    return give_sorted(cx, op, &sort, results);
}

/* topk uses a heap, as topk_v1 always does, on a row longer than 64 times k. So the row is padded with -inf,
 * which never enters the heap. */
static bool pad_for_a_heap(pf_ctx *cx, pf_op op, pf_value *results)
{
    enum { MOST_WANTED = 1024 };
    sorting sort = sorting_of(cx, op);
    pf_value x = pf_operand(cx, op, 0);
    if (sort.wanted < 1 || sort.wanted > MOST_WANTED || !pf_is_float(pf_type_of(cx, x).dtype))
        return false;
    int64_t missing = 64 * sort.wanted + 1 - (sort.length < 0 ? sort.wanted : sort.length);
    if (missing > 0)
        x = build_padded(cx, x, sort.axis, 0, missing, build_scalar_like(cx, x, -INFINITY));
    if (missing > 0 && sort.ties == TIES_BY_HEAP)
        pf_set_note(cx, x, pf_bool_attr(SHORT_ROWS_NOTE, true));
    return give_results(cx, op, build_like(cx, op, "topk", (pf_value[]){x, pf_operand(cx, op, 1)}, 2, "", 2),
                        results);
}

const rewrite SORTING_REWRITES[] = {
    {"argmax argmin", .build = find_first_extreme, .applies = has_an_axis},
    {"topk_v1 argsort kthvalue", .build = sort_by_topk, .applies = has_an_axis},
    {"topk_v1", .build = pad_for_a_heap, .applies = has_an_axis},
    {"topk topk_v1 kthvalue", .build = select_one_by_argmax, .applies = has_an_axis},
    {"topk topk_v1 argsort kthvalue", .build = sort_by_counting, .applies = has_an_axis},
    {0},
};
