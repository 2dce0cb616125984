/* Writes a program. An unedited graph is written as the bytes that it was read from. */
#include "writer.h"

/* Without the original file, only the versions of opaque ops are known. No others are needed. */
static Pb__OpVersions *versions_from_root(pf_ctx *cx)
{
    Pb__OpVersions *versions = new_message(cx, &pb__op_versions__descriptor);
    pf_attr attr;
    for (size_t i = 0; versions && (attr = pf_attr_at(cx, pf_root(cx), i)).kind; i++) {
        if (strncmp(attr.name, OPAQUE_PREFIX, strlen(OPAQUE_PREFIX)) != 0)
            continue;
        Pb__OpVersion *entry = new_message(cx, &pb__op_version__descriptor);
        Pb__Version *version = new_message(cx, &pb__version__descriptor);
        if (!entry || !version)
            return NULL;
        *version = (Pb__Version){version->base, true, attr.integer};
        *entry = (Pb__OpVersion){entry->base, (char *)attr.name + strlen(OPAQUE_PREFIX), version};
        append_pointer(cx, &versions->entries, &versions->n_entries, entry);
    }
    return versions && versions->n_entries ? versions : NULL;
}

static Pb__Program *new_program(pf_ctx *cx)
{
    Pb__Program *program = new_message(cx, &pb__program__descriptor);
    if (program)
        program->op_versions = versions_from_root(cx);
    return program;
}

/* A generated assign_value has typed lists, which Paddle reads only if the op's version is 0 or absent. In a
 * file with a later version, it is given the newer `values` attribute as well. */
static void add_scalar_values(pf_ctx *cx, Pb__Op *op)
{
    attr_list attrs = decode_attrs(cx, op);
    const pf_attr *list = attrs.len && !find_attr(attrs, "values") ? &attrs.at[attrs.len - 1] : NULL;
    Pb__Attr *values = list && list->kind >= PF_ATTR_INTS ? put_attr(cx, op, "values", TYPE_SCALARS) : NULL;
    Pb__Scalar *scalars = values ? pf_alloc(cx, list->len, sizeof *scalars) : NULL;
    if (!scalars || !(values->scalars = pf_alloc(cx, list->len, sizeof *values->scalars)))
        return;
    for (size_t i = 0; i < list->len; i++) {
        pb__scalar__init(values->scalars[values->n_scalars++] = &scalars[i]);
        scalars[i].has_real = list->kind == PF_ATTR_FLOATS;
        scalars[i].has_integer = !scalars[i].has_real;
        scalars[i].type = scalars[i].has_real ? SCALAR_REAL : SCALAR_INTEGER;
        memcpy(scalars[i].has_real ? (void *)&scalars[i].real : &scalars[i].integer,
               (const int64_t *)list->items + i, 8);
    }
}

static void match_op_versions(const writer *w)
{
    const Pb__OpVersions *versions = w->source ? w->source->op_versions : NULL;
    bool scalars = false;
    for (size_t i = 0; versions && i < versions->n_entries; i++)
        scalars |= strcmp(versions->entries[i]->op, "assign_value") == 0 &&
                   versions->entries[i]->version->number > 0;
    PF_EACH_OP_DEEP(w->cx, op, pf_root(w->cx)) {
        Pb__Op *message = w->drafts[op.id].message;
        if (scalars && message && !original_message(w, op) && strcmp(message->type, "assign_value") == 0)
            add_scalar_values(w->cx, message);
    }
}

static void set_version(pf_ctx *cx, Pb__Program *program)
{
    pf_attr number = pf_attr_of(cx, pf_root(cx), "legacy_version");
    if (number.kind && (program->version || (program->version = new_message(cx, &pb__version__descriptor))))
        *program->version = (Pb__Version){program->version->base, true, number.integer};
}

static void strip_call_stacks(pf_ctx *cx, const Pb__Program *program)
{
    for (size_t i = 0; pf_attr_of(cx, pf_root(cx), "strip_call_stacks").integer && i < program->n_blocks; i++)
        for (size_t j = 0; j < program->blocks[i]->n_ops; j++)
            *program->blocks[i]->ops[j] = without_call_stack(cx, program->blocks[i]->ops[j]);
}

static Pb__Program *assemble(writer *w)
{
    Pb__Program *program = w->source ? w->source : new_program(w->cx);
    Pb__Block **blocks = pf_alloc(w->cx, w->blocks.len + w->opaque_blocks.len, sizeof *blocks);
    for (size_t i = 0;
         blocks && i < w->blocks.len && (blocks[i] = new_message(w->cx, &pb__block__descriptor)); i++) {
        const out_block *block = w->blocks.at[i];
        blocks[i]->index = block->index;
        blocks[i]->parent = block->outer ? block->outer->index : -1;
        blocks[i]->ops = block->ops.at;
        blocks[i]->n_ops = block->ops.len;
    }
    if (!program || !blocks || pf_check(w->cx))
        return NULL;
    declare_variables(w, blocks);
    program->blocks = blocks;
    program->n_blocks = w->blocks.len;
    append_opaque_blocks(w, program);
    if (pf_check(w->cx))
        return NULL;
    set_version(w->cx, program);
    strip_call_stacks(w->cx, program);
    return program;
}

pf_status write_program(pf_ctx *cx, const char *path)
{
    pf_bytes source = pf_source_file(cx, FORMAT);
    if (source.at && pf_is_untouched(cx))
        return write_untouched(cx, path, source);
    add_spare_weight(cx);
    writer w = {.cx = cx,
                .source = source.at ? unpack_program(cx, source) : NULL,
                .mappings = index_op_mappings(cx, FORMAT)};
    w.drafts = pf_alloc(cx, pf_id_limit(cx), sizeof *w.drafts);
    w.variable_of = pf_alloc(cx, pf_id_limit(cx), sizeof *w.variable_of);
    w.wanted = pf_alloc(cx, pf_id_limit(cx), sizeof *w.wanted);
    w.maybe_unset = pf_alloc(cx, pf_id_limit(cx), sizeof *w.maybe_unset);
    w.never_set = pf_alloc(cx, pf_id_limit(cx), sizeof *w.never_set);
    if (!w.drafts || !w.variable_of || !w.wanted || !w.maybe_unset || !w.never_set ||
        number_ops(cx, &w.lives) || draft_ops(&w))
        return PF_FAILED;
    match_op_versions(&w);
    emit_program(&w);
    Pb__Program *program = assemble(&w);
    if (!program)
        return PF_FAILED;
    pf_bytes bytes = pack_message(cx, &program->base);
    write_weights(cx, path, w.weights);
    pf_create_file(cx, path);
    return pf_write(cx, bytes.at, bytes.len);
}
