/* Shape inference for the ops in ops.c. */
#ifndef OPS_MAKE_INFER_H
#define OPS_MAKE_INFER_H

#include <pf.h>

/* infer_fill.c */
pf_status infer_numel(pf_ctx *cx, pf_op op);
pf_status infer_from_shape(pf_ctx *cx, pf_op op);
pf_status infer_batch_size_like(pf_ctx *cx, pf_op op);
pf_status infer_arange(pf_ctx *cx, pf_op op);
pf_status infer_one_hot(pf_ctx *cx, pf_op op);

/* infer_copy.c */
pf_status infer_flip(pf_ctx *cx, pf_op op);
pf_status infer_roll(pf_ctx *cx, pf_op op);

#endif
