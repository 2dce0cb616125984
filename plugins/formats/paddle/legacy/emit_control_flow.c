/* Takes loops and branches out of SSA form: each carried value has a variable, and is copied there wherever
 * it is not there already. */
#include "kit/paddle/dtypes.h"
#include "writer.h"

/* Emits the op that owns a block. Its lists of outer variables are filled later, once each variable's
 * declaring block is known. */
static void emit_owner(writer *w, out_block *body, Pb__Op *message, bool loop, variable *condition)
{
    pf_ctx *cx = w->cx;
    if (!message && (message = new_op(cx, loop ? "while" : "conditional_block")))
        encode_attr(
            cx, message,
            (file_attr){loop ? "is_test" : "is_scalar_condition", FILE_BOOL, 0, pf_bool_attr("", true)});
    Pb__Attr *attr = message ? put_attr(cx, message, "sub_block", TYPE_BLOCK) : NULL;
    if (!attr)
        return;
    attr->has_block = true;
    attr->block = body->index;
    const char *scopes_slot = loop ? "StepScopes" : "Scope";
    const Pb__Slot *scopes = filled_slot(message->outputs, message->n_outputs, scopes_slot);
    put_variable(w, body->outer, message, true, scopes_slot,
                 variable_named(w, scopes ? scopes->vars[0] : NULL, KIND_SCOPES));
    put_variable(w, body->outer, message, false, loop ? "Condition" : "Cond", condition);
    body->owner = message;
    PUSH(cx, body->outer->ops, message);
}

/* A variable for each result, declared outside the op. */
static variable **result_variables(writer *w, out_block *in, pf_op op, uint32_t moment)
{
    variable **vars = pf_alloc(w->cx, pf_result_count(w->cx, op) + 1, sizeof *vars);
    for (size_t i = 0; vars && i < pf_result_count(w->cx, op); i++)
        record_use(w, in, vars[i] = choose_variable(w, pf_result(w->cx, op, i), op, moment), true);
    return vars;
}

static move_list moves_from(writer *w, pf_op source, size_t first, variable *const *targets)
{
    move_list moves = {0};
    for (size_t i = first; i < pf_operand_count(w->cx, source); i++)
        plan_move(w, &moves, targets[i - first], pf_operand(w->cx, source, i));
    return moves;
}

/* The `filled_at` of a variable that is given this value in a block. No copy is made if the variable already
 * holds it. */
static int filled_at(const writer *w, const out_block *in, const variable *var, pf_value value)
{
    if (w->maybe_unset[value.id])
        return NEVER_FILLED;
    return var && var->holder.id == value.id && var->filled_at < in->depth ? var->filled_at : in->depth;
}

static void occupy_results(writer *w, const out_block *in, pf_op op, variable *const *results,
                           const int *before)
{
    pf_ctx *cx = w->cx;
    size_t first = pf_op_is(cx, op, "while");
    pf_op sources[] = {pf_last_op(cx, pf_block_at(cx, op, 0)),
                       first ? op : pf_last_op(cx, pf_block_at(cx, op, 1))};
    for (size_t i = 0; i < pf_result_count(cx, op); i++) {
        pf_value result = pf_result(cx, op, i);
        occupy(w, results[i], result, before[i] < in->depth ? before[i] : in->depth);
        pf_value one = pf_operand(cx, sources[0], first + i), other = pf_operand(cx, sources[1], first + i);
        w->maybe_unset[result.id] = w->maybe_unset[one.id] || w->maybe_unset[other.id];
        w->never_set[result.id] = w->never_set[one.id] && w->never_set[other.id];
    }
}

/* The format has no else branch. A second block runs on the negated condition, unless it would be empty. */
void emit_if(writer *w, out_block *in, pf_op op)
{
    pf_ctx *cx = w->cx;
    variable *condition = w->variable_of[pf_operand(cx, op, 0).id];
    variable **results = result_variables(w, in, op, w->lives.end[op.id] + 1);
    int *before = pf_alloc(cx, pf_result_count(cx, op), sizeof *before);
    for (size_t i = 0; results && before && i < pf_result_count(cx, op); i++)
        before[i] = filled_at(w, in, results[i], pf_operand(cx, pf_last_op(cx, pf_block_at(cx, op, 1)), i));
    out_block *branches[2] = {NULL, NULL};
    for (size_t turn = 0; results && turn < 2 && !pf_check(cx); turn++) {
        size_t branch = turn ^ first_branch(cx, op);
        pf_block block = pf_block_at(cx, op, branch);
        if (branch && turn == 0 && !moves_from(w, pf_last_op(cx, block), 0, results).len)
            continue;
        if (!(branches[branch] = new_block(w, in)))
            return;
        emit_ops(w, branches[branch], block);
        emit_moves(w, branches[branch], moves_from(w, pf_last_op(cx, block), 0, results));
    }
    if (!results || !before || !condition || !branches[0] || pf_check(cx))
        return;
    variable *negated = branches[1] ? new_variable(w, condition->type) : NULL;
    if (negated)
        emit_unary(w, in, new_op(cx, "logical_not"), condition, negated);
    emit_owner(w, branches[0], original_message(w, op), false, condition);
    if (negated)
        emit_owner(w, branches[1], NULL, false, negated);
    occupy_results(w, in, op, results, before);
}

/* The condition reuses a carried value's variable if the two are equal at the start and after every
 * iteration. */
static variable *condition_variable(writer *w, pf_op op, pf_op yield, variable *const *carried)
{
    pf_ctx *cx = w->cx;
    for (size_t i = 1; i < pf_operand_count(cx, op); i++)
        if (pf_operand(cx, op, i).id == pf_operand(cx, op, 0).id &&
            pf_operand(cx, yield, i).id == pf_operand(cx, yield, 0).id)
            return carried[i - 1];
    return new_variable(w, file_type_of(cx, pf_operand(cx, op, 0)));
}

static void emit_loop_moves(writer *w, out_block *in, pf_op source, variable *condition,
                            variable *const *carried)
{
    move_list moves = moves_from(w, source, 1, carried);
    plan_move(w, &moves, condition, pf_operand(w->cx, source, 0));
    emit_moves(w, in, moves);
}

/* Exporters list a carried variable as read even where the body only writes it. */
static bool was_listed_as_read(const writer *w, pf_op loop, const variable *var)
{
    const Pb__Op *message = original_message(w, loop);
    const Pb__Slot *slot = message && var ? filled_slot(message->inputs, message->n_inputs, "X") : NULL;
    for (size_t i = 0; slot && i < slot->n_vars; i++)
        if (strcmp(slot->vars[i], var->name) == 0)
            return true;
    return false;
}

void emit_while(writer *w, out_block *in, pf_op op)
{
    pf_ctx *cx = w->cx;
    pf_block block = pf_block_at(cx, op, 0);
    pf_op yield = pf_last_op(cx, block);
    variable **carried = result_variables(w, in, op, w->lives.start[op.id] + 1);
    int *before = pf_alloc(cx, pf_result_count(cx, op), sizeof *before);
    out_block *body = carried && before ? new_block(w, in) : NULL;
    if (!body)
        return;
    variable *condition = condition_variable(w, op, yield, carried);
    emit_loop_moves(w, in, op, condition, carried);
    for (size_t i = 0; i < pf_result_count(cx, op); i++) {
        before[i] = filled_at(w, in, carried[i], pf_operand(cx, op, i + 1));
        occupy(w, carried[i], pf_argument(cx, block, i), before[i]);
        w->maybe_unset[pf_argument(cx, block, i).id] = before[i] == NEVER_FILLED;
        pf_value next = pf_operand(cx, yield, i + 1);
        w->never_set[pf_argument(cx, block, i).id] =
            w->never_set[pf_operand(cx, op, i + 1).id] &&
            (w->never_set[next.id] || next.id == pf_argument(cx, block, i).id);
        if (was_listed_as_read(w, op, carried[i]))
            record_use(w, body, carried[i], false);
    }
    emit_ops(w, body, block);
    emit_loop_moves(w, body, yield, condition, carried);
    record_use(w, body, condition, true);
    emit_owner(w, body, original_message(w, op), true, condition);
    occupy_results(w, in, op, carried, before);
}
