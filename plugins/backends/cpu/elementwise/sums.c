/* sum and mean of float32. */
#include "cpu/tuned/move.h"
#include "cpu/tuned/reduce.h"
#include "elementwise.h"
#include "kit/ops/layers.h"
#include "kit/tuned/lowering.h"

typedef struct {
    pfk_cpu cpu;
    size_t outer, length, inner;
    bool permutes; /* the reduced axes are apart, and are moved last in the workspace first */
    size_t shape[PF_MAX_RANK], order[PF_MAX_RANK];
} sum_state;

static pf_status accept(pf_ctx *cx, pf_op op)
{
    return pf_type_of(cx, pf_result(cx, op, 0)).dtype == PF_F32 ? accept_float_input(cx, op)
                                                                : pf_skip(cx, "its result is not float32");
}

static pf_status reshape(pf_ctx *cx, pf_call *call)
{
    sum_state *state = call->state;
    const pf_type *x = &call->in[0].type;
    unsigned reduced = 0;
    reduction_axes(cx, call->op, &reduced);
    *state = (sum_state){state->cpu, 1, 1, 1};
    size_t moved = 0;
    for (int axis = 0; axis < x->rank; axis++) {
        size_t size = state->shape[axis] = (size_t)x->dims[axis];
        if (reduced >> axis & 1) {
            state->permutes |= state->inner != 1 && size != 1;
            state->length *= size;
        } else {
            *(state->length == 1 ? &state->outer : &state->inner) *= size;
            state->order[moved++] = (size_t)axis;
        }
    }
    for (int axis = 0; axis < x->rank; axis++)
        if (reduced >> axis & 1)
            state->order[moved++] = (size_t)axis;
    if (state->permutes) {
        state->outer *= state->inner;
        state->inner = 1;
        call->workspace_size = pf_byte_count(x);
    }
    return pf_check(cx);
}

static pf_status run(pf_ctx *cx, pf_call *call)
{
    const sum_state *state = call->state;
    const float *x = call->in[0].data;
    if (result_is_empty(call))
        return PF_OK;
    if (call->workspace_size) {
        pfk_permute(&state->cpu, call->in[0].type.rank, state->shape, state->order, x, call->workspace);
        x = call->workspace;
    }
    pfk_sum(&state->cpu, state->outer, state->length, state->inner,
            pf_op_is(cx, call->op, "mean") ? (double)state->length : 1, x, call->out[0].data);
    return PF_OK;
}

void add_sums(pf_ctx *cx)
{
    static const pf_lowering LOWERINGS[] = {
        {TUNED("sum", sum_state), .accept = accept, .create = choose_cpu, .reshape = reshape, .run = run},
        {TUNED("mean", sum_state), .accept = accept, .create = choose_cpu, .reshape = reshape, .run = run},
    };
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
