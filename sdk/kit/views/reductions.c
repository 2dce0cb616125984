/* Reductions and running totals. */
#include "kit/ops/layers.h"
#include "kit/views/views.h"

#include <math.h>

static pfk_reduction reduction_of(pf_ctx *cx, pf_op op)
{
    static const struct {
        const char *op;
        pfk_reduction kind;
    } KINDS[] = {{"mean", PFK_REDUCE_MEAN},
                 {"mean_all", PFK_REDUCE_MEAN},
                 {"max", PFK_REDUCE_MAX},
                 {"amax", PFK_REDUCE_MAX},
                 {"min", PFK_REDUCE_MIN},
                 {"amin", PFK_REDUCE_MIN},
                 {"prod", PFK_REDUCE_PRODUCT},
                 {"cumprod", PFK_REDUCE_PRODUCT},
                 {"any", PFK_REDUCE_ANY},
                 {"all", PFK_REDUCE_ALL},
                 {"logsumexp", PFK_REDUCE_LOG_SUM_EXP},
                 {"logcumsumexp", PFK_REDUCE_LOG_SUM_EXP}};
    for (size_t i = 0; i < PF_COUNT(KINDS); i++)
        if (pf_op_is(cx, op, KINDS[i].op))
            return KINDS[i].kind;
    return PFK_REDUCE_SUM;
}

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
    pfk_view x, out = view_of(&call->out[0]);
    int moved = move_reduced_axes(call, &x);
    RUN_KERNEL(reduce, cx, call, reduction_of(cx, call->op), x, moved, out);
    /* Paddle subtracts the largest element from all, even if it is infinite. */
    if (pf_op_is(cx, call->op, "logsumexp") && pfk_view_count(&x))
        RUN_KERNEL(map, cx, call, "nan_if_infinite", &out, 1, out);
    return pf_check(cx);
}

static pf_status run_norm(pf_ctx *cx, pf_call *call)
{
    pfk_view x;
    int moved = move_reduced_axes(call, &x);
    double order = pf_op_is(cx, call->op, "p_norm") ? pf_attr_float(cx, call->op, "porder") : 2;
    RUN_KERNEL(norm, cx, call, order, x, moved, view_of(&call->out[0]));
    return pf_check(cx);
}

static pf_status run_spread(pf_ctx *cx, pf_call *call)
{
    pfk_view x, out = view_of(&call->out[0]);
    int moved = move_reduced_axes(call, &x);
    double count = (double)pfk_view_count(&x) / (double)pfk_view_count(&out);
    double factor = count / fmax(count - pf_attr_float(cx, call->op, "correction"), 0);
    RUN_KERNEL(reduce, cx, call, PFK_REDUCE_VARIANCE, x, moved, out);
    RUN_KERNEL(map, cx, call, "multiply", (pfk_view[]){out, view_of_number(&factor)}, 2, out);
    if (pf_op_is(cx, call->op, "std"))
        RUN_KERNEL(map, cx, call, "sqrt", &out, 1, out);
    return pf_check(cx);
}

static pf_status run_arg_extreme(pf_ctx *cx, pf_call *call)
{
    pfk_view x = view_of(&call->in[0]);
    if (pf_attr_bool(cx, call->op, "flatten") || x.rank == 0)
        pfk_view_merge_axes(&x, 1);
    else
        x = pfk_view_move_last(x, checked_axis(cx, pf_get_int(cx, &call->in[1], 0), x.rank));
    RUN_KERNEL(arg_extreme, cx, call, pf_op_is(cx, call->op, "argmax"), x, view_of(&call->out[0]));
    return pf_check(cx);
}

static pf_status find_scan_axis(pf_ctx *cx, pf_call *call)
{
    *(int *)call->state = scan_axis(cx, call->op, call->out[0].type.rank ? call->out[0].type.rank : 1);
    return pf_check(cx);
}

static pf_status run_scan(pf_ctx *cx, pf_call *call)
{
    pfk_view out = view_of(&call->out[0]);
    if (out.rank == 0)
        out = pfk_view_repeat(out, 0, 1);
    pfk_view x = out;
    x.data = call->in[0].data;
    int axis = *(const int *)call->state;
    RUN_KERNEL(scan, cx, call, reduction_of(cx, call->op), pf_attr_bool(cx, call->op, "exclusive"),
               pf_attr_bool(cx, call->op, "reverse"), pfk_view_move_last(x, axis),
               pfk_view_move_last(out, axis));
    if (pf_op_is(cx, call->op, "logcumsumexp")) { /* Paddle starts from the lowest finite number */
        double lowest = lowest_finite(call->out[0].type.dtype);
        RUN_KERNEL(map, cx, call, "clip", (pfk_view[]){out, view_of_number(&lowest), out}, 3, out);
    }
    return pf_check(cx);
}

// clang-format off
#define ALONG_AXES(name, accepted) LIGHT(name), .accept = (accepted), .reshape = find_reduced_axes, .state_size = sizeof(unsigned), .on_host = 2
#define REDUCTION(name, accepted) {ALONG_AXES(name, accepted), .run = run_reduction}
#define SCAN(name, accepted) {LIGHT(name), .accept = (accepted), .reshape = find_scan_axis, .run = run_scan, .state_size = sizeof(int), .on_host = 2}

static const pf_lowering LOWERINGS[] = {
    REDUCTION("sum", accept_numbers),
    REDUCTION("mean", accept_numbers),
    REDUCTION("mean_all", accept_numbers),
    REDUCTION("max", accept_numbers),
    REDUCTION("amax", accept_numbers),
    REDUCTION("min", accept_numbers),
    REDUCTION("amin", accept_numbers),
    REDUCTION("prod", accept_numbers),
    REDUCTION("any", accept_numbers),
    REDUCTION("all", accept_numbers),
    REDUCTION("logsumexp", accept_floats),
    {ALONG_AXES("p_norm", accept_floats), .run = run_norm},
    {ALONG_AXES("frobenius_norm", accept_floats), .run = run_norm},
    {ALONG_AXES("std", accept_floats), .run = run_spread},
    {ALONG_AXES("var", accept_floats), .run = run_spread},
    {LIGHT("argmax"), .accept = accept_numbers, .run = run_arg_extreme, .on_host = 2},
    {LIGHT("argmin"), .accept = accept_numbers, .run = run_arg_extreme, .on_host = 2},
    SCAN("cumsum", accept_numbers),
    SCAN("cumprod", accept_numbers),
    SCAN("logcumsumexp", accept_floats),
};
// clang-format on

void add_reduction_lowerings(pf_ctx *cx, const view_kernels *kernels)
{
    add_view_lowerings(cx, kernels, LOWERINGS, PF_COUNT(LOWERINGS));
}
