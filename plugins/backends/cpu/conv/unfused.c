/* Unfused conv2d, depthwise_conv2d and their transposed forms: in either layout, and by a filter that may be
 * computed. */
#include "convolutions.h"
#include "kit/ops/constants.h"
#include "kit/tuned/fused_conv.h"
#include "kit/tuned/lowering.h"
#include "kit/tuned/planar.h"

typedef struct {
    pfk_cpu cpu;
    pfk_conv conv;
    const float *packed;
    float *repacked; /* the same, where the filter is computed and so is packed on each run; else NULL */
    pfk_extent extent;
    planar_copies copies;
} unfused_state;

pf_status accept_unfused_conv(pf_ctx *cx, pf_op op)
{
    pf_type filter = pf_operand_type(cx, op, CONV_FILTER);
    int64_t groups = pf_attr_int(cx, op, "groups");
    if (filter.rank != 4 || filter.dtype != PF_F32 || pf_element_count(&filter) <= 0)
        return pf_skip(cx, "its filter is not float32 with fixed sizes");
    if (groups < 1 || filter.dims[0] % groups)
        return pf_skip(cx, "its filter cannot be split into its groups");
    return accept_float_image(cx, op);
}

static pf_status create(pf_ctx *cx, pf_call *call)
{
    unfused_state *state = call->state;
    if (choose_cpu(cx, call))
        return PF_FAILED;
    state->conv = describe_plain_conv(cx, call->op);
    if (!is_immutable(cx, pf_operand(cx, call->op, CONV_FILTER)))
        state->packed = state->repacked = pf_keep(cx, pfk_conv_packed_size(&state->cpu, &state->conv));
    return pf_check(cx);
}

static pf_status pack(pf_ctx *cx, const pf_call *call, size_t key, void *packed)
{
    (void)cx, (void)key;
    const unfused_state *state = call->state;
    pfk_conv_pack(&state->cpu, &state->conv, &(pfk_weights){call->in[CONV_FILTER].data}, packed);
    return PF_OK;
}

static pf_status reshape(pf_ctx *cx, pf_call *call)
{
    unfused_state *state = call->state;
    window shape;
    if (any_conv_window(cx, call->op, &shape))
        return PF_FAILED;
    pfk_conv now = describe_plain_conv(cx, call->op);
    if (now.inputs != state->conv.inputs || now.outputs != state->conv.outputs ||
        now.vertical.size != state->conv.vertical.size || now.horizontal.size != state->conv.horizontal.size)
        return pf_fail(cx, "its filter is %s, which is not its declared type",
                       pf_type_text(cx, call->in[CONV_FILTER].type));
    state->extent = extent_of(&shape);
    call->workspace_size = pfk_conv_workspace_size(&state->cpu, &state->conv, &state->extent);
    state->copies = plan_planar_copies(call, &shape);
    if (!state->packed) /* not in `create`, so that a branch that never runs packs nothing */
        state->packed = pf_pack_once(cx, call, 0, pfk_conv_packed_size(&state->cpu, &state->conv), pack);
    return pf_check(cx);
}

static pf_status run(pf_ctx *cx, pf_call *call)
{
    const unfused_state *state = call->state;
    if (state->repacked)
        pack(cx, call, 0, state->repacked);
    pfk_conv_run(&state->cpu, &state->conv, &state->extent,
                 &(pfk_conv_buffers){channels_last_input(call, &state->copies), state->packed, NULL,
                                     channels_last_output(call, &state->copies), call->workspace});
    finish_planar_output(call, &state->copies);
    return PF_OK;
}

// clang-format off
#define LOWERING(name) {TUNED(name, unfused_state), .accept = accept_unfused_conv, .create = create, .reshape = reshape, .run = run}
// clang-format on

void add_unfused_convolutions(pf_ctx *cx)
{
    static const pf_lowering LOWERINGS[] = {LOWERING("conv2d"), LOWERING("depthwise_conv2d"),
                                            LOWERING("conv2d_transpose"),
                                            LOWERING("depthwise_conv2d_transpose")};
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
