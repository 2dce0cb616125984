/* matmul of two operands that may both change from run to run. */
#include "gemm.h"
#include "kit/lowering/dense_views.h"
#include "kit/ops/layers.h"

typedef struct {
    pfg_matmul matmul;
    pfg_method method;
} matmul_state;

static pfk_view with_batch(pfk_view matrices, const pf_type *batch)
{
    pfk_view shape = {.rank = batch->rank + 2};
    memcpy(shape.dims, batch->dims, (size_t)batch->rank * sizeof *shape.dims);
    memcpy(shape.dims + batch->rank, matrices.dims + matrices.rank - 2, 2 * sizeof *shape.dims);
    return pfk_view_broadcast(matrices, &shape);
}

pf_status choose_matmul_method(pf_ctx *cx, const pf_call *call, const pfg_matmul *matmul, pfg_method *method)
{
    const pfk_view *a = &matmul->a, *b = &matmul->b;
    int last = a->rank - 1;
    int64_t batch = 1, rows = a->dims[last - 1], columns = b->dims[last];
    for (int axis = 0; axis < last - 1; axis++)
        batch *= a->dims[axis];
    const char *question = pf_text(cx, "matmul %lld x %lld,%lld,%lld turned %d%d",
                                   (long long)size_class(batch), (long long)size_class(rows),
                                   (long long)size_class(columns), (long long)size_class(a->dims[last]),
                                   a->strides[last] > a->item_size, b->strides[last] > b->item_size);
    tuning_problem tuned = {&PFG_MATMUL,   matmul,        question,
                            pfg_extent(a), pfg_extent(b), batch * rows * columns};
    return choose_method(cx, call, &tuned, method);
}

static pf_status reshape(pf_ctx *cx, pf_call *call)
{
    matmul_state *state = call->state;
    pfk_view a = as_matrices(cx, call, 0), b = as_matrices(cx, call, 1);
    pf_type batch = broadcast_types(cx, pf_tensor_type(PF_F32, a.rank - 2, a.dims),
                                    pf_tensor_type(PF_F32, b.rank - 2, b.dims));
    state->matmul = (pfg_matmul){with_batch(a, &batch), with_batch(b, &batch)};
    choose_matmul_method(cx, call, &state->matmul, &state->method);
    call->workspace_size = state->method.workspace_size;
    return pf_check(cx);
}

static pf_status run(pf_ctx *cx, pf_call *call)
{
    const matmul_state *state = call->state;
    pfg_queue queue = queue_of(call);
    pfg_buffers buffers = {call->in[0].data, call->in[1].data, .out = call->out[0].data,
                           .workspace = call->workspace};
    PFG_MATMUL.run(&queue, libraries_of(cx, call), &state->matmul, &state->method, &buffers);
    return check_queue(cx, &queue);
}

void add_matmul(pf_ctx *cx)
{
    static const pf_lowering LOWERING = {ON_GPU("matmul", PF_SCORE_TUNED), .accept = accept_float_operands,
                                         .reshape = reshape, .run = run, .state_size = sizeof(matmul_state)};
    pf_add_lowerings(cx, &LOWERING, 1);
}
