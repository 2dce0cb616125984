/* Ops that copy a tensor's elements to other places. Each is a few copies between views. */
#include "kit/views/views.h"

static pf_status copy_reversed(pf_ctx *cx, const pf_call *call, pf_ints axes)
{
    pfk_view x = view_of(&call->in[0]);
    unsigned reversed = 0;
    for (size_t i = 0; i < axes.len; i++)
        reversed |= 1U << checked_axis(cx, axes.at[i], x.rank);
    for (int axis = 0; axis < x.rank && pfk_view_count(&x); axis++)
        if (reversed >> axis & 1) {
            x.data += (x.dims[axis] - 1) * x.strides[axis];
            x.strides[axis] = -x.strides[axis];
        }
    RUN_KERNEL(copy, cx, call, x, view_of(&call->out[0]));
    return pf_check(cx);
}

static pf_status run_flip(pf_ctx *cx, pf_call *call)
{
    return copy_reversed(cx, call, pf_attr_ints(cx, call->op, "axis"));
}

static pf_status run_reverse(pf_ctx *cx, pf_call *call)
{
    int64_t axes[PF_MAX_RANK];
    size_t count = (size_t)pf_element_count(&call->in[1].type);
    for (size_t i = 0; i < count; i++)
        axes[i] = pf_get_int(cx, &call->in[1], i);
    return copy_reversed(cx, call, (pf_ints){axes, count});
}

/* Each shifted axis cuts the tensor in two parts that change places. */
static void copy_rolled(pf_ctx *cx, const pf_call *call, pfk_view x, pfk_view out, const int64_t *shifts,
                        int axis)
{
    if (axis == x.rank) {
        RUN_KERNEL(copy, cx, call, x, out);
        return;
    }
    int64_t shift = shifts[axis], rest = x.dims[axis] - shift;
    copy_rolled(cx, call, pfk_view_narrow(x, axis, 0, rest), pfk_view_narrow(out, axis, shift, rest), shifts,
                axis + 1);
    if (shift)
        copy_rolled(cx, call, pfk_view_narrow(x, axis, rest, shift), pfk_view_narrow(out, axis, 0, shift),
                    shifts, axis + 1);
}

static pf_status run_roll(pf_ctx *cx, pf_call *call)
{
    pf_ints axes = pf_attr_ints(cx, call->op, "axis");
    bool flat = !axes.len || !call->in[0].type.rank;
    pfk_view x = flat ? flat_view_of(&call->in[0]) : view_of(&call->in[0]);
    int64_t shifts[PF_MAX_RANK] = {0};
    if (!pfk_view_count(&x))
        return PF_OK;
    for (size_t i = 0; i < (flat ? 1 : axes.len); i++) {
        int axis = flat ? 0 : checked_axis(cx, axes.at[i], x.rank);
        int64_t size = x.dims[axis];
        shifts[axis] = (shifts[axis] + size + pf_get_int(cx, &call->in[1], i) % size) % size;
    }
    copy_rolled(cx, call, x, view_shaped(&call->out[0], x.rank, x.dims), shifts, 0);
    return pf_check(cx);
}

static pf_status run_crop(pf_ctx *cx, pf_call *call)
{
    pfk_view x = view_of(&call->in[0]), out = view_of(&call->out[0]);
    const pf_tensor *offsets = &call->in[2];
    bool shifted = pf_element_count(&offsets->type) > 0;
    for (int axis = 0; axis < x.rank; axis++)
        x = pfk_view_narrow(x, axis, shifted ? pf_get_int(cx, offsets, (size_t)axis) : 0, out.dims[axis]);
    RUN_KERNEL(copy, cx, call, x, out);
    return pf_check(cx);
}

static pfk_view slices_along_axis(pf_ctx *cx, const pf_call *call, const pf_tensor *tensor)
{
    return view_around_axis(tensor, checked_axis(cx, pf_attr_int(cx, call->op, "axis"), tensor->type.rank));
}

static pf_status run_unbind(pf_ctx *cx, pf_call *call)
{
    pfk_view x = slices_along_axis(cx, call, &call->in[0]);
    for (size_t i = 0; i < call->out_count; i++) {
        pfk_view slice = pfk_view_narrow(x, 1, (int64_t)i, 1);
        RUN_KERNEL(copy, cx, call, slice, view_shaped(&call->out[i], slice.rank, slice.dims));
    }
    return pf_check(cx);
}

static pf_status run_broadcast(pf_ctx *cx, pf_call *call)
{
    for (size_t i = 0; i < call->out_count; i++)
        RUN_KERNEL(copy, cx, call, view_of(&call->in[i]), view_of(&call->out[i]));
    return pf_check(cx);
}

static pf_status run_meshgrid(pf_ctx *cx, pf_call *call)
{
    for (size_t i = 0; i < call->out_count; i++)
        RUN_KERNEL(copy, cx, call, pfk_view_repeat(flat_view_of(&call->in[i]), 1, 1),
                   view_around_axis(&call->out[i], (int)i));
    return pf_check(cx);
}

static pf_status run_repeat_evenly(pf_ctx *cx, pf_call *call)
{
    pfk_view x = slices_along_axis(cx, call, &call->in[0]);
    if (!pfk_view_count(&x)) /* then nothing has bounded `repeats` */
        return pf_check(cx);
    x = pfk_view_repeat(x, 2, pf_attr_int(cx, call->op, "repeats"));
    RUN_KERNEL(copy, cx, call, x, view_shaped(&call->out[0], x.rank, x.dims));
    return pf_check(cx);
}

static pf_status run_repeat_each(pf_ctx *cx, pf_call *call)
{
    pfk_view x = slices_along_axis(cx, call, &call->in[0]), out = slices_along_axis(cx, call, &call->out[0]);
    for (int64_t i = 0, start = 0; i < x.dims[1]; i++) {
        int64_t repeats =
            pf_get_int(cx, &call->in[1], (size_t)i); /* as inference read it, even from a bool */
        RUN_KERNEL(copy, cx, call, pfk_view_narrow(x, 1, i, 1), pfk_view_narrow(out, 1, start, repeats));
        start += repeats;
    }
    return pf_check(cx);
}

// clang-format off
static const pf_lowering LOWERINGS[] = {
    {LIGHT("flip"), .run = run_flip},
    {LIGHT("reverse"), .run = run_reverse, .on_host = 2},
    {LIGHT("roll"), .run = run_roll, .on_host = 2},
    {LIGHT("crop"), .run = run_crop, .on_host = 2 | 4},
    {LIGHT("legacy_crop"), .run = run_crop, .measured = 2, .on_host = 4},
    {LIGHT("unbind"), .run = run_unbind},
    {LIGHT("unstack"), .run = run_unbind},
    {LIGHT("expand_as"), .run = run_broadcast, .measured = 2},
    {LIGHT("broadcast_tensors"), .run = run_broadcast},
    {LIGHT("meshgrid"), .run = run_meshgrid},
    {LIGHT("repeat_interleave"), .run = run_repeat_evenly},
    {LIGHT("repeat_interleave_with_tensor_index"), .run = run_repeat_each, .on_host = 2},
};
// clang-format on

void add_copy_lowerings(pf_ctx *cx, const view_kernels *kernels)
{
    add_view_lowerings(cx, kernels, LOWERINGS, PF_COUNT(LOWERINGS));
}
