/* Unpacks, packs and inspects protobuf messages. */
#include "program.h"

#include "kit/paddle/dtypes.h"

Pb__Program *unpack_program(pf_ctx *cx, pf_bytes bytes)
{
    Pb__Program *program = unpack_message(cx, &pb__program__descriptor, bytes);
    if (!program || !program->n_blocks)
        pf_fail(cx, "it starts like a legacy Paddle graph, but is cut short or damaged");
    return pf_check(cx) ? NULL : program;
}

Pb__Op *unpack_op(pf_ctx *cx, pf_bytes bytes)
{
    Pb__Op *op = unpack_message(cx, &pb__op__descriptor, bytes);
    if (!op)
        pf_fail(cx, "its record is damaged");
    return op;
}

/* A repeated field has no spare capacity, so this copies the array. Long lists are gathered in a LIST
 * instead. */
void append_pointer(pf_ctx *cx, void *items, size_t *count, void *item)
{
    size_t capacity = *count;
    if (!item || !list_reserve_one(cx, items, *count, &capacity, sizeof item))
        return;
    char *at;
    memcpy(&at, items, sizeof at);
    memcpy(at + (*count)++ * sizeof item, &item, sizeof item);
}

Pb__Slot *filled_slot(Pb__Slot *const *slots, size_t count, const char *name)
{
    for (size_t i = 0; name && i < count; i++)
        if (slots[i]->n_vars && strcmp(slots[i]->name, name) == 0)
            return slots[i];
    return NULL;
}

/* Of two with that name, Paddle takes the last. */
Pb__Attr *attr_named(const Pb__Op *op, const char *name)
{
    for (size_t i = op->n_attrs; name && i--;)
        if (strcmp(op->attrs[i]->name, name) == 0)
            return op->attrs[i];
    return NULL;
}

static name_places names_in(pf_ctx *cx, Pb__Slot *const *slots, size_t count)
{
    name_places places = {0};
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < slots[i]->n_vars; j++)
            PUSH(cx, places, &slots[i]->vars[j]);
    return places;
}

name_places names_read(pf_ctx *cx, Pb__Op *op)
{
    name_places places = names_in(cx, op->inputs, op->n_inputs);
    for (size_t i = 0; i < op->n_attrs; i++) {
        if (op->attrs[i]->var)
            PUSH(cx, places, &op->attrs[i]->var);
        for (size_t j = 0; j < op->attrs[i]->n_vars; j++)
            PUSH(cx, places, &op->attrs[i]->vars[j]);
    }
    return places;
}

name_places names_written(pf_ctx *cx, Pb__Op *op)
{
    return names_in(cx, op->outputs, op->n_outputs);
}

Pb__Op without_call_stack(pf_ctx *cx, const Pb__Op *op)
{
    Pb__Op bare = *op;
    LIST(Pb__Attr *) attrs = {0};
    for (size_t i = 0; i < op->n_attrs; i++)
        if (strcmp(op->attrs[i]->name, "op_callstack") != 0)
            PUSH(cx, attrs, op->attrs[i]);
    bare.attrs = attrs.at;
    bare.n_attrs = attrs.len;
    return bare;
}

bool has_block_attr(const Pb__Op *op)
{
    for (size_t i = 0; i < op->n_attrs; i++)
        if (op->attrs[i]->has_block || op->attrs[i]->n_blocks)
            return true;
    return false;
}

pf_type type_of_var(pf_ctx *cx, const Pb__Var *var)
{
    int kind = var->type->kind;
    const Pb__Dense *dense = kind == KIND_TENSOR  ? var->type->tensor
                             : kind == KIND_ARRAY ? var->type->array
                                                  : NULL;
    pf_type type = pf_tensor_type(PF_NO_DTYPE, PF_UNKNOWN, NULL);
    if (dense)
        type = declared_type(cx, paddle_dtype_coded(dense->tensor->dtype)->dtype, dense->tensor->n_dims,
                             dense->tensor->dims);
    type.kind = kind == KIND_TENSOR ? PF_TENSOR : kind == KIND_ARRAY ? PF_ARRAY : PF_OPAQUE;
    return type;
}
