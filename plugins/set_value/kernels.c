/* The CPU lowerings. Where nothing else needs the tensor, they touch only its window. */
#include "cpu/reference/reduce.h"
#include "set_value.h"
#include "support/reference.h"

static pf_status find_assignment(pf_ctx *cx, pf_call *call)
{
    assignment_of(cx, call->op, call->state);
    return pf_check(cx);
}

/* Makes the result equal to an operand, and gives its window. */
static pfk_view window_of_copy(const pf_call *call, size_t operand)
{
    if (call->out[0].data != call->in[operand].data)
        memcpy(call->out[0].data, call->in[operand].data, pf_byte_count(&call->out[0].type));
    return view_through(&((const assignment *)call->state)->window, view_of(&call->out[0]));
}

static pf_status run_set_value(pf_ctx *cx, pf_call *call)
{
    (void)cx;
    const assignment *found = call->state;
    pf_tensor value = call->in[1];
    value.type.rank = found->window.rank;
    for (int axis = 0; axis < value.type.rank; axis++)
        value.type.dims[axis] = value_size_along(found, axis);
    pfk_ref_copy(view_of(&value), window_of_copy(call, 0));
    return PF_OK;
}

static void sum_over_broadcast_axes(const assignment *found, pfk_view window, pfk_view value_grad)
{
    int moved = 0;
    for (int axis = 0; axis < found->window.rank; axis++)
        if (value_size_along(found, axis) == 1)
            window = pfk_view_move_last(window, axis - moved++);
    pfk_ref_reduce(PFK_REDUCE_SUM, window, moved, value_grad);
}

static pf_status run_gradient(pf_ctx *cx, pf_call *call)
{
    (void)cx;
    double zero = 0;
    pfk_view window = window_of_copy(call, 1);
    sum_over_broadcast_axes(call->state, window, view_of(&call->out[1]));
    pfk_ref_copy(view_of_number(&zero), window);
    return PF_OK;
}

static pf_status accept_set_value(pf_ctx *cx, pf_op op)
{
    return pf_operand_type(cx, op, 0).dtype == pf_operand_type(cx, op, 1).dtype ? PF_OK
                                                                                : accept_numbers(cx, op);
}

void add_kernels(pf_ctx *cx)
{
    static const pf_lowering LOWERINGS[] = {
        {REFERENCE("set_value"), .accept = accept_set_value, .reshape = find_assignment, .run = run_set_value,
         .state_size = sizeof(assignment), .in_place = 1},
        {REFERENCE("set_value_grad"), .accept = accept_numbers, .reshape = find_assignment,
         .run = run_gradient, .state_size = sizeof(assignment), .in_place = 1 << 1},
        {REFERENCE("set_value_grad_copy")},
    };
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
