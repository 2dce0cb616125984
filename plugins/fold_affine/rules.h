/* The patterns of fold_affine. */
#ifndef FOLD_AFFINE_RULES_H
#define FOLD_AFFINE_RULES_H

#include "kit/passes/affine.h"
#include "kit/passes/filters.h"

/* layers.c. The pattern matches a convolution, matmul or linear_v2. */
bool is_foldable(pf_ctx *cx, pf_op op, filter_layer *layer);
pf_status fold_into_layer(pf_ctx *cx, pf_op op);

/* factors.c. This matches a scale. */
pf_status move_factor_to_layer(pf_ctx *cx, pf_op op);

/* As compose_chain, and also skips where folding would change the rounding visibly. */
pf_status compose_safely(pf_ctx *cx, affine_chain *chain);

#endif
