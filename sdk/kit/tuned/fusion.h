/* Gathers the ops after a float32 matmul or convolution that a tuned kernel can do as it stores each result:
 *
 *     epilogue(result * factors + bias + residual)
 *
 * Channels are the last axis. An op is absorbed only if it is the sole reader of the value before it, in the
 * same block. Nothing is edited until replace_fused. */
#ifndef PF_KIT_TUNED_FUSION_H
#define PF_KIT_TUNED_FUSION_H

#include "common/epilogue.h"

#include <pf.h>

typedef struct {
    pf_op first, last;
    int64_t channels;
    double *factors, *bias; /* for each channel; scratch */
    pf_value residual;
    pfk_epilogue epilogue;
} fusion;

static inline fusion fusion_from(pf_op layer)
{
    return (fusion){.first = layer, .last = layer};
}

/* Call those that the kernel supports, in this order. The first absorbs arithmetic with constants that hold
 * one number, or one for each channel; the last an activation and then arithmetic with single numbers. */
void absorb_channel_arithmetic(pf_ctx *cx, fusion *f, int64_t channels, bool may_scale);
void absorb_residual(pf_ctx *cx, fusion *f);
void absorb_epilogue(pf_ctx *cx, fusion *f);

/* Replaces all the ops by one called `name`, which has the first's attributes and the epilogue's. Its
 * operands are the first's, padded with none to `kept`; the factors and the bias, if channel arithmetic was
 * looked for; and the residual. */
pf_status replace_fused(pf_ctx *cx, const fusion *f, const char *name, size_t kept);

/* Shape inference for a fused op whose last operand is the residual. */
pf_status infer_with_residual(pf_ctx *cx, pf_op op, pf_type raw_result);

#endif
