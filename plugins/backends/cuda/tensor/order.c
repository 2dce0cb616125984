/* Sorting and top-k. Equal elements keep their order. */
#include "tensor.h"

static pf_status reshape(pf_ctx *cx, pf_call *call)
{
    call->workspace_size = pfg_sort_workspace_size(pf_element_count(&call->in[0].type));
    return pf_check(cx);
}

static pfk_view rows_of(const pf_call *call, const pf_tensor *tensor, int axis)
{
    const pf_type *x = &call->in[0].type;
    int64_t outer = size_product(x, 0, axis), inner = size_product(x, axis + 1, x->rank);
    int64_t dims[] = {outer, pf_element_count(&tensor->type) / (outer * inner), inner};
    return pfk_view_move_last(view_shaped(tensor, 3, dims), 1);
}

static pf_status run(pf_ctx *cx, pf_call *call)
{
    pf_op op = call->op;
    bool is_old_topk = pf_op_is(cx, op, "topk_v1"), is_kth = pf_op_is(cx, op, "kthvalue");
    int axis = checked_axis(cx, is_old_topk ? -1 : pf_attr_int(cx, op, "axis"), call->in[0].type.rank);
    if (pf_check(cx) || !pf_element_count(&call->out[0].type) || !pf_element_count(&call->in[0].type))
        return pf_check(cx);
    bool descending =
        is_old_topk || (!is_kth && pf_attr_bool(cx, op, pf_op_is(cx, op, "topk") ? "largest" : "descending"));
    pfk_view values = rows_of(call, &call->out[0], axis);
    pfg_queue queue = queue_of(call);
    pfg_sort(&queue, descending, is_kth ? pf_attr_int(cx, op, "k") : values.dims[2],
             rows_of(call, &call->in[0], axis), values, rows_of(call, &call->out[1], axis), call->workspace);
    return check_queue(cx, &queue);
}

void add_order_lowerings(pf_ctx *cx)
{
    static const char *const OPS[] = {"topk", "topk_v1", "argsort", "kthvalue"};
    for (size_t i = 0; i < PF_COUNT(OPS); i++)
        pf_add_lowerings(cx,
                         &(pf_lowering){ON_GPU(OPS[i], PF_SCORE_TUNED), .accept = accept_numbers,
                                        .reshape = reshape, .run = run, .on_host = 2},
                         1);
}
