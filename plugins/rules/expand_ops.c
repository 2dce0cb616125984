/* Replaces the ops that rule files define by their decompositions. */
#include "rules.h"

#include <pf_registry.h>

pf_status expand_if_defined(pf_ctx *cx, pf_op op)
{
    if (!decomposition_of(pf_schema_of(cx, op)))
        return PF_SKIPPED;
    match found = match_definition(cx, op);
    pf_value results[MOST_RULE_PORTS];
    pf_insert_before(cx, op);
    build_replacement(cx, &found);
    for (size_t i = 0; i < pf_result_count(cx, op); i++)
        results[i] = decomposed_result(&found, pf_operand_count(cx, op), i);
    return pf_replace(cx, op, results, pf_result_count(cx, op));
}

/* New ops take higher ids, so those that have decompositions of their own are met later. The reference
 * lowering that comes with a decomposition is in no manifest, so it does not keep its op. */
pf_status expand_all(pf_ctx *cx, pf_op root)
{
    (void)root;
    const char *device = pf_option_string(cx, "keep_for");
    for (pf_op op = {1}; op.id < pf_id_limit(cx) && !pf_check(cx); op.id++)
        if (pf_op_exists(cx, op) && decomposition_of(pf_schema_of(cx, op)) &&
            !pf_lists_lowering(cx, device, pf_op_name(cx, op)))
            expand_if_defined(cx, op);
    return pf_check(cx);
}
