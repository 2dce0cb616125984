/* Shape inference for the ops in ops.c. */
#ifndef OPS_NN_INFER_H
#define OPS_NN_INFER_H

#include <pf.h>

/* infer_windows.c */
pf_status infer_conv(pf_ctx *cx, pf_op op);
pf_status infer_transposed_conv(pf_ctx *cx, pf_op op);
pf_status infer_pool(pf_ctx *cx, pf_op op);
pf_status infer_unpool(pf_ctx *cx, pf_op op);
pf_status infer_resize(pf_ctx *cx, pf_op op);
pf_status infer_unfold(pf_ctx *cx, pf_op op);
pf_status infer_fold(pf_ctx *cx, pf_op op);

/* infer_norms.c */
pf_status infer_by_channel(pf_ctx *cx, pf_op op);
pf_status infer_group_norm(pf_ctx *cx, pf_op op);
pf_status infer_layer_norm(pf_ctx *cx, pf_op op);
pf_status infer_rms_norm(pf_ctx *cx, pf_op op);
pf_status infer_spectral_norm(pf_ctx *cx, pf_op op);
pf_status infer_lrn(pf_ctx *cx, pf_op op);
pf_status infer_along_axis(pf_ctx *cx, pf_op op);
pf_status infer_prelu(pf_ctx *cx, pf_op op);
pf_status infer_dropout(pf_ctx *cx, pf_op op);

/* infer_channels.c */
pf_status infer_pixel_shuffle(pf_ctx *cx, pf_op op);
pf_status infer_pixel_unshuffle(pf_ctx *cx, pf_op op);
pf_status infer_channel_shuffle(pf_ctx *cx, pf_op op);
pf_status infer_temporal_shift(pf_ctx *cx, pf_op op);
pf_status infer_pad2d(pf_ctx *cx, pf_op op);
pf_status infer_maxout(pf_ctx *cx, pf_op op);
pf_status infer_swiglu(pf_ctx *cx, pf_op op);

/* side_outputs.c */
void add_side_output_ops(pf_ctx *cx);

#endif
