/* An op that a rule file defines is a composite op. */
#include "rules.h"

/* The host keeps the pointer to an op's name, so any schema of such an op leads back to this record. */
typedef struct {
    const rule *decomposition;
    char name[];
} defined_op;

static pf_status infer_from_decomposition(pf_ctx *cx, pf_op op);

const rule *decomposition_of(const pf_schema *schema)
{
    if (!schema || schema->def->infer != infer_from_decomposition)
        return NULL;
    return ((const defined_op *)(schema->def->name - offsetof(defined_op, name)))->decomposition;
}

static match match_definition(pf_ctx *cx, pf_op op)
{
    const pf_schema *schema = pf_schema_of(cx, op);
    match found = {decomposition_of(schema)};
    for (size_t i = 0; i < schema->operand_count; i++)
        found.values[1 + i] = pf_operand(cx, op, i);
    for (size_t i = 0; i < schema->attr_count; i++)
        found.variables[i] = (binding){true, pf_attr_of(cx, op, schema->attrs[i].name)};
    return found;
}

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

static void decompose(pf_ctx *cx, pf_op op, pf_value *results)
{
    match found = match_definition(cx, op);
    if (!found.rule)
        return;
    const rule_value *own = found.rule->values + 1 + pf_operand_count(cx, op);
    build_replacement(cx, &found);
    for (size_t i = 0; i < pf_result_count(cx, op); i++)
        results[i] = found.values[own[i].replacement];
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
    def.decompose = decompose;
    def.traits |= PF_OP_DATA_SIZED; /* as an op of its decomposition may be */
    for (size_t i = 0; i < decomposition->op_count; i++)
        def.traits |= decomposition->ops[i].schema->def->traits & PF_OP_NO_FOLD;
    pf_add_ops(cx, &def, 1);
    return pf_check(cx);
}
