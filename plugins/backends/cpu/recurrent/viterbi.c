/* viterbi_decode of float32. */
#include "cpu/tuned/viterbi.h"
#include "kit/lowering/reference.h"
#include "kit/tuned/lowering.h"
#include "recurrent.h"

static pf_status accept(pf_ctx *cx, pf_op op)
{
    return accept_floats_up_to(cx, op, 2) == PF_OK ? accept_numbers(cx, op) : PF_SKIPPED;
}

static pf_status reshape(pf_ctx *cx, pf_call *call)
{
    const pf_type *emissions = &call->in[0].type;
    call->workspace_size =
        pf_element_count(emissions) ? pfk_viterbi_workspace_size(emissions->dims[1], emissions->dims[2]) : 0;
    return pf_check(cx);
}

static pf_status run(pf_ctx *cx, pf_call *call)
{
    const int64_t *dims = call->in[0].type.dims;
    int64_t longest = checked_longest(cx, &call->in[2], dims[1]), tags = dims[2], unused = 0;
    if (pf_check(cx) || pf_size_result(cx, call, 1, pf_tensor_type(PF_I64, 2, (int64_t[]){dims[0], longest})))
        return PF_FAILED;
    pfk_transitions transitions = {tags, call->in[1].data};
    if (pf_attr_bool(cx, call->op, "include_bos_eos_tag")) {
        transitions.start = transitions.moves + (tags - 1) * tags;
        transitions.stop = transitions.moves + (tags - 2) * tags;
    }
    /* For an empty sequence, Paddle scores the first step and adds no transition to the stop tag. */
    pfk_transitions first_step = {tags, .start = transitions.start};
    int64_t *paths = memset(call->out[1].data, 0, pf_byte_count(&call->out[1].type));
    for (int64_t i = 0; i < dims[0]; i++) {
        const float *emissions = (const float *)call->in[0].data + i * dims[1] * tags;
        int64_t length = pf_get_int(cx, &call->in[2], (size_t)i);
        ((float *)call->out[0].data)[i] =
            length    ? pfk_viterbi(call->state, &transitions, length, emissions, paths + i * longest,
                                    call->workspace)
            : dims[1] ? pfk_viterbi(call->state, &first_step, 1, emissions, &unused, call->workspace)
                      : 0;
    }
    return pf_check(cx);
}

void add_viterbi(pf_ctx *cx)
{
    static const pf_lowering LOWERING = {TUNED("viterbi_decode", pfk_cpu), .accept = accept,
                                         .create = choose_cpu, .reshape = reshape, .run = run};
    pf_add_lowerings(cx, &LOWERING, 1);
}
