/* The parts of expand_ops. */
#ifndef EXPAND_OPS_H
#define EXPAND_OPS_H

#include "kit/passes/composite.h"

typedef void decomposer(pf_ctx *cx, pf_op op, pf_value *results);

/* expand_ops.c: NULL for an op that has no decomposition yet. */
decomposer *decomposer_of(pf_ctx *cx, pf_op op);

/* complex.c */
bool touches_complex(pf_ctx *cx, pf_op op);
/* NULL unless the op works on complex numbers, and real ops can do that work. */
decomposer *complex_decomposer_of(pf_ctx *cx, pf_op op);

/* fallback.c */
void add_fallback(pf_ctx *cx);

#endif
