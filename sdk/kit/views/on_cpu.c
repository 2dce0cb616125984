/* The reference kernels, as view kernels. */
#include "kit/lowering/indexing.h"
#include "kit/views/views.h"

static void copy(pf_ctx *cx, const pf_call *call, pfk_view from, pfk_view to)
{
    (void)cx, (void)call;
    pfk_ref_copy(from, to);
}

static void map(pf_ctx *cx, const pf_call *call, const char *formula, const pfk_view *arguments, size_t count,
                pfk_view out)
{
    (void)call;
    map_in_parallel(cx, formula, arguments, count, out);
}

static void reduce(pf_ctx *cx, const pf_call *call, pfk_reduction reduction, pfk_view x, int reduced_axes,
                   pfk_view out)
{
    (void)cx, (void)call;
    pfk_ref_reduce(reduction, x, reduced_axes, out);
}

static void norm(pf_ctx *cx, const pf_call *call, double order, pfk_view x, int reduced_axes, pfk_view out)
{
    (void)cx, (void)call;
    pfk_ref_norm(order, x, reduced_axes, out);
}

static void arg_extreme(pf_ctx *cx, const pf_call *call, bool largest, pfk_view x, pfk_view out)
{
    (void)cx, (void)call;
    pfk_ref_arg_extreme(largest, x, out);
}

static void scan(pf_ctx *cx, const pf_call *call, pfk_reduction reduction, bool exclusive, bool reverse,
                 pfk_view x, pfk_view out)
{
    (void)cx, (void)call;
    pfk_ref_scan(reduction, exclusive, reverse, x, out);
}

static void softmax(pf_ctx *cx, const pf_call *call, bool logarithmic, pfk_view x, pfk_view out)
{
    (void)cx, (void)call;
    pfk_ref_softmax(logarithmic, x, out);
}

static void take(pf_ctx *cx, const pf_call *call, const pfk_selection *from, pfk_view out)
{
    (void)call;
    report_bad_index(cx, pfk_ref_take(from, out));
}

static void put(pf_ctx *cx, const pf_call *call, pfk_put_mode mode, pfk_view values, const pfk_selection *to,
                void *claims)
{
    (void)call, (void)claims;
    report_bad_index(cx, pfk_ref_put(mode, values, to));
}

const view_kernels CPU_VIEW_KERNELS = {"cpu",       0,    copy,    map,  reduce, norm,
                                       arg_extreme, scan, softmax, take, put,    PF_SCORE_REFERENCE};
