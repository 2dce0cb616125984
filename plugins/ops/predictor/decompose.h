/* The decompositions of the ops in ops.c. */
#ifndef OPS_PREDICTOR_DECOMPOSE_H
#define OPS_PREDICTOR_DECOMPOSE_H

#include "kit/passes/composite.h"

/* onednn.c */
void decompose_fused_conv(pf_ctx *cx, pf_op op, pf_value *results);
void decompose_biased_conv_transpose(pf_ctx *cx, pf_op op, pf_value *results);
void decompose_fused_batch_norm(pf_ctx *cx, pf_op op, pf_value *results);
void decompose_fused_fc(pf_ctx *cx, pf_op op, pf_value *results);
void decompose_fused_matmul(pf_ctx *cx, pf_op op, pf_value *results);
void decompose_fused_arithmetic(pf_ctx *cx, pf_op op, pf_value *results);
void decompose_fused_transpose(pf_ctx *cx, pf_op op, pf_value *results);
void decompose_fused_softplus(pf_ctx *cx, pf_op op, pf_value *results);

/* layers.c */
void decompose_fusion_gru(pf_ctx *cx, pf_op op, pf_value *results);
void decompose_fusion_lstm(pf_ctx *cx, pf_op op, pf_value *results);
void decompose_sequence_conv_relu(pf_ctx *cx, pf_op op, pf_value *results);
void decompose_repeated_fc(pf_ctx *cx, pf_op op, pf_value *results);
void decompose_squared_matmul(pf_ctx *cx, pf_op op, pf_value *results);
void decompose_self_attention(pf_ctx *cx, pf_op op, pf_value *results);

#endif
