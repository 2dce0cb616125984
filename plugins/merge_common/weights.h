/* Which equal constants are worth sharing. */
#ifndef MERGE_COMMON_WEIGHTS_H
#define MERGE_COMMON_WEIGHTS_H

#include <pf.h>

bool is_worth_sharing(pf_ctx *cx, pf_value constant);

#endif
