/* Shape inference for the ops in ops.c. */
#ifndef OPS_INDEX_INFER_H
#define OPS_INDEX_INFER_H

#include <pf.h>

/* infer_select.c */
pf_status infer_gather(pf_ctx *cx, pf_op op);
pf_status infer_index_select(pf_ctx *cx, pf_op op);
pf_status infer_gather_nd(pf_ctx *cx, pf_op op);
pf_status infer_index_sample(pf_ctx *cx, pf_op op);
pf_status infer_take_along_axis(pf_ctx *cx, pf_op op);
pf_status infer_multiplex(pf_ctx *cx, pf_op op);
pf_status infer_scatter(pf_ctx *cx, pf_op op);
pf_status infer_scatter_nd_add(pf_ctx *cx, pf_op op);
pf_status infer_index_add(pf_ctx *cx, pf_op op);
pf_status infer_put_along_axis(pf_ctx *cx, pf_op op);
pf_status infer_index_put(pf_ctx *cx, pf_op op);

/* infer_search.c */
pf_status infer_nonzero(pf_ctx *cx, pf_op op);
pf_status infer_masked_select(pf_ctx *cx, pf_op op);
pf_status infer_masked_fill(pf_ctx *cx, pf_op op);
pf_status infer_searchsorted(pf_ctx *cx, pf_op op);
pf_status infer_unique(pf_ctx *cx, pf_op op);

/* infer_order.c */
pf_status infer_topk(pf_ctx *cx, pf_op op);
pf_status infer_argsort(pf_ctx *cx, pf_op op);
pf_status infer_kthvalue(pf_ctx *cx, pf_op op);
pf_status infer_mode(pf_ctx *cx, pf_op op);
pf_status infer_median(pf_ctx *cx, pf_op op);
pf_status infer_running_extreme(pf_ctx *cx, pf_op op);

#endif
