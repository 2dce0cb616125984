/* Shape inference for the ops in ops.c. */
#ifndef OPS_MATH_INFER_H
#define OPS_MATH_INFER_H

#include <pf.h>

/* infer.c */
pf_status infer_broadcast(pf_ctx *cx, pf_op op);
/* The result is a float even where the operand is an integer. */
pf_status infer_real_function(pf_ctx *cx, pf_op op);
pf_status infer_real_part(pf_ctx *cx, pf_op op);
pf_status infer_complex(pf_ctx *cx, pf_op op);
pf_status infer_predicate(pf_ctx *cx, pf_op op);
pf_status infer_where(pf_ctx *cx, pf_op op);
pf_status infer_cast(pf_ctx *cx, pf_op op);
/* The result has the first operand's type. Each other operand holds one number. */
pf_status infer_with_scalars(pf_ctx *cx, pf_op op);
pf_status infer_closeness(pf_ctx *cx, pf_op op);
pf_status infer_equal_all(pf_ctx *cx, pf_op op);
pf_status infer_dist(pf_ctx *cx, pf_op op);
pf_status infer_reduction(pf_ctx *cx, pf_op op);
pf_status infer_arg_extreme(pf_ctx *cx, pf_op op);
pf_status infer_scan(pf_ctx *cx, pf_op op);

/* infer_products.c */
pf_status infer_matmul(pf_ctx *cx, pf_op op);
pf_status infer_dot(pf_ctx *cx, pf_op op);
pf_status infer_addmm(pf_ctx *cx, pf_op op);
pf_status infer_fc(pf_ctx *cx, pf_op op);
pf_status infer_bilinear(pf_ctx *cx, pf_op op);
pf_status infer_einsum(pf_ctx *cx, pf_op op);
pf_status infer_inverse(pf_ctx *cx, pf_op op);
pf_status infer_cross(pf_ctx *cx, pf_op op);

/* infer_signals.c */
pf_status infer_fourier(pf_ctx *cx, pf_op op);
pf_status infer_as_real(pf_ctx *cx, pf_op op);
pf_status infer_as_complex(pf_ctx *cx, pf_op op);
pf_status infer_frame(pf_ctx *cx, pf_op op);
pf_status infer_overlap_add(pf_ctx *cx, pf_op op);

/* decompose_signals.c */
void decompose_conj(pf_ctx *cx, pf_op op, pf_value *results);
void decompose_angle(pf_ctx *cx, pf_op op, pf_value *results);
void decompose_stft(pf_ctx *cx, pf_op op, pf_value *results);

#endif
