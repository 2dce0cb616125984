/* Runs a region on the reference kernels, so that a partitioned graph can be verified without its device. The
 * body is copied to a scratch graph for each run. */
#include "kit/base/containers.h"
#include "partition.h"

#include <pf_ir.h>

/* An op of the body, in a form that can be read while another graph is current. */
typedef struct {
    const char *name;
    LIST(pf_attr) attrs;
    value_list operands, results;
    pf_tensor constant;
} op_record;

typedef struct {
    pf_call *call;
    pf_ints *offsets; /* of each result */
    value_list arguments;
    LIST(op_record) ops;
    table copies; /* the scratch graph's value, by the id of the body's */
} body_copy;

pf_status accept_for_reference(pf_ctx *cx, pf_op region)
{
    PF_EACH_OP(cx, op, pf_region_body(cx, region))
        if (pf_block_count(cx, op))
            return pf_skip(cx, "its body has nested blocks; run the pass inline_regions first");
    return PF_OK;
}

static op_record record_of(pf_ctx *cx, pf_op op)
{
    op_record record = {.name = pf_op_name(cx, op)};
    for (size_t i = 0; pf_attr_at(cx, op, i).kind; i++)
        PUSH(cx, record.attrs, pf_attr_at(cx, op, i));
    for (size_t i = 0; i < pf_operand_count(cx, op); i++)
        PUSH(cx, record.operands, pf_operand(cx, op, i));
    for (size_t i = 0; i < pf_result_count(cx, op); i++)
        PUSH(cx, record.results, pf_result(cx, op, i));
    if (pf_op_is(cx, op, "constant"))
        pf_known(cx, pf_result(cx, op, 0), &record.constant);
    return record;
}

static void set_copy(pf_ctx *cx, body_copy *body, pf_value original, pf_value copy)
{
    table_put_number(cx, &body->copies, original.id, scratch_copy(cx, &copy, sizeof copy));
}

static pf_op add_port(pf_ctx *cx, size_t index, const pf_value *output)
{
    pf_attr name = pf_string_attr("name", pf_text(cx, "%s_%zu", output ? "out" : "in", index));
    return pf_create(cx, output ? "output" : "input", output, output != NULL, &name, 1, !output);
}

static void copy_op(pf_ctx *cx, body_copy *body, const op_record *op)
{
    for (size_t i = 0; i < op->operands.len; i++) {
        const pf_value *copy = table_get_number(&body->copies, op->operands.at[i].id);
        op->operands.at[i] = copy ? *copy : pf_no_value();
    }
    if (op->constant.data) {
        set_copy(cx, body, op->results.at[0], pf_constant(cx, op->constant.type, op->constant.data));
    } else if (strcmp(op->name, "yield") == 0) {
        for (size_t i = 0; i < op->operands.len; i++)
            add_port(cx, i, &op->operands.at[i]);
    } else {
        pf_op copy = pf_create(cx, op->name, op->operands.at, op->operands.len, op->attrs.at, op->attrs.len,
                               op->results.len);
        for (size_t i = 0; i < op->results.len; i++)
            set_copy(cx, body, op->results.at[i], pf_result(cx, copy, i));
    }
}

static void run_copy(pf_ctx *cx, void *arg)
{
    body_copy *body = arg;
    const pf_call *call = body->call;
    for (size_t i = 0; i < body->arguments.len; i++) {
        pf_value input = pf_result(cx, add_port(cx, i, NULL), 0);
        pf_set_type(cx, input, call->in[i].type);
        set_copy(cx, body, body->arguments.at[i], input);
    }
    for (size_t i = 0; i < body->ops.len && !pf_check(cx); i++)
        copy_op(cx, body, &body->ops.at[i]);
    pf_tensor *results = pf_alloc(cx, call->out_count, sizeof *results);
    pf_session session = pf_session_open(cx, &(pf_run_options){.threads = 1, .reference = true});
    pf_session_run(cx, session, call->in, call->in_count, results, call->out_count);
    for (size_t i = 0; i < call->out_count && !pf_check(cx); i++) {
        pf_ints offsets = results[i].offsets;
        memcpy(call->out[i].data, results[i].data, pf_byte_count(&call->out[i].type));
        body->offsets[i] =
            (pf_ints){scratch_copy(cx, offsets.at, offsets.len * sizeof *offsets.at), offsets.len};
    }
    pf_session_close(cx, session);
}

pf_status run_reference(pf_ctx *cx, pf_call *call)
{
    body_copy body = {call, pf_alloc(cx, call->out_count, sizeof *body.offsets)};
    pf_block block = pf_region_body(cx, call->op);
    for (size_t i = 0; i < call->in_count; i++)
        PUSH(cx, body.arguments, pf_argument(cx, block, i));
    PF_EACH_OP(cx, op, block)
        PUSH(cx, body.ops, record_of(cx, op));
    const char *error = pf_check(cx) ? NULL : pf_ir_of(cx)->try_on_scratch_graph(cx, run_copy, &body);
    if (error)
        return pf_fail(cx, "%s", error);
    for (size_t i = 0; i < call->out_count && !pf_check(cx); i++)
        pf_set_offsets(cx, call, i, body.offsets[i].at, body.offsets[i].len);
    return pf_check(cx);
}
