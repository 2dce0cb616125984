/* Ops that rearrange an image's channels and pixels. Each is one copy between two views. */
#include "kit/views/views.h"

/* Both sides of a pixel shuffle are seen as [batch][channels][factor][factor][height][width]. */
static pf_status run_pixel_shuffle(pf_ctx *cx, pf_call *call)
{
    bool up = pf_op_is(cx, call->op, "pixel_shuffle");
    int64_t factor = pf_attr_int(cx, call->op, up ? "upscale_factor" : "downscale_factor");
    pfk_view x = view_channels_first(cx, call, &call->in[0]),
             out = view_channels_first(cx, call, &call->out[0]);
    if (pfk_view_count(&x) == 0)
        return PF_OK;
    pfk_view deep = pfk_view_split(pfk_view_split(up ? x : out, 1, factor), 1, factor);
    pfk_view wide = pfk_view_permute(pfk_view_split(pfk_view_split(up ? out : x, 3, factor), 2, factor),
                                     (int64_t[]){0, 1, 3, 5, 2, 4});
    RUN_KERNEL(copy, cx, call, up ? deep : wide, up ? wide : deep);
    return pf_check(cx);
}

static pf_status run_channel_shuffle(pf_ctx *cx, pf_call *call)
{
    int64_t groups = pf_attr_int(cx, call->op, "groups");
    pfk_view x = view_channels_first(cx, call, &call->in[0]),
             out = view_channels_first(cx, call, &call->out[0]);
    if (pfk_view_count(&x))
        RUN_KERNEL(copy, cx, call,
                   pfk_view_permute(pfk_view_split(x, 1, x.dims[1] / groups), (int64_t[]){0, 2, 1, 3, 4}),
                   pfk_view_split(out, 1, groups));
    return pf_check(cx);
}

void add_shuffle_lowerings(pf_ctx *cx, const view_kernels *kernels)
{
    static const pf_lowering LOWERINGS[] = {
        {LIGHT("pixel_shuffle"), .run = run_pixel_shuffle},
        {LIGHT("pixel_unshuffle"), .run = run_pixel_shuffle},
        {LIGHT("channel_shuffle"), .run = run_channel_shuffle},
    };
    add_view_lowerings(cx, kernels, LOWERINGS, PF_COUNT(LOWERINGS));
}
