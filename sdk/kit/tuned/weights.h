/* Reads the constants that a lowering packs. */
#ifndef PF_KIT_TUNED_WEIGHTS_H
#define PF_KIT_TUNED_WEIGHTS_H

#include "cpu/tuned/weights.h"

#include <pf.h>

/* Whether a value is a float32 constant of this rank that is not empty and is never updated. */
bool is_packable(pf_ctx *cx, pf_value value, int rank);

/* For a fused op's `accept`: `factors` and `bias` must each be omitted, or be a
 * packable list of `channels` numbers. */
pf_status accept_layer_constants(pf_ctx *cx, pf_value factors, pf_value bias, int64_t channels);

/* A packable constant's elements, aligned; scratch. NULL for none, and on failure. */
const float *constant_floats(pf_ctx *cx, pf_value value);

/* The same, with element i multiplied by factors[i / run % their count], unless `factors` is none. */
const float *scaled_floats(pf_ctx *cx, pf_value value, pf_value factors, size_t run);

/* For the CPU's kernels to pack. `factors` and `bias` may be none. Scratch. */
pfk_weights layer_weights(pf_ctx *cx, pf_value values, pf_value factors, pf_value bias);

#endif
