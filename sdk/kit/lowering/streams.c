/* Seeds the generators of random ops. */
#include "kit/lowering/streams.h"

pf_status start_stream(pf_ctx *cx, pf_call *call)
{
    const char *name = pf_name(cx, pf_result(cx, call->op, 0));
    uint64_t *state = call->state;
    for (*state = *name ? 0xCBF29CE484222325 : call->op.id; *name; name++) /* FNV-1a */
        *state = (*state ^ (unsigned char)*name) * 0x100000001B3;
    return pf_check(cx);
}

uint64_t *stream_of(pf_ctx *cx, const pf_call *call)
{
    uint64_t *state = call->state, seed = (uint64_t)pf_attr_of(cx, call->op, "seed").integer;
    *state = seed ? seed : *state;
    return state;
}
