/* Decomposes antialiased resizing: along each axis in turn, a pixel is a weighted sum of those under its
 * filter. */
#include "decompose.h"
#include "kit/ops/shapes.h"

#define TRIANGLE "maximum(subtract(1, distance), 0)"
/* Keys' kernel, with a = -0.5. */
#define NEAR "add(multiply(subtract(multiply(distance, 1.5), 2.5), square(distance)), 1)"
#define FAR \
    "multiply(subtract(multiply(add(multiply(subtract(distance, 5), distance), 8), distance), 4), -0.5)"
#define CUBIC "where(less_than(distance, 1), " NEAR ", where(less_than(distance, 2), " FAR ", 0))"

/* Input pixels for each output pixel. `index` counts the spatial axes. */
static pf_value build_ratio(pf_ctx *cx, pf_op op, size_t index, pf_value in, pf_value out)
{
    pf_floats factors = pf_attr_floats(cx, op, "scale");
    pf_value given = pf_operand(cx, op, 3);
    if (pf_attr_bool(cx, op, "align_corners"))
        return EXPRESSION(
            cx, "multiply(divide(subtract(in, 1), maximum(subtract(out, 1), 1)), cast(greater_than(out, 1)))",
            in, out);
    if (pf_operand(cx, op, 2).id || (!given.id && factors.len < 2))
        return build_binary(cx, "divide", in, out);
    given =
        given.id
            ? build_cast(cx, build_slice(cx, build_flat(cx, given), 0, index ? -1 : 0, index ? INT32_MAX : 1),
                         dtype_of_value(cx, in))
            : build_scalar_like(cx, in, factors.at[index]);
    return EXPRESSION(cx, "divide(1, factor)", given);
}

static pf_value build_resized(pf_ctx *cx, pf_op op, pf_value x, int axis, size_t index, pf_value size)
{
    pf_dtype dtype = dtype_of_value(cx, x);
    bool cubic = pf_attr_is(cx, op, "interp_method", "bicubic");
    pf_value in = build_cast(cx, build_size(cx, x, axis), dtype),
             ratio = build_ratio(cx, op, index, in, build_cast(cx, size, dtype));
    pf_value stretch = EXPRESSION(cx, "maximum(ratio, 1)", ratio),
             support = build_scaled(cx, stretch, cubic ? 2 : 1);
    pf_value centres =
        EXPRESSION(cx, "multiply(add(pixel, 0.5), ratio)",
                   build_cast(cx, build_unsqueeze(cx, build_positions(cx, size), 1), dtype), ratio);
    pf_value taps = build_positions(
        cx, build_cast(cx, EXPRESSION(cx, "add(multiply(ceil(support), 2), 1)", support), PF_I64));
    pf_value pixels = EXPRESSION(cx, "add(maximum(floor(add(subtract(centre, support), 0.5)), 0), tap)",
                                 centres, support, build_cast(cx, taps, dtype));
    pf_value weights = EXPRESSION(
        cx, cubic ? CUBIC : TRIANGLE,
        EXPRESSION(cx, "abs(divide(add(subtract(pixel, centre), 0.5), stretch))", pixels, centres, stretch));
    weights = EXPRESSION(cx, "multiply(weight, cast(less_than(pixel, in)))", weights, pixels, in);
    weights = EXPRESSION(cx, "divide(weight, add(total, cast(equal(total, 0))))", weights,
                         build_reduction(cx, "sum", weights, 1, true));
    for (int later = axis + 1; later < rank_of_value(cx, x); later++)
        weights = build_unsqueeze(cx, weights, 2);
    pixels = build_cast(cx, EXPRESSION(cx, "minimum(pixel, subtract(in, 1))", pixels, in), PF_I64);
    return build_reduction(cx, "sum", build_binary(cx, "multiply", build_take(cx, x, pixels, axis), weights),
                           axis + 1, false);
}

void decompose_antialias(pf_ctx *cx, pf_op op, pf_value *results)
{
    if (!pf_attr_is(cx, op, "interp_method", "bilinear") && !pf_attr_is(cx, op, "interp_method", "bicubic"))
        pf_fail(cx, "interp_method is '%s', not bilinear or bicubic",
                pf_attr_string(cx, op, "interp_method"));
    if (!require_rank(cx, op, 0, 4, 4))
        return;
    pf_value operands[4], x = pf_operand(cx, op, 0);
    for (size_t i = 0; i < PF_COUNT(operands); i++)
        operands[i] = pf_operand(cx, op, i);
    pf_value like =
        pf_result(cx, build_sibling(cx, op, "nearest_interp", operands, PF_COUNT(operands), 1), 0);
    pf_dtype dtype = dtype_of_value(cx, x);
    int height = has_channels_last(cx, op) ? 1 : 2;
    x = build_cast(cx, x, dtype == PF_F64 ? PF_F64 : PF_F32);
    for (int index = 2; index--;)
        x = build_resized(cx, op, x, height + index, (size_t)index, build_size(cx, like, height + index));
    results[0] =
        build_cast(cx, pf_is_float(dtype) ? x : EXPRESSION(cx, "floor(add(clip(x, 0, 255), 0.5))", x), dtype);
}
