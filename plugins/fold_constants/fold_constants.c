/* fold_constants: replaces an op whose operands are all constant by what it computes. */
#include "support/constants.h"

static pf_status fold(pf_ctx *cx, pf_op op)
{
    size_t taken = 0, made = 0, count = pf_result_count(cx, op);
    if (!pf_operand_count(cx, op) || !count)
        return pf_skip(cx, "it computes nothing");
    for (size_t i = 0; i < pf_operand_count(cx, op); i++) {
        pf_value operand = pf_operand(cx, op, i);
        if (operand.id && !is_settled(cx, operand))
            return pf_skip(cx, "operand %zu is not constant", i);
        /* An operand that others read stays in the model, so folding frees nothing of it. */
        taken += pf_use_count(cx, operand) == 1 ? pf_constant_bytes(cx, operand).len : 0;
    }
    if (!pf_schema_of(cx, op) || pf_block_count(cx, op) || pf_infer(cx, op))
        return pf_skip(cx, "it cannot be evaluated");
    for (size_t i = 0; i < count; i++) {
        pf_type type = pf_type_of(cx, pf_result(cx, op, i));
        made += pf_byte_count(&type);
    }
    if (made > taken && (int64_t)(made - taken) > pf_option_int(cx, "max_growth"))
        return pf_skip(cx, "it would add %zu bytes to the model", made - taken);
    pf_value *results = pf_alloc(cx, count, sizeof *results);
    pf_status evaluated = results ? pf_evaluate(cx, op, results) : PF_FAILED;
    return evaluated == PF_OK ? pf_replace(cx, op, results, count) : evaluated;
}

PF_PLUGIN(cx)
{
    pf_add_pattern(cx, "fold_constants", NULL, fold);
}
