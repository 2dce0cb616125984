/* Ops that copy a tensor's elements to other places. Each is a few copies between views. */
#include "lowerings.h"
#include "support/moving.h"
#include "support/shapes.h"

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
    pfk_ref_copy(x, view_of(&call->out[0]));
    return pf_check(cx);
}

static pf_status run_flip(pf_ctx *cx, pf_call *call)
{
    return copy_reversed(cx, call, pf_attr_ints(cx, call->op, "axis"));
}

/* Each shifted axis cuts the tensor in two parts that change places. */
static void copy_rolled(pfk_view x, pfk_view out, const int64_t *shifts, int axis)
{
    if (axis == x.rank) {
        pfk_ref_copy(x, out);
        return;
    }
    int64_t shift = shifts[axis], rest = x.dims[axis] - shift;
    copy_rolled(pfk_view_narrow(x, axis, 0, rest), pfk_view_narrow(out, axis, shift, rest), shifts, axis + 1);
    if (shift)
        copy_rolled(pfk_view_narrow(x, axis, rest, shift), pfk_view_narrow(out, axis, 0, shift), shifts,
                    axis + 1);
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
    copy_rolled(x, view_with_shape(&call->out[0], x.rank, x.dims), shifts, 0);
    return pf_check(cx);
}

// clang-format off
static const pf_lowering LOWERINGS[] = {
    {REFERENCE("flip"), .accept = accept_only_tensors, .run = run_flip},
    {REFERENCE("roll"), .accept = accept_only_tensors, .run = run_roll},
};
// clang-format on

void add_copy_lowerings(pf_ctx *cx)
{
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
