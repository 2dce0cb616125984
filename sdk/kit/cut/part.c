/* Finds a part's inputs and outputs, and builds its graph from a copy of the parent. */
#include "kit/cut/part.h"

port input_port(outline *parent, pf_value value)
{
    pf_op source = pf_producer(parent->cx, value);
    return (port){value, crossing_name(parent, value),
                  pf_op_is(parent->cx, source, "input") ? source : (pf_op){0}};
}

port output_port(outline *parent, pf_value value)
{
    return (port){value, crossing_name(parent, value)};
}

port own_output(pf_ctx *cx, pf_op output)
{
    return (port){pf_operand(cx, output, 0), pf_attr_string(cx, output, "name"), output};
}

static bool *new_flags(const outline *parent)
{
    return pf_alloc(parent->cx, pf_id_limit(parent->cx), sizeof(bool));
}

static void add_op(const outline *parent, part *piece, pf_op op)
{
    piece->start = piece->ops.len ? piece->start : parent->positions[op.id];
    piece->end = parent->positions[op.id] + 1;
    PUSH(parent->cx, piece->ops, op);
}

static part ops_of_group(const outline *parent, const size_t *group, size_t wanted)
{
    part piece = {0};
    for (size_t u = 0; u < parent->units.len; u++)
        for (size_t i = 0; group[u] == wanted && i < parent->units.at[u].ops.len; i++)
            add_op(parent, &piece, parent->units.at[u].ops.at[i]);
    return piece;
}

/* Makes a result an output under each name that the parent outputs it by, and under its own if another part
 * needs it. */
static void output_result(outline *parent, part *piece, pf_value result, bool needed)
{
    for (size_t i = 0; i < parent->outputs.len; i++)
        if (pf_operand(parent->cx, parent->outputs.at[i], 0).id == result.id) {
            PUSH(parent->cx, piece->outputs, own_output(parent->cx, parent->outputs.at[i]));
            needed &= strcmp(pf_attr_string(parent->cx, parent->outputs.at[i], "name"),
                             crossing_name(parent, result)) != 0;
        }
    if (needed)
        PUSH(parent->cx, piece->outputs, output_port(parent, result));
}

part part_of_group(outline *parent, const size_t *group, size_t wanted)
{
    pf_ctx *cx = parent->cx;
    part piece = ops_of_group(parent, group, wanted);
    bool *taken = new_flags(parent), *needed = new_flags(parent);
    for (size_t u = 0; taken && needed && u < parent->units.len; u++)
        for (size_t i = 0; i < parent->units.at[u].reads.len; i++) {
            pf_value read = parent->units.at[u].reads.at[i];
            const unit *producer = parent->producer[read.id];
            needed[read.id] |= group[u] != wanted;
            if (group[u] != wanted || taken[read.id] ||
                (producer && group[producer - parent->units.at] == wanted))
                continue;
            taken[read.id] = true;
            PUSH(cx, piece.inputs, input_port(parent, read));
        }
    for (size_t i = 0; needed && i < piece.ops.len; i++)
        for (size_t j = 0; j < pf_result_count(cx, piece.ops.at[i]); j++)
            output_result(parent, &piece, pf_result(cx, piece.ops.at[i], j),
                          needed[pf_result(cx, piece.ops.at[i], j).id]);
    return piece;
}

/* The values that are live on entry to a group, in order of definition. */
static value_list live_before(const outline *parent, const size_t *group, size_t wanted)
{
    pf_ctx *cx = parent->cx;
    value_list live = {0};
    bool *needed = new_flags(parent);
    if (!needed)
        return live;
    for (size_t u = 0; u < parent->units.len; u++)
        for (size_t i = 0; group[u] >= wanted && i < parent->units.at[u].reads.len; i++)
            needed[parent->units.at[u].reads.at[i].id] = true;
    for (size_t i = 0; i < parent->outputs.len; i++)
        needed[pf_operand(cx, parent->outputs.at[i], 0).id] = true;
    PF_EACH_OP(cx, op, pf_body(cx))
        for (size_t i = 0; i < pf_result_count(cx, op); i++) {
            pf_value value = pf_result(cx, op, i);
            const unit *producer = parent->producer[value.id];
            if (needed[value.id] &&
                (producer ? group[producer - parent->units.at] < wanted : pf_op_is(cx, op, "input")))
                PUSH(cx, live, value);
        }
    return live;
}

static port_list own_inputs(outline *parent)
{
    port_list inputs = {0};
    for (size_t i = 0; i < parent->inputs.len; i++)
        PUSH(parent->cx, inputs, input_port(parent, pf_result(parent->cx, parent->inputs.at[i], 0)));
    return inputs;
}

void rename_pass_through_outputs(outline *parent, part *piece)
{
    table inputs = {0};
    for (size_t i = 0; i < piece->inputs.len; i++)
        table_put(parent->cx, &inputs, piece->inputs.at[i].name, piece);
    for (port *output = piece->outputs.at; output && output < piece->outputs.at + piece->outputs.len;
         output++)
        if (!output->op.id && table_get(&inputs, output->name))
            output->name = unused_name(parent, pf_text(parent->cx, "%s_out", output->name));
}

part link_of_chain(outline *parent, const size_t *group, size_t wanted, size_t count)
{
    pf_ctx *cx = parent->cx;
    part piece = ops_of_group(parent, group, wanted);
    keep_output_names_apart(parent);
    value_list before = live_before(parent, group, wanted), after = live_before(parent, group, wanted + 1);
    if (wanted == 0)
        piece.inputs = own_inputs(parent);
    for (size_t i = 0; wanted > 0 && i < before.len; i++)
        PUSH(cx, piece.inputs, input_port(parent, before.at[i]));
    for (size_t i = 0; wanted + 1 < count && i < after.len; i++)
        PUSH(cx, piece.outputs, output_port(parent, after.at[i]));
    for (size_t i = 0; wanted + 1 == count && i < parent->outputs.len; i++)
        PUSH(cx, piece.outputs, own_output(cx, parent->outputs.at[i]));
    rename_pass_through_outputs(parent, &piece);
    return piece;
}

part part_between(outline *parent, port_list inputs, port_list outputs)
{
    pf_ctx *cx = parent->cx;
    part piece = {.inputs = inputs, .outputs = outputs};
    bool *given = new_flags(parent), *needed = new_flags(parent); /* by value, and by op */
    value_list wanted = {0};
    if (!given || !needed)
        return piece;
    for (size_t i = 0; i < inputs.len; i++)
        given[inputs.at[i].value.id] = true;
    for (size_t i = 0; i < outputs.len; i++)
        PUSH(cx, wanted, outputs.at[i].value);
    for (size_t i = 0; i < wanted.len; i++) {
        pf_op source = pf_producer(cx, wanted.at[i]);
        if (given[wanted.at[i].id] || needed[source.id])
            continue;
        needed[source.id] = true;
        add_reads(cx, source, &wanted);
    }
    for (size_t i = 0; i < parent->inputs.len; i++)
        if (needed[parent->inputs.at[i].id])
            PUSH(cx, piece.inputs, input_port(parent, pf_result(cx, parent->inputs.at[i], 0)));
    for (size_t i = 0; i < parent->ops.len; i++)
        if (needed[parent->ops.at[i].id] && !is_copied(parent, parent->ops.at[i]))
            add_op(parent, &piece, parent->ops.at[i]);
    return piece;
}

void use_all_inputs(outline *parent, part *prefix)
{
    prefix->inputs = own_inputs(parent);
    prefix->all_weights = true;
}

static bool output_any_result(outline *parent, part *piece, pf_op op)
{
    pf_ctx *cx = parent->cx;
    for (size_t i = 0; !piece->outputs.len && i < pf_result_count(cx, op); i++) {
        pf_value result = pf_result(cx, op, i);
        if (!obstacle_to_crossing(cx, result, parent->marks[result.id] & ~SEQUENCES))
            PUSH(cx, piece->outputs, output_port(parent, result));
    }
    return piece->outputs.len > 0;
}

bool ensure_output(outline *parent, part *piece)
{
    for (size_t i = piece->ops.len; i--;)
        if (output_any_result(parent, piece, piece->ops.at[i]))
            return true;
    for (size_t i = parent->ops.len; i--;) {
        pf_op op = parent->ops.at[i];
        bool inside = parent->positions[op.id] >= piece->start && parent->positions[op.id] < piece->end;
        if (inside && is_copied(parent, op) && output_any_result(parent, piece, op))
            return true;
    }
    return piece->outputs.len > 0;
}

/* Makes a port, or moves the parent's, at the insertion point. */
static pf_op place_port(const outline *parent, const port *given, bool input)
{
    pf_ctx *cx = parent->cx;
    if (given->op.id) {
        pf_move(cx, given->op);
        return given->op;
    }
    pf_attr attrs[] = {pf_string_attr("name", given->name), pf_int_attr("lod_level", 1)};
    if (!input)
        return pf_create(cx, "output", &given->value, 1, attrs, 1, 0);
    pf_op made =
        pf_create(cx, "input", NULL, 0, attrs, parent->marks[given->value.id] & SEQUENCES ? 2 : 1, 1);
    pf_value value = pf_result(cx, made, 0);
    pf_set_type(cx, value, pf_type_of(cx, given->value));
    pf_set_name(cx, value, given->name);
    pf_replace_uses(cx, given->value, value);
    return made;
}

static bool is_used(pf_ctx *cx, pf_op op)
{
    for (size_t i = 0; i < pf_result_count(cx, op); i++)
        if (pf_use_count(cx, pf_result(cx, op, i)))
            return true;
    return false;
}

pf_graph build_part(const outline *parent, const part *piece)
{
    pf_ctx *cx = parent->cx;
    op_list kept = {0};
    pf_select(cx, parent->graph);
    pf_graph built = pf_clone(cx);
    pf_set_note(cx, PF_WHOLE_GRAPH, pf_string_attr(PF_ALSO_SAVE, ""));
    pf_insert_at_end(cx, pf_body(cx));
    for (size_t i = 0; i < piece->outputs.len; i++)
        PUSH(cx, kept, place_port(parent, &piece->outputs.at[i], false));
    for (size_t i = piece->inputs.len; i--;) {
        pf_insert_before(cx, pf_first_op(cx, pf_body(cx)));
        PUSH(cx, kept, place_port(parent, &piece->inputs.at[i], true));
    }
    bool *stays = new_flags(parent);
    for (size_t i = 0; stays && i < kept.len + piece->ops.len; i++)
        stays[(i < kept.len ? kept.at[i] : piece->ops.at[i - kept.len]).id] = true;
    for (pf_op op = pf_last_op(cx, pf_body(cx)), before; stays && op.id && !pf_check(cx); op = before) {
        before = pf_previous_op(cx, op);
        bool weight = pf_is_weight_op(cx, op);
        if (!stays[op.id] && !is_used(cx, op) && !(weight && piece->all_weights))
            pf_erase(cx, op);
    }
    pf_sort(cx);
    return built;
}
