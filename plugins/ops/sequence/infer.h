/* Shape inference for ops_sequence. */
#ifndef OPS_SEQUENCE_INFER_H
#define OPS_SEQUENCE_INFER_H

#include "kit/ops/layers.h"
#include "kit/ops/shapes.h"

/* checks.c. `what` names the operand in a message. */

/* Fails unless the operand is omitted or may have these sizes. */
void check_operand_shape(pf_ctx *cx, pf_op op, size_t i, int rank, const int64_t *dims, const char *what);
/* Fails unless the operand is omitted or may have this number of elements. */
void check_operand_size(pf_ctx *cx, pf_op op, size_t i, int64_t count, const char *what);

/* infer_recurrent.c */
pf_status infer_rnn(pf_ctx *cx, pf_op op);
pf_status infer_gru(pf_ctx *cx, pf_op op);
pf_status infer_gru_unit(pf_ctx *cx, pf_op op);
pf_status infer_lstm(pf_ctx *cx, pf_op op);

/* infer_rows.c */
pf_status infer_lookup_table(pf_ctx *cx, pf_op op);
pf_status infer_same_rows(pf_ctx *cx, pf_op op);
pf_status infer_sequence_pool(pf_ctx *cx, pf_op op);
pf_status infer_sequence_softmax(pf_ctx *cx, pf_op op);
pf_status infer_sequence_conv(pf_ctx *cx, pf_op op);
pf_status infer_sequence_expand(pf_ctx *cx, pf_op op);
pf_status infer_sequence_expand_as(pf_ctx *cx, pf_op op);
pf_status infer_sequence_concat(pf_ctx *cx, pf_op op);
pf_status infer_sequence_reshape(pf_ctx *cx, pf_op op);
pf_status infer_sequence_pad(pf_ctx *cx, pf_op op);
pf_status infer_sequence_unpad(pf_ctx *cx, pf_op op);
pf_status infer_sequence_mask(pf_ctx *cx, pf_op op);
pf_status infer_im2sequence(pf_ctx *cx, pf_op op);

/* infer_decoders.c */
pf_status infer_crf_decoding(pf_ctx *cx, pf_op op);
pf_status infer_viterbi_decode(pf_ctx *cx, pf_op op);
pf_status infer_ctc_align(pf_ctx *cx, pf_op op);
pf_status infer_beam_search(pf_ctx *cx, pf_op op);
pf_status infer_gather_tree(pf_ctx *cx, pf_op op);

#endif
