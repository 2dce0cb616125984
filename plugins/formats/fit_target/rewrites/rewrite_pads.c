/* Decomposes pads into concats, slices and gathers. A negative width crops. */
#include "kit/ops/shapes.h"
#include "rewrites.h"

static bool pad_by_concats(pf_ctx *cx, pf_op op, pf_value *results)
{
    padding pads;
    bool volume = pf_op_is(cx, op, "pad3d");
    if ((volume && !pf_attr_is(cx, op, "mode", "constant")) || !padding_of(cx, op, &pads))
        return false;
    pf_value x = pf_operand(cx, op, 0);
    pf_value fill =
        volume ? build_scalar_like(cx, x, pf_attr_float(cx, op, "pad_value")) : pf_operand(cx, op, 1);
    for (int axis = 0; axis < pf_operand_type(cx, op, 0).rank; axis++)
        x = build_padded(cx, x, axis, pads.before[axis], pads.after[axis], fill);
    results[0] = x;
    return true;
}

static bool is_zero(pf_ctx *cx, pf_value number)
{
    int64_t known;
    return is_known_number(cx, number, &known) && known == 0;
}

/* Returns the formula that maps a position, which may lie outside the input, to the one that the padding mode
 * reads. */
static const char *folded_position(pf_ctx *cx, pf_op op)
{
    if (pf_attr_is(cx, op, "mode", "reflect"))
        return "minimum(abs(position), subtract(multiply(subtract(size, 1), 2), abs(position)))";
    if (pf_attr_is(cx, op, "mode", "replicate"))
        return "minimum(maximum(position, 0), subtract(size, 1))";
    return "remainder(add(position, multiply(abs(position), size)), size)";
}

/* The paddings come in pairs, from the width back to the depth. */
static bool pad_by_gathers(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0);
    for (int i = 0; i < 3; i++) {
        int axis = (has_channels_last(cx, op) ? 3 : 4) - i;
        pf_value before = build_item(cx, pf_operand(cx, op, 1), 2 * (size_t)i);
        pf_value after = build_item(cx, pf_operand(cx, op, 1), 2 * (size_t)i + 1);
        if (is_zero(cx, before) && is_zero(cx, after))
            continue;
        pf_value size = build_size(cx, x, axis);
        pf_value positions =
            build_positions(cx, EXPRESSION(cx, "add(add(size, before), after)", size, before, after));
        positions = build_binary(cx, "subtract", positions, before);
        x = pf_attr_is(cx, op, "mode", "constant")
                ? build_take_or_fill(cx, x, positions, axis, pf_attr_float(cx, op, "pad_value"))
                : build_take(cx, x, EXPRESSION(cx, folded_position(cx, op), positions, size), axis);
    }
    results[0] = x;
    return true;
}

const rewrite PAD_REWRITES[] = {
    {"pad pad3d", .build = pad_by_concats},
    {"pad3d", .build = pad_by_gathers, .applies = has_an_axis},
    {0},
};
