/* Tests for constants, and constant folding. */
#ifndef PF_KIT_CONSTANTS_H
#define PF_KIT_CONSTANTS_H

#include <pf.h>

/* Whether a value is a constant whose elements are loaded and never change. A weight that an opaque op
 * returns under the same name is being updated, as by an optimiser, so it does not count. */
bool is_immutable(pf_ctx *cx, pf_value value);
/* Whether every element of a value is known to equal `number`. */
bool is_filled_with(pf_ctx *cx, pf_value value, double number);
/* Replaces an op on constants by what it computes. Skips where that cannot be done, or would add more than
 * `max_growth` bytes to the model. */
pf_status fold_op(pf_ctx *cx, pf_op op, int64_t max_growth);

#endif
