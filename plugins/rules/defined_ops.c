/* An op that a rule file defines gets its shape inference and its reference kernel from its decomposition. */
#include "kit/base/containers.h"
#include "rules.h"

/* The host keeps the pointer to an op's name, so any schema of such an op leads back to this record. */
typedef struct {
    const rule *decomposition;
    char name[];
} defined_op;

static pf_status infer_from_decomposition(pf_ctx *cx, pf_op op)
{
    match found = match_definition(cx, op);
    const char *error;
    const pf_type *types = infer_replacement(cx, &found, &error);
    if (!types)
        pf_fail(cx, "%s", error);
    for (size_t i = 0; types && i < pf_result_count(cx, op); i++)
        pf_set_type(cx, pf_result(cx, op, i), types[1 + pf_operand_count(cx, op) + i]);
    return pf_locate_error(cx, "%s", found.rule->place);
}

const rule *decomposition_of(const pf_schema *schema)
{
    if (!schema || schema->def->infer != infer_from_decomposition)
        return NULL;
    return ((const defined_op *)(schema->def->name - offsetof(defined_op, name)))->decomposition;
}

match match_definition(pf_ctx *cx, pf_op op)
{
    const pf_schema *schema = pf_schema_of(cx, op);
    match found = {decomposition_of(schema)};
    for (size_t i = 0; i < schema->operand_count; i++)
        found.values[1 + i] = pf_operand(cx, op, i);
    for (size_t i = 0; i < schema->attr_count; i++)
        found.variables[i] = (binding){true, pf_attr_of(cx, op, schema->attrs[i].name)};
    return found;
}

pf_value decomposed_result(const match *found, size_t operand_count, size_t i)
{
    return found->values[found->rule->values[1 + operand_count + i].replacement];
}

static pf_status accept_defined(pf_ctx *cx, pf_op op)
{
    return decomposition_of(pf_schema_of(cx, op)) ? PF_OK : pf_skip(cx, "another plugin defines it");
}

/* One run of a defined op's reference kernel. */
typedef struct {
    const pf_call *call;
    match found;
    pf_tensor results[MOST_RULE_PORTS]; /* scratch */
} evaluation;

static void build_decomposition(pf_ctx *cx, evaluation *run)
{
    const pf_call *call = run->call;
    for (size_t i = 0; i < call->in_count; i++)
        run->found.values[1 + i] = add_graph_input(cx, call->in[i].type);
    build_replacement(cx, &run->found);
    for (size_t i = 0; i < call->out_count; i++) {
        pf_value result = decomposed_result(&run->found, call->in_count, i);
        pf_attr name = pf_string_attr("name", pf_text(cx, "out_%zu", i));
        pf_create(cx, "output", &result, 1, &name, 1, 0);
    }
}

static void evaluate_decomposition(pf_ctx *cx, void *arg)
{
    evaluation *run = arg;
    build_decomposition(cx, run);
    pf_session session = pf_session_open(cx, &(pf_run_options){.threads = 1, .reference = true});
    pf_session_run(cx, session, run->call->in, run->call->in_count, run->results, run->call->out_count);
    for (size_t i = 0; i < run->call->out_count && !pf_check(cx); i++) {
        pf_tensor *result = &run->results[i];
        result->type = pf_tensor_type(result->type.dtype, result->type.rank, result->type.dims);
        result->data = scratch_copy(cx, result->data, pf_byte_count(&result->type));
        result->offsets.at = scratch_copy(cx, result->offsets.at, result->offsets.len * sizeof(int64_t));
    }
    pf_session_close(cx, session);
}

/* Unlike other kernels this one allocates. It serves --reference, folding, and devices that do not expand. */
static pf_status run_decomposition(pf_ctx *cx, pf_call *call)
{
    evaluation run = {call, match_definition(cx, call->op)};
    const char *error = pf_ir_of(cx)->try_on_scratch_graph(cx, evaluate_decomposition, &run);
    if (error)
        return pf_fail(cx, "%s", error);
    for (size_t i = 0; i < call->out_count && !pf_check(cx); i++) {
        const pf_tensor *result = &run.results[i];
        size_t size = pf_byte_count(&result->type);
        if (!call->out[i].data)
            pf_size_result(cx, call, i, result->type);
        if (size != pf_byte_count(&call->out[i].type))
            return pf_fail(cx, "its decomposition gave %s", pf_type_text(cx, result->type));
        if (size && call->out[i].data && result->data)
            memcpy(call->out[i].data, result->data, size);
        if (result->offsets.len)
            pf_set_offsets(cx, call, i, result->offsets.at, result->offsets.len);
    }
    return pf_check(cx);
}

pf_status add_defined_op(pf_ctx *cx, const pf_plugin_source *source, pf_op_def def, const rule *decomposition)
{
    size_t name_size = strlen(def.name) + 1;
    defined_op *record = source->allocate(cx, sizeof *record + name_size);
    if (!record)
        return PF_FAILED;
    record->decomposition = decomposition;
    def.name = memcpy(record->name, def.name, name_size);
    def.infer = infer_from_decomposition;
    def.traits |= PF_OP_DATA_SIZED; /* as an op of its decomposition may be */
    for (size_t i = 0; i < decomposition->op_count; i++)
        def.traits |= decomposition->ops[i].schema->def->traits & PF_OP_NO_FOLD;
    pf_add_ops(cx, &def, 1);
    pf_add_lowerings(
        cx, &(pf_lowering){def.name, "cpu", PF_SCORE_REFERENCE, accept_defined, .run = run_decomposition}, 1);
    return pf_check(cx);
}
