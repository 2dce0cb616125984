/* Writes an op that holds opaque blocks. Those use outer variables by name, and a gradient op finds its
 * variables by name alone, so each value is copied to the variable that it was read from. */
#include "kit/paddle/dtypes.h"
#include "writer.h"

#include <stdlib.h>

static variable *named_variable(writer *w, const variable_ref *of)
{
    return variable_holding(w, *of->place, file_type_of(w->cx, of->value));
}

/* Copies a variable's value to a temporary, if that value is still live at `moment`. */
static void spill(writer *w, out_block *in, pf_op op, variable *var, uint32_t moment)
{
    pf_value held = var ? var->holder : (pf_value){0};
    if (!held.id || w->lives.last_read[held.id] < moment || w->variable_of[held.id] != var)
        return;
    if (pf_defining_block(w->cx, held).id != pf_parent_block(w->cx, op).id || var->type.kind == PF_OPAQUE)
        pf_fail(w->cx, "op %s needs the variable '%s', which holds another value by now",
                pf_describe(w->cx, op), var->name);
    variable *temporary = new_variable(w, var->type);
    if (!w->maybe_unset[held.id])
        emit_copy(w, in, var, temporary);
    occupy(w, temporary, held, w->maybe_unset[held.id] ? NEVER_FILLED : in->depth);
    var->holder = (pf_value){0};
}

static void bring_under_names(writer *w, out_block *in, pf_op op, const draft *made)
{
    move_list moves = {0};
    for (size_t i = 0; i < made->reads.len; i++) {
        variable *named = named_variable(w, &made->reads.at[i]);
        if (named != w->variable_of[made->reads.at[i].value.id])
            spill(w, in, op, named, w->lives.start[op.id]);
    }
    for (size_t i = 0; i < made->reads.len; i++)
        plan_move(w, &moves, named_variable(w, &made->reads.at[i]), made->reads.at[i].value);
    emit_moves(w, in, moves);
}

static void keep_blocks(writer *w, const out_block *in, pf_op op, Pb__Op *message)
{
    pf_attr packed = pf_attr_of(w->cx, op, BLOCKS_ATTR);
    Pb__Program *held =
        unpack_program(w->cx, (pf_bytes){packed.items, packed.kind == PF_ATTR_STRING ? packed.len : 0});
    for (size_t i = 0; held && i < held->n_blocks; i++)
        PUSH(w->cx, w->opaque_blocks, (opaque_block){held->blocks[i], in->index, i ? NULL : message});
}

void emit_with_opaque_blocks(writer *w, out_block *in, pf_op op, const draft *made)
{
    Pb__Op *message = made->message;
    bring_under_names(w, in, op, made);
    for (size_t i = 0; i < made->reads.len; i++)
        record_use(w, in, named_variable(w, &made->reads.at[i]), false);
    for (const variable_ref *write = made->writes.at; write && write < made->writes.at + made->writes.len;
         write++) {
        variable *var = named_variable(w, write);
        spill(w, in, op, var, w->lives.start[op.id] + 1);
        record_use(w, in, var, true);
        occupy(w, var, write->value, in->depth);
        if (var && var->kind == KIND_RAW &&
            !var->original) /* the text form does not record the variable's kind */
            var->kind = KIND_SCOPES;
    }
    drop_outer_names(message);
    keep_blocks(w, in, op, message);
    PUSH(w->cx, in->ops, message);
}

static int by_old_index(const void *a, const void *b)
{
    int32_t p = ((const opaque_block *)a)->block->index, q = ((const opaque_block *)b)->block->index;
    return (p > q) - (p < q);
}

static void renumber(pf_ctx *cx, const table *by_index, int32_t *index)
{
    const Pb__Block *block = table_get_number(by_index, *index);
    if (block)
        *index = block->index;
    else
        pf_fail(cx, "block %d, which an opaque op needs, is missing", *index);
}

static void renumber_blocks_of(pf_ctx *cx, const table *by_index, Pb__Op *op)
{
    block_places places = op ? blocks_named_by(cx, op) : (block_places){0};
    for (size_t i = 0; i < places.len; i++)
        renumber(cx, by_index, places.at[i]);
}

void append_opaque_blocks(writer *w, Pb__Program *program)
{
    pf_ctx *cx = w->cx;
    table by_index = {0};
    if (w->opaque_blocks.len)
        qsort(w->opaque_blocks.at, w->opaque_blocks.len, sizeof *w->opaque_blocks.at, by_old_index);
    for (size_t i = 0; i < w->opaque_blocks.len; i++) {
        Pb__Block *block = w->opaque_blocks.at[i].block;
        table_put_number(cx, &by_index, block->index, block);
        block->index = (int32_t)program->n_blocks;
        program->blocks[program->n_blocks++] = block;
    }
    for (const opaque_block *one = w->opaque_blocks.at;
         one && one < w->opaque_blocks.at + w->opaque_blocks.len; one++) {
        const Pb__Block *parent = table_get_number(&by_index, one->block->parent);
        one->block->parent = parent ? parent->index : one->outer;
        if (one->block->forward_block > 0)
            renumber(cx, &by_index, &one->block->forward_block);
        renumber_blocks_of(cx, &by_index, one->owner);
        for (size_t i = 0; i < one->block->n_ops; i++)
            renumber_blocks_of(cx, &by_index, one->block->ops[i]);
    }
}
