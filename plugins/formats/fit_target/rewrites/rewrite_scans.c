/* Decomposes scans, searches and comparisons of whole tensors into elementwise ops and plain reductions. */
#include "kit/ops/layers.h"
#include "rewrites.h"

#include <math.h>

#define LOG_ADD_EXP                                                                                         \
    "where(equal(x, y), add(x, 0.6931471805599453), add(maximum(x, y), log1p(exp(multiply(abs(subtract(x, " \
    "y)), -1)))))"

/* Hillis and Steele's scan, in which each round doubles the run that an element has combined. */
static bool scan_by_doubling(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0);
    if (pf_attr_of(cx, op, "flatten").integer)
        return false;
    int axis = scan_axis(cx, op, rank_of_value(cx, x));
    int64_t length = axis == PF_UNKNOWN ? PF_UNKNOWN : pf_type_of(cx, x).dims[axis];
    if (length < 0)
        return false;
    bool logarithms = pf_op_is(cx, op, "logcumsumexp"), products = pf_op_is(cx, op, "cumprod");
    pf_value identity = build_scalar_like(cx, x, logarithms ? -INFINITY : products ? 1.0 : 0.0);
    int64_t direction = pf_attr_bool(cx, op, "reverse") ? -1 : 1;
    for (int64_t run = 1; run < length; run *= 2)
        x = EXPRESSION(cx,
                       logarithms ? LOG_ADD_EXP
                       : products ? "multiply(x, y)"
                                  : "add(x, y)",
                       x, build_padded(cx, x, axis, direction * run, -direction * run, identity));
    x = pf_attr_bool(cx, op, "exclusive") ? build_padded(cx, x, axis, direction, -direction, identity) : x;
    results[0] = logarithms ? build_binary(cx, "maximum",
                                           build_scalar_like(cx, x, lowest_finite(dtype_of_value(cx, x))), x)
                            : x;
    return true;
}

/* Reduces integers along one axis by a scan or a topk, for readers whose reductions lose digits by computing
 * in floats. */
static pf_value build_integer_reduction(pf_ctx *cx, pf_op op, pf_value x, int axis)
{
    bool sums = pf_op_is(cx, op, "sum");
    if (!sums && !pf_op_is(cx, op, "prod")) {
        pf_attr attrs[] = {pf_int_attr("axis", axis), pf_bool_attr("largest", pf_op_is(cx, op, "max"))};
        pf_op top = pf_create(cx, "topk", (pf_value[]){x, pf_constant_number(cx, PF_I32, 1)}, 2, attrs, 2, 2);
        pf_infer(cx, top);
        return pf_result(cx, top, 0);
    }
    if (pf_type_of(cx, x).dims[axis] < 1)
        x = build_padded(cx, x, axis, 1, 0, build_scalar_like(cx, x, !sums));
    pf_attr along = pf_int_attr("axis", axis);
    return build_slice(cx, sums ? build_cumsum(cx, x, axis) : pf_build(cx, "cumprod", &x, 1, &along, 1), axis,
                       -1, INT32_MAX);
}

static bool reduce_integers_exactly(pf_ctx *cx, pf_op op, pf_value *results)
{
    unsigned axes;
    pf_dtype dtype = dtype_of_value(cx, pf_result(cx, op, 0));
    if ((dtype != PF_I32 && dtype != PF_I64) || !reduction_axes(cx, op, &axes))
        return false;
    pf_value x = build_cast(cx, pf_operand(cx, op, 0), dtype);
    for (int axis = rank_of_value(cx, x); axis-- > 0;)
        x = axes >> axis & 1 ? build_integer_reduction(cx, op, x, axis) : x;
    /* The axes go last, since squeezing a dynamic one leaves the rank unknown. */
    for (int axis = rank_of_value(cx, x); axis-- > 0 && !pf_attr_bool(cx, op, "keepdim");)
        x = axes >> axis & 1 ? build_squeeze(cx, x, axis) : x;
    results[0] = x;
    return true;
}

/* The softmax of one element is 1, or NaN if the element is not finite. */
static bool decompose_softmax_of_one(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0);
    results[0] = EXPRESSION(cx, "divide(cast(isfinite(x)), cast(isfinite(x)))", x);
    return pf_type_of(cx, x).dims[axis_attr(cx, op)] == 1;
}

static bool decompose_dist(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value difference =
        build_flat(cx, build_binary(cx, "subtract", pf_operand(cx, op, 0), pf_operand(cx, op, 1)));
    pf_attr attrs[] = {pf_float_attr("porder", pf_attr_float(cx, op, "p")), pf_int_attr("axis", 0),
                       pf_bool_attr("keepdim", true)};
    results[0] = build_reshape_like(cx, pf_build(cx, "p_norm", &difference, 1, attrs, PF_COUNT(attrs)),
                                    pf_result(cx, op, 0));
    return true;
}

static bool compare_all_elements(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_type x = pf_operand_type(cx, op, 0), y = pf_operand_type(cx, op, 1);
    bool close = pf_op_is(cx, op, "allclose");
    if (!close && (pf_element_count(&x) == PF_UNKNOWN || x.rank != y.rank ||
                   memcmp(x.dims, y.dims, (size_t)x.rank * sizeof *x.dims) != 0))
        return false;
    value_list operands = operands_of(cx, op);
    pf_op each = build_like(cx, op, close ? "isclose" : "equal", operands.at, operands.len, "", 1);
    results[0] = build_reshape_like(cx, build_unary(cx, "all", build_flat(cx, pf_result(cx, each, 0))),
                                    pf_result(cx, op, 0));
    return true;
}

/* Computes searchsorted by counting the elements below each value. As in Paddle, every element comes before a
 * NaN or an infinity. */
static bool count_elements_before(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value sorted = pf_operand(cx, op, 0), values = pf_operand(cx, op, 1);
    int last = rank_of_value(cx, values);
    if (rank_of_value(cx, sorted) > 1)
        sorted = build_unsqueeze(cx, sorted, last - 1);
    values = build_unsqueeze(cx, values, last);
    if (dtype_of_value(cx, sorted) != dtype_of_value(cx, values) || !is_affordable(cx, sorted, values))
        return false;
    pf_value before =
        build_binary(cx, pf_attr_bool(cx, op, "right") ? "less_equal" : "less_than", sorted, values);
    if (pf_is_float(dtype_of_value(cx, values)))
        before = EXPRESSION(cx, "logical_or(before, logical_not(isfinite(values)))", before, values);
    pf_value counts = build_reduction(cx, "sum", build_cast(cx, before, PF_I64), last, false);
    results[0] = build_cast(cx, counts, dtype_of_value(cx, pf_result(cx, op, 0)));
    return true;
}

const rewrite SCAN_REWRITES[] = {
    {"cumsum cumprod logcumsumexp", .build = scan_by_doubling, .applies = has_an_axis},
    {"sum prod max min", .build = reduce_integers_exactly, .applies = has_ranked_operands},
    {"softmax", .build = decompose_softmax_of_one, .applies = has_an_axis},
    {"dist", .build = decompose_dist, .applies = has_ranked_operands},
    {"equal_all allclose", .build = compare_all_elements, .applies = has_ranked_operands},
    {"searchsorted", .build = count_elements_before, .applies = has_an_axis},
    {0},
};
