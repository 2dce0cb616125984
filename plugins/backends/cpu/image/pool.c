/* pool2d: sliding, adaptive and global; and the global average of pool3d. */
#include "cpu/tuned/pool.h"
#include "cpu/tuned/reduce.h"
#include "image.h"
#include "kit/ops/shapes.h"
#include "kit/tuned/lowering.h"
#include "kit/tuned/planar.h"

typedef struct {
    pfk_cpu cpu;
    pfk_pool pool;
    pfk_extent extent;
    planar_copies copies;
    size_t plane; /* its pixels, if each plane of a planar image is averaged whole; else 0 */
} pool_state;

static bool slides(pf_ctx *cx, pf_op op)
{
    return !pf_attr_bool(cx, op, "adaptive") && !pf_attr_bool(cx, op, "global_pooling");
}

/* Whether each window, for every size of input, covers a pixel. */
static bool stays_on_image(pf_ctx *cx, pf_op op)
{
    int64_t kernel[2], widest_padding = 0;
    pf_ints paddings = pf_attr_ints(cx, op, "paddings"), strides = pf_attr_ints(cx, op, "strides");
    if (pf_known_ints(cx, pf_operand(cx, op, 1), kernel, 2) != 2)
        return false;
    for (size_t i = 0; i < paddings.len; i++)
        widest_padding = paddings.at[i] > widest_padding ? paddings.at[i] : widest_padding;
    for (int i = 0; i < 2; i++) {
        int64_t margin = pf_attr_is(cx, op, "padding_algorithm", "SAME") ? kernel[i] / 2 : widest_padding;
        if (margin + (pf_attr_bool(cx, op, "ceil_mode") ? strides.at[i] - 1 : 0) >= kernel[i])
            return false;
    }
    return true;
}

static pf_status accept(pf_ctx *cx, pf_op op)
{
    if (pf_attr_is(cx, op, "pooling_type", "avg") && slides(cx, op) && !stays_on_image(cx, op))
        return pf_skip(cx, "a window may hold no pixel to average");
    return accept_float_image(cx, op);
}

static pf_status reshape(pf_ctx *cx, pf_call *call)
{
    pool_state *state = call->state;
    window shape;
    if (pool_window(cx, call->op, &shape))
        return PF_FAILED;
    const window_axis *down = &shape.axes[0], *across = &shape.axes[1];
    /* Paddle counts the padding at the far end as if it were as wide as that at the near end. */
    state->pool = (pfk_pool){.channels = shape.in_channels,
                             .maximum = pf_attr_is(cx, call->op, "pooling_type", "max"),
                             .adaptive = !slides(cx, call->op),
                             .vertical = {down->kernel, down->stride, 1},
                             .horizontal = {across->kernel, across->stride, 1},
                             .counts_padding = !pf_attr_bool(cx, call->op, "exclusive"),
                             .pad_bottom = down->before,
                             .pad_right = across->before};
    state->extent = extent_of(&shape);
    bool is_global = state->pool.adaptive && !state->pool.maximum && down->out * across->out == 1;
    state->plane = is_global && !shape.channels_last ? (size_t)(down->in * across->in) : 0;
    if (state->plane)
        return pf_check(cx);
    call->workspace_size = pfk_pool_workspace_size(&state->pool, &state->extent);
    state->copies = plan_planar_copies(call, &shape);
    return pf_check(cx);
}

static pf_status run(pf_ctx *cx, pf_call *call)
{
    (void)cx;
    const pool_state *state = call->state;
    if (state->plane) {
        pfk_sum(&state->cpu, pf_element_count(&call->out[0].type), state->plane, 1, (double)state->plane,
                call->in[0].data, call->out[0].data);
        return PF_OK;
    }
    pfk_pool_run(&state->cpu, &state->pool, &state->extent, channels_last_input(call, &state->copies),
                 channels_last_output(call, &state->copies), call->workspace);
    finish_planar_output(call, &state->copies);
    return PF_OK;
}

static pf_status accept_volume(pf_ctx *cx, pf_op op)
{
    pf_ints sizes = pf_attr_ints(cx, op, "kernel_size");
    bool is_single = pf_attr_bool(cx, op, "adaptive");
    for (size_t i = 0; i < sizes.len; i++)
        is_single &= sizes.at[i] == 1;
    if (!pf_attr_is(cx, op, "pooling_type", "avg") ||
        !(is_single || (pf_attr_bool(cx, op, "global_pooling") && !pf_attr_bool(cx, op, "adaptive"))))
        return pf_skip(cx, "it is not a global average");
    return accept_float_input(cx, op);
}

static pf_status run_volume(pf_ctx *cx, pf_call *call)
{
    const pf_type *x = &call->in[0].type;
    int first = has_channels_last(cx, call->op) ? 1 : 2;
    int64_t length = size_product(x, first, first + 3);
    if (!result_is_empty(call))
        pfk_sum(call->state, size_product(x, 0, first), length, size_product(x, first + 3, x->rank),
                (double)length, call->in[0].data, call->out[0].data);
    return pf_check(cx);
}

void add_pooling(pf_ctx *cx)
{
    static const pf_lowering LOWERINGS[] = {
        {TUNED("pool2d", pool_state), .accept = accept, .create = choose_cpu, .reshape = reshape, .run = run},
        {TUNED("pool3d", pfk_cpu), .accept = accept_volume, .create = choose_cpu, .run = run_volume},
    };
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
