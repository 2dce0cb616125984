/* Inverses of small matrices, such as coordinates' transforms. */
#include "tensor.h"

/* One thread block inverts a matrix, so LAPACK is faster for larger ones, even with the copies. */
enum { LARGEST_SIDE = 64 };

static pf_status accept(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    if (x.rank < 2 || x.dims[x.rank - 1] < 0 || x.dims[x.rank - 1] > LARGEST_SIDE)
        return pf_skip(cx, "its matrices may have more than %d rows", LARGEST_SIDE);
    return accept_floats(cx, op);
}

static pf_status reshape(pf_ctx *cx, pf_call *call)
{
    call->workspace_size = 2 * sizeof(double) * (size_t)pf_element_count(&call->in[0].type);
    return pf_check(cx);
}

static pf_status run(pf_ctx *cx, pf_call *call)
{
    pfg_queue queue = queue_of(call);
    int axis = call->in[0].type.rank - 2;
    pfg_invert(&queue, view_around_axis(&call->in[0], axis), view_around_axis(&call->out[0], axis),
               call->workspace);
    return check_queue(cx, &queue);
}

void add_inverse_lowering(pf_ctx *cx)
{
    static const pf_lowering LOWERING = {ON_GPU("inverse", PF_SCORE_LIGHT), .accept = accept,
                                         .reshape = reshape, .run = run};
    pf_add_lowerings(cx, &LOWERING, 1);
}
