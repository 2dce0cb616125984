/* Reference lowerings that rearrange or merge an image's channels and pixels. Most are one copy between two
 * views. */
#include "cpu/reference/reduce.h"
#include "kit/views/views.h"
#include "lowerings.h"

#include <float.h>

/* The first group of channels comes from the previous frame, and the second group from the next frame. */
static pf_status run_temporal_shift(pf_ctx *cx, pf_call *call)
{
    enum { FRAME = 1, CHANNEL };
    int64_t frames = pf_attr_int(cx, call->op, "seg_num");
    if (pf_element_count(&call->in[0].type) == 0)
        return PF_OK;
    pfk_view x = pfk_view_split(view_channels_first(cx, call, &call->in[0]), 0, frames);
    pfk_view out = pfk_view_split(view_channels_first(cx, call, &call->out[0]), 0, frames);
    float share = (float)x.dims[CHANNEL] * (float)pf_attr_float(cx, call->op, "shift_ratio");
    int64_t starts[] = {0, (int64_t)share, (int64_t)(2 * share), x.dims[CHANNEL]};
    starts[2] = starts[2] < starts[3] ? starts[2] : starts[3]; /* a float may round the count up */
    double zero = 0;
    pfk_ref_copy(view_of_number(&zero), out);
    for (int part = 0; part < 3; part++) {
        int64_t channels = starts[part + 1] - starts[part], kept = frames - (part < 2);
        pfk_ref_copy(
            pfk_view_narrow(pfk_view_narrow(x, CHANNEL, starts[part], channels), FRAME, part == 1, kept),
            pfk_view_narrow(pfk_view_narrow(out, CHANNEL, starts[part], channels), FRAME, part == 0, kept));
    }
    return PF_OK;
}

/* As in Paddle, a NaN replaces the largest element so far, and the next element replaces the NaN. */
static pf_status run_maxout(pf_ctx *cx, pf_call *call)
{
    int axis = checked_axis(cx, pf_attr_int(cx, call->op, "axis"), call->in[0].type.rank);
    if (pf_element_count(&call->in[0].type) == 0)
        return PF_OK;
    pfk_view x = pfk_view_split(view_of(&call->in[0]), axis, pf_attr_int(cx, call->op, "groups"));
    pfk_view groups = pfk_view_move_last(x, axis + 1),
             out = pfk_view_repeat(view_of(&call->out[0]), call->out[0].type.rank, 1);
    for (int64_t i = 0, count = pfk_view_row_count(&groups); i < count; i++) {
        pfk_row group = pfk_view_row(&groups, i);
        double largest = -FLT_MAX;
        for (int64_t j = 0; j < group.length; j++)
            largest = largest > pfk_load(group, j) ? largest : pfk_load(group, j);
        pfk_store(pfk_view_row(&out, i), 0, largest);
    }
    return pf_check(cx);
}

/* The two halves lie side by side in one operand. */
static pf_status run_swiglu(pf_ctx *cx, pf_call *call)
{
    if (call->in[1].type.dtype)
        return run_named_formula(cx, call, &CPU_VIEW_KERNELS, "swiglu");
    pfk_view x = view_of(&call->in[0]), out = view_of(&call->out[0]);
    int last = x.rank - 1;
    int64_t half = out.dims[last];
    map_in_parallel(cx, "swiglu",
                    (pfk_view[]){pfk_view_narrow(x, last, 0, half), pfk_view_narrow(x, last, half, half)}, 2,
                    out);
    return PF_OK;
}

void add_channel_lowerings(pf_ctx *cx)
{
    static const pf_lowering LOWERINGS[] = {
        {REFERENCE("temporal_shift"), .accept = accept_numbers, .run = run_temporal_shift},
        {REFERENCE("maxout"), .accept = accept_floats, .run = run_maxout},
        {REFERENCE("swiglu"), .accept = accept_floats, .run = run_swiglu},
    };
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
