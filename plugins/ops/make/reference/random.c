/* Reference lowerings for the common random ops. */
#include "kit/lowering/dense_views.h"
#include "kit/lowering/streams.h"
#include "lowerings.h"

static pf_status run_uniform(pf_ctx *cx, pf_call *call)
{
    pfk_ref_uniform(stream_of(cx, call), pf_get_float(cx, &call->in[1], 0), pf_get_float(cx, &call->in[2], 0),
                    elements_of_tensor(&call->out[0]));
    return pf_check(cx);
}

static pf_status run_gaussian(pf_ctx *cx, pf_call *call)
{
    pfk_ref_gaussian(stream_of(cx, call), pf_attr_float(cx, call->op, "mean"),
                     pf_attr_float(cx, call->op, "std"), elements_of_tensor(&call->out[0]));
    return pf_check(cx);
}

static pf_status run_randint(pf_ctx *cx, pf_call *call)
{
    pfk_ref_random_integers(stream_of(cx, call), pf_attr_int(cx, call->op, "low"),
                            pf_attr_int(cx, call->op, "high"), elements_of_tensor(&call->out[0]));
    return pf_check(cx);
}

static pf_status run_randperm(pf_ctx *cx, pf_call *call)
{
    pfk_ref_random_permutation(stream_of(cx, call), elements_of_tensor(&call->out[0]));
    return pf_check(cx);
}

static pf_status accept_training(pf_ctx *cx, pf_op op)
{
    return pf_attr_bool(cx, op, "is_test") ? pf_skip(cx, "it is in inference mode") : accept_floats(cx, op);
}

static pf_status run_dropout(pf_ctx *cx, pf_call *call)
{
    double chance = pf_get_float(cx, &call->in[2], 0);
    bool upscales = pf_attr_is(cx, call->op, "mode", "upscale_in_train");
    pfk_ref_dropout(stream_of(cx, call), chance, upscales ? 1 / (1 - chance) : 1,
                    elements_of_tensor(&call->in[0]), elements_of_tensor(&call->out[0]));
    return pf_check(cx);
}

#define RANDOM .accept = accept_numbers, STREAM

// clang-format off
static const pf_lowering LOWERINGS[] = {
    {REFERENCE("uniform"), RANDOM, .run = run_uniform},
    {REFERENCE("gaussian"), RANDOM, .run = run_gaussian},
    {REFERENCE("randint"), RANDOM, .run = run_randint},
    {REFERENCE("randperm"), RANDOM, .run = run_randperm},
    {REFERENCE("dropout"), STREAM, .accept = accept_training, .run = run_dropout},
};
// clang-format on

void add_random_lowerings(pf_ctx *cx)
{
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
