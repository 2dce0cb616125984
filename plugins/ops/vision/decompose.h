/* The decompositions of the ops in ops.c. */
#ifndef OPS_VISION_DECOMPOSE_H
#define OPS_VISION_DECOMPOSE_H

#include "kit/passes/composite.h"

/* antialias.c */
void decompose_antialias(pf_ctx *cx, pf_op op, pf_value *results);

/* windows.c */
void decompose_fractional_pool(pf_ctx *cx, pf_op op, pf_value *results);
void decompose_correlation(pf_ctx *cx, pf_op op, pf_value *results);

#endif
