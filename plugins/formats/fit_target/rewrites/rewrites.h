/* Rewrites, which decompose an illegal op into other ops. */
#ifndef FIT_TARGET_REWRITES_H
#define FIT_TARGET_REWRITES_H

#include "kit/passes/axes.h"
#include "target.h"

/* Builds an op's replacement before it. Returns false if it does not apply, and the caller then erases what
 * it built. */
typedef bool (*builder)(pf_ctx *cx, pf_op op, pf_value *results);

typedef struct {
    const char *op;   /* the ops that it rewrites, separated by blanks */
    const char *text; /* without a builder, the formula of the one result */
    builder build;
    bool (*applies)(pf_ctx *cx, pf_op op); /* NULL: always */
    bool onnx_only; /* it builds an op of ONNX's, which any other target would only rewrite back */
} rewrite;

/* A rewrite of any op that is illegal because of a trait whose TRAIT=VALUE contains one of `traits`. */
typedef struct {
    const char *traits;
    builder build;
} generic_rewrite;

static inline pf_type result_type(pf_ctx *cx, pf_op op)
{
    return pf_type_of(cx, pf_result(cx, op, 0));
}

static inline pf_dtype result_dtype(pf_ctx *cx, pf_op op)
{
    return result_type(cx, op).dtype;
}

static inline bool on_floats(pf_ctx *cx, pf_op op)
{
    return pf_is_float(pf_operand_type(cx, op, 0).dtype);
}

/* Each table ends in a zeroed row. legalise.c sets the order in which the tables are tried. */
extern const generic_rewrite PARAMETER_REWRITES[];
extern const generic_rewrite DTYPE_REWRITES[];
extern const generic_rewrite RANK_REWRITES[];
extern const rewrite FORM_REWRITES[];
extern const rewrite OLD_FORM_REWRITES[];
extern const rewrite SHAPE_REWRITES[];
extern const rewrite EMPTY_RESHAPE_REWRITES[];
extern const rewrite TENSOR_REWRITES[];
extern const rewrite REDUCTION_REWRITES[];
extern const rewrite LAYER_REWRITES[];
extern const rewrite LOSS_REWRITES[];
extern const rewrite LAYOUT_REWRITES[];
extern const rewrite CONVOLUTION_REWRITES[];
extern const rewrite POOL_REWRITES[];
extern const rewrite RESIZE_REWRITES[];
extern const rewrite PAD_REWRITES[];
extern const rewrite WARP_REWRITES[];
extern const rewrite CHANNEL_REWRITES[];
extern const rewrite RECURRENT_REWRITES[];
extern const rewrite DECODER_REWRITES[];
extern const rewrite PRODUCT_REWRITES[];
extern const rewrite BOX_REWRITES[];
extern const rewrite BOX_POOLING_REWRITES[];
extern const rewrite PROPOSAL_REWRITES[];
extern const rewrite SELECTION_REWRITES[];
extern const rewrite SUPPRESSION_REWRITES[];
extern const rewrite QUANTISER_REWRITES[];
extern const rewrite SCATTER_REWRITES[];
extern const rewrite COPY_REWRITES[];
extern const rewrite SCAN_REWRITES[];
extern const rewrite SORTING_REWRITES[];
extern const rewrite HEAP_REWRITES[];
extern const rewrite RUN_REWRITES[];
extern const rewrite MATRIX_REWRITES[];
extern const rewrite SAMPLING_REWRITES[];
extern const rewrite FUNCTION_REWRITES[];
extern const rewrite GATHER_REWRITES[];
extern const rewrite RELEASE_REWRITES[];
extern const rewrite SCALAR_REWRITES[];
extern const rewrite ARITHMETIC_REWRITES[];

/* rewrite_old_forms.c: a builder for the older multiclass_nms ops. `counts` may be none. */
bool build_newest_nms(pf_ctx *cx, pf_op op, pf_value counts, bool with_offsets, pf_value *results);
/* Whether an array_to_tensor may concatenate elements of different sizes. */
bool joins_unequal_elements(pf_ctx *cx, pf_op op);

/* rewrite_forms.c: sets a slice's attribute `bounds` to the format's own rule, where that changes no result.
 */
bool take_formats_bounds(const target *t, pf_op op);

/* rewrite_parameters.c: adds `size` to the negative elements of an index. */
pf_value build_wrapped_index(pf_ctx *cx, pf_value index, pf_value size);

/* releases.c: whether a resize may give other sizes or pixels if its factor is applied in float than in
 * double. */
bool has_inexact_factor(pf_ctx *cx, pf_op op);

/* rewrite_ranks.c */
pf_value build_reshape_like(pf_ctx *cx, pf_value x, pf_value like);

/* rewrite_shapes.c: the number of elements in x's axes from `first` up to `end`. */
pf_value build_size_product(pf_ctx *cx, pf_value x, int first, int end);

/* copies.c */
value_list operands_of(pf_ctx *cx, pf_op op);
attr_list attrs_of(pf_ctx *cx, pf_op op, const char *less);
/* Builds the op `name` with these operands, and with the attributes of `op` except those in `less`. */
pf_op build_like(pf_ctx *cx, pf_op op, const char *name, const pf_value *operands, size_t count,
                 const char *less, size_t results);
/* Builds a copy of `op` with these operands, and with these attributes changed. */
pf_op build_changed(pf_ctx *cx, pf_op op, value_list operands, const pf_attr *changed, size_t count);
/* A weight of its own with a constant's elements. */
pf_value build_weight_copy(pf_ctx *cx, pf_value constant);
/* Copies the results of `made` to `results`. Returns true, so that a builder can end with it. */
bool give_results(pf_ctx *cx, pf_op op, pf_op made, pf_value *results);

#endif
