/* cpu_shape: reference lowerings for ops that make, measure and rearrange tensors. Most are one copy between
 * views. */
#include "cpu/reference/sliding.h"
#include "support/reference.h"
#include "support/shapes.h"
#include "support/strided.h"

#include <inttypes.h>

static pf_status run_choice(pf_ctx *cx, pf_call *call)
{
    const pf_tensor *chosen = &call->in[1 + pf_get_int(cx, &call->in[0], 0)];
    if (!pf_check(cx))
        memcpy(call->out[0].data, chosen->data, pf_byte_count(&chosen->type));
    return pf_set_offsets(cx, call, 0, chosen->offsets.at, chosen->offsets.len);
}

/* Nothing may rely on its elements, but a loop that runs no times hands it on, so it keeps its rank. */
static pf_status run_undefined(pf_ctx *cx, pf_call *call)
{
    pf_type type = call->out[0].type;
    type.rank = type.rank == PF_UNKNOWN ? 0 : type.rank;
    for (int axis = 0; axis < type.rank; axis++)
        type.dims[axis] = type.dims[axis] < 0 ? 0 : type.dims[axis];
    if (call->out[0].data || pf_size_result(cx, call, 0, type) == PF_OK)
        memset(call->out[0].data, 0, pf_byte_count(&type));
    return pf_check(cx);
}

static pf_status run_int_list(pf_ctx *cx, pf_call *call)
{
    for (size_t i = 0; i < call->in_count; i++)
        pf_put_int(cx, &call->out[0], i, pf_get_int(cx, &call->in[i], 0));
    return pf_check(cx);
}

static pf_status run_shape(pf_ctx *cx, pf_call *call)
{
    for (int axis = 0; axis < call->in[0].type.rank; axis++)
        pf_put_int(cx, &call->out[0], (size_t)axis, call->in[0].type.dims[axis]);
    return pf_check(cx);
}

static pf_status run_broadcast(pf_ctx *cx, pf_call *call)
{
    if (!call->out[0].data)
        return pf_fail(cx, "its shape holds a negative size");
    pfk_ref_copy(view_of(&call->in[pf_op_is(cx, call->op, "full_like")]), view_of(&call->out[0]));
    return PF_OK;
}

static pf_status run_transpose(pf_ctx *cx, pf_call *call)
{
    pf_ints perm = pf_attr_ints(cx, call->op, "perm");
    int64_t order[PF_MAX_RANK];
    for (size_t i = 0; i < perm.len; i++)
        order[i] = checked_axis(cx, perm.at[i], (int)perm.len);
    pfk_ref_copy(pfk_view_permute(view_of(&call->in[0]), order), view_of(&call->out[0]));
    return pf_check(cx);
}

/* The result holds the view's elements in order, whatever its own shape. */
static void copy_to_result(pfk_view x, const pf_call *call)
{
    pfk_ref_copy(x, pfk_view_dense(call->out[0].data, x.dtype, (size_t)x.item_size, x.rank, x.dims));
}

static pf_status find_slice(pf_ctx *cx, pf_call *call)
{
    *(slice_window *)call->state = slice_window_of(cx, call->op);
    return pf_check(cx);
}

static pf_status run_slice(pf_ctx *cx, pf_call *call)
{
    (void)cx;
    const slice_window *window = call->state;
    pfk_view x = view_of(&call->in[0]);
    for (int axis = 0; axis < x.rank; axis++)
        x = pfk_view_narrow(x, axis, window->start[axis], window->length[axis]);
    copy_to_result(x, call);
    return PF_OK;
}

static pf_status find_strided_slice(pf_ctx *cx, pf_call *call)
{
    *(strided_window *)call->state = strided_window_of(cx, call->op, &call->in[0].type);
    return pf_check(cx);
}

static pf_status run_strided_slice(pf_ctx *cx, pf_call *call)
{
    (void)cx;
    copy_to_result(view_through(call->state, view_of(&call->in[0])), call);
    return PF_OK;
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
        pfk_ref_copy(view_of(&call->in[i]),
                     pfk_view_narrow(view_of(&call->out[0]), axis, start, call->in[i].type.dims[axis]));
    return pf_check(cx);
}

static pf_status run_split(pf_ctx *cx, pf_call *call)
{
    int axis = axis_in_last_operand(cx, call);
    int64_t start = 0;
    for (size_t i = 0; i < call->out_count; start += call->out[i++].type.dims[axis])
        pfk_ref_copy(pfk_view_narrow(view_of(&call->in[0]), axis, start, call->out[i].type.dims[axis]),
                     view_of(&call->out[i]));
    return pf_check(cx);
}

static pf_status run_stack(pf_ctx *cx, pf_call *call)
{
    int axis = checked_axis(cx, pf_attr_int(cx, call->op, "axis"), call->out[0].type.rank);
    for (size_t i = 0; i < call->in_count; i++)
        pfk_ref_copy(pfk_view_repeat(view_of(&call->in[i]), axis, 1),
                     pfk_view_narrow(view_of(&call->out[0]), axis, (int64_t)i, 1));
    return pf_check(cx);
}

/* Puts an axis of repeats before each of x's own, which is how the result lies in memory. */
static pf_status run_tile(pf_ctx *cx, pf_call *call)
{
    (void)cx;
    pfk_view x = view_of(&call->in[0]), out = view_of(&call->out[0]);
    if (pfk_view_count(&out) == 0)
        return PF_OK;
    while (x.rank < out.rank)
        x = pfk_view_repeat(x, 0, 1);
    for (int axis = out.rank; axis--;)
        x = pfk_view_repeat(x, axis, out.dims[axis] / x.dims[axis]);
    copy_to_result(x, call);
    return PF_OK;
}

static pf_status find_padding(pf_ctx *cx, pf_call *call)
{
    padding_of(cx, call->op, call->state);
    return pf_check(cx);
}

static pf_status run_pad(pf_ctx *cx, pf_call *call)
{
    const padding *pads = call->state;
    bool spatial = pf_op_is(cx, call->op, "pad3d");
    double value = spatial ? pf_attr_float(cx, call->op, "pad_value") : pf_get_float(cx, &call->in[1], 0);
    pfk_view x = view_of(&call->in[0]), out = view_of(&call->out[0]), middle = out;
    pfk_ref_copy(view_of_number(&value), out);
    for (int axis = 0; axis < x.rank; axis++)
        middle = pfk_view_narrow(middle, axis, pads->before[axis], x.dims[axis]);
    pfk_ref_copy(x, middle);
    if (!spatial || pf_attr_is(cx, call->op, "mode", "constant"))
        return pf_check(cx);
    pfk_pad_mode mode = pf_attr_is(cx, call->op, "mode", "reflect")    ? PFK_PAD_REFLECT
                        : pf_attr_is(cx, call->op, "mode", "circular") ? PFK_PAD_CIRCULAR
                                                                       : PFK_PAD_REPLICATE;
    for (int axis = 0; axis < x.rank; axis++)
        pfk_ref_pad_axis(mode, out, axis, pads->before[axis], x.dims[axis]);
    return pf_check(cx);
}

static pf_status run_embedding(pf_ctx *cx, pf_call *call)
{
    const pf_tensor *table = &call->in[1];
    int64_t blank = pf_attr_int(cx, call->op, "padding_idx"), rows = table->type.dims[0];
    size_t row_size = (size_t)table->type.dims[1] * pf_dtype_size(table->type.dtype);
    for (size_t i = 0; i < (size_t)pf_element_count(&call->in[0].type); i++) {
        int64_t id = pf_get_int(cx, &call->in[0], i);
        char *out = (char *)call->out[0].data + i * row_size;
        if (id == blank && blank != -1)
            memset(out, 0, row_size);
        else if (id >= 0 && id < rows)
            memcpy(out, (const char *)table->data + (size_t)id * row_size, row_size);
        else
            return pf_fail(cx, "id %" PRId64 " is outside a table of %" PRId64 " rows", id, rows);
    }
    return pf_check(cx);
}

static pf_status accept_tensors(pf_ctx *cx, pf_op op)
{
    bool tensor = pf_type_of(cx, pf_result(cx, op, 0)).kind == PF_TENSOR;
    return tensor ? PF_OK : pf_skip(cx, "it takes only tensors");
}

static pf_status accept_choice(pf_ctx *cx, pf_op op)
{
    for (size_t i = 0; i < pf_operand_count(cx, op); i++)
        if (pf_operand_type(cx, op, i).kind != PF_TENSOR)
            return pf_skip(cx, "it chooses between tensors and arrays");
    return PF_OK;
}

// clang-format off
static const pf_lowering LOWERINGS[] = {
    {REFERENCE("assign")},
    {REFERENCE("c_identity")},
    {REFERENCE("reshape")},
    {REFERENCE("squeeze")},
    {REFERENCE("unsqueeze")},
    {REFERENCE("flatten")},
    {REFERENCE("flatten2")},
    {REFERENCE("select_input"), .accept = accept_choice, .run = run_choice},
    {REFERENCE("undefined"), .accept = accept_tensors, .run = run_undefined},
    {REFERENCE("int_list"), .run = run_int_list},
    {REFERENCE("shape"), .run = run_shape},
    {REFERENCE("shape64"), .run = run_shape},
    {REFERENCE("full"), .accept = accept_numbers, .run = run_broadcast},
    {REFERENCE("full_like"), .accept = accept_numbers, .run = run_broadcast},
    {REFERENCE("expand"), .run = run_broadcast},
    {REFERENCE("transpose"), .run = run_transpose},
    {REFERENCE("strided_slice"), .reshape = find_strided_slice, .run = run_strided_slice, .state_size = sizeof(strided_window)},
    {REFERENCE("slice"), .reshape = find_slice, .run = run_slice, .state_size = sizeof(slice_window)},
    {REFERENCE("concat"), .accept = accept_numbers, .run = run_concat},
    {REFERENCE("stack"), .accept = accept_numbers, .run = run_stack},
    {REFERENCE("split"), .run = run_split},
    {REFERENCE("split_with_num"), .run = run_split},
    {REFERENCE("tile"), .run = run_tile},
    {REFERENCE("pad"), .accept = accept_numbers, .reshape = find_padding, .run = run_pad, .state_size = sizeof(padding)},
    {REFERENCE("pad3d"), .accept = accept_numbers, .reshape = find_padding, .run = run_pad, .state_size = sizeof(padding)},
    {REFERENCE("embedding"), .run = run_embedding},
};
// clang-format on

PF_PLUGIN(cx)
{
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
