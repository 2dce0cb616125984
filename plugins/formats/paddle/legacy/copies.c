/* The copy ops that the writer inserts when it takes the graph out of SSA form. */
#include "writer.h"

void put_variable(writer *w, out_block *in, Pb__Op *op, bool written, const char *slot, variable *var)
{
    char **name = op ? put_slot(w->cx, op, written, slot, 1) : NULL;
    if (name)
        *name = record_use(w, in, var, written);
}

void emit_unary(writer *w, out_block *in, Pb__Op *op, variable *x, variable *out)
{
    put_variable(w, in, op, false, "X", x);
    put_variable(w, in, op, true, "Out", out);
    PUSH(w->cx, in->ops, op);
}

void emit_copy(writer *w, out_block *in, variable *from, variable *to)
{
    emit_unary(w, in, new_op(w->cx, "assign"), from, to);
}

void plan_move(writer *w, move_list *moves, variable *to, pf_value value)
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

void emit_moves(writer *w, out_block *in, move_list moves)
{
    while (moves.len && !pf_check(w->cx)) {
        size_t next = 0;
        while (next < moves.len && is_source(moves, moves.at[next].to))
            next++;
        if (next == moves.len) {
            variable *blocked = moves.at[0].to, *temporary = new_variable(w, blocked->type);
            emit_copy(w, in, blocked, temporary);
            for (size_t i = 0; i < moves.len; i++)
                moves.at[i].from = moves.at[i].from == blocked ? temporary : moves.at[i].from;
            continue;
        }
        emit_copy(w, in, moves.at[next].from, moves.at[next].to);
        memmove(&moves.at[next], &moves.at[next + 1], (--moves.len - next) * sizeof(move));
    }
}
