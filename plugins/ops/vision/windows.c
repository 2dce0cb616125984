/* Decomposes fractional pooling and correlation into gathers of their windows. */
#include "decompose.h"
#include "kit/base/containers.h"
#include "kit/ops/layers.h"

/* The positions in each window along one axis, as a matrix. A short window repeats its last. Graham's method
 * spaces the windows by a fraction, and shifts them all by `u`. */
static pf_value build_windows(pf_ctx *cx, pf_value size, int64_t count, int64_t kernel, pf_value u)
{
    pf_value in = build_cast(cx, size, PF_F32), out = build_scalar_like(cx, in, (double)count);
    pf_value length = build_scalar_like(cx, in, (double)kernel);
    pf_value alpha =
        kernel ? EXPRESSION(cx, "divide(subtract(in, kernel), maximum(subtract(out, 1), 1))", in, length, out)
               : build_binary(cx, "divide", in, out);
    if (!kernel)
        u = EXPRESSION(cx,
                       "multiply(u, minimum(subtract(divide(add(base, 2), alpha), 1), "
                       "subtract(divide(subtract(add(in, 1), base), alpha), subtract(out, 1))))",
                       u, build_unary(cx, "floor", alpha), alpha, in, out);
    pf_value steps =
        build_cast(cx, build_unsqueeze(cx, build_positions(cx, build_number(cx, count + 1)), 1), PF_F32);
    pf_value edges = EXPRESSION(
        cx, "subtract(floor(multiply(add(step, u), alpha)), floor(multiply(u, alpha)))", steps, u, alpha);
    pf_value starts = build_slice(cx, edges, 0, 0, count);
    pf_value ends = build_binary(
        cx, "minimum",
        kernel ? build_binary(cx, "add", starts, length) : build_slice(cx, edges, 0, 1, count + 1), in);
    pf_value longest = kernel ? length : EXPRESSION(cx, "add(ceil(alpha), 1)", alpha);
    pf_value taps = build_cast(cx, build_positions(cx, build_cast(cx, longest, PF_I64)), PF_F32);
    return build_cast(cx, EXPRESSION(cx, "minimum(add(start, tap), subtract(end, 1))", starts, taps, ends),
                      PF_I64);
}

/* Pools the last axis first, so that the first of equal elements in reading order is chosen. */
void decompose_fractional_pool(pf_ctx *cx, pf_op op, pf_value *results)
{
    int axes = pf_op_is(cx, op, "fractional_max_pool2d") ? 2 : 3;
    double shift = pf_attr_float(cx, op, "random_u");
    if (!(shift > 0 && shift < 1))
        pf_fail(cx, "random_u is %g, not between 0 and 1; without one, the windows are random", shift);
    if (!require_rank(cx, op, 0, 2 + axes, 2 + axes))
        return;
    pf_value x = pf_operand(cx, op, 0), places = build_number(cx, 0);
    for (int axis = 2; axis < 2 + axes; axis++)
        places = EXPRESSION(cx, "add(multiply(place, size), position)", places, build_size(cx, x, axis),
                            build_positions_along(cx, x, axis));
    places = build_expand_like(cx, places, x);
    for (int axis = 2 + axes; axis-- > 2 && !pf_check(cx);) {
        int64_t count = attr_item_within(cx, op, "output_size", axes, axis - 2, 1, INT32_MAX);
        int64_t kernel = attr_item_within(cx, op, "kernel_size", axes, axis - 2, 0, INT32_MAX);
        pf_value windows =
            build_windows(cx, build_size(cx, x, axis), count, kernel, pf_constant_number(cx, PF_F32, shift));
        x = build_take(cx, x, windows, axis);
        pf_value chosen =
            BUILD_WITH(cx, "argmax", ATTRS(pf_bool_attr("keepdims", true)), x, build_number(cx, axis + 1));
        places = build_squeeze(
            cx, build_take_along(cx, build_take(cx, places, windows, axis), chosen, axis + 1), axis + 1);
        x = build_reduction(cx, "max", x, axis + 1, false);
    }
    results[0] = x;
    results[1] = build_cast(cx, places, PF_I32);
}

/* The pixels of each patch along one axis, as a matrix. Those outside the image are zeros. */
static pf_value build_patch_pixels(pf_ctx *cx, pf_op op, int axis)
{
    int64_t pad = attr_within(cx, op, "pad_size", 0, INT16_MAX),
            reach = pf_attr_int(cx, op, "max_displacement");
    int64_t radius = (attr_within(cx, op, "kernel_size", 1, INT16_MAX) - 1) / 2;
    pf_value stride = build_number(cx, attr_within(cx, op, "stride1", 1, INT16_MAX));
    pf_value count = EXPRESSION(cx, "add(floor_divide(add(size, margin), stride), 1)",
                                build_size(cx, pf_operand(cx, op, 0), axis),
                                build_number(cx, 2 * (pad - radius - reach) - 1), stride);
    return EXPRESSION(cx, "add(multiply(point, stride), add(tap, first))",
                      build_unsqueeze(cx, build_positions(cx, count), 1), stride,
                      build_positions(cx, build_number(cx, 2 * radius + 1)),
                      build_number(cx, reach - radius - pad));
}

/* Each channel of the result is the mean product of x's patches with y's at one displacement. */
void decompose_correlation(pf_ctx *cx, pf_op op, pf_value *results)
{
    enum { MOST_STEPS = 32 };
    int64_t step = attr_within(cx, op, "stride2", 1, INT16_MAX),
            steps = attr_within(cx, op, "max_displacement", 0, MOST_STEPS * step) / step;
    if (!require_rank(cx, op, 0, 4, 4) || !require_rank(cx, op, 1, 4, 4))
        return;
    pf_value rows = build_patch_pixels(cx, op, 2), columns = build_patch_pixels(cx, op, 3);
    pf_value x =
        build_take_or_fill(cx, build_take_or_fill(cx, pf_operand(cx, op, 0), rows, 2, 0), columns, 4, 0);
    value_list planes = {0};
    for (int64_t down = -steps; down <= steps; down++) {
        pf_value band = build_take_or_fill(
            cx, pf_operand(cx, op, 1), build_binary(cx, "add", rows, build_number(cx, down * step)), 2, 0);
        for (int64_t across = -steps; across <= steps; across++) {
            pf_value y = build_take_or_fill(
                cx, band, build_binary(cx, "add", columns, build_number(cx, across * step)), 4, 0);
            pf_value mean = build_reduction_over(cx, "mean", build_binary(cx, "multiply", x, y),
                                                 (pf_ints){(int64_t[]){1, 3, 5}, 3}, false);
            PUSH(cx, planes, build_unsqueeze(cx, mean, 1));
        }
    }
    if (!pf_check(cx))
        results[0] = build_concat(cx, planes.at, planes.len, 1);
}
