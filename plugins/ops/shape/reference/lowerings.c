/* Reference lowerings for ops that make, measure and rearrange tensors. */
#include "kit/lowering/indexing.h"
#include "kit/lowering/reference.h"
#include "kit/views/views.h"

static pf_status run_choice(pf_ctx *cx, pf_call *call)
{
    const pf_tensor *chosen = &call->in[1 + pf_get_int(cx, &call->in[0], 0)];
    if (!pf_check(cx))
        memcpy(call->out[0].data, chosen->data, pf_byte_count(&chosen->type));
    return pf_set_offsets(cx, call, 0, chosen->offsets.at, chosen->offsets.len);
}

/* An undefined value has no meaningful elements. It keeps its rank, because a loop that never runs returns
 * it. */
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

static pf_status run_assert(pf_ctx *cx, pf_call *call)
{
    if (pf_element_count(&call->in[0].type) != 1)
        return pf_fail(cx, "its condition is %s, not one element", pf_type_text(cx, call->in[0].type));
    return pf_get_int(cx, &call->in[0], 0) ? pf_check(cx)
                                           : pf_fail(cx, "the model's own assertion does not hold");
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

static pf_status run_embedding(pf_ctx *cx, pf_call *call)
{
    return look_up_rows(cx, call, &call->in[1], &call->in[0]);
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
    {REFERENCE("share_data")},
    {REFERENCE("memcpy")},
    {REFERENCE("memcpy_d2h")},
    {REFERENCE("memcpy_h2d")},
    {REFERENCE("print")},
    {REFERENCE("reshape")},
    {REFERENCE("squeeze")},
    {REFERENCE("unsqueeze")},
    {REFERENCE("flatten")},
    {REFERENCE("flatten2")},
    {REFERENCE("select_input"), .accept = accept_choice, .run = run_choice, .nested_offsets = true},
    {REFERENCE("assert"), .run = run_assert},
    {REFERENCE("undefined"), .accept = accept_tensors, .run = run_undefined},
    {REFERENCE("int_list"), .run = run_int_list},
    {REFERENCE("shape"), .run = run_shape, .measured = 1},
    {REFERENCE("shape64"), .run = run_shape, .measured = 1},
    {REFERENCE("embedding"), .run = run_embedding},
};
// clang-format on

void add_reference_lowerings(pf_ctx *cx)
{
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
    add_move_lowerings(cx, &CPU_VIEW_KERNELS);
}
