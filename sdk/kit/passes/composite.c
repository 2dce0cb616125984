/* Copies an op into a scratch graph, so that decomposing it does not edit the real one. */
#include "kit/passes/composite.h"

#include <pf_ir.h>

pf_op build_sibling(pf_ctx *cx, pf_op op, const char *name, const pf_value *operands, size_t count,
                    size_t results)
{
    pf_op made = pf_create(cx, name, operands, count, NULL, 0, results);
    const pf_schema *schema = pf_check(cx) ? NULL : pf_schema_of(cx, made);
    for (size_t i = 0; schema && i < schema->attr_count; i++) {
        pf_attr own = pf_attr_of(cx, op, schema->attrs[i].name);
        if (own.kind)
            pf_set_attr(cx, made, own);
    }
    pf_infer(cx, made);
    return made;
}

bool require_rank(pf_ctx *cx, pf_op op, size_t operand, int least, int most)
{
    pf_type type = pf_operand_type(cx, op, operand);
    if (type.rank < least || type.rank > most)
        pf_fail(cx, "operand %zu is %s, and must have rank %s", operand, pf_type_text(cx, type),
                least == most ? pf_text(cx, "%d", least) : pf_text(cx, "%d to %d", least, most));
    return !pf_check(cx);
}

bool can_decompose(pf_ctx *cx, pf_op op)
{
    const pf_schema *schema = pf_schema_of(cx, op);
    return schema && schema->def->decompose &&
           (!(schema->def->traits & PF_OP_NEEDS_RANKS) || has_ranked_operands(cx, op));
}

op_description describe_op(pf_ctx *cx, pf_op op)
{
    op_description made = {pf_op_name(cx, op), .operand_count = pf_operand_count(cx, op),
                           .result_count = pf_result_count(cx, op)};
    while (pf_attr_at(cx, op, made.attr_count).kind)
        made.attr_count++;
    made.operands = pf_alloc(cx, made.operand_count + 1, sizeof *made.operands);
    made.attrs = pf_alloc(cx, made.attr_count + 1, sizeof *made.attrs);
    if (!made.operands || !made.attrs)
        return (op_description){""};
    for (size_t i = 0; i < made.operand_count; i++)
        made.operands[i].type = pf_operand_type(cx, op, i);
    for (size_t i = 0; i < made.attr_count; i++)
        made.attrs[i] = pf_attr_at(cx, op, i);
    return made;
}

pf_value build_source(pf_ctx *cx, const pf_tensor *tensor)
{
    if (tensor->data)
        return pf_constant(cx, tensor->type, tensor->data);
    pf_attr name = pf_string_attr("name", pf_text(cx, "%u", pf_id_limit(cx)));
    pf_value value = pf_result(cx, pf_create(cx, "input", NULL, 0, &name, 1, 1), 0);
    pf_set_type(cx, value, tensor->type);
    return value;
}

pf_op build_described(pf_ctx *cx, const op_description *described)
{
    pf_value *operands = pf_alloc(cx, described->operand_count + 1, sizeof *operands);
    for (size_t i = 0; operands && i < described->operand_count; i++)
        if (described->operands[i].type.dtype)
            operands[i] = build_source(cx, &described->operands[i]);
    return pf_create(cx, described->name, operands, described->operand_count, described->attrs,
                     described->attr_count, described->result_count);
}

pf_tensor as_inference_sees(pf_ctx *cx, pf_value value)
{
    pf_tensor tensor = {pf_type_of(cx, value)};
    int64_t count = pf_element_count(&tensor.type);
    if (count >= 0 && count <= 2 * (int64_t)PF_MAX_RANK &&
        (pf_is_integer(tensor.type.dtype) || pf_constant_bytes(cx, value).at))
        pf_known(cx, value, &tensor);
    return tensor;
}

pf_type detached_type(pf_ctx *cx, pf_value value)
{
    pf_type type = pf_type_of(cx, value);
    type.layout = type.layout ? pf_text(cx, "%s", type.layout) : NULL;
    type.device = type.device ? pf_text(cx, "%s", type.device) : NULL;
    return type;
}

typedef struct {
    op_description op;
    pf_type *types;
} inference;

static void decompose_copy(pf_ctx *cx, void *arg)
{
    const inference *job = arg;
    pf_op copy = build_described(cx, &job->op);
    pf_value *results = pf_alloc(cx, job->op.result_count + 1, sizeof *results);
    if (pf_check(cx))
        return;
    pf_schema_of(cx, copy)->def->decompose(cx, copy, results);
    for (size_t i = 0; i < job->op.result_count; i++)
        job->types[i] = detached_type(cx, results[i]);
}

static bool has_typed_operands(pf_ctx *cx, pf_op op)
{
    for (size_t i = 0; i < pf_operand_count(cx, op); i++)
        if (pf_operand(cx, op, i).id && !pf_operand_type(cx, op, i).dtype)
            return false;
    return true;
}

/* Until the op can be decomposed, a result keeps the dtype that its file declares, or takes the first
 * operand's. */
static pf_status infer_dtypes(pf_ctx *cx, pf_op op)
{
    for (size_t i = 0; i < pf_result_count(cx, op); i++) {
        pf_dtype declared = pf_type_of(cx, pf_result(cx, op, i)).dtype;
        pf_set_type(cx, pf_result(cx, op, i),
                    pf_tensor_type(declared ? declared : pf_operand_type(cx, op, 0).dtype, PF_UNKNOWN, NULL));
    }
    return pf_check(cx);
}

pf_status infer_by_decomposition(pf_ctx *cx, pf_op op)
{
    if (!can_decompose(cx, op) || !has_typed_operands(cx, op))
        return infer_dtypes(cx, op);
    inference job = {describe_op(cx, op), pf_alloc(cx, pf_result_count(cx, op) + 1, sizeof *job.types)};
    for (size_t i = 0; i < job.op.operand_count; i++)
        job.op.operands[i] = as_inference_sees(cx, pf_operand(cx, op, i));
    const char *error = pf_check(cx) ? NULL : pf_ir_of(cx)->try_on_scratch_graph(cx, decompose_copy, &job);
    if (error)
        return pf_fail(cx, "%s", error);
    for (size_t i = 0; i < job.op.result_count && !pf_check(cx); i++)
        pf_set_type(cx, pf_result(cx, op, i), job.types[i]);
    return pf_check(cx);
}
