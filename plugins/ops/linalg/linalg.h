/* Shape inference and decompositions for the ops in ops.c. */
#ifndef OPS_LINALG_H
#define OPS_LINALG_H

#include <pf.h>

/* infer.c */
pf_status infer_cholesky(pf_ctx *cx, pf_op op);
pf_status infer_determinant(pf_ctx *cx, pf_op op);
pf_status infer_svd(pf_ctx *cx, pf_op op);
pf_status infer_qr(pf_ctx *cx, pf_op op);
pf_status infer_eigen(pf_ctx *cx, pf_op op);
pf_status infer_lu(pf_ctx *cx, pf_op op);
pf_status infer_lu_unpack(pf_ctx *cx, pf_op op);
pf_status infer_solve(pf_ctx *cx, pf_op op);
pf_status infer_lstsq(pf_ctx *cx, pf_op op);
/* Which of a solver's first two operands holds the coefficients. The other is the right side. */
size_t coefficients_operand(pf_ctx *cx, pf_op op);
/* Whether the right side's last axis is a vector, and not the columns of a matrix. */
bool solves_vectors(pf_ctx *cx, pf_op op);

/* decompose.c */
void decompose_matrix_power(pf_ctx *cx, pf_op op, pf_value *results);
void decompose_matrix_rank(pf_ctx *cx, pf_op op, pf_value *results);

#endif
