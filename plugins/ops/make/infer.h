/* Shape inference for the ops in ops.c. */
#ifndef OPS_MAKE_INFER_H
#define OPS_MAKE_INFER_H

#include <pf.h>

/* infer_fill.c */
pf_status infer_numel(pf_ctx *cx, pf_op op);
pf_status infer_is_empty(pf_ctx *cx, pf_op op);
pf_status infer_empty_like(pf_ctx *cx, pf_op op);
pf_status infer_from_shape(pf_ctx *cx, pf_op op);
pf_status infer_batch_size_like(pf_ctx *cx, pf_op op);
pf_status infer_arange(pf_ctx *cx, pf_op op);
pf_status infer_linspace(pf_ctx *cx, pf_op op);
pf_status infer_eye(pf_ctx *cx, pf_op op);
pf_status infer_one_hot(pf_ctx *cx, pf_op op);
pf_status infer_uniform(pf_ctx *cx, pf_op op);
pf_status infer_randint(pf_ctx *cx, pf_op op);
pf_status infer_randperm(pf_ctx *cx, pf_op op);

/* infer_copy.c */
pf_status infer_flip(pf_ctx *cx, pf_op op);
pf_status infer_reverse(pf_ctx *cx, pf_op op);
pf_status infer_roll(pf_ctx *cx, pf_op op);
pf_status infer_crop(pf_ctx *cx, pf_op op);
pf_status infer_legacy_crop(pf_ctx *cx, pf_op op);
pf_status infer_unbind(pf_ctx *cx, pf_op op);
pf_status infer_expand_as(pf_ctx *cx, pf_op op);
pf_status infer_tile_as(pf_ctx *cx, pf_op op);
pf_status infer_broadcast_tensors(pf_ctx *cx, pf_op op);
pf_status infer_meshgrid(pf_ctx *cx, pf_op op);
pf_status infer_repeat_interleave(pf_ctx *cx, pf_op op);

/* infer_diagonal.c */
pf_status infer_triangle(pf_ctx *cx, pf_op op);
pf_status infer_diag(pf_ctx *cx, pf_op op);
pf_status infer_diagonal(pf_ctx *cx, pf_op op);
pf_status infer_diag_embed(pf_ctx *cx, pf_op op);

#endif
