/* Rewrites reductions and scans into simpler forms, or into other reductions. */
#include "kit/ops/shapes.h"
#include "rewrites.h"

#include <math.h>

#define PLAIN_REDUCTIONS "sum mean max min prod all any"

typedef struct {
    pf_value x;
    int rank;
    int64_t axes[PF_MAX_RANK]; /* ascending, from the start */
    size_t count;
    bool keep;
} reduction;

static bool reduction_of(pf_ctx *cx, pf_op op, reduction *found)
{
    *found = (reduction){pf_operand(cx, op, 0), pf_operand_type(cx, op, 0).rank};
    found->keep = pf_attr_bool(cx, op, "keepdim");
    unsigned reduced = 0;
    if (found->rank == PF_UNKNOWN)
        return false;
    if (pf_attr_of(cx, op, "reduce_all").integer || pf_attr_of(cx, op, "asvector").integer) {
        reduced = ~0U;
    } else if (pf_op_is(cx, op, "p_norm")) {
        reduced = 1U << checked_axis(cx, pf_attr_int(cx, op, "axis"), found->rank);
    } else if (has_word(AXES_IN_ATTR, pf_op_name(cx, op))) {
        pf_ints axes = pf_attr_ints(cx, op, "axis");
        for (size_t i = 0; i < axes.len; i++)
            reduced |= 1U << checked_axis(cx, axes.at[i], found->rank);
        reduced = axes.len ? reduced : ~0U;
    } else if (!reduced_axes_of(cx, op, &reduced)) {
        return false;
    }
    for (int axis = 0; axis < found->rank; axis++)
        if (reduced >> axis & 1)
            found->axes[found->count++] = axis;
    return true;
}

/* Reduces x over r's axes. */
static pf_value reduce(pf_ctx *cx, const char *name, reduction r, pf_value x)
{
    return build_reduction_over(cx, name, x, (pf_ints){r.axes, r.count}, r.keep);
}

/* Reads a reduction, unless it is a `sum` whose attribute asks for another dtype than its operand's. */
static bool is_plain(pf_ctx *cx, pf_op op, reduction *r)
{
    pf_dtype told = (pf_dtype)pf_attr_of(cx, op, "dtype").integer;
    return reduction_of(cx, op, r) && (!told || told == pf_type_of(cx, r->x).dtype);
}

static bool give(pf_ctx *cx, pf_op op, pf_value made, pf_value *results)
{
    results[0] = build_cast(cx, made, pf_type_of(cx, pf_result(cx, op, 0)).dtype);
    return true;
}

static bool name_every_axis(pf_ctx *cx, pf_op op, pf_value *results)
{
    reduction r;
    if (!is_plain(cx, op, &r))
        return false;
    return give(cx, op, r.rank ? reduce(cx, pf_op_name(cx, op), r, r.x) : r.x, results);
}

/* Removes the reduced axes, unless `keepdim` is set. */
static pf_value drop_axes(pf_ctx *cx, reduction r, pf_value kept)
{
    if (r.keep || !r.count)
        return kept;
    return r.count == (size_t)r.rank
               ? build_reshape(cx, kept, NULL, 0)
               : build_binary(cx, "squeeze", kept, pf_constant_ints(cx, r.axes, r.count));
}

static bool keep_then_squeeze(pf_ctx *cx, pf_op op, pf_value *results)
{
    reduction r;
    if (!is_plain(cx, op, &r) || r.keep)
        return false;
    reduction kept = r;
    kept.keep = true;
    return give(cx, op, drop_axes(cx, r, reduce(cx, pf_op_name(cx, op), kept, r.x)), results);
}

/* Each axis is reduced as the middle one of three. */
static bool reduce_in_rank_3(pf_ctx *cx, pf_op op, pf_value *results)
{
    reduction r;
    if (!is_plain(cx, op, &r) || !r.count)
        return false;
    pf_value x = r.x, sizes[PF_MAX_RANK];
    for (size_t i = 0; i < r.count; i++) {
        int axis = (int)r.axes[i];
        pf_value three[] = {build_size_product(cx, x, 0, axis), build_size(cx, x, axis),
                            build_size_product(cx, x, axis + 1, r.rank)};
        for (int other = 0; other < r.rank; other++)
            sizes[other] = other == axis ? build_number(cx, 1) : build_size(cx, x, other);
        x = build_reduction(cx, pf_op_name(cx, op), build_reshape(cx, x, three, 3), 1, true);
        x = build_reshape(cx, x, sizes, r.rank);
    }
    return give(cx, op, drop_axes(cx, r, x), results);
}

static bool mean_as_sum(pf_ctx *cx, pf_op op, pf_value *results)
{
    reduction r;
    pf_dtype dtype = pf_operand_type(cx, op, 0).dtype;
    if (!reduction_of(cx, op, &r) || (dtype != PF_F32 && dtype != PF_F64))
        return false;
    pf_value count = build_number(cx, 1), sum = reduce(cx, "sum", r, r.x);
    for (size_t i = 0; i < r.count; i++)
        count = build_binary(cx, "multiply", build_size(cx, r.x, (int)r.axes[i]), count);
    count = build_cast(cx, count, dtype);
    results[0] =
        build_binary(cx, "divide", sum, pf_type_of(cx, sum).rank ? count : build_reshape(cx, count, NULL, 0));
    return true;
}

/* Computes `all` and `any` by counting, which unlike max is defined for no elements. A float sum of ones may
 * round, but never to zero. */
static bool logic_as_sum(pf_ctx *cx, pf_op op, pf_value *results)
{
    reduction r;
    if (!reduction_of(cx, op, &r))
        return false;
    bool all = pf_op_is(cx, op, "all");
    pf_value x = build_cast(cx, r.x, PF_BOOL);
    pf_value count =
        reduce(cx, "sum", r, build_cast(cx, all ? build_unary(cx, "logical_not", x) : x, PF_F32));
    results[0] = build_formula(cx, op, all ? "less_than(x, 0.5)" : "greater_than(x, 0.5)", &count);
    return true;
}

static bool on_wide_floats(pf_ctx *cx, pf_op op)
{
    return pf_operand_type(cx, op, 0).dtype == PF_F32 || pf_operand_type(cx, op, 0).dtype == PF_F64;
}

/* The largest element is taken out first, so that exp cannot overflow. As in Paddle, an infinite one gives
 * NaN. */
static bool decompose_logsumexp(pf_ctx *cx, pf_op op, pf_value *results)
{
    reduction r;
    if (!reduction_of(cx, op, &r))
        return false;
    reduction kept = r;
    kept.keep = true;
    pf_value most = reduce(cx, "max", kept, r.x);
    pf_value sum = reduce(cx, "sum", kept, build_unary(cx, "exp", build_binary(cx, "subtract", r.x, most)));
    results[0] = drop_axes(cx, r, build_binary(cx, "add", build_unary(cx, "log", sum), most));
    return true;
}

static bool decompose_norm(pf_ctx *cx, pf_op op, pf_value *results)
{
    reduction r;
    if (!reduction_of(cx, op, &r))
        return false;
    double p = pf_op_is(cx, op, "p_norm") ? pf_attr_float(cx, op, "porder") : 2;
    const char *term = p == 0               ? "cast(not_equal(x, 0))"
                       : p == 2             ? "multiply(x, x)"
                       : p == 1 || isinf(p) ? "abs(x)"
                                            : "elementwise_pow(abs(x), porder)";
    const char *combined = p > 0 ? "max" : "min";
    pf_value made = reduce(cx, isinf(p) ? combined : "sum", r, build_formula(cx, op, term, &r.x));
    if (p != 0 && p != 1 && !isinf(p))
        made = p == 2 ? build_unary(cx, "sqrt", made)
                      : build_binary(cx, "elementwise_pow", made, build_scalar_like(cx, made, 1 / p));
    pf_type wanted = pf_type_of(cx, pf_result(cx, op, 0));
    results[0] =
        wanted.rank == pf_type_of(cx, made).rank ? made : build_reshape_like(cx, made, pf_result(cx, op, 0));
    return wanted.rank == pf_type_of(cx, made).rank || pf_element_count(&wanted) == 1;
}

static bool flatten_first(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value operands[] = {build_flat(cx, pf_operand(cx, op, 0)), build_number(cx, 0)};
    pf_attr attrs[] = {pf_bool_attr("flatten", false), pf_int_attr("axis", 0)};
    pf_type wanted = pf_type_of(cx, pf_result(cx, op, 0));
    bool in_operand = pf_operand_count(cx, op) == 2, single = pf_element_count(&wanted) == 1;
    if (!pf_attr_bool(cx, op, "flatten") && pf_operand_type(cx, op, 0).rank != 0)
        return false;
    results[0] = pf_result(
        cx, build_changed(cx, op, (value_list){operands, 1 + in_operand}, attrs, 2 - in_operand), 0);
    results[0] = single ? build_reshape_like(cx, results[0], pf_result(cx, op, 0)) : results[0];
    return true;
}

/* Rewrites a reverse or exclusive scan as a forward, inclusive scan of the flipped and shifted operand. */
static bool scan_forward(pf_ctx *cx, pf_op op, pf_value *results)
{
    value_list operands = operands_of(cx, op);
    bool sums = pf_op_is(cx, op, "cumsum"), reverse = pf_attr_bool(cx, op, "reverse"),
         exclusive = pf_attr_bool(cx, op, "exclusive");
    int rank = pf_operand_type(cx, op, 0).rank;
    if (rank < 1 || pf_attr_of(cx, op, "flatten").integer || !(reverse || exclusive) || pf_check(cx))
        return false;
    int64_t axis = sums ? axis_operand(cx, op, 1, rank) : checked_axis(cx, pf_attr_int(cx, op, "axis"), rank);
    if (axis == PF_UNKNOWN)
        return false;
    pf_attr along = pf_ints_attr("axis", &axis, 1);
    pf_value x = reverse ? pf_build(cx, "flip", operands.at, 1, &along, 1) : operands.at[0];
    if (exclusive) {
        pf_value first =
            build_full_like(cx, build_slice(cx, x, (int)axis, 0, 1), pf_type_of(cx, x).dtype, !sums);
        x = build_slice(cx, build_concat(cx, (pf_value[]){first, x}, 2, (int)axis), (int)axis, 0, -1);
    }
    operands.at[0] = x;
    x = pf_result(
        cx, build_like(cx, op, pf_op_name(cx, op), operands.at, operands.len, "reverse exclusive", 1), 0);
    results[0] = reverse ? pf_build(cx, "flip", &x, 1, &along, 1) : x;
    return true;
}

const rewrite REDUCTION_REWRITES[] = {
    {PLAIN_REDUCTIONS " amax amin logsumexp", .build = name_every_axis},
    {PLAIN_REDUCTIONS, .build = keep_then_squeeze},
    {PLAIN_REDUCTIONS, .build = reduce_in_rank_3},
    {"mean", .build = mean_as_sum},
    {"all any", .build = logic_as_sum},
    {"logsumexp", .build = decompose_logsumexp, .applies = on_wide_floats},
    {"p_norm frobenius_norm", .build = decompose_norm, .applies = on_wide_floats},
    {"argmax argmin cumsum logcumsumexp", .build = flatten_first},
    {"cumsum cumprod", .build = scan_forward},
    {0},
};
