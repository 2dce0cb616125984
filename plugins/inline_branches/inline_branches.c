/* inline_branches: folds the branches and loops whose conditions are constant, and trims the others. */
#include "carried.h"
#include "kit/ops/constants.h"

static bool known_choice(pf_ctx *cx, pf_op op, double *choice)
{
    return is_immutable(cx, pf_operand(cx, op, 0)) && pf_known_number(cx, pf_operand(cx, op, 0), choice);
}

/* An opaque op's own blocks may be tied to their place in the file. */
static bool holds_opaque_blocks(pf_ctx *cx, pf_op op)
{
    PF_EACH_OP_DEEP(cx, inner, op)
        if (!pf_schema_of(cx, inner) && pf_block_count(cx, inner))
            return true;
    return false;
}

/* Replaces the op's results by the operands of `source`, from `first` on. */
static void replace_by_operands(pf_ctx *cx, pf_op op, pf_op source, size_t first)
{
    for (size_t i = 0; i < pf_result_count(cx, op); i++) {
        pf_value value = pf_operand(cx, source, first + i), result = pf_result(cx, op, i);
        if (!*pf_name(cx, value))
            pf_set_name(cx, value, pf_name(cx, result));
        pf_set_type(cx, result, pf_type_of(cx, value)); /* an exporter's placeholder may be of any type */
        pf_replace_uses(cx, result, value);
    }
    pf_erase(cx, op);
}

static void simplify_block(pf_ctx *cx, pf_block block);

static void simplify_if(pf_ctx *cx, pf_op op)
{
    double condition;
    if (!known_choice(cx, op, &condition)) {
        pf_skip_op(cx, op, "its condition is not constant");
        simplify_block(cx, pf_block_at(cx, op, 0));
        simplify_block(cx, pf_block_at(cx, op, 1));
        trim_if(cx, op);
        return;
    }
    pf_block taken = pf_block_at(cx, op, condition == 0);
    simplify_block(cx, taken);
    pf_insert_before(cx, op);
    move_ops_of(cx, taken);
    replace_by_operands(cx, op, pf_last_op(cx, taken), 0);
}

static void simplify_while(pf_ctx *cx, pf_op op)
{
    double condition;
    if (known_choice(cx, op, &condition) && condition == 0) {
        replace_by_operands(cx, op, op, 1);
        return;
    }
    simplify_block(cx, pf_block_at(cx, op, 0));
    trim_while(cx, op);
}

static void simplify_select(pf_ctx *cx, pf_op op)
{
    size_t count = pf_operand_count(cx, op) - 1, alike = 1;
    double mask;
    while (alike < count && pf_operand(cx, op, 1 + alike).id == pf_operand(cx, op, 1).id)
        alike++;
    if (known_choice(cx, op, &mask) && mask >= 0 && mask < (double)count)
        replace_by_operands(cx, op, op, 1 + (size_t)mask);
    else if (alike == count)
        replace_by_operands(cx, op, op, 1);
}

static void simplify_block(pf_ctx *cx, pf_block block)
{
    for (pf_op op = pf_first_op(cx, block), next; op.id && !pf_check(cx); op = next) {
        next = pf_next_op(cx, op);
        if (pf_op_is(cx, op, "select_input"))
            simplify_select(cx, op);
        else if ((pf_op_is(cx, op, "if") || pf_op_is(cx, op, "while")) && !holds_opaque_blocks(cx, op))
            (pf_op_is(cx, op, "if") ? simplify_if : simplify_while)(cx, op);
    }
}

static pf_status inline_branches(pf_ctx *cx, pf_op root)
{
    simplify_block(cx, pf_block_at(cx, root, 0));
    return pf_check(cx);
}

PF_PLUGIN(cx)
{
    pf_add_pass(cx, "inline_branches", inline_branches);
}
