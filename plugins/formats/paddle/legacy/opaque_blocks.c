/* Opaque blocks, which are not translated into the graph: those of opaque ops such as while_grad, and those
 * of loops and branches whose inner variables a gradient reads. The op that holds them lists every outer
 * variable that they use in two extra slots, so the rest of the reader and the writer treat it as a plain
 * opaque op. */
#include "program.h"

#define OUTER_SLOT "@outer"

typedef LIST(Pb__Block *) block_list;

block_places blocks_named_by(pf_ctx *cx, Pb__Op *op)
{
    block_places places = {0};
    for (size_t i = 0; i < op->n_attrs; i++) {
        if (op->attrs[i]->has_block)
            PUSH(cx, places, &op->attrs[i]->block);
        for (size_t j = 0; j < op->attrs[i]->n_blocks; j++)
            PUSH(cx, places, &op->attrs[i]->blocks[j]);
    }
    return places;
}

static void add_blocks_of(pf_ctx *cx, const Pb__Program *program, Pb__Op *op, table *seen, block_list *found)
{
    block_places places = blocks_named_by(cx, op);
    for (size_t i = 0; i < places.len; i++) {
        int32_t index = *places.at[i];
        if (index <= 0 || (size_t)index >= program->n_blocks || program->blocks[index]->index != index) {
            pf_fail(cx, "it holds block %d, which does not exist", index);
        } else if (!table_get_number(seen, index)) {
            table_put_number(cx, seen, index, op);
            PUSH(cx, *found, program->blocks[index]);
        }
    }
}

static block_list blocks_inside(pf_ctx *cx, const Pb__Program *program, Pb__Op *op)
{
    block_list found = {0};
    table seen = {0};
    add_blocks_of(cx, program, op, &seen, &found);
    for (size_t i = 0; i < found.len && !pf_check(cx); i++)
        for (size_t j = 0; j < found.at[i]->n_ops; j++)
            add_blocks_of(cx, program, found.at[i]->ops[j], &seen, &found);
    return found;
}

static void note_declarations(pf_ctx *cx, const Pb__Block *block, table *names)
{
    for (size_t i = 0; i < block->n_vars; i++)
        table_put(cx, names, block->vars[i]->name, names);
}

typedef struct {
    table listed;
    LIST(char *) added;
} name_set;

static void add_names(pf_ctx *cx, name_set *to, name_places names, const table *inner)
{
    for (size_t i = 0; i < names.len; i++)
        if (!table_get(&to->listed, *names.at[i]) && !(inner && table_get(inner, *names.at[i]))) {
            table_put(cx, &to->listed, *names.at[i], to);
            PUSH(cx, to->added, *names.at[i]);
        }
}

static void add_outer_slot(pf_ctx *cx, Pb__Slot ***slots, size_t *count, const name_set *names)
{
    Pb__Slot *slot = new_message(cx, &pb__slot__descriptor);
    if (slot)
        *slot = (Pb__Slot){slot->base, OUTER_SLOT, names->added.len, names->added.at};
    append_pointer(cx, slots, count, slot);
}

/* A block may not run, so a variable that it writes counts as read too. */
void list_outer_names(pf_ctx *cx, const Pb__Program *program, Pb__Op *op)
{
    block_list blocks = blocks_inside(cx, program, op);
    table inner = {0};
    name_set read = {0}, written = {0};
    add_names(cx, &read, names_read(cx, op), NULL);
    add_names(cx, &written, names_written(cx, op), NULL);
    read.added.len = written.added.len = 0;
    add_names(cx, &read, names_written(cx, op), NULL);
    for (size_t i = 0; i < blocks.len; i++) {
        int32_t forward = blocks.at[i]->forward_block;
        note_declarations(cx, blocks.at[i], &inner);
        if (forward > 0 && (size_t)forward < program->n_blocks)
            note_declarations(cx, program->blocks[forward], &inner);
    }
    for (size_t i = 0; i < blocks.len; i++)
        for (size_t j = 0; j < blocks.at[i]->n_ops; j++) {
            add_names(cx, &read, names_read(cx, blocks.at[i]->ops[j]), &inner);
            add_names(cx, &read, names_written(cx, blocks.at[i]->ops[j]), &inner);
            add_names(cx, &written, names_written(cx, blocks.at[i]->ops[j]), &inner);
        }
    add_outer_slot(cx, &op->inputs, &op->n_inputs, &read);
    add_outer_slot(cx, &op->outputs, &op->n_outputs, &written);
}

void drop_outer_names(Pb__Op *op)
{
    op->n_inputs -= op->n_inputs && strcmp(op->inputs[op->n_inputs - 1]->name, OUTER_SLOT) == 0;
    op->n_outputs -= op->n_outputs && strcmp(op->outputs[op->n_outputs - 1]->name, OUTER_SLOT) == 0;
}

pf_attr opaque_blocks_of(pf_ctx *cx, const Pb__Program *program, Pb__Op *op)
{
    block_list blocks = blocks_inside(cx, program, op);
    Pb__Program held;
    pb__program__init(&held);
    held.blocks = blocks.at;
    held.n_blocks = blocks.len;
    pf_bytes bytes = pack_message(cx, &held.base);
    return (pf_attr){.name = BLOCKS_ATTR, .kind = PF_ATTR_STRING, .items = bytes.at, .len = bytes.len};
}
