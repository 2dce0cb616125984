/* einsum as one batched matmul, between copies that put each label in its place. */
#include "gemm.h"
#include "kit/lowering/contraction.h"

enum { A, B, PRODUCT, MATRICES };

typedef struct {
    contraction plan;
    pfg_matmul matmul;
    pfg_method method;
    size_t offsets[MATRICES]; /* in the workspace */
} einsum_state;

static pfk_view matrices_of(const contraction *plan, einsum_role down, einsum_role across)
{
    return pfk_view_dense(NULL, PFK_F32, sizeof(float), 3,
                          (int64_t[]){plan->sizes[EINSUM_BATCH], plan->sizes[down], plan->sizes[across]});
}

static pf_status reshape(pf_ctx *cx, pf_call *call)
{
    einsum_state *state = call->state;
    if (plan_contraction(cx, call->op, &state->plan))
        return PF_FAILED;
    pfk_view all[MATRICES] = {matrices_of(&state->plan, EINSUM_ROWS, EINSUM_SUMMED),
                              matrices_of(&state->plan, EINSUM_SUMMED, EINSUM_COLUMNS),
                              matrices_of(&state->plan, EINSUM_ROWS, EINSUM_COLUMNS)};
    state->matmul = (pfg_matmul){all[A], all[B]};
    choose_matmul_method(cx, call, &state->matmul, &state->method);
    call->workspace_size = state->method.workspace_size;
    for (int i = 0; i < MATRICES; i++)
        state->offsets[i] = extend_workspace(call, (size_t)pfk_view_count(&all[i]) * sizeof(float));
    return pf_check(cx);
}

static pfk_view packed(const pf_call *call, int matrix, const pfk_view *like)
{
    const einsum_state *state = call->state;
    return pfk_view_dense((char *)call->workspace + state->offsets[matrix], PFK_F32, sizeof(float),
                          like->rank, like->dims);
}

static pf_status run(pf_ctx *cx, pf_call *call)
{
    const einsum_state *state = call->state;
    if (!pf_element_count(&call->out[0].type))
        return PF_OK;
    pfg_queue queue = queue_of(call);
    double one = 1;
    pfk_view a = factor_by_label(&state->plan, call, 0, &one),
             b = factor_by_label(&state->plan, call, 1, &one), out = result_by_label(&state->plan, call);
    pfk_view dense[] = {packed(call, A, &a), packed(call, B, &b), packed(call, PRODUCT, &out)};
    pfg_copy(&queue, a, dense[A]);
    pfg_copy(&queue, b, dense[B]);
    pfg_buffers buffers = {(float *)dense[A].data, (float *)dense[B].data,
                           .out = (float *)dense[PRODUCT].data, .workspace = call->workspace};
    PFG_MATMUL.run(&queue, libraries_of(cx, call), &state->matmul, &state->method, &buffers);
    pfg_copy(&queue, dense[PRODUCT], out);
    return check_queue(cx, &queue);
}

void add_einsum(pf_ctx *cx)
{
    static const pf_lowering LOWERING = {ON_GPU("einsum", PF_SCORE_TUNED), .accept = accept_float_operands,
                                         .reshape = reshape, .run = run, .state_size = sizeof(einsum_state)};
    pf_add_lowerings(cx, &LOWERING, 1);
}
