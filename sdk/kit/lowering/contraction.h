/* einsum as one batched matrix product, of views that have an axis for each label. */
#ifndef PF_KIT_CONTRACTION_H
#define PF_KIT_CONTRACTION_H

#include "common/view.h"
#include "kit/ops/einsum.h"

/* The place of a label in the product of [batch][rows][summed] and [batch][summed][columns]. */
typedef enum { EINSUM_BATCH, EINSUM_ROWS, EINSUM_COLUMNS, EINSUM_SUMMED, EINSUM_ROLES } einsum_role;

typedef struct {
    einsum_equation equation;
    einsum_role roles[EINSUM_LABELS];
    int64_t sizes[EINSUM_ROLES];
} contraction;

pf_status plan_contraction(pf_ctx *cx, pf_op op, contraction *plan);

/* Factor 0 or 1, with its labels in the product's order. A missing second operand is `one`, which holds 1. */
pfk_view factor_by_label(const contraction *plan, const pf_call *call, size_t operand, double *one);
pfk_view result_by_label(const contraction *plan, const pf_call *call);

#endif
