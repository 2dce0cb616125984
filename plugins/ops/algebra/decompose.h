/* The decompositions of the ops in ops.c. */
#ifndef OPS_ALGEBRA_DECOMPOSE_H
#define OPS_ALGEBRA_DECOMPOSE_H

#include "kit/passes/composite.h"

/* products.c */
void decompose_baddbmm(pf_ctx *cx, pf_op op, pf_value *results);
void decompose_kron(pf_ctx *cx, pf_op op, pf_value *results);
void decompose_multi_dot(pf_ctx *cx, pf_op op, pf_value *results);
void decompose_scaled_matmul(pf_ctx *cx, pf_op op, pf_value *results);
void decompose_flattening_matmul(pf_ctx *cx, pf_op op, pf_value *results);
void decompose_l1_norm(pf_ctx *cx, pf_op op, pf_value *results);
void decompose_squared_l2_norm(pf_ctx *cx, pf_op op, pf_value *results);
void decompose_renorm(pf_ctx *cx, pf_op op, pf_value *results);

/* diagonals.c */
void decompose_trace(pf_ctx *cx, pf_op op, pf_value *results);
void decompose_triangle_indices(pf_ctx *cx, pf_op op, pf_value *results);
void decompose_fill(pf_ctx *cx, pf_op op, pf_value *results);
void decompose_fill_diagonal(pf_ctx *cx, pf_op op, pf_value *results);
void decompose_fill_diagonal_tensor(pf_ctx *cx, pf_op op, pf_value *results);
void decompose_logspace(pf_ctx *cx, pf_op op, pf_value *results);

/* integers.c */
void decompose_shift(pf_ctx *cx, pf_op op, pf_value *results);
void decompose_shard_index(pf_ctx *cx, pf_op op, pf_value *results);
void decompose_dequantize_abs_max(pf_ctx *cx, pf_op op, pf_value *results);
void decompose_dequantize_log(pf_ctx *cx, pf_op op, pf_value *results);

/* statistics.c */
void decompose_bincount(pf_ctx *cx, pf_op op, pf_value *results);
void decompose_histogram(pf_ctx *cx, pf_op op, pf_value *results);
void decompose_nansum(pf_ctx *cx, pf_op op, pf_value *results);
void decompose_variance(pf_ctx *cx, pf_op op, pf_value *results);
void decompose_reduce_as(pf_ctx *cx, pf_op op, pf_value *results);
void decompose_median(pf_ctx *cx, pf_op op, pf_value *results);
void decompose_accuracy(pf_ctx *cx, pf_op op, pf_value *results);

/* features.c */
void decompose_cvm(pf_ctx *cx, pf_op op, pf_value *results);
void decompose_partial(pf_ctx *cx, pf_op op, pf_value *results);
void decompose_position_encoding(pf_ctx *cx, pf_op op, pf_value *results);

#endif
