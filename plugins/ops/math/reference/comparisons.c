/* Reference lowerings that measure how close two tensors are. Each applies a formula to pairs of elements,
 * and most then reduce. */
#include "cpu/reference/reduce.h"
#include "kit/lowering/reference.h"
#include "kit/ops/shapes.h"
#include "lowerings.h"

#include <stdlib.h>

/* Returns the workspace, which holds a double for each pair of elements. */
static pfk_view pairs_of(pf_ctx *cx, const pf_call *call)
{
    pf_type pairs = broadcast_types(cx, call->in[0].type, call->in[1].type);
    return pfk_view_doubles(call->workspace, pairs.rank, pairs.dims);
}

static pf_status size_pairs(pf_ctx *cx, pf_call *call)
{
    pf_type pairs = broadcast_types(cx, call->in[0].type, call->in[1].type);
    return reserve_numbers(cx, call, pf_element_count(&pairs));
}

static double tolerance(pf_ctx *cx, const pf_call *call, size_t operand, const char *text_attr)
{
    return call->in[operand].type.dtype ? pf_get_float(cx, &call->in[operand], 0)
                                        : strtod(pf_attr_string(cx, call->op, text_attr), NULL);
}

static pf_status find_close(pf_ctx *cx, const pf_call *call, pfk_view verdicts)
{
    double relative = tolerance(cx, call, 2, "rtol_text"), absolute = tolerance(cx, call, 3, "atol_text");
    double equal_nan = pf_attr_bool(cx, call->op, "equal_nan");
    pfk_view arguments[] = {view_of(&call->in[0]), view_of(&call->in[1]), view_of_number(&relative),
                            view_of_number(&absolute), view_of_number(&equal_nan)};
    map_in_parallel(cx, "isclose", arguments, PF_COUNT(arguments), verdicts);
    return pf_check(cx);
}

static pf_status run_isclose(pf_ctx *cx, pf_call *call)
{
    return find_close(cx, call, view_of(&call->out[0]));
}

static pf_status run_allclose(pf_ctx *cx, pf_call *call)
{
    pfk_view verdicts = pairs_of(cx, call);
    find_close(cx, call, verdicts);
    pfk_ref_reduce(PFK_REDUCE_ALL, verdicts, verdicts.rank, view_of(&call->out[0]));
    return pf_check(cx);
}

static pf_status run_dist(pf_ctx *cx, pf_call *call)
{
    pfk_view gaps = pairs_of(cx, call);
    map_in_parallel(cx, "subtract", (pfk_view[]){view_of(&call->in[0]), view_of(&call->in[1])}, 2, gaps);
    pfk_ref_norm(pf_attr_float(cx, call->op, "p"), gaps, gaps.rank, view_of(&call->out[0]));
    return pf_check(cx);
}

static pf_status size_equal_all(pf_ctx *cx, pf_call *call)
{
    return reserve_numbers(cx, call, pf_element_count(&call->in[0].type));
}

static pf_status run_equal_all(pf_ctx *cx, pf_call *call)
{
    pfk_view x = view_of(&call->in[0]), y = view_of(&call->in[1]);
    pfk_view verdicts = pfk_view_dense(call->workspace, PFK_BOOL, 1, x.rank, x.dims);
    *(bool *)call->out[0].data = false;
    if (x.rank == y.rank && memcmp(x.dims, y.dims, (size_t)x.rank * sizeof *x.dims) == 0) {
        map_in_parallel(cx, "equal", (pfk_view[]){x, y}, 2, verdicts);
        pfk_ref_reduce(PFK_REDUCE_ALL, verdicts, verdicts.rank, view_of(&call->out[0]));
    }
    return PF_OK;
}

void add_comparison_lowerings(pf_ctx *cx)
{
    static const pf_lowering LOWERINGS[] = {
        {REFERENCE("isclose"), .accept = accept_numbers, .run = run_isclose},
        {REFERENCE("allclose"), .accept = accept_numbers, .reshape = size_pairs, .run = run_allclose},
        {REFERENCE("dist"), .accept = accept_floats, .reshape = size_pairs, .run = run_dist},
        {REFERENCE("equal_all"), .accept = accept_numbers, .reshape = size_equal_all, .run = run_equal_all},
    };
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
