/* Runs an op that has no kernel, by running its decomposition in a session of its own. Unlike kernels this
 * allocates. It serves --reference, constant folding, and the ops that no pass could expand. */
#include "expand_ops.h"
#include "kit/base/containers.h"

#include <pf_exec_hooks.h>
#include <pf_ir.h>
#include <pf_targets.h>

/* The kernels of the detection ops take only float32, but the legaliser's rewrites of them take any float. */
static decomposer *float64_rewrite_of(pf_ctx *cx, pf_op op)
{
    bool is_wide = pf_operand_count(cx, op) && pf_operand_type(cx, op, 0).dtype == PF_F64;
    const pf_targets_api *targets = is_wide ? pf_extension(cx, PF_TARGETS_EXTENSION) : NULL;
    return targets && targets->has_exact_rewrite(cx, op) ? targets->build_exact_rewrite : NULL;
}

static decomposer *fallback_of(pf_ctx *cx, pf_op op)
{
    decomposer *own = pf_schema_of(cx, op)->def->decompose;
    own = own ? own : complex_decomposer_of(cx, op);
    return own ? own : float64_rewrite_of(cx, op);
}

static bool accepts(pf_ctx *cx, pf_op op)
{
    return fallback_of(cx, op) != NULL;
}

typedef struct {
    const pf_call *call;
    op_description op;
    decomposer *decompose;
    pf_tensor *results;
} evaluation;

static void build_graph(pf_ctx *cx, const evaluation *job)
{
    pf_op copy = build_described(cx, &job->op);
    pf_value *results = pf_alloc(cx, job->op.result_count + 1, sizeof *results);
    if (pf_infer(cx, copy))
        return;
    job->decompose(cx, copy, results);
    for (size_t i = 0; i < job->op.result_count; i++) {
        pf_attr name = pf_string_attr("name", pf_text(cx, "out_%zu", i));
        pf_create(cx, "output", &results[i], 1, &name, 1, 0);
    }
    pf_erase(cx, copy);
}

static void evaluate(pf_ctx *cx, void *arg)
{
    const evaluation *job = arg;
    LIST(pf_tensor) inputs = {0};
    for (size_t i = 0; i < job->op.operand_count; i++)
        if (job->op.operands[i].type.dtype && !job->op.operands[i].data)
            PUSH(cx, inputs, job->call->in[i]);
    build_graph(cx, job);
    pf_session session = pf_session_open(cx, &(pf_run_options){.threads = 1, .reference = true});
    pf_session_run(cx, session, inputs.at, inputs.len, job->results, job->op.result_count);
    for (pf_tensor *result = job->results; result < job->results + job->op.result_count && !pf_check(cx);
         result++) {
        result->type = pf_tensor_type(result->type.dtype, result->type.rank, result->type.dims);
        result->data = scratch_copy(cx, result->data, pf_byte_count(&result->type));
        result->offsets.at = scratch_copy(cx, result->offsets.at, result->offsets.len * sizeof(int64_t));
    }
    pf_session_close(cx, session);
}

static void give_result(pf_ctx *cx, pf_call *call, size_t i, const pf_tensor *result)
{
    size_t size = pf_byte_count(&result->type);
    if (!call->out[i].data)
        pf_size_result(cx, call, i, result->type);
    if (size != pf_byte_count(&call->out[i].type))
        pf_fail(cx, "its decomposition gave %s", pf_type_text(cx, result->type));
    else if (size && call->out[i].data && result->data)
        memcpy(call->out[i].data, result->data, size);
    if (result->offsets.len || call->out[i].offsets.len)
        pf_set_offsets(cx, call, i, result->offsets.at, result->offsets.len);
}

static pf_status run(pf_ctx *cx, pf_call *call)
{
    evaluation job = {call, describe_op(cx, call->op), fallback_of(cx, call->op),
                      pf_alloc(cx, call->out_count + 1, sizeof(pf_tensor))};
    if (!job.decompose)
        return pf_fail(cx, "it cannot compute with %s", pf_type_text(cx, call->in[0].type));
    /* Shapes and axes become constants, so that the decomposition's ranks are known. */
    for (size_t i = 0; i < job.op.operand_count; i++) {
        const pf_tensor *given = &call->in[i];
        if (pf_is_integer(given->type.dtype) && pf_element_count(&given->type) <= PF_MAX_RANK &&
            !given->offsets.len)
            job.op.operands[i].data = given->data;
    }
    const char *error = pf_check(cx) ? NULL : pf_ir_of(cx)->try_on_scratch_graph(cx, evaluate, &job);
    if (error)
        return pf_fail(cx, "%s", error);
    for (size_t i = 0; i < call->out_count && !pf_check(cx); i++)
        give_result(cx, call, i, &job.results[i]);
    return pf_check(cx);
}

void add_fallback(pf_ctx *cx)
{
    static const pf_fallback_api FALLBACK = {sizeof FALLBACK, accepts, run};
    pf_add_extension(cx, PF_FALLBACK_EXTENSION, &FALLBACK);
}
