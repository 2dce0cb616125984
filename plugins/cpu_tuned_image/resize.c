/* Nearest and bilinear resizing, alone or fused with the add that follows it in a feature pyramid. */
#include "cpu/tuned/resize.h"
#include "image.h"
#include "support/tuned/fusion.h"
#include "support/tuned/lowering.h"

enum { RESIDUAL = 4 }; /* after the operands of the plain ops */

typedef struct {
    pfk_cpu cpu;
    pfk_resize resize;
    pfk_extent extent;
    late_sum late;
} resize_state;

static bool is_bilinear(pf_ctx *cx, pf_op op)
{
    return strstr(pf_op_name(cx, op), "bilinear") != NULL;
}

static pf_status infer(pf_ctx *cx, pf_op op)
{
    window shape;
    return resize_window(cx, op, &shape) ? PF_FAILED
                                         : infer_with_residual(cx, op, window_result_type(&shape, PF_F32));
}

static pf_status fuse(pf_ctx *cx, pf_op op)
{
    if (accept_channels_last(cx, op))
        return PF_SKIPPED;
    fusion f = fusion_from(op);
    absorb_residual(cx, &f);
    if (!f.residual.id)
        return pf_skip(cx, "its only reader is not an add of another image");
    return replace_fused(cx, &f, is_bilinear(cx, op) ? "cpu.bilinear_add" : "cpu.nearest_add", RESIDUAL);
}

static const pf_tensor *residual_of(const pf_call *call)
{
    static const pf_tensor omitted;
    return call->in_count > RESIDUAL ? &call->in[RESIDUAL] : &omitted;
}

static pfk_sampling sampling_of(pf_ctx *cx, pf_op op)
{
    bool corners = pf_attr_bool(cx, op, "align_corners");
    if (!is_bilinear(cx, op))
        return corners ? PFK_NEAREST_ROUND : PFK_NEAREST_FLOOR;
    return !corners && pf_attr_int(cx, op, "align_mode") == 0 ? PFK_BILINEAR_HALF_PIXEL : PFK_BILINEAR;
}

static pf_status reshape(pf_ctx *cx, pf_call *call)
{
    resize_state *state = call->state;
    window shape;
    if (resize_window(cx, call->op, &shape))
        return PF_FAILED;
    pf_type product = window_result_type(&shape, PF_F32);
    state->resize =
        (pfk_resize){shape.in_channels, sampling_of(cx, call->op), shape.axes[0].step, shape.axes[1].step};
    state->extent = extent_of(&shape);
    call->workspace_size = pfk_resize_workspace_size(&state->extent);
    state->late = plan_late_sum(call, &product, residual_of(call));
    return pf_check(cx);
}

static pf_status run(pf_ctx *cx, pf_call *call)
{
    (void)cx;
    const resize_state *state = call->state;
    pfk_resize_run(&state->cpu, &state->resize, &state->extent, call->in[0].data,
                   state->late.needed ? NULL : floats_of(residual_of(call)),
                   product_memory(call, &state->late), call->workspace);
    add_late(call, &state->late, residual_of(call), &(pfk_epilogue){0});
    return PF_OK;
}

// clang-format off
#define SIGNATURE \
    "x, out_size?, size_list?, scale_tensor?, residual -> out {data_format: string, out_d: int = -1, out_h: int = -1," \
    " out_w: int = -1, scale: floats = [], align_corners: bool = true, align_mode: int = 1, step_from_sizes: bool = false}"
#define LOWERING(name, overwritten) \
    {TUNED(name, resize_state), .accept = accept_channels_last, .create = choose_cpu, .reshape = reshape, .run = run, \
     .in_place = (overwritten)}
// clang-format on

void add_resizing(pf_ctx *cx)
{
    static const pf_op_def OPS[] = {{"cpu.nearest_add", SIGNATURE, infer},
                                    {"cpu.bilinear_add", SIGNATURE, infer}};
    static const pf_lowering LOWERINGS[] = {
        LOWERING("nearest_interp", 0),
        LOWERING("bilinear_interp", 0),
        LOWERING("cpu.nearest_add", 1 << RESIDUAL),
        LOWERING("cpu.bilinear_add", 1 << RESIDUAL),
    };
    pf_add_ops(cx, OPS, PF_COUNT(OPS));
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
    pf_add_pattern(cx, "cpu_fuse_resize", "nearest_interp", fuse);
    pf_add_pattern(cx, "cpu_fuse_resize", "bilinear_interp", fuse);
}
