/* Constants that a pass may rely on. */
#ifndef PF_KIT_CONSTANTS_H
#define PF_KIT_CONSTANTS_H

#include <pf.h>

/* Whether a value is a constant whose elements are at hand and stay as they are. A weight that an opaque op
 * takes and gives back under the same name is being updated, as by an optimiser, and does not count. */
bool is_settled(pf_ctx *cx, pf_value value);
/* Whether every element of a value is known to equal `number`. */
bool is_filled_with(pf_ctx *cx, pf_value value, double number);
/* Replaces an op on constants by what it computes. Skips where that cannot be done, or would add more than
 * `max_growth` bytes to the model. */
pf_status fold_op(pf_ctx *cx, pf_op op, int64_t max_growth);

#endif
