/* The generators of random ops. As in Paddle, an op with a seed draws the same numbers in every run, and an
 * op without one draws new numbers. An unseeded op's generator starts from its result's name, so a model is
 * reproducible, even after passes. */
#ifndef PF_KIT_STREAMS_H
#define PF_KIT_STREAMS_H

#include "cpu/reference/random.h"

#include <pf.h>

/* Part of a pf_lowering's initialiser. */
#define STREAM .create = start_stream, .state_size = sizeof(uint64_t)

pf_status start_stream(pf_ctx *cx, pf_call *call);
/* The generator for this run of the op. */
uint64_t *stream_of(pf_ctx *cx, const pf_call *call);

#endif
