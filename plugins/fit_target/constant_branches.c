/* Paddle 3's predictor folds whatever depends on constants alone, even with its optimisations off, and fails
 * when that is an `if`. So the branch that such an `if` takes is put in its place. */
#include "target.h"

static bool has_only(pf_ctx *cx, pf_op op, const bool *marked)
{
    for (size_t i = 0; i < pf_operand_count(cx, op); i++)
        if (pf_operand(cx, op, i).id && !marked[pf_operand(cx, op, i).id])
            return false;
    return true;
}

static bool marks_a_result(pf_ctx *cx, pf_op op, const bool *marked)
{
    for (size_t i = 0; i < pf_result_count(cx, op); i++)
        if (marked[pf_result(cx, op, i).id])
            return true;
    return false;
}

/* In order: the ops that depend on constants alone, `if` among them. */
static op_list constant_ops(pf_ctx *cx)
{
    op_list ops = {0};
    bool *constant = pf_alloc(cx, pf_id_limit(cx), sizeof *constant);
    PF_EACH_OP_DEEP(cx, op, pf_root(cx)) {
        const pf_schema *schema = pf_schema_of(cx, op);
        bool computes = schema && !(schema->def->traits & PF_OP_NO_FOLD),
             literal = pf_op_is(cx, op, "constant");
        if (!constant || !(computes || literal || pf_op_is(cx, op, "if")) || !has_only(cx, op, constant))
            continue;
        for (size_t i = 0; (computes || literal) && i < pf_result_count(cx, op); i++)
            constant[pf_result(cx, op, i).id] = true;
        if (!literal)
            PUSH(cx, ops, op);
    }
    return ops;
}

static bool inline_once(pf_ctx *cx)
{
    op_list ops = constant_ops(cx);
    bool *needed = pf_alloc(cx, pf_id_limit(cx), sizeof *needed), found = false;
    for (size_t i = ops.len; needed && i--;) {
        if (!pf_op_is(cx, ops.at[i], "if") && !marks_a_result(cx, ops.at[i], needed))
            ops.at[i] = (pf_op){0};
        for (size_t j = 0; ops.at[i].id && j < pf_operand_count(cx, ops.at[i]); j++)
            needed[pf_operand(cx, ops.at[i], j).id] = true;
    }
    for (size_t i = 0; needed && i < ops.len; i++)
        if (pf_op_is(cx, ops.at[i], "if"))
            found = true;
        else if (ops.at[i].id)
            pf_try_pass(cx, "fold_constants", ops.at[i]);
    return found && pf_try_pass(cx, "inline_branches", pf_root(cx)) == PF_OK;
}

/* What one branch yields may be the condition of another. */
void inline_constant_branches(pf_ctx *cx)
{
    while (inline_once(cx))
        ;
}
