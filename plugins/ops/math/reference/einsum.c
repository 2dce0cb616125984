/* einsum as one batched matrix product, of views that have an axis for each label. */
#include "kit/ops/einsum.h"

#include "kit/ops/layers.h"
#include "lowerings.h"
#include "multiply.h"

/* The place of a label in the product of [batch][rows][summed] and [batch][summed][columns]. */
typedef enum { BATCH, ROWS, COLUMNS, SUMMED, ROLE_COUNT } role;

typedef struct {
    einsum_equation equation;
    role roles[EINSUM_LABELS];
    int64_t sizes[ROLE_COUNT];
} contraction;

static bool has_label(const einsum_term *term, int label)
{
    for (int axis = 0; axis < term->rank; axis++)
        if (term->labels[axis] == label)
            return true;
    return false;
}

static role role_of(const einsum_equation *equation, int label)
{
    if (!has_label(&equation->result, label))
        return SUMMED;
    return !has_label(&equation->operands[1], label)  ? ROWS
           : has_label(&equation->operands[0], label) ? BATCH
                                                      : COLUMNS;
}

static pf_status plan_einsum(pf_ctx *cx, pf_call *call)
{
    contraction *plan = call->state;
    *plan = (contraction){.sizes = {1, 1, 1, 1}};
    if (!read_equation(cx, call->op, &plan->equation))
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
    return reserve_numbers(
        cx, call,
        sizes[BATCH] * (sizes[SUMMED] * (sizes[ROWS] + sizes[COLUMNS]) + sizes[ROWS] * sizes[COLUMNS]));
}

/* A label that the term lacks is broadcast. A label that it has twice steps along the diagonal. */
static pfk_view by_label(const contraction *plan, pfk_view tensor, const einsum_term *term, role down,
                         role across)
{
    const role order[] = {BATCH, down, across};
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

static pfk_view factor(const contraction *plan, wide_memory *memory, pfk_view tensor, size_t operand)
{
    role down = operand ? SUMMED : ROWS, across = operand ? COLUMNS : SUMMED;
    pfk_view wide = widened(memory, by_label(plan, tensor, &plan->equation.operands[operand], down, across));
    return reshaped(wide, 3, (int64_t[]){plan->sizes[BATCH], plan->sizes[down], plan->sizes[across]});
}

static pf_status run_einsum(pf_ctx *cx, pf_call *call)
{
    const contraction *plan = call->state;
    wide_memory memory = wide_memory_of(call);
    double one = 1;
    pfk_view a = factor(plan, &memory, view_of(&call->in[0]), 0);
    pfk_view b = factor(plan, &memory, call->in_count == 2 ? view_of(&call->in[1]) : view_of_number(&one), 1);
    pfk_view out = by_label(plan, view_of(&call->out[0]), &plan->equation.result, ROWS, COLUMNS);
    pfk_ref_copy(reshaped(multiply(cx, &memory, a, b), out.rank, out.dims), out);
    return PF_OK;
}

void add_einsum_lowering(pf_ctx *cx)
{
    static const pf_lowering LOWERING = {REFERENCE("einsum"), .accept = accept_numbers,
                                         .reshape = plan_einsum, .run = run_einsum,
                                         .state_size = sizeof(contraction)};
    pf_add_lowerings(cx, &LOWERING, 1);
}
