/* Ops that turn ids into rows. */
#include "tensor.h"

static pf_status run_embedding(pf_ctx *cx, pf_call *call)
{
    pfg_queue queue = queue_of(call);
    size_t table = pf_op_is(cx, call->op, "embedding");
    pfg_look_up(&queue, view_of(&call->in[table]), flat_view_of(&call->in[!table]),
                pf_attr_int(cx, call->op, "padding_idx"), view_of(&call->out[0]));
    return check_queue(cx, &queue);
}

static pf_status run_one_hot(pf_ctx *cx, pf_call *call)
{
    pfg_queue queue = queue_of(call);
    int64_t dims[] = {pf_element_count(&call->in[0].type), pf_get_int(cx, &call->in[1], 0)};
    pfg_one_hot(&queue, flat_view_of(&call->in[0]), pf_attr_bool(cx, call->op, "allow_out_of_range"),
                view_shaped(&call->out[0], 2, dims));
    return check_queue(cx, &queue);
}

void add_table_lowerings(pf_ctx *cx)
{
    static const pf_lowering LOWERINGS[] = {
        {ON_GPU("embedding", PF_SCORE_LIGHT), .accept = accept_numbers, .run = run_embedding},
        {ON_GPU("lookup_table", PF_SCORE_LIGHT), .accept = accept_numbers, .run = run_embedding},
        {ON_GPU("one_hot", PF_SCORE_LIGHT), .accept = accept_numbers, .run = run_one_hot, .on_host = 2},
        {ON_GPU("one_hot_v1", PF_SCORE_LIGHT), .accept = accept_numbers, .run = run_one_hot, .on_host = 2},
    };
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
