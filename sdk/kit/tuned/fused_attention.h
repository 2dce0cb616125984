/* DEVICE.attention: softmax(scale * queries * transposed keys + mask) * values.
 *
 * It reads its first three operands in place. Axis i of the queries is axis query_axes[i] of their operand.
 * That may have further axes, and query_index counts through those to the place that is taken. Axis i of the
 * result is axis out_axes[i] of the weighted sum. */
#ifndef PF_KIT_TUNED_FUSED_ATTENTION_H
#define PF_KIT_TUNED_FUSED_ATTENTION_H

#include "common/attention.h"

#include <pf.h>

enum { QUERIES, KEYS, VALUES, MASK };
extern const char *const AXES_ATTRS[MASK], *const INDEX_ATTRS[MASK];

#define FUSED_ATTENTION_SIGNATURE                                                                    \
    "queries, keys, values, mask? -> out {scale: float = 1, query_axes: ints, query_index: int = 0," \
    " key_axes: ints, key_index: int = 0, value_axes: ints, value_index: int = 0, out_axes: ints}"
// clang-format off
#define FUSED_ATTENTION_OP(name) {name, FUSED_ATTENTION_SIGNATURE, infer_attention, .multiply_adds = attention_multiply_adds}
// clang-format on

typedef struct {
    pf_type scores, weighted_sum;
} attention_types;

pf_status infer_attention(pf_ctx *cx, pf_op op);
double attention_multiply_adds(pf_ctx *cx, pf_op op);
/* The queries', keys' or values', with their axes in order. */
pf_type factor_type(pf_ctx *cx, pf_op op, size_t operand);
attention_types attention_types_of(pf_ctx *cx, pf_op op);
pfk_attention attention_of(pf_ctx *cx, const pf_call *call, const attention_types *types);

/* fuse_attention.c. A pattern for matmul, which makes the op `name` where no head is wider than `widest`. */
pf_status fuse_attention(pf_ctx *cx, pf_op op, const char *name, int64_t widest);

#endif
