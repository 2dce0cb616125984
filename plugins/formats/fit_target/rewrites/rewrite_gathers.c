/* Decomposes ops that few readers have into gathers at computed positions. */
#include "kit/ops/layers.h"
#include "kit/ops/shapes.h"
#include "rewrites.h"

static pf_value build_rotated(pf_ctx *cx, pf_value x, int axis, int64_t by)
{
    return build_take(cx, x, pf_constant_ints(cx, (int64_t[]){by, (by + 1) % 3, (by + 2) % 3}, 3), axis);
}

static bool decompose_cross(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0), y = pf_operand(cx, op, 1);
    pf_type type = pf_type_of(cx, pf_result(cx, op, 0));
    int axis = cross_axis(cx, op, &type);
    if (axis == PF_UNKNOWN)
        return false;
    pf_value factors[] = {x, y, x, y};
    for (size_t i = 0; i < PF_COUNT(factors); i++)
        factors[i] = build_rotated(cx, factors[i], axis, i % 3 ? 2 : 1);
    results[0] = build_expression(cx, "subtract(multiply(a, b), multiply(c, d))", factors);
    return true;
}

static bool decompose_multiplex(pf_ctx *cx, pf_op op, pf_value *results)
{
    value_list operands = operands_of(cx, op);
    if (pf_check(cx))
        return false;
    pf_value index = build_cast(cx, build_flat(cx, operands.at[operands.len - 1]), PF_I64);
    pf_value rows = build_size(cx, operands.at[0], 0), own = build_positions(cx, rows);
    pf_value positions = EXPRESSION(cx, "add(multiply(abs(index), rows), own)", index, rows, own);
    results[0] = build_take(cx, build_concat(cx, operands.at, operands.len - 1, 0), positions, 0);
    return true;
}

static bool decompose_frame(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0), hop = build_number(cx, pf_attr_int(cx, op, "hop_length"));
    pf_value length = build_number(cx, pf_attr_int(cx, op, "frame_length"));
    bool first = pf_attr_int(cx, op, "axis") == 0;
    int axis = axis_attr(cx, op);
    pf_value count =
        EXPRESSION(cx, "add(divide(subtract(size, length), hop), 1)", build_size(cx, x, axis), length, hop);
    pf_value frame = build_along(cx, build_positions(cx, count), !first, 2);
    pf_value within = build_along(cx, build_positions(cx, length), first, 2);
    results[0] =
        build_take(cx, x, EXPRESSION(cx, "add(multiply(frame, hop), within)", frame, hop, within), axis);
    return true;
}

/* A NaN sorts last. Adding the last element, clipped to 0, propagates a NaN and changes nothing else. */
static bool decompose_median(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0);
    int rank = rank_of_value(cx, x), kept = rank;
    unsigned axes;
    if (!pf_is_float(dtype_of_value(cx, x)) || !reduction_axes(cx, op, &axes))
        return false;
    for (int axis = rank; axis--;)
        if (axes >> axis & 1)
            x = build_move_axis(cx, x, axis, --kept);
    x = build_merge_axes(cx, x, kept, rank);
    pf_op sort = pf_create(cx, "argsort", &x, 1, NULL, 0, 2);
    pf_infer(cx, sort);
    pf_value count = build_size(cx, x, kept), picked[3];
    const char *low = "divide(subtract(count, 1), 2)",
               *places[] = {low, pf_attr_is(cx, op, "mode", "avg") ? "divide(count, 2)" : low,
                            "subtract(count, 1)"};
    for (size_t i = 0; i < PF_COUNT(picked); i++)
        picked[i] = build_take(cx, pf_result(cx, sort, 0), EXPRESSION(cx, places[i], count), kept);
    x = build_expression(cx, "add(add(multiply(low, 0.5), multiply(high, 0.5)), clip(last, 0, 0))", picked);
    results[0] = build_squeeze(cx, x, kept);
    for (int axis = 0; axis < rank && pf_attr_bool(cx, op, "keepdim"); axis++)
        results[0] = axes >> axis & 1 ? build_unsqueeze(cx, results[0], axis) : results[0];
    return true;
}

/* Gathers along an axis that is known only at run time, by reshaping it to the middle of three axes. */
static bool gather_from_middle(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0), index = pf_operand(cx, op, 1), sizes[PF_MAX_RANK];
    int rank = rank_of_value(cx, x), drops = rank_of_value(cx, index) == 0;
    if (axis_operand(cx, op, 2, rank) != PF_UNKNOWN)
        return false;
    pf_value axis = EXPRESSION(cx, "add(axis, multiply(cast(less_than(axis, 0)), rank))",
                               build_item(cx, pf_operand(cx, op, 2), 0), build_number(cx, rank));
    static const char *const PRODUCTS[] = {
        "multiply(product, add(multiply(cast(less_than(i, axis)), subtract(size, 1)), 1))",
        "multiply(product, add(multiply(cast(equal(i, axis)), subtract(size, 1)), 1))",
        "multiply(product, add(multiply(cast(greater_than(i, axis)), subtract(size, 1)), 1))"};
    pf_value one = build_number(cx, 1), merged[] = {one, one, one};
    for (int i = 0; i < rank; i++) {
        sizes[i] = build_size(cx, x, i);
        for (size_t k = 0; k < PF_COUNT(merged); k++)
            merged[k] = EXPRESSION(cx, PRODUCTS[k], merged[k], build_number(cx, i), axis, sizes[i]);
    }
    index = build_flat(cx, index);
    const char *size = drops ? "add(own, multiply(cast(greater_equal(i, axis)), subtract(other, own)))"
                             : "add(own, multiply(cast(equal(i, axis)), subtract(other, own)))";
    for (int i = 0; i < rank - drops; i++)
        sizes[i] = EXPRESSION(cx, size, sizes[i], build_number(cx, i), axis,
                              drops ? sizes[i + 1] : build_size(cx, index, 0));
    x = build_gather(cx, build_reshape(cx, x, merged, PF_COUNT(merged)), index, 1);
    results[0] = build_reshape(cx, x, sizes, (size_t)(rank - drops));
    return true;
}

const rewrite GATHER_REWRITES[] = {
    {"gather", .build = gather_from_middle, .applies = has_an_axis},
    {"cross", .build = decompose_cross, .applies = has_an_axis},
    {"multiplex", .build = decompose_multiplex, .applies = has_an_axis},
    {"frame", .build = decompose_frame, .applies = has_an_axis},
    {"median", .build = decompose_median, .applies = has_an_axis},
    {0},
};
