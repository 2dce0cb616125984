/* The rules of fold_shapes. Each fix returns whether it changed the graph. */
#ifndef FOLD_SHAPES_RULES_H
#define FOLD_SHAPES_RULES_H

#include "kit/passes/dataflow.h"

/* operands.c: sizes and bounds that an op takes. */
bool fix_reshape(pf_ctx *cx, pf_op op);
bool fix_expand(pf_ctx *cx, pf_op op);
bool fix_slice(pf_ctx *cx, pf_op op);
bool fix_last_index(pf_ctx *cx, pf_op op);
bool is_resize(pf_ctx *cx, pf_op op);
bool fix_resize(pf_ctx *cx, pf_op op);
bool fix_int_lists(pf_ctx *cx, pf_op op);

/* shape_only.c: ops that take a tensor only for its sizes. */
bool fix_full_like(pf_ctx *cx, pf_op op, const dataflow_facts *known);
bool fix_batch_size_like(pf_ctx *cx, pf_op op, const dataflow_facts *known);
bool fix_expand_as(pf_ctx *cx, pf_op op, const dataflow_facts *known);

#endif
