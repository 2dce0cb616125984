/* Cross products and inverses, which models use on coordinates and their transforms. */
#include "cpu/reference/inverse.h"
#include "kit/lowering/dense_views.h"
#include "kit/ops/layers.h"
#include "lowerings.h"

static pf_status run_cross(pf_ctx *cx, pf_call *call)
{
    int axis = cross_axis(cx, call->op, &call->in[0].type);
    if (pf_check(cx))
        return PF_FAILED;
    pfk_view x = view_around_axis(&call->in[0], axis), y = view_around_axis(&call->in[1], axis),
             out = view_around_axis(&call->out[0], axis);
    for (int64_t i = 0; i < 3; i++) {
        pfk_view factors[] = {pfk_view_narrow(x, 1, (i + 1) % 3, 1), pfk_view_narrow(y, 1, (i + 2) % 3, 1),
                              pfk_view_narrow(x, 1, (i + 2) % 3, 1), pfk_view_narrow(y, 1, (i + 1) % 3, 1)};
        map_in_parallel(cx, "difference_of_products", factors, PF_COUNT(factors),
                        pfk_view_narrow(out, 1, i, 1));
    }
    return pf_check(cx);
}

static int64_t matrix_size(const pf_call *call)
{
    return pf_element_count(&call->in[0].type) ? call->in[0].type.dims[call->in[0].type.rank - 1] : 0;
}

static pf_status size_inverse(pf_ctx *cx, pf_call *call)
{
    return reserve_numbers(cx, call, 2 * matrix_size(call) * matrix_size(call));
}

static pf_status run_inverse(pf_ctx *cx, pf_call *call)
{
    int64_t size = matrix_size(call);
    int rank = call->in[0].type.rank;
    pfk_view x = view_around_axis(&call->in[0], rank - 2), out = view_around_axis(&call->out[0], rank - 2);
    pfk_view rows = pfk_view_doubles(call->workspace, 3, (int64_t[]){1, size, 2 * size});
    for (int64_t i = 0; size && i < x.dims[0]; i++) {
        pfk_ref_copy(pfk_view_narrow(x, 0, i, 1), pfk_view_narrow(rows, 2, 0, size));
        if (!pfk_ref_invert(call->workspace, size))
            return pf_fail(cx, "matrix %lld is singular", (long long)i);
        pfk_ref_copy(pfk_view_narrow(rows, 2, size, size), pfk_view_narrow(out, 0, i, 1));
    }
    return pf_check(cx);
}

void add_geometry_lowerings(pf_ctx *cx)
{
    static const pf_lowering LOWERINGS[] = {
        {REFERENCE("cross"), .accept = accept_numbers, .run = run_cross},
        {REFERENCE("inverse"), .accept = accept_floats, .reshape = size_inverse, .run = run_inverse},
    };
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
