/* Chooses the message for each op: the one that it was read from, if that still describes the op, or else a
 * new one. Ops are visited backwards, so that a constant or a helper op is written only if some message needs
 * it by name. */
#include "kit/paddle/literals.h"
#include "writer.h"

static const origin *origin_of(const writer *w, pf_op op)
{
    pf_bytes record = pf_origin(w->cx, op, FORMAT);
    return record.len >= sizeof(origin) ? record.at : NULL;
}

Pb__Op *original_message(const writer *w, pf_op op)
{
    const origin *from = origin_of(w, op);
    if (!from || !w->source || from->block >= w->source->n_blocks ||
        from->index >= w->source->blocks[from->block]->n_ops)
        return NULL;
    return w->source->blocks[from->block]->ops[from->index];
}

/* Checks one operand against the origin record. One that came from a variable may have been replaced by a
 * pass. Any other must still be the same helper op's result. */
static bool follow_operand(const origin *from, uint32_t was, pf_value now, pf_value *reads)
{
    bool named = false;
    for (size_t i = 0; was && i < from->read_count; i++) {
        if (from->ids[i] != was)
            continue;
        if (reads[i].id && reads[i].id != now.id)
            return false;
        reads[i] = now;
        named = true;
    }
    return named ? now.id != 0 : was == now.id;
}

/* The values that the original message's input names stand for now. NULL if the message no longer describes
 * the op and its helpers. */
static pf_value *current_reads(pf_ctx *cx, const origin *from)
{
    pf_value *reads = pf_alloc(cx, from->read_count, sizeof *reads);
    const uint32_t *word = from->ids + from->read_count + from->write_count;
    for (size_t i = 0; reads && i < from->member_count; i++) {
        pf_op member = {*word++};
        if (!pf_op_exists(cx, member) || !pf_origin(cx, member, FORMAT).len)
            return NULL;
        for (size_t j = 0; j < pf_operand_count(cx, member); j++)
            if (!follow_operand(from, *word++, pf_operand(cx, member, j), reads))
                return NULL;
    }
    for (size_t i = 0; reads && i < from->read_count; i++)
        if (!reads[i].id) /* another slot overrode this one, so its value may have been erased */
            return NULL;
    return reads;
}

/* A pass may have put one value in two slots. An op that overwrites one of them must not see the change
 * through the other. */
static bool is_read_under_other_name(const draft *made, pf_value value, const char *name)
{
    for (size_t i = 0; i < made->reads.len; i++)
        if (made->reads.at[i].value.id == value.id && strcmp(*made->reads.at[i].place, name) != 0)
            return true;
    return false;
}

/* The value that the message reads from the variable that it writes at `place`, or none. */
static pf_value read_under_same_name(const draft *made, char *const *place)
{
    for (size_t i = 0; i < made->reads.len; i++)
        if (strcmp(*made->reads.at[i].place, *place) == 0)
            return made->reads.at[i].value;
    return (pf_value){0};
}

/* The original message may omit a result that had no uses then. It cannot be replayed if that result is used
 * now. */
static bool names_every_used_result(pf_ctx *cx, pf_op op, const origin *from)
{
    size_t used = 0;
    for (size_t i = 0; i < pf_result_count(cx, op); i++)
        used += pf_use_count(cx, pf_result(cx, op, i)) > 0;
    for (size_t i = 0; i < from->write_count; i++)
        used -= pf_use_count(cx, (pf_value){from->ids[from->read_count + i]}) > 0;
    return used == 0;
}

static bool replay(const writer *w, pf_op op, draft *made)
{
    pf_ctx *cx = w->cx;
    Pb__Op *message = original_message(w, op);
    const origin *from = origin_of(w, op);
    const pf_value *reads = message ? current_reads(cx, from) : NULL;
    if (!reads || !names_every_used_result(cx, op, from))
        return false;
    made->message = message;
    name_places read = names_read(cx, message), written = names_written(cx, message);
    for (size_t i = 0; i < read.len; i++)
        PUSH(cx, made->reads, (variable_ref){.place = read.at[i], .value = reads[i]});
    for (size_t i = 0; i < written.len; i++) {
        pf_value value = {from->ids[from->read_count + i]}, old = read_under_same_name(made, written.at[i]);
        if (value.id && is_read_under_other_name(made, old, *written.at[i]))
            old = (pf_value){0};
        if (strcmp(*written.at[i], NO_VARIABLE) != 0)
            PUSH(cx, made->writes, (variable_ref){written.at[i], value, old, .optional = value.id != 0});
    }
    return true;
}

/* An opaque op that wrote in place may have to, so it is written in place again. */
static void replay_opaque(writer *w, pf_op op, draft *made)
{
    pf_ctx *cx = w->cx;
    pf_attr record = pf_attr_of(cx, op, RECORD_ATTR);
    if (strncmp(pf_op_name(cx, op), OPAQUE_PREFIX, strlen(OPAQUE_PREFIX)) != 0 ||
        record.kind != PF_ATTR_STRING) {
        note_unmapped(cx, &w->unmapped, op);
        return;
    }
    made->message = pf_attr_of(cx, op, BLOCKS_ATTR).kind ? NULL : original_message(w, op);
    if (!made->message && !(made->message = unpack_op(cx, (pf_bytes){record.items, record.len})))
        return;
    name_places read = names_read(cx, made->message), written = names_written(cx, made->message);
    size_t operand = 0;
    for (; operand < read.len; operand++)
        if (pf_operand(cx, op, operand).id)
            PUSH(cx, made->reads,
                 (variable_ref){.place = read.at[operand], .value = pf_operand(cx, op, operand)});
    for (size_t i = 0; i < written.len; i++) {
        variable_ref write = {written.at[i], pf_result(cx, op, i), read_under_same_name(made, written.at[i])};
        if (pf_type_of(cx, write.value).kind != PF_TENSOR)
            write.overwritten = pf_operand(cx, op, operand++);
        if (strcmp(*written.at[i], NO_VARIABLE) != 0)
            PUSH(cx, made->writes, write);
    }
}

static bool is_structural(pf_ctx *cx, pf_op op)
{
    return pf_op_is(cx, op, "input") || pf_op_is(cx, op, "output") || pf_op_is(cx, op, "yield") ||
           pf_op_is(cx, op, "if") || pf_op_is(cx, op, "while") || is_declaration(cx, op);
}

/* Whether the op only holds a part of other ops' messages, and none of those needs it as a variable. */
static bool is_unneeded_helper(const writer *w, pf_op op)
{
    pf_ctx *cx = w->cx;
    bool helper =
        pf_origin(cx, op, FORMAT).len || pf_op_is(cx, op, "constant") || pf_op_is(cx, op, "int_list");
    return helper && !origin_of(w, op) && !w->lives.last_read[pf_result(cx, op, 0).id];
}

/* Among the legacy matmul ops only `mul` propagates sequence offsets, so it is preferred in a model that has
 * them. */
static const op_mapping *choose_mapping(const writer *w, pf_op op)
{
    pf_ctx *cx = w->cx;
    const op_mapping *first = mapping_for(cx, &w->mappings, op);
    if (!w->has_sequences || pf_operand_count(cx, op) != 2 || pf_operand_type(cx, op, 0).rank != 2 ||
        pf_operand_type(cx, op, 1).rank != 2)
        return first;
    const op_mapping *mapping = first;
    while (mapping && strcmp(mapping->hook, "mul") != 0)
        mapping = next_mapping_for(cx, &w->mappings, mapping, op);
    return mapping ? mapping : first;
}

static void draft_op(writer *w, pf_op op)
{
    pf_ctx *cx = w->cx;
    draft *made = &w->drafts[op.id];
    bool constant = pf_op_is(cx, op, "constant");
    if (is_structural(cx, op)) {
        for (size_t i = 0; i < pf_operand_count(cx, op); i++)
            note_read(cx, &w->lives, pf_operand(cx, op, i), op);
        return;
    }
    if (is_unneeded_helper(w, op) ||
        (constant && !origin_of(w, op) && is_stored_as_weight(cx, pf_result(cx, op, 0))))
        return;
    const op_mapping *mapping = choose_mapping(w, op);
    if (!pf_schema_of(cx, op)) {
        replay_opaque(w, op, made);
    } else if (!replay(w, op, made)) {
        if (constant)
            generate_constant(w, pf_result(cx, op, 0), made);
        else if (mapping && mapping->operands.len == mapping->schema->operand_count)
            generate_mapped(w, op, mapping, made);
        else
            note_unmapped(cx, &w->unmapped, op);
    }
    if (mapping && mapping->operands.len && mapping->operands.at[0].rewritten && made->writes.len)
        made->writes.at[0] =
            (variable_ref){made->writes.at[0].place, made->writes.at[0].value, pf_operand(cx, op, 0)};
    for (size_t i = 0; i < made->reads.len; i++)
        note_read(cx, &w->lives, made->reads.at[i].value, op);
    for (size_t i = 0; i < made->writes.len; i++)
        note_read(cx, &w->lives, made->writes.at[i].overwritten, op);
}

pf_status draft_ops(writer *w)
{
    LIST(pf_op) ops = {0};
    PF_EACH_OP_DEEP(w->cx, op, pf_root(w->cx)) {
        PUSH(w->cx, ops, op);
        w->has_sequences |= pf_op_is(w->cx, op, "input") && pf_attr_int(w->cx, op, "lod_level");
    }
    for (size_t i = ops.len; i-- && !pf_check(w->cx);) {
        draft_op(w, ops.at[i]);
        if (pf_check(w->cx))
            return pf_locate_error(w->cx, "op %s", pf_describe(w->cx, ops.at[i]));
    }
    return fail_on_unmapped(w->cx, w->unmapped, FORMAT);
}
