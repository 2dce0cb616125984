/* Makes a device's fused resizings. */
#include "kit/tuned/fused_resize.h"

#include "kit/ops/window.h"
#include "kit/tuned/floats.h"
#include "kit/tuned/fusion.h"

bool is_bilinear(pf_ctx *cx, pf_op op)
{
    return strstr(pf_op_name(cx, op), "bilinear") != NULL;
}

pf_status infer_fused_resize(pf_ctx *cx, pf_op op)
{
    window shape;
    return resize_window(cx, op, &shape) ? PF_FAILED
                                         : infer_with_residual(cx, op, window_result_type(&shape, PF_F32));
}

pf_status fuse_resize(pf_ctx *cx, pf_op op, const char *device)
{
    if (accept_channels_last(cx, op))
        return PF_SKIPPED;
    fusion f = fusion_from(op);
    absorb_residual(cx, &f);
    if (!f.residual.id)
        return pf_skip(cx, "its only reader is not an add of another image");
    return replace_fused(cx, &f,
                         pf_text(cx, "%s.%s_add", device, is_bilinear(cx, op) ? "bilinear" : "nearest"),
                         RESIZE_RESIDUAL);
}

const pf_tensor *resize_residual(const pf_call *call)
{
    static const pf_tensor omitted;
    return call->in_count > RESIZE_RESIDUAL ? &call->in[RESIZE_RESIDUAL] : &omitted;
}
