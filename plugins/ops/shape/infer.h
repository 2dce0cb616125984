/* Shape inference for the ops in ops.c. */
#ifndef OPS_SHAPE_INFER_H
#define OPS_SHAPE_INFER_H

#include <pf.h>

/* infer_make.c */
pf_status infer_choice(pf_ctx *cx, pf_op op);
pf_status infer_int_list(pf_ctx *cx, pf_op op);
pf_status infer_shape(pf_ctx *cx, pf_op op);
pf_status infer_full(pf_ctx *cx, pf_op op);
pf_status infer_full_like(pf_ctx *cx, pf_op op);
pf_status infer_expand(pf_ctx *cx, pf_op op);
pf_status infer_tile(pf_ctx *cx, pf_op op);
pf_status infer_pad(pf_ctx *cx, pf_op op);
pf_status infer_embedding(pf_ctx *cx, pf_op op);

/* infer_arrange.c */
pf_status infer_reshape(pf_ctx *cx, pf_op op);
pf_status infer_squeeze(pf_ctx *cx, pf_op op);
pf_status infer_unsqueeze(pf_ctx *cx, pf_op op);
pf_status infer_flatten(pf_ctx *cx, pf_op op);
pf_status infer_flatten2(pf_ctx *cx, pf_op op);
pf_status infer_transpose(pf_ctx *cx, pf_op op);
pf_status infer_slice(pf_ctx *cx, pf_op op);
pf_status infer_strided_slice(pf_ctx *cx, pf_op op);
pf_status infer_concat(pf_ctx *cx, pf_op op);
pf_status infer_stack(pf_ctx *cx, pf_op op);
pf_status infer_split(pf_ctx *cx, pf_op op);

#endif
