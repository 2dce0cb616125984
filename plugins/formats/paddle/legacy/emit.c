/* Emits the drafted messages into their blocks, with variable names filled in, between the feeds and the
 * fetches. */
#include "writer.h"

/* The variable for an op that must write in place: its operand's if that is dead afterwards, or else a
 * copy. */
static variable *variable_in_place(writer *w, out_block *in, pf_op op, const draft *made,
                                   const variable_ref *write)
{
    pf_ctx *cx = w->cx;
    variable *old = w->variable_of[write->overwritten.id];
    if (!old || !write->value.id)
        return old;
    uint32_t now = w->lives.start[op.id];
    bool same_name = strcmp(old->name, pf_name(cx, write->value)) == 0;
    bool dead = w->lives.last_read[write->overwritten.id] <= now && old->taken_by != now;
    if (old->type.kind == PF_OPAQUE || (dead && (same_name || (!old->weight && !old->fed)))) {
        old->taken_by = now;
        return old;
    }
    variable *copy = choose_variable(w, write->value, op, now);
    emit_copy(w, in, old, copy);
    occupy(w, copy, write->value, in->depth);
    for (size_t i = 0; i < made->reads.len; i++)
        if (made->reads.at[i].value.id == write->overwritten.id)
            *made->reads.at[i].place = record_use(w, in, copy, false);
    return copy;
}

static variable *variable_to_write(writer *w, out_block *in, pf_op op, const draft *made,
                                   const variable_ref *write)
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

/* Refuses an operand that no op has written. A reader would take its variable for an input, or for a later
 * op's result. */
static void refuse_unset_operands(const writer *w, pf_op op)
{
    for (size_t i = 0; i < pf_operand_count(w->cx, op); i++)
        if (w->never_set[pf_operand(w->cx, op, i).id] && !pf_op_is(w->cx, op, "yield") &&
            (!pf_block_count(w->cx, op) || i == 0))
            pf_fail(w->cx, "op %s reads a value that no op sets", pf_describe(w->cx, op));
}

static void emit_draft(writer *w, out_block *in, pf_op op, const draft *made)
{
    for (size_t i = 0; i < made->reads.len; i++)
        *made->reads.at[i].place = record_use(w, in, w->variable_of[made->reads.at[i].value.id], false);
    for (size_t i = 0; i < made->writes.len; i++) {
        const variable_ref *write = &made->writes.at[i];
        variable *var = variable_to_write(w, in, op, made, write);
        if (var && var->type.kind == PF_ARRAY) /* writing to an array keeps the rest of it */
            record_use(w, in, var, false);
        *write->place = record_use(w, in, var, true);
        if (write->value.id)
            occupy(w, var, write->value, in->depth);
    }
    PUSH(w->cx, in->ops, made->message);
}

out_block *new_block(writer *w, out_block *outer)
{
    out_block *block = pf_alloc(w->cx, 1, sizeof *block);
    if (block) {
        *block =
            (out_block){.index = (int)w->blocks.len, .depth = outer ? outer->depth + 1 : 0, .outer = outer};
        PUSH(w->cx, w->blocks, block);
    }
    return pf_check(w->cx) ? NULL : block;
}

/* An undefined value needs only a variable. An array is usable as soon as it is declared, but a tensor is
 * not. */
static void declare_undefined(writer *w, out_block *in, pf_op op)
{
    pf_value value = pf_result(w->cx, op, 0);
    variable *var = choose_variable(w, value, op, w->lives.start[op.id]);
    if (var && var->holder.id && var->type.kind == PF_ARRAY) /* no op empties an array */
        var = new_variable(w, var->type);
    w->never_set[value.id] = w->maybe_unset[value.id] = pf_type_of(w->cx, value).kind == PF_TENSOR;
    occupy(w, var, value, w->maybe_unset[value.id] ? NEVER_FILLED : in->depth);
    record_use(w, in, var, false);
}

void emit_ops(writer *w, out_block *in, pf_block block)
{
    pf_ctx *cx = w->cx;
    PF_EACH_OP(cx, op, block) {
        bool has_blocks = w->drafts[op.id].message && has_block_attr(w->drafts[op.id].message);
        if (!has_blocks) /* an opaque block may set it */
            refuse_unset_operands(w, op);
        if (pf_check(cx))
            return;
        if (has_blocks) {
            emit_with_opaque_blocks(w, in, op, &w->drafts[op.id]);
        } else if (w->drafts[op.id].message) {
            emit_draft(w, in, op, &w->drafts[op.id]);
        } else if (pf_op_is(cx, op, "if")) {
            emit_if(w, in, op);
        } else if (pf_op_is(cx, op, "while")) {
            emit_while(w, in, op);
        } else if (is_declaration(cx, op)) {
            declare_undefined(w, in, op);
        }
    }
}

static variable *port_variable(writer *w, pf_op port)
{
    return variable_named(w, pf_attr_string(w->cx, port, "name"), KIND_TENSOR);
}

/* Some readers number feeds and fetches by their attribute `col` and others by their order, so the two are
 * made to agree. */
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
