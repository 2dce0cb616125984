/* Comparisons of float32, int32 and int64. */
#include "cpu/tuned/compare.h"
#include "elementwise.h"
#include "kit/tuned/lowering.h"

typedef struct {
    pfk_cpu cpu;
    pfk_broadcast shapes;
} comparison_state;

static pf_status accept(pf_ctx *cx, pf_op op)
{
    pf_dtype dtype = pf_operand_type(cx, op, 0).dtype;
    if (dtype != pf_operand_type(cx, op, 1).dtype || (dtype != PF_F32 && dtype != PF_I32 && dtype != PF_I64))
        return pf_skip(cx, "its operands are not both float32, int32 or int64");
    return PF_OK;
}

static pf_status reshape(pf_ctx *cx, pf_call *call)
{
    (void)cx;
    ((comparison_state *)call->state)->shapes = broadcast_of(&call->in[0].type, &call->in[1].type);
    return PF_OK;
}

static pf_status run(pf_ctx *cx, pf_call *call)
{
    (void)cx;
    const comparison_state *state = call->state;
    pfk_compare(&state->cpu, *(const unsigned *)call->detail, (pfk_dtype)call->in[0].type.dtype,
                &state->shapes, call->in[0].data, call->in[1].data, call->out[0].data);
    return PF_OK;
}

// clang-format off
#define COMPARISON(name, outcomes) \
    {TUNED(name, comparison_state), .accept = accept, .create = choose_cpu, .reshape = reshape, .run = run, \
     .detail = &(const unsigned){outcomes}}

static const pf_lowering LOWERINGS[] = {
    COMPARISON("equal", PFK_EQUAL),
    COMPARISON("not_equal", PFK_LESS | PFK_GREATER | PFK_UNORDERED),
    COMPARISON("less_than", PFK_LESS),
    COMPARISON("less_equal", PFK_LESS | PFK_EQUAL),
    COMPARISON("greater_than", PFK_GREATER),
    COMPARISON("greater_equal", PFK_GREATER | PFK_EQUAL),
};
// clang-format on

void add_comparisons(pf_ctx *cx)
{
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
