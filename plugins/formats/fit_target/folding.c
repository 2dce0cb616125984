/* Folds the constants and shapes that a reader needs folded, and no others. */
#include "rewrites.h"

enum { MOST_ROUNDS = 8 };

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

static void mark_operands(pf_ctx *cx, pf_op op, bool *marked)
{
    for (size_t i = 0; i < pf_operand_count(cx, op); i++)
        marked[pf_operand(cx, op, i).id] = true;
}

/* Returns the ops that depend on constants alone, in program order. An `if` with a constant condition is one.
 */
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

/* Folds the values that are `needed`, by id, where they depend on constants alone. */
static bool fold_values(pf_ctx *cx, op_list ops, bool *needed)
{
    bool changed = false;
    for (size_t i = ops.len; i--;) {
        if (pf_op_is(cx, ops.at[i], "if") || !marks_a_result(cx, ops.at[i], needed))
            ops.at[i] = (pf_op){0};
        else
            mark_operands(cx, ops.at[i], needed);
    }
    for (size_t i = 0; i < ops.len; i++)
        changed |= ops.at[i].id && pf_try_pass(cx, "fold_constants", ops.at[i]) == PF_OK;
    return changed;
}

static bool inline_once(pf_ctx *cx)
{
    op_list ops = constant_ops(cx);
    bool *needed = pf_alloc(cx, pf_id_limit(cx), sizeof *needed), found = false;
    for (size_t i = 0; needed && i < ops.len; i++)
        if (pf_op_is(cx, ops.at[i], "if"))
            found = true, mark_operands(cx, ops.at[i], needed);
    if (found)
        fold_values(cx, ops, needed);
    return found && pf_try_pass(cx, "inline_branches", pf_root(cx)) == PF_OK;
}

/* It is moved to the start, before any op that is to read it. */
static pf_value first_input(pf_ctx *cx)
{
    PF_EACH_OP(cx, op, pf_body(cx))
        if (pf_op_is(cx, op, "input")) {
            pf_insert_before(cx, pf_first_op(cx, pf_body(cx)));
            if (op.id != pf_first_op(cx, pf_body(cx)).id)
                pf_move(cx, op);
            return pf_result(cx, op, 0);
        }
    return pf_no_value();
}

/* For conditions that come from constants by way of ops that are never folded here, such as quantisers. */
static bool tie_conditions_to_an_input(pf_ctx *cx)
{
    bool *constant = pf_alloc(cx, pf_id_limit(cx), sizeof *constant);
    op_list branches = {0};
    PF_EACH_OP_DEEP(cx, op, pf_root(cx)) {
        if (!constant || pf_op_is(cx, op, "input") || !pf_schema_of(cx, op) || !has_only(cx, op, constant))
            continue;
        if (pf_op_is(cx, op, "if"))
            PUSH(cx, branches, op);
        for (size_t i = 0; !pf_block_count(cx, op) && i < pf_result_count(cx, op); i++)
            constant[pf_result(cx, op, i).id] = true;
    }
    pf_value input = branches.len ? first_input(cx) : pf_no_value();
    for (size_t i = 0; input.id && i < branches.len; i++) {
        pf_insert_before(cx, branches.at[i]);
        pf_value always = EXPRESSION(cx, "greater_equal(count, 0)", build_unary(cx, "numel", input));
        pf_set_operand(cx, branches.at[i], 0,
                       build_binary(cx, "logical_and", pf_operand(cx, branches.at[i], 0), always));
    }
    return input.id;
}

/* Paddle 3's predictor folds whatever depends on constants alone, even with its optimisations off, and fails
 * when that is an `if`. So the branch that such an `if` takes is put in its place. What one branch yields may
 * be the condition of another. */
bool inline_constant_branches(pf_ctx *cx)
{
    bool changed = false;
    while (inline_once(cx))
        changed = true;
    return tie_conditions_to_an_input(cx) || changed;
}

/* A reader that finds a loop's first condition to be false may take its results to be empty. */
void drop_loops_that_never_run(pf_ctx *cx)
{
    bool *conditions = pf_alloc(cx, pf_id_limit(cx), sizeof *conditions), found = false;
    PF_EACH_OP_DEEP(cx, op, pf_root(cx))
        if (conditions && pf_op_is(cx, op, "while"))
            conditions[pf_operand(cx, op, 0).id] = true;
    if (conditions)
        fold_values(cx, constant_ops(cx), conditions);
    PF_EACH_OP_DEEP(cx, op, pf_root(cx)) {
        pf_tensor first;
        found |= pf_op_is(cx, op, "while") && pf_known(cx, pf_operand(cx, op, 0), &first) &&
                 pf_element_count(&first.type) == 1 && !pf_get_int(cx, &first, 0);
    }
    if (found)
        pf_try_pass(cx, "inline_branches", pf_root(cx));
}

/* OpenVINO's optimiser never ends on some float64 arithmetic on static sizes. */
static bool computes_doubles(pf_ctx *cx)
{
    PF_EACH_OP_DEEP(cx, op, pf_root(cx))
        if (pf_operand_count(cx, op) && pf_result_count(cx, op) &&
            dtype_of_value(cx, pf_result(cx, op, 0)) == PF_F64)
            return true;
    return false;
}

bool fold_constant_subgraphs(const target *t)
{
    pf_ctx *cx = t->cx;
    bool changed = computes_doubles(cx) && pf_try_pass(cx, "fold_shapes", pf_root(cx)) == PF_OK;
    op_list ops = constant_ops(cx);
    for (size_t i = 0; i < ops.len; i++)
        changed |= !pf_op_is(cx, ops.at[i], "if") && pf_try_pass(cx, "fold_constants", ops.at[i]) == PF_OK;
    if (changed)
        visit_ops(t, erase_if_unused);
    return changed;
}

bool wants_folding(objection found)
{
    return strstr(found.traits, "=computed") || strstr(found.traits, "=list") ||
           strstr(found.traits, "=dynamic") || strstr(found.traits, "=unknown");
}

/* Returns a flag for each value id: whether a chosen illegal op reads it. NULL if no op is chosen. */
static bool *operands_of_illegal_ops(const target *t, bool (*chosen)(objection found))
{
    bool *operands = NULL;
    PF_EACH_OP_DEEP(t->cx, op, pf_root(t->cx)) {
        objection found = objection_to(t, op);
        if (!found.reason || (chosen && !chosen(found)))
            continue;
        operands = operands ? operands : pf_alloc(t->cx, pf_id_limit(t->cx), sizeof *operands);
        if (operands)
            mark_operands(t->cx, op, operands);
    }
    return operands;
}

bool erase_if_unused(const target *t, pf_op op)
{
    return pf_is_removable(t->cx, op) && pf_erase(t->cx, op) == PF_OK;
}

bool fold_for_illegal_ops(const target *t, bool (*chosen)(objection found))
{
    pf_ctx *cx = t->cx;
    bool changed = false;
    for (int round = 0; round < MOST_ROUNDS && operands_of_illegal_ops(t, chosen); round++) {
        bool folded = pf_try_pass(cx, "fold_shapes", pf_root(cx)) == PF_OK;
        folded |= inline_once(cx);
        bool *needed = operands_of_illegal_ops(t, chosen);
        folded |= needed && fold_values(cx, constant_ops(cx), needed);
        if (!folded)
            break;
        visit_ops(t, erase_if_unused);
        changed = true;
    }
    return changed;
}
