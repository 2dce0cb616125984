/* Ops that make, cut, join and pad tensors. Most are one copy between views. */
#include "kit/ops/strided.h"
#include "kit/views/views.h"

static pf_status run_broadcast(pf_ctx *cx, pf_call *call)
{
    RUN_KERNEL(copy, cx, call, view_of(&call->in[pf_op_is(cx, call->op, "full_like")]),
               view_of(&call->out[0]));
    return pf_check(cx);
}

static pf_status run_transpose(pf_ctx *cx, pf_call *call)
{
    pf_ints perm = pf_attr_ints(cx, call->op, "perm");
    int64_t order[PF_MAX_RANK];
    for (size_t i = 0; i < perm.len; i++)
        order[i] = checked_axis(cx, perm.at[i], (int)perm.len);
    RUN_KERNEL(copy, cx, call, pfk_view_permute(view_of(&call->in[0]), order), view_of(&call->out[0]));
    return pf_check(cx);
}

/* The result holds the view's elements in order, whatever its own shape. */
static void copy_to_result(pf_ctx *cx, const pf_call *call, pfk_view x)
{
    RUN_KERNEL(copy, cx, call, x, view_shaped(&call->out[0], x.rank, x.dims));
}

static pf_status find_slice(pf_ctx *cx, pf_call *call)
{
    slice_window *window = call->state;
    *window = slice_window_of(cx, call->op);
    /* Where the axis is dropped, the result's type does not show that its length is dynamic. */
    for (int axis = 0; axis < call->in[0].type.rank; axis++)
        if (window->length[axis] < 0)
            pf_fail(cx, "its bounds on axis %d are not integers", axis);
    return pf_check(cx);
}

static pf_status run_slice(pf_ctx *cx, pf_call *call)
{
    const slice_window *window = call->state;
    pfk_view x = view_of(&call->in[0]);
    for (int axis = 0; axis < x.rank; axis++)
        x = pfk_view_narrow(x, axis, window->start[axis], window->length[axis]);
    copy_to_result(cx, call, x);
    return pf_check(cx);
}

static pf_status find_strided_slice(pf_ctx *cx, pf_call *call)
{
    *(strided_window *)call->state = strided_window_of(cx, call->op, &call->in[0].type);
    return pf_check(cx);
}

static pf_status run_strided_slice(pf_ctx *cx, pf_call *call)
{
    copy_to_result(cx, call, view_through(call->state, view_of(&call->in[0])));
    return pf_check(cx);
}

static int axis_in_last_operand(pf_ctx *cx, const pf_call *call)
{
    return checked_axis(cx, pf_get_int(cx, &call->in[call->in_count - 1], 0), call->in[0].type.rank);
}

static pf_status run_concat(pf_ctx *cx, pf_call *call)
{
    int axis = axis_in_last_operand(cx, call);
    int64_t start = 0;
    for (size_t i = 0; i + 1 < call->in_count; start += call->in[i++].type.dims[axis])
        RUN_KERNEL(copy, cx, call, view_of(&call->in[i]),
                   pfk_view_narrow(view_of(&call->out[0]), axis, start, call->in[i].type.dims[axis]));
    return pf_check(cx);
}

static pf_status run_split(pf_ctx *cx, pf_call *call)
{
    int axis = axis_in_last_operand(cx, call);
    int64_t start = 0;
    for (size_t i = 0; i < call->out_count; start += call->out[i++].type.dims[axis])
        RUN_KERNEL(copy, cx, call,
                   pfk_view_narrow(view_of(&call->in[0]), axis, start, call->out[i].type.dims[axis]),
                   view_of(&call->out[i]));
    return pf_check(cx);
}

static pf_status run_stack(pf_ctx *cx, pf_call *call)
{
    int axis = checked_axis(cx, pf_attr_int(cx, call->op, "axis"), call->out[0].type.rank);
    for (size_t i = 0; i < call->in_count; i++)
        RUN_KERNEL(copy, cx, call, pfk_view_repeat(view_of(&call->in[i]), axis, 1),
                   pfk_view_narrow(view_of(&call->out[0]), axis, (int64_t)i, 1));
    return pf_check(cx);
}

/* Puts an axis of repeats before each of x's own, which is how the result lies in memory. */
static pf_status run_tile(pf_ctx *cx, pf_call *call)
{
    pfk_view x = view_of(&call->in[0]), out = view_of(&call->out[0]);
    if (pfk_view_count(&out) == 0)
        return PF_OK;
    while (x.rank < out.rank)
        x = pfk_view_repeat(x, 0, 1);
    for (int axis = out.rank; axis--;)
        x = pfk_view_repeat(x, axis, out.dims[axis] / x.dims[axis]);
    copy_to_result(cx, call, x);
    return pf_check(cx);
}

static pf_status find_padding(pf_ctx *cx, pf_call *call)
{
    padding_of(cx, call->op, call->state);
    return pf_check(cx);
}

/* `count` slices, `step` apart. */
static pfk_view slices_from(pfk_view view, int axis, int64_t first, int64_t step, int64_t count)
{
    view = pfk_view_narrow(view, axis, first, count);
    view.strides[axis] *= step;
    return view;
}

/* Consecutive slices of a padded result: `count` of the input's, `step` apart from `first`. */
typedef struct {
    int64_t first, step, count;
} padded_run;

/* The run that starts at a position on an axis of the input, which may be outside it. `first` is -1 for the
 * constant. */
static padded_run run_from(const char *mode, int64_t position, int64_t length)
{
    if (position >= 0 && position < length)
        return (padded_run){position, 1, length - position};
    int64_t count = position < 0 ? -position : INT64_MAX;
    if (strcmp(mode, "constant") == 0)
        return (padded_run){-1, 0, count};
    if (strcmp(mode, "circular") == 0)
        return run_from(mode, (position % length + length) % length, length);
    if (strcmp(mode, "reflect") == 0)
        return (padded_run){position < 0 ? -position : 2 * (length - 1) - position, -1, count};
    return (padded_run){position < 0 ? 0 : length - 1, 0, count};
}

static void copy_padded(pf_ctx *cx, const pf_call *call, const char *mode, pfk_view x, pfk_view out, int axis)
{
    if (axis == x.rank) {
        RUN_KERNEL(copy, cx, call, x, out);
        return;
    }
    const padding *pads = call->state;
    for (int64_t done = 0, count; done < out.dims[axis]; done += count) {
        padded_run run = run_from(mode, done - pads->before[axis], x.dims[axis]);
        count = run.count < out.dims[axis] - done ? run.count : out.dims[axis] - done;
        if (run.first >= 0)
            copy_padded(cx, call, mode, slices_from(x, axis, run.first, run.step, count),
                        pfk_view_narrow(out, axis, done, count), axis + 1);
    }
}

/* pad2d's operand is the padding at the top, bottom, left and right. */
static pf_status find_image_padding(pf_ctx *cx, pf_call *call)
{
    padding *pads = call->state;
    int height = has_channels_last(cx, call->op) ? 1 : 2;
    pads->before[height] = pf_get_int(cx, &call->in[1], 0);
    pads->before[height + 1] = pf_get_int(cx, &call->in[1], 2);
    return pf_check(cx);
}

static pf_status run_pad(pf_ctx *cx, pf_call *call)
{
    bool spatial = !pf_op_is(cx, call->op, "pad");
    const char *mode = spatial ? pf_attr_string(cx, call->op, "mode") : "constant";
    double value = spatial ? pf_attr_float(cx, call->op, "pad_value") : pf_get_float(cx, &call->in[1], 0);
    pfk_view out = view_of(&call->out[0]);
    if (pfk_view_count(&out) == 0)
        return pf_check(cx);
    if (strcmp(mode, "constant") == 0)
        RUN_KERNEL(copy, cx, call, view_of_number(&value), out);
    copy_padded(cx, call, mode, view_of(&call->in[0]), out, 0);
    return pf_check(cx);
}

// clang-format off
static const pf_lowering LOWERINGS[] = {
    {LIGHT("full"), .accept = accept_numbers, .run = run_broadcast, .on_host = 2},
    {LIGHT("full_like"), .accept = accept_numbers, .run = run_broadcast, .measured = 1},
    {LIGHT("expand"), .run = run_broadcast, .on_host = 2},
    {LIGHT("transpose"), .run = run_transpose},
    {LIGHT("strided_slice"), .reshape = find_strided_slice, .run = run_strided_slice, .state_size = sizeof(strided_window), .on_host = 2 | 4 | 8},
    {LIGHT("slice"), .reshape = find_slice, .run = run_slice, .state_size = sizeof(slice_window), .on_host = 2 | 4},
    {LIGHT("concat"), .accept = accept_numbers, .run = run_concat, .on_host = PF_LAST_OPERAND},
    {LIGHT("stack"), .accept = accept_numbers, .run = run_stack},
    {LIGHT("split"), .run = run_split, .on_host = 2 | 4},
    {LIGHT("split_with_num"), .run = run_split, .on_host = 2},
    {LIGHT("tile"), .run = run_tile, .on_host = 2},
    {LIGHT("tile_as"), .run = run_tile, .measured = 2},
    {LIGHT("pad"), .accept = accept_numbers, .reshape = find_padding, .run = run_pad, .state_size = sizeof(padding), .on_host = 2},
    {LIGHT("pad2d"), .accept = accept_numbers, .reshape = find_image_padding, .run = run_pad, .state_size = sizeof(padding), .on_host = 2},
    {LIGHT("pad3d"), .accept = accept_numbers, .reshape = find_padding, .run = run_pad, .state_size = sizeof(padding), .on_host = 2},
};
// clang-format on

void add_move_lowerings(pf_ctx *cx, const view_kernels *kernels)
{
    add_view_lowerings(cx, kernels, LOWERINGS, PF_COUNT(LOWERINGS));
}
