/* Composite ops, which get their shape inference and their kernels from a decomposition. */
#ifndef PF_KIT_COMPOSITE_H
#define PF_KIT_COMPOSITE_H

#include "kit/passes/axes.h"

/* A row of an op table. An op of the decomposition may be sized by data, and so the composite may be. */
#define COMPOSITE_WITH(traits, name, signature, decompose, mappings)                                        \
    {                                                                                                       \
        name, signature, infer_by_decomposition, PF_OP_DATA_SIZED | PF_OP_NEEDS_RANKS | (traits), mappings, \
            NULL, decompose                                                                                 \
    }
#define COMPOSITE(...) COMPOSITE_WITH(0, __VA_ARGS__)

/* Makes a copy of `op` that is named `name`, with all the attributes of `op` that `name` has. */
pf_op build_sibling(pf_ctx *cx, pf_op op, const char *name, const pf_value *operands, size_t count,
                    size_t results);
/* Fails unless the operand's rank is in that range. Returns whether the context is still without an error. */
bool require_rank(pf_ctx *cx, pf_op op, size_t operand, int least, int most);

/* Whether the op is a composite whose `decompose` may be called now. */
bool can_decompose(pf_ctx *cx, pf_op op);
/* Builds the decomposition in a scratch graph, and gives the op its results' types. */
pf_status infer_by_decomposition(pf_ctx *cx, pf_op op);

/* What a scratch graph needs to make a copy of an op. An operand with data becomes a constant, one without a
 * dtype is omitted, and any other becomes an input. */
typedef struct {
    const char *name;
    pf_tensor *operands;
    pf_attr *attrs;
    size_t operand_count, attr_count, result_count;
} op_description;

/* Scratch. The operands have their types, and no data. */
op_description describe_op(pf_ctx *cx, pf_op op);
/* Makes the op and its operands at the insertion point. Its results have no types. */
pf_op build_described(pf_ctx *cx, const op_description *described);

/* Inference reads the elements of shapes, axes and factors. This gives data to just those. */
pf_tensor as_inference_sees(pf_ctx *cx, pf_value value);
/* Makes an input of the current graph, or a constant if the tensor has data. */
pf_value build_source(pf_ctx *cx, const pf_tensor *tensor);
/* A value's type, in a form that outlives its graph. Scratch. */
pf_type detached_type(pf_ctx *cx, pf_value value);

#endif
