/* Puts the drafts in their blocks with their variables' names, and takes loops and branches out of SSA form:
 * each carried value has a variable, and is copied there wherever it is not there already. */
#include "support/paddle/dtypes.h"
#include "writer.h"

typedef struct {
    variable *to, *from;
} move;
typedef LIST(move) move_list;

static void emit_ops(writer *w, out_block *in, pf_block block);

static void put_variable(writer *w, out_block *in, Pb__Op *op, bool written, const char *slot, variable *var)
{
    char **name = op ? put_slot(w->cx, op, written, slot, 1) : NULL;
    if (name)
        *name = mention_variable(w, in, var, written);
}

static void emit_unary(writer *w, out_block *in, Pb__Op *op, variable *x, variable *out)
{
    put_variable(w, in, op, false, "X", x);
    put_variable(w, in, op, true, "Out", out);
    PUSH(w->cx, in->ops, op);
}

static void emit_copy(writer *w, out_block *in, variable *from, variable *to)
{
    emit_unary(w, in, new_op(w->cx, "assign"), from, to);
}

static void plan_move(writer *w, move_list *moves, variable *to, pf_value value)
{
    variable *from = w->variable_of[value.id];
    bool undefined = pf_op_is(w->cx, pf_producer(w->cx, value), "undefined");
    for (size_t i = 0; i < moves->len; i++)
        if (moves->at[i].to == to && moves->at[i].from == from)
            return;
    if (from && to && from != to && !undefined)
        PUSH(w->cx, *moves, (move){to, from});
}

static bool is_source(move_list moves, const variable *var)
{
    for (size_t i = 0; i < moves.len; i++)
        if (moves.at[i].from == var)
            return true;
    return false;
}

/* The moves happen at once, so a circle of them goes through a spare variable. */
static void emit_moves(writer *w, out_block *in, move_list moves)
{
    while (moves.len && !pf_check(w->cx)) {
        size_t next = 0;
        while (next < moves.len && is_source(moves, moves.at[next].to))
            next++;
        if (next == moves.len) {
            variable *blocked = moves.at[0].to, *spare = new_variable(w, blocked->type);
            emit_copy(w, in, blocked, spare);
            for (size_t i = 0; i < moves.len; i++)
                moves.at[i].from = moves.at[i].from == blocked ? spare : moves.at[i].from;
            continue;
        }
        emit_copy(w, in, moves.at[next].from, moves.at[next].to);
        memmove(&moves.at[next], &moves.at[next + 1], (--moves.len - next) * sizeof(move));
    }
}

/* For an op that must write in place: its operand's variable if that can be spared, or else a copy's. */
static variable *variable_in_place(writer *w, out_block *in, pf_op op, const draft *made,
                                   const mention *write)
{
    pf_ctx *cx = w->cx;
    variable *old = w->variable_of[write->overwritten.id];
    if (!old || !write->value.id)
        return old;
    uint32_t now = w->lives.start[op.id];
    bool same_name = strcmp(old->name, pf_name(cx, write->value)) == 0;
    bool dead = w->lives.last_read[write->overwritten.id] <= now && old->claimed_at != now;
    if (old->type.kind == PF_OPAQUE || (dead && (same_name || (!old->weight && !old->fed)))) {
        old->claimed_at = now;
        return old;
    }
    variable *copy = choose_variable(w, write->value, op, now);
    emit_copy(w, in, old, copy);
    occupy(w, copy, write->value, in->depth);
    for (size_t i = 0; i < made->reads.len; i++)
        if (made->reads.at[i].value.id == write->overwritten.id)
            *made->reads.at[i].place = mention_variable(w, in, copy, false);
    return copy;
}

static variable *variable_to_write(writer *w, out_block *in, pf_op op, const draft *made,
                                   const mention *write)
{
    if (write->overwritten.id && !write->optional)
        return variable_in_place(w, in, op, made, write);
    if (!write->value.id)
        return variable_for_extra(w, write, op);
    /* An op that wrote in place in the file can do so again, if this is the operand's last read. */
    const variable *old = w->variable_of[write->overwritten.id];
    bool in_place =
        old && !w->wanted[write->value.id] && strcmp(old->name, pf_name(w->cx, write->value)) == 0;
    in_place |= old && w->wanted[write->value.id] == old->name;
    return choose_variable(w, write->value, op, w->lives.start[op.id] + in_place);
}

static void emit_draft(writer *w, out_block *in, pf_op op, const draft *made)
{
    for (size_t i = 0; i < made->reads.len; i++)
        *made->reads.at[i].place = mention_variable(w, in, w->variable_of[made->reads.at[i].value.id], false);
    for (size_t i = 0; i < made->writes.len; i++) {
        const mention *write = &made->writes.at[i];
        variable *var = variable_to_write(w, in, op, made, write);
        if (var && var->type.kind == PF_ARRAY) /* writing to an array keeps the rest of it */
            mention_variable(w, in, var, false);
        *write->place = mention_variable(w, in, var, true);
        if (write->value.id)
            occupy(w, var, write->value, in->depth);
    }
    PUSH(w->cx, in->ops, made->message);
}

static out_block *new_block(writer *w, out_block *outer)
{
    out_block *block = pf_alloc(w->cx, 1, sizeof *block);
    if (block) {
        *block =
            (out_block){.index = (int)w->blocks.len, .depth = outer ? outer->depth + 1 : 0, .outer = outer};
        PUSH(w->cx, w->blocks, block);
    }
    return pf_check(w->cx) ? NULL : block;
}

/* Its lists of outer variables are filled once every variable has its home. */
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

/* A variable for each result, at home outside the op. */
static variable **result_variables(writer *w, out_block *in, pf_op op, uint32_t moment)
{
    variable **vars = pf_alloc(w->cx, pf_result_count(w->cx, op) + 1, sizeof *vars);
    for (size_t i = 0; vars && i < pf_result_count(w->cx, op); i++)
        mention_variable(w, in, vars[i] = choose_variable(w, pf_result(w->cx, op, i), op, moment), true);
    return vars;
}

static move_list moves_from(writer *w, pf_op source, size_t first, variable *const *targets)
{
    move_list moves = {0};
    for (size_t i = first; i < pf_operand_count(w->cx, source); i++)
        plan_move(w, &moves, targets[i - first], pf_operand(w->cx, source, i));
    return moves;
}

/* Where a variable was filled if it gets this value in a block, which takes no copy if it holds it already.
 */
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
        w->maybe_unset[result.id] = w->maybe_unset[pf_operand(cx, sources[0], first + i).id] ||
                                    w->maybe_unset[pf_operand(cx, sources[1], first + i).id];
    }
}

/* The file has no else: a second block runs on the negated condition, unless it would be empty. */
static void emit_if(writer *w, out_block *in, pf_op op)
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

/* The condition shares the variable of a carried value that is the same at the start and after every round.
 */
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

static void emit_while(writer *w, out_block *in, pf_op op)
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
        if (was_listed_as_read(w, op, carried[i]))
            mention_variable(w, body, carried[i], false);
    }
    emit_ops(w, body, block);
    emit_loop_moves(w, body, yield, condition, carried);
    mention_variable(w, body, condition, true);
    emit_owner(w, body, original_message(w, op), true, condition);
    occupy_results(w, in, op, carried, before);
}

/* It needs only a variable. An array or the like is usable as it is declared; a tensor is not. */
static void declare_undefined(writer *w, out_block *in, pf_op op)
{
    pf_value value = pf_result(w->cx, op, 0);
    variable *var = choose_variable(w, value, op, w->lives.start[op.id]);
    w->maybe_unset[value.id] = pf_type_of(w->cx, value).kind == PF_TENSOR;
    occupy(w, var, value, w->maybe_unset[value.id] ? NEVER_FILLED : in->depth);
    mention_variable(w, in, var, false);
}

static void emit_ops(writer *w, out_block *in, pf_block block)
{
    pf_ctx *cx = w->cx;
    PF_EACH_OP(cx, op, block) {
        if (pf_check(cx))
            return;
        if (w->drafts[op.id].message) {
            emit_draft(w, in, op, &w->drafts[op.id]);
        } else if (pf_op_is(cx, op, "if")) {
            emit_if(w, in, op);
        } else if (pf_op_is(cx, op, "while")) {
            emit_while(w, in, op);
        } else if (pf_op_is(cx, op, "undefined")) {
            declare_undefined(w, in, op);
        }
    }
}

static variable *port_variable(writer *w, pf_op port)
{
    return variable_named(w, pf_attr_string(w->cx, port, "name"), KIND_TENSOR);
}

/* Some readers number feeds and fetches by col and others by order, so the two are made to agree. */
static void emit_ports(writer *w, out_block *top, bool inputs)
{
    pf_ctx *cx = w->cx;
    const char *type = inputs ? "feed" : "fetch";
    int64_t column = 0;
    PF_EACH_OP(cx, op, pf_body(cx)) {
        if (!pf_op_is(cx, op, inputs ? "input" : "output"))
            continue;
        Pb__Op *message = original_message(w, op);
        if (!message && !(message = new_op(cx, type)))
            return;
        const Pb__Slot *slot = inputs ? filled_slot(message->inputs, message->n_inputs, "X")
                                      : filled_slot(message->outputs, message->n_outputs, "Out");
        variable *list = variable_named(w, slot ? slot->vars[0] : type, inputs ? KIND_FEED : KIND_FETCH);
        encode_attr(cx, message, (file_attr){"col", FILE_I32, 0, pf_int_attr("", column++)});
        emit_unary(w, top, message, inputs ? list : port_variable(w, op),
                   inputs ? port_variable(w, op) : list);
    }
}

void emit_program(writer *w)
{
    pf_ctx *cx = w->cx;
    out_block *top = new_block(w, NULL);
    if (!top)
        return;
    name_interface(w);
    emit_ports(w, top, true);
    emit_ops(w, top, pf_body(cx));
    move_list moves = {0};
    PF_EACH_OP(cx, op, pf_body(cx))
        if (pf_op_is(cx, op, "output"))
            plan_move(w, &moves, port_variable(w, op), pf_operand(cx, op, 0));
    emit_moves(w, top, moves);
    emit_ports(w, top, false);
}
