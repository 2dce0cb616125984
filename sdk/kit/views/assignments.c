/* set_value and its gradient. Where nothing else needs the tensor, they touch only its window. */
#include "kit/ops/assignment.h"
#include "kit/views/views.h"

enum { BOUNDS = 4 | 8 | 16 };

static pf_status find_assignment(pf_ctx *cx, pf_call *call)
{
    assignment_of(cx, call->op, call->state);
    return pf_check(cx);
}

static pfk_view window_of_copy(pf_ctx *cx, const pf_call *call, size_t operand)
{
    return view_through(&((const assignment *)call->state)->window, result_from_operand(cx, call, operand));
}

static pf_status run_set_value(pf_ctx *cx, pf_call *call)
{
    const assignment *found = call->state;
    pf_tensor value = call->in[1];
    value.type.rank = found->window.rank;
    for (int axis = 0; axis < value.type.rank; axis++)
        value.type.dims[axis] = value_size_along(found, axis);
    RUN_KERNEL(copy, cx, call, view_of(&value), window_of_copy(cx, call, 0));
    return pf_check(cx);
}

static void sum_over_broadcast_axes(pf_ctx *cx, const pf_call *call, pfk_view window, pfk_view value_grad)
{
    const assignment *found = call->state;
    int moved = 0;
    for (int axis = 0; axis < found->window.rank; axis++)
        if (value_size_along(found, axis) == 1)
            window = pfk_view_move_last(window, axis - moved++);
    RUN_KERNEL(reduce, cx, call, PFK_REDUCE_SUM, window, moved, value_grad);
}

static pf_status run_gradient(pf_ctx *cx, pf_call *call)
{
    double zero = 0;
    pfk_view window = window_of_copy(cx, call, 1);
    sum_over_broadcast_axes(cx, call, window, view_of(&call->out[1]));
    RUN_KERNEL(copy, cx, call, view_of_number(&zero), window);
    return pf_check(cx);
}

static pf_status accept_set_value(pf_ctx *cx, pf_op op)
{
    return pf_operand_type(cx, op, 0).dtype == pf_operand_type(cx, op, 1).dtype ? PF_OK
                                                                                : accept_numbers(cx, op);
}

void add_assignment_lowerings(pf_ctx *cx, const view_kernels *kernels)
{
    static const pf_lowering LOWERINGS[] = {
        {WEIGHTY("set_value"), .accept = accept_set_value, .reshape = find_assignment, .run = run_set_value,
         .state_size = sizeof(assignment), .in_place = 1, .on_host = BOUNDS},
        {WEIGHTY("set_value_grad"), .accept = accept_numbers, .reshape = find_assignment, .run = run_gradient,
         .state_size = sizeof(assignment), .in_place = 1 << 1, .measured = 1, .on_host = BOUNDS},
    };
    add_view_lowerings(cx, kernels, LOWERINGS, PF_COUNT(LOWERINGS));
}
