/* Reductions and running totals. */
#include "cpu/reference/reduce.h"
#include "lowerings.h"
#include "support/layers.h"
#include "support/reference.h"
#include "support/shapes.h"

#include <math.h>

static pf_status find_reduced_axes(pf_ctx *cx, pf_call *call)
{
    reduction_axes(cx, call->op, call->state);
    return pf_check(cx);
}

/* The input with its reduced axes last. Returns how many there are. */
static int move_reduced_axes(const pf_call *call, pfk_view *x)
{
    int moved = 0;
    *x = view_of(&call->in[0]);
    for (int axis = 0; axis < x->rank; axis++)
        if (*(const unsigned *)call->state >> axis & 1)
            *x = pfk_view_move_last(*x, axis - moved++);
    return moved;
}

static pf_status run_reduction(pf_ctx *cx, pf_call *call)
{
    (void)cx;
    pfk_view x;
    int moved = move_reduced_axes(call, &x);
    pfk_ref_reduce(*(const pfk_reduction *)call->detail, x, moved, view_of(&call->out[0]));
    return PF_OK;
}

static pf_status run_norm(pf_ctx *cx, pf_call *call)
{
    pfk_view x;
    int moved = move_reduced_axes(call, &x);
    double order = pf_op_is(cx, call->op, "p_norm") ? pf_attr_float(cx, call->op, "porder") : 2;
    pfk_ref_norm(order, x, moved, view_of(&call->out[0]));
    return pf_check(cx);
}

static pf_status run_spread(pf_ctx *cx, pf_call *call)
{
    pfk_view x, out = view_of(&call->out[0]);
    int moved = move_reduced_axes(call, &x);
    double count = (double)pfk_view_count(&x) / (double)pfk_view_count(&out);
    double factor = count / fmax(count - pf_attr_float(cx, call->op, "correction"), 0);
    pfk_ref_reduce(PFK_REDUCE_VARIANCE, x, moved, out);
    map_in_parallel(cx, "multiply", (pfk_view[]){out, view_of_number(&factor)}, 2, out);
    if (pf_op_is(cx, call->op, "std"))
        map_in_parallel(cx, "sqrt", &out, 1, out);
    return pf_check(cx);
}

static pf_status run_arg_extreme(pf_ctx *cx, pf_call *call)
{
    pfk_view x = view_of(&call->in[0]);
    if (pf_attr_bool(cx, call->op, "flatten") || x.rank == 0)
        pfk_view_merge_axes(&x, 1);
    else
        x = pfk_view_move_last(x, checked_axis(cx, pf_get_int(cx, &call->in[1], 0), x.rank));
    pfk_ref_arg_extreme(pf_op_is(cx, call->op, "argmax"), x, view_of(&call->out[0]));
    return pf_check(cx);
}

static pf_status run_scan(pf_ctx *cx, pf_call *call)
{
    pfk_view out = view_of(&call->out[0]);
    if (out.rank == 0)
        out = pfk_view_repeat(out, 0, 1);
    pfk_view x = out;
    x.data = call->in[0].data;
    int axis = scan_axis(cx, call->op, out.rank);
    pfk_ref_scan(*(const pfk_reduction *)call->detail, pf_attr_bool(cx, call->op, "exclusive"),
                 pf_attr_bool(cx, call->op, "reverse"), pfk_view_move_last(x, axis),
                 pfk_view_move_last(out, axis));
    return pf_check(cx);
}

// clang-format off
#define ALONG_AXES(name, accepted) REFERENCE(name), .accept = (accepted), .reshape = find_reduced_axes, .state_size = sizeof(unsigned)
#define REDUCTION(name, accepted, kind) {ALONG_AXES(name, accepted), .run = run_reduction, .detail = &(const pfk_reduction){kind}}
#define SCAN(name, accepted, kind) {REFERENCE(name), .accept = (accepted), .run = run_scan, .detail = &(const pfk_reduction){kind}}

static const pf_lowering LOWERINGS[] = {
    REDUCTION("sum", accept_numbers, PFK_REDUCE_SUM),
    REDUCTION("mean", accept_numbers, PFK_REDUCE_MEAN),
    REDUCTION("mean_all", accept_numbers, PFK_REDUCE_MEAN),
    REDUCTION("max", accept_numbers, PFK_REDUCE_MAX),
    REDUCTION("amax", accept_numbers, PFK_REDUCE_MAX),
    REDUCTION("min", accept_numbers, PFK_REDUCE_MIN),
    REDUCTION("amin", accept_numbers, PFK_REDUCE_MIN),
    REDUCTION("prod", accept_numbers, PFK_REDUCE_PRODUCT),
    REDUCTION("any", accept_numbers, PFK_REDUCE_ANY),
    REDUCTION("all", accept_numbers, PFK_REDUCE_ALL),
    REDUCTION("logsumexp", accept_floats, PFK_REDUCE_LOG_SUM_EXP),
    {ALONG_AXES("p_norm", accept_floats), .run = run_norm},
    {ALONG_AXES("frobenius_norm", accept_floats), .run = run_norm},
    {ALONG_AXES("std", accept_floats), .run = run_spread},
    {ALONG_AXES("var", accept_floats), .run = run_spread},
    {REFERENCE("argmax"), .accept = accept_numbers, .run = run_arg_extreme},
    {REFERENCE("argmin"), .accept = accept_numbers, .run = run_arg_extreme},
    SCAN("cumsum", accept_numbers, PFK_REDUCE_SUM),
    SCAN("cumprod", accept_numbers, PFK_REDUCE_PRODUCT),
    SCAN("logcumsumexp", accept_floats, PFK_REDUCE_LOG_SUM_EXP),
};
// clang-format on

void add_reduction_lowerings(pf_ctx *cx)
{
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
