/* Decomposes resizes into simpler resizes, or into gathers and weighted sums along each axis in turn. */
#include "common/windows.h"
#include "kit/lowering/volumes.h"
#include "kit/ops/releases.h"
#include "traits.h"
#include "windows.h"

enum { OUT_SIZE = 1, SIZE_LIST, SCALE_TENSOR };

static const char *const SIZE_ATTRS[WINDOW_RANK] = {"out_d", "out_h", "out_w"};

static bool read_window(pf_ctx *cx, pf_op op, window *shape)
{
    return has_ranked_operands(cx, op) && resize_window(cx, op, shape) == PF_OK;
}

static bool has_known_sizes(const window *shape)
{
    for (int i = 0; i < shape->rank; i++)
        if (shape->axes[i].in < 0 || shape->axes[i].out < 0)
            return false;
    return true;
}

static pf_dtype factor_dtype(pf_ctx *cx, pf_op op)
{
    return release_of(cx, op) == PADDLE_3 && has_inexact_factor(cx, op) ? PF_F64 : PF_F32;
}

/* Returns the resize's scale factor along an axis, with shape [1], or none if it has no factor. */
static pf_value build_factor(pf_ctx *cx, pf_op op, int i)
{
    pf_floats listed = pf_attr_floats(cx, op, "scale");
    pf_value given = pf_operand(cx, op, SCALE_TENSOR);
    pf_type type = pf_operand_type(cx, op, SCALE_TENSOR);
    if (pf_operand(cx, op, SIZE_LIST).id || (!given.id && !(listed.len && listed.at[0] > 0)))
        return (pf_value){0};
    if (!given.id)
        return build_flat(cx,
                          pf_constant_number(cx, factor_dtype(cx, op), listed.at[(size_t)i % listed.len]));
    int64_t item = pf_element_count(&type) > 1 ? i : 0;
    return build_cast(cx, build_slice(cx, build_flat(cx, given), 0, item, item + 1), factor_dtype(cx, op));
}

/* Whether two resizes step through the input alike along each axis. */
static bool sample_alike(pf_ctx *cx, pf_op op, const window *shape, pf_op other)
{
    window others;
    if (resize_window(cx, other, &others))
        return false;
    pfk_ref_resizing a = resizing_of(cx, op, shape), b = resizing_of(cx, other, &others);
    for (int i = 0, own = WINDOW_RANK - shape->rank; i < shape->rank; i++, own++)
        if (a.step[own] != b.step[own])
            return false;
    return true;
}

/* Turns known output sizes into attributes, unless the op's factor samples other positions than the ratio of
 * the sizes does. */
static bool resize_to_listed_sizes(pf_ctx *cx, pf_op op, pf_value *results)
{
    window shape;
    if (!read_window(cx, op, &shape) || (build_factor(cx, op, 0).id && !has_known_sizes(&shape)))
        return false;
    attr_list attrs = attrs_of(cx, op, "scale out_d out_h out_w step_from_sizes");
    for (int i = 0; i < shape.rank; i++) {
        if (shape.axes[i].out < 0)
            return false;
        PUSH(cx, attrs, pf_int_attr(SIZE_ATTRS[WINDOW_RANK - shape.rank + i], shape.axes[i].out));
    }
    results[0] =
        pf_build(cx, pf_op_name(cx, op), (pf_value[4]){pf_operand(cx, op, 0)}, 4, attrs.at, attrs.len);
    return !has_known_sizes(&shape) || sample_alike(cx, op, &shape, pf_producer(cx, results[0]));
}

static pf_value build_result_size(pf_ctx *cx, pf_op op, const window *shape, int i, pf_value in)
{
    pf_value sizes = pf_operand(cx, op, pf_operand(cx, op, SIZE_LIST).id ? SIZE_LIST : OUT_SIZE);
    if (shape->axes[i].out >= 0)
        return build_number(cx, shape->axes[i].out);
    if (sizes.id)
        return build_item(cx, sizes, (size_t)i);
    pf_value scaled = build_cast(cx, in, factor_dtype(cx, op));
    return build_cast(cx, EXPRESSION(cx, "floor(multiply(in, factor))", scaled, build_factor(cx, op, i)),
                      PF_I64);
}

/* For an output size of 1, Paddle takes the first pixel and other readers take the centre. Cropping the input
 * to that pixel makes them agree. */
static bool crop_collapsing_axes(pf_ctx *cx, pf_op op, pf_value *results)
{
    window shape;
    value_list operands = operands_of(cx, op);
    /* A cubic resize by pixels' centres blends the first two. */
    if (pf_op_is(cx, op, "bicubic_interp") && !pf_attr_bool(cx, op, "align_corners"))
        return false;
    if (!read_window(cx, op, &shape) || build_factor(cx, op, 0).id || centres_single_pixel(cx, op) ||
        strcmp(resize_collapse(cx, op), "never") == 0)
        return false;
    pf_value x = operands.at[0], starts[WINDOW_RANK], ends[WINDOW_RANK];
    int64_t axes[WINDOW_RANK];
    for (int i = 0; i < shape.rank; i++) {
        axes[i] = image_axis(&shape, i);
        pf_value in = build_size(cx, x, (int)axes[i]);
        starts[i] = build_number(cx, 0);
        ends[i] = EXPRESSION(cx, "add(multiply(subtract(in, 1), cast(greater_than(out, 1))), 1)", in,
                             build_result_size(cx, op, &shape, i, in));
    }
    pf_attr along = pf_ints_attr("axes", axes, (size_t)shape.rank);
    pf_value sliced[] = {x, build_list(cx, starts, (size_t)shape.rank), {0}};
    sliced[2] = build_list(cx, ends, (size_t)shape.rank);
    operands.at[0] = pf_build(cx, "slice", sliced, 3, &along, 1);
    pf_set_note(cx, operands.at[0], pf_bool_attr(COLLAPSED_NOTE, true));
    return give_results(cx, op, build_changed(cx, op, operands, NULL, 0), results);
}

/* Computes the float nearest to a ratio of sizes, by two steps of long division. A reader may divide by
 * multiplying with a reciprocal, and the last digit decides which pixel is nearest. */
static pf_value build_ratio(pf_ctx *cx, pf_value rest, pf_value divisor)
{
    pf_value digits[2];
    for (int i = 0; i < 2; i++) {
        digits[i] = EXPRESSION(cx, "floor(divide(multiply(rest, 256), divisor))", rest, divisor);
        rest = EXPRESSION(cx, "subtract(multiply(rest, 256), multiply(digit, divisor))", rest, digits[i],
                          divisor);
    }
    return EXPRESSION(cx,
                      "multiply(add(add(multiply(high, 256), low), divide(rest, divisor)), 1.52587890625e-5)",
                      digits[0], digits[1], rest, divisor);
}

/* Computes the source positions at run time, as resize_window() and resizing_source() do. Returns a float
 * that is 0 if the resize changes no size, and else 1. */
static pf_value build_dynamic_sources(pf_ctx *cx, pf_op op, const window *shape, pf_value *sources)
{
    pfk_ref_resizing resizing = resizing_of(cx, op, shape);
    pf_value in[WINDOW_RANK], out[WINDOW_RANK], change = build_number(cx, 0);
    for (int i = 0; i < shape->rank; i++) {
        in[i] = build_size(cx, pf_operand(cx, op, 0), image_axis(shape, i));
        out[i] = build_result_size(cx, op, shape, i, in[i]);
        change = EXPRESSION(cx, "add(abs(subtract(in, out)), change)", in[i], out[i], change);
    }
    pf_value changes = build_cast(cx, EXPRESSION(cx, "minimum(change, 1)", change), PF_F32);
    for (int i = 0; i < shape->rank; i++) {
        pf_value from = build_cast(cx, in[i], PF_F32), to = build_cast(cx, out[i], PF_F32), step;
        pf_value factor = build_factor(cx, op, i);
        bool corners = pf_attr_bool(cx, op, "align_corners");
        pf_value gaps = corners ? EXPRESSION(cx, "maximum(subtract(to, 1), 1)", to) : to;
        from = corners ? EXPRESSION(cx, "subtract(from, 1)", from) : from;
        if (!corners && factor.id && !pf_attr_bool(cx, op, "step_from_sizes"))
            step = EXPRESSION(cx, "add(multiply(changes, inverse), subtract(1, changes))", changes,
                              build_cast(cx, EXPRESSION(cx, "divide(1, factor)", factor), PF_F32));
        else
            step = resizing.sampling == PFK_SAMPLING_NEAREST ? build_ratio(cx, from, gaps)
                                                             : build_binary(cx, "divide", from, gaps);
        if (!centres_single_pixel(cx, op))
            step = EXPRESSION(cx, "multiply(step, minimum(subtract(to, 1), 1))", step, to);
        pf_dtype precision =
            resizing.sampling != PFK_SAMPLING_NEAREST && pf_operand_type(cx, op, 0).dtype == PF_F64 ? PF_F64
                                                                                                    : PF_F32;
        pf_value positions = build_cast(cx, build_positions(cx, out[i]), precision);
        sources[i] = EXPRESSION(cx,
                                !resizing.centred ? "multiply(positions, step)"
                                : resizing.sampling == PFK_SAMPLING_NEAREST
                                    ? "add(multiply(positions, step), 0.5)"
                                    : "subtract(multiply(add(positions, 0.5), step), 0.5)",
                                positions, build_cast(cx, step, precision));
        sources[i] = build_cast(cx, sources[i], PF_F32);
        if (resizing.sampling == PFK_SAMPLING_LINEAR)
            sources[i] = EXPRESSION(cx, "maximum(source, 0)", sources[i]);
    }
    return changes;
}

static void build_static_sources(pf_ctx *cx, pf_op op, const window *shape, pf_value *sources)
{
    pfk_ref_resizing resizing = resizing_of(cx, op, shape);
    for (int i = 0; i < shape->rank; i++) {
        const window_axis *axis = &shape->axes[i];
        /* Paddle blends along an unchanged axis too, which shows beside an infinity. */
        if (axis->in == axis->out && axis->step == 1 && resizing.sampling == PFK_SAMPLING_NEAREST)
            continue;
        pf_tensor listed = {pf_tensor_type(PF_F32, 1, &axis->out)};
        sources[i] = pf_new_constant(cx, &listed, false);
        for (int64_t position = 0; listed.data && position < axis->out; position++)
            ((float *)listed.data)[position] =
                resizing_source(resizing.sampling, resizing.centred, axis->step, axis->in, position);
    }
}

static pf_value build_tap(pf_ctx *cx, pf_value x, int axis, pf_value first, pf_value offset)
{
    pf_value moved = build_binary(cx, "add", first, offset);
    return build_take(
        cx, x,
        EXPRESSION(cx, "minimum(maximum(moved, 0), subtract(size, 1))", moved, build_size(cx, x, axis)),
        axis);
}

/* Keys' kernel, with a = -0.75, at a distance `d` of up to 1, and from 1 to 2. */
#define NEAR_CUBIC(d) "add(multiply(multiply(subtract(multiply(" d ", 1.25), 2.25), " d "), " d "), 1)"
#define FAR_CUBIC(d) \
    "multiply(subtract(multiply(add(multiply(subtract(" d ", 5), " d "), 8), " d "), 4), -0.75)"

/* Where `changes` is 0 Paddle copies. Every tap then reads the same pixel with an equal weight, since a
 * weight of 0 would make NaN of an infinity. */
static pf_value build_resampled(pf_ctx *cx, pfk_sampling sampling, pf_value x, int axis, pf_value sources,
                                pf_value changes)
{
    static const char *const LINEAR[] = {"subtract(1, past)", "past"};
    static const char *const CUBIC[] = {FAR_CUBIC("add(past, 1)"), NEAR_CUBIC("past"),
                                        NEAR_CUBIC("subtract(1, past)"), FAR_CUBIC("subtract(2, past)")};
    pf_value floored = build_unary(cx, "floor", sources), first = build_cast(cx, floored, PF_I64),
             total = {0};
    if (sampling == PFK_SAMPLING_NEAREST || pf_type_of(cx, x).dims[axis] == 1)
        return build_tap(cx, x, axis, first, build_number(cx, 0));
    bool cubic = sampling == PFK_SAMPLING_CUBIC;
    pf_value past = build_cast(cx, build_binary(cx, "subtract", sources, floored), dtype_of_value(cx, x));
    pf_value blends = build_cast(cx, changes, dtype_of_value(cx, x)), reach = build_cast(cx, changes, PF_I64);
    pf_value share = EXPRESSION(
        cx, cubic ? "multiply(subtract(1, blends), 0.25)" : "multiply(subtract(1, blends), 0.5)", blends);
    for (int i = 0; i < (cubic ? 4 : 2); i++) {
        pf_value weights = EXPRESSION(cx, (cubic ? CUBIC : LINEAR)[i], past);
        weights = EXPRESSION(cx, "add(multiply(weights, blends), share)", weights, blends, share);
        pf_value tap =
            build_tap(cx, x, axis, first, build_binary(cx, "multiply", build_number(cx, i - cubic), reach));
        pf_value term =
            build_binary(cx, "multiply", tap, build_along(cx, weights, axis, rank_of_value(cx, x)));
        total = i ? build_binary(cx, "add", total, term) : term;
    }
    return total;
}

static bool resize_by_gathers(pf_ctx *cx, pf_op op, pf_value *results)
{
    window shape;
    pf_value x = pf_operand(cx, op, 0), sources[WINDOW_RANK] = {{0}};
    pf_type scale = pf_operand_type(cx, op, SCALE_TENSOR);
    if (!read_window(cx, op, &shape) || (scale.dtype && pf_element_count(&scale) == PF_UNKNOWN))
        return false;
    pfk_sampling sampling = resizing_of(cx, op, &shape).sampling;
    if (sampling != PFK_SAMPLING_NEAREST && !pf_is_float(dtype_of_value(cx, x)))
        return false;
    bool known = has_known_sizes(&shape) &&
                 (!scale.dtype || pf_constant_bytes(cx, pf_operand(cx, op, SCALE_TENSOR)).at);
    pf_value changes = build_flat(cx, pf_constant_number(cx, PF_F32, 1));
    if (known)
        build_static_sources(cx, op, &shape, sources);
    else
        changes = build_dynamic_sources(cx, op, &shape, sources);
    pf_dtype dtype = dtype_of_value(cx, x);
    if (sampling != PFK_SAMPLING_NEAREST && dtype != PF_F64)
        x = build_cast(cx, x, PF_F32);
    for (int i = shape.rank; i--;)
        x = sources[i].id ? build_resampled(cx, sampling, x, image_axis(&shape, i), sources[i], changes) : x;
    results[0] = build_cast(cx, x, dtype);
    return true;
}

/* Passes the output sizes explicitly, since releases may round a factor's product differently. Their steps
 * still differ in the last digit, which only a nearest resize shows. */
static bool resize_to_computed_sizes(pf_ctx *cx, pf_op op, pf_value *results)
{
    window shape;
    value_list operands = operands_of(cx, op);
    pf_type scale = pf_operand_type(cx, op, SCALE_TENSOR);
    if (!read_window(cx, op, &shape) || !has_inexact_factor(cx, op) || operands.at[OUT_SIZE].id ||
        (scale.dtype && pf_element_count(&scale) == PF_UNKNOWN))
        return false;
    pf_value sizes[WINDOW_RANK];
    for (int i = 0; i < shape.rank; i++)
        sizes[i] =
            build_result_size(cx, op, &shape, i, build_size(cx, operands.at[0], image_axis(&shape, i)));
    operands.at[OUT_SIZE] = build_cast(cx, build_concat(cx, sizes, (size_t)shape.rank, 0), PF_I32);
    return give_results(cx, op, build_changed(cx, op, operands, NULL, 0), results);
}

#define RESIZES "nearest_interp linear_interp bilinear_interp trilinear_interp bicubic_interp"

const rewrite RESIZE_REWRITES[] = {
    {RESIZES, .build = resize_to_listed_sizes},
    {"linear_interp bilinear_interp trilinear_interp bicubic_interp", .build = crop_collapsing_axes},
    {RESIZES, .build = resize_to_computed_sizes},
    {RESIZES, .build = resize_by_gathers},
    {0},
};
