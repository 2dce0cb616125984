/* Rewrites a topk that Paddle computes with a heap, as std::partial_sort does, so that ties keep their order.
 */
#include "rewrites.h"
#include "sorting.h"

/* Each row's heap is at its start. Every member is int64, with a row for each row that is sorted. */
typedef struct {
    pf_ctx *cx;
    pf_value keys;      /* of the elements in their first places; the heap has the largest on top */
    pf_value origins;   /* where each element was at first */
    pf_value positions; /* 0, 1, 2... */
} heaps;

static pf_value key_at(const heaps *h, pf_value place)
{
    return build_take_along(h->cx, h->keys, build_take_along(h->cx, h->origins, place, 1), 1);
}

static void swap_places(heaps *h, pf_value a, pf_value b)
{
    pf_value sources = EXPRESSION(h->cx,
                                  "add(position, multiply(subtract(b, a), subtract(cast(equal(position, a)), "
                                  "cast(equal(position, b)))))",
                                  h->positions, b, a);
    h->origins = build_take_along(h->cx, h->origins, sources, 1);
}

/* Swaps the element at `hole` with its larger child, the right one of equals, unless it is larger itself. A
 * row that is not `active` stays. Returns the element's new place. */
static pf_value sift_once(heaps *h, pf_value hole, pf_value count, pf_value active)
{
    pf_ctx *cx = h->cx;
    pf_value left = EXPRESSION(cx, "minimum(add(multiply(hole, 2), 1), subtract(count, 1))", hole, count);
    pf_value right = EXPRESSION(cx, "minimum(add(left, 1), subtract(count, 1))", left, count);
    pf_value keys[] = {key_at(h, left), key_at(h, right), key_at(h, hole)};
    pf_value child = EXPRESSION(cx, "add(left, multiply(subtract(right, left), cast(less_equal(a, b))))",
                                left, right, keys[0], keys[1]);
    pf_value sinks = EXPRESSION(cx,
                                "multiply(active, cast(logical_and(less_than(add(multiply(hole, 2), 1), "
                                "count), greater_equal(maximum(a, b), own))))",
                                active, hole, count, keys[0], keys[1], keys[2]);
    pf_value place = EXPRESSION(cx, "add(hole, multiply(sinks, subtract(child, hole)))", hole, sinks, child);
    swap_places(h, hole, place);
    return place;
}

/* The steps below `wanted / 2` make the heap. Each of the next offers it one more element, and each of the
 * last takes its top away. */
static void take_step(heaps *h, pf_value step, const sorting *sort)
{
    pf_ctx *cx = h->cx;
    pf_value zeros = EXPRESSION(cx, "multiply(first, 0)", build_slice(cx, h->keys, 1, 0, 1));
    pf_value wanted = build_number(cx, sort->wanted), last = build_number(cx, sort->length - 1);
    pf_value offered = EXPRESSION(cx, "add(subtract(add(zeros, step), parents), wanted)", zeros, step,
                                  build_number(cx, sort->wanted / 2), wanted);
    pf_value top = EXPRESSION(cx, "maximum(subtract(subtract(wanted, 1), offered), 0)", wanted, offered);
    pf_value count =
        EXPRESSION(cx, "subtract(wanted, maximum(subtract(offered, last), 0))", wanted, offered, last);
    pf_value makes = EXPRESSION(cx, "cast(less_than(offered, wanted))", offered, wanted);
    pf_value takes = EXPRESSION(cx, "cast(greater_than(offered, last))", offered, last);
    pf_value candidate = key_at(h, build_binary(cx, "minimum", offered, last));
    pf_value enters =
        EXPRESSION(cx, "multiply(subtract(subtract(1, makes), takes), cast(less_than(key, largest)))", makes,
                   takes, candidate, key_at(h, zeros));
    swap_places(h, zeros,
                EXPRESSION(cx, "add(multiply(enters, offered), multiply(takes, count))", enters, offered,
                           takes, count));
    pf_value active = EXPRESSION(cx, "add(add(makes, takes), enters)", makes, takes, enters);
    for (int64_t size = sort->wanted; size > 1; size /= 2)
        top = sift_once(h, top, count, active);
}

static pf_value run_steps(heaps h, pf_value first, pf_value end, const sorting *sort)
{
    pf_ctx *cx = h.cx;
    pf_value carried[] = {build_binary(cx, "less_than", first, end), first, h.origins};
    pf_op loop = pf_create(cx, "while", carried, PF_COUNT(carried), NULL, 0, 2), after = pf_next_op(cx, loop);
    pf_block body = pf_add_block(cx, loop, 2);
    for (size_t i = 0; i < 2; i++)
        pf_set_type(cx, pf_argument(cx, body, i), pf_type_of(cx, carried[1 + i]));
    pf_insert_at_end(cx, body);
    h.origins = pf_argument(cx, body, 1);
    take_step(&h, pf_argument(cx, body, 0), sort);
    pf_value next = EXPRESSION(cx, "add(step, 1)", pf_argument(cx, body, 0));
    pf_create(cx, "yield", (pf_value[]){build_binary(cx, "less_than", next, end), next, h.origins}, 3, NULL,
              0, 0);
    pf_infer(cx, loop);
    pf_insert_before(cx, after);
    return pf_result(cx, loop, 1);
}

/* The loop is slow, so it runs only if one of the wanted elements has an equal. Otherwise a stable sort gives
 * the same.
 */
static bool select_by_heap(pf_ctx *cx, pf_op op, pf_value *results)
{
    sorting sort = sorting_of(cx, op);
    if (sort.ties != TIES_BY_HEAP || sort.wanted < 2 || sort.length < sort.wanted)
        return false;
    int last = pf_operand_type(cx, op, 0).rank - 1;
    pf_value moved = build_move_axis(cx, pf_operand(cx, op, 0), sort.axis, last),
             x = build_merge_axes(cx, moved, 0, last);
    if (!is_affordable(cx, build_unsqueeze(cx, x, 1), build_unsqueeze(cx, x, 2)))
        return false;
    heaps h = {cx, build_sort_keys(cx, x, sort.descending),
               .positions = build_positions(cx, build_size(cx, x, 1))};
    pf_attr attrs[] = {pf_int_attr("axis", 1), pf_bool_attr("stable", true)};
    pf_op stable = pf_create(cx, "argsort", &h.keys, 1, attrs, PF_COUNT(attrs), 2);
    pf_infer(cx, stable);
    pf_value misplaced = build_binary(cx, "subtract", h.positions, pf_result(cx, stable, 0));
    misplaced = build_reduction(cx, "sum", build_flat(cx, build_slice(cx, misplaced, 1, 0, sort.wanted + 1)),
                                0, true);
    pf_value has_ties = EXPRESSION(cx, "minimum(misplaced, 1)", misplaced);
    pf_value end = build_number(cx, sort.wanted / 2 + sort.length - 1);
    h.origins = EXPRESSION(cx, "add(sorted, multiply(ties, subtract(position, sorted)))",
                           pf_result(cx, stable, 1), has_ties, h.positions);
    pf_value origins =
        run_steps(h, EXPRESSION(cx, "multiply(end, subtract(1, ties))", end, has_ties), end, &sort);
    origins = build_slice(cx, build_reshape_like(cx, origins, moved), last, 0, sort.wanted);
    results[1] = build_move_axis(cx, origins, last, sort.axis);
    results[0] = build_take_along(cx, pf_operand(cx, op, 0), results[1], sort.axis);
    return give_sorted(cx, op, &sort, results);
}

const rewrite HEAP_REWRITES[] = {
    {"topk topk_v1 kthvalue", .build = select_by_heap, .applies = has_an_axis},
    {0},
};
