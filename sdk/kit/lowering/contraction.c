/* Sorts an einsum's labels by their places in a matrix product. */
#include "kit/lowering/contraction.h"

#include "kit/lowering/reference.h"
#include "kit/ops/layers.h"

static bool has_label(const einsum_term *term, int label)
{
    for (int axis = 0; axis < term->rank; axis++)
        if (term->labels[axis] == label)
            return true;
    return false;
}

static einsum_role role_of(const einsum_equation *equation, int label)
{
    if (!has_label(&equation->result, label))
        return EINSUM_SUMMED;
    return !has_label(&equation->operands[1], label)  ? EINSUM_ROWS
           : has_label(&equation->operands[0], label) ? EINSUM_BATCH
                                                      : EINSUM_COLUMNS;
}

pf_status plan_contraction(pf_ctx *cx, pf_op op, contraction *plan)
{
    *plan = (contraction){.sizes = {1, 1, 1, 1}};
    if (!read_equation(cx, op, &plan->equation))
        return PF_FAILED;
    int64_t *sizes = plan->sizes,
            bound = 3; /* bounds the three matrices, so that nothing below can overflow */
    for (int label = 0; label < plan->equation.label_count; label++) {
        int64_t size = plan->equation.sizes[label];
        bound = scaled_size(cx, bound, size ? size : 1);
        if (pf_check(cx))
            return PF_FAILED;
        plan->roles[label] = role_of(&plan->equation, label);
        sizes[plan->roles[label]] *= size;
    }
    return PF_OK;
}

/* A label that the term lacks is broadcast. A label that it has twice steps along the diagonal. */
static pfk_view by_label(const contraction *plan, pfk_view tensor, const einsum_term *term, einsum_role down,
                         einsum_role across)
{
    const einsum_role order[] = {EINSUM_BATCH, down, across};
    pfk_view view = tensor;
    view.rank = 0;
    for (size_t i = 0; i < PF_COUNT(order); i++)
        for (int label = 0; label < plan->equation.label_count; label++) {
            if (plan->roles[label] != order[i])
                continue;
            view = pfk_view_repeat(view, view.rank, plan->equation.sizes[label]);
            for (int axis = 0; axis < term->rank; axis++)
                if (term->labels[axis] == label && tensor.dims[axis] != 1)
                    view.strides[view.rank - 1] += tensor.strides[axis];
        }
    return view;
}

pfk_view factor_by_label(const contraction *plan, const pf_call *call, size_t operand, double *one)
{
    return by_label(plan, operand < call->in_count ? view_of(&call->in[operand]) : view_of_number(one),
                    &plan->equation.operands[operand], operand ? EINSUM_SUMMED : EINSUM_ROWS,
                    operand ? EINSUM_COLUMNS : EINSUM_SUMMED);
}

pfk_view result_by_label(const contraction *plan, const pf_call *call)
{
    return by_label(plan, view_of(&call->out[0]), &plan->equation.result, EINSUM_ROWS, EINSUM_COLUMNS);
}
