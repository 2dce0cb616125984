/* Whether a pass may change the sign of a zero. */
#ifndef PF_KIT_ZEROS_H
#define PF_KIT_ZEROS_H

#include <pf.h>

/* Whether -0.0 in place of 0.0 among a value's elements may change a number that is computed from it, as in 1
 * / x. */
bool sign_of_zero_matters(pf_ctx *cx, pf_value value);

#endif
