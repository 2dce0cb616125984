/* Numbers a graph's ops, and gathers them into units. */
#include "kit/cut/outline.h"

#include "kit/base/metas.h"

static bool is_numbered(pf_ctx *cx, pf_op op)
{
    return !pf_op_is(cx, op, "input") && !pf_op_is(cx, op, "output") && !pf_is_weight_op(cx, op);
}

pf_status settle_positions(pf_ctx *cx)
{
    int64_t previous = PF_UNKNOWN;
    bool ordered = true;
    PF_EACH_OP(cx, op, pf_body(cx)) {
        int64_t position = is_numbered(cx, op) && pf_operand_count(cx, op) ? position_of(cx, op) : PF_UNKNOWN;
        ordered &= position == PF_UNKNOWN || position >= previous;
        previous = position > previous ? position : previous;
    }
    size_t next = 0;
    PF_EACH_OP(cx, op, pf_body(cx))
        if ((!ordered || previous == PF_UNKNOWN) && is_numbered(cx, op))
            set_position(cx, op, next++);
    return pf_check(cx);
}

bool is_copied(const outline *parent, pf_op op)
{
    return pf_result_count(parent->cx, op) && parent->marks[pf_result(parent->cx, op, 0).id] & COPIED;
}

/* An op without a position goes with the next that has one. Where passes have moved ops, positions still
 * never fall. */
static void read_positions(outline *parent)
{
    size_t next = SIZE_MAX;
    for (size_t i = 0; i < parent->ops.len; i++)
        if (position_of(parent->cx, parent->ops.at[i]) >= (int64_t)parent->length)
            parent->length = (size_t)position_of(parent->cx, parent->ops.at[i]) + 1;
    parent->length += !parent->length && parent->ops.len;
    for (size_t i = parent->ops.len; i--;) {
        pf_op op = parent->ops.at[i];
        size_t own = (size_t)position_of(parent->cx, op), last = parent->length - 1;
        parent->positions[op.id] = own < next ? own : next < last ? next : last;
        next = is_copied(parent, op) ? next : parent->positions[op.id];
    }
}

/* What an op needs from other units. Of copied ops, only a list reads anything that is not copied too. */
static value_list needs_of(const outline *parent, pf_op op)
{
    pf_ctx *cx = parent->cx;
    value_list reads = {0}, needs = {0};
    add_reads(cx, op, &reads);
    for (size_t i = 0; i < reads.len; i++)
        if (pf_op_is(cx, pf_producer(cx, reads.at[i]), "int_list"))
            add_reads(cx, pf_producer(cx, reads.at[i]), &reads);
        else if (!(parent->marks[reads.at[i].id] & COPIED))
            PUSH(cx, needs, reads.at[i]);
    return needs;
}

/* The furthest position up to which no cut may fall, and the value that says so. */
typedef struct {
    size_t until;
    pf_value value;
} bond;

static void note_bonds(const outline *parent, bond *bonds, pf_op reader, size_t until, unsigned ignored)
{
    pf_ctx *cx = parent->cx;
    value_list needs = needs_of(parent, reader);
    for (size_t i = 0; i < needs.len; i++)
        if (obstacle_to_crossing(cx, needs.at[i], parent->marks[needs.at[i].id] & ~ignored)) {
            pf_op source = pf_producer(cx, needs.at[i]);
            bonds[pf_op_is(cx, source, "input") ? 0 : source.id] = (bond){until, needs.at[i]};
        }
}

static void join_unit(outline *parent, pf_op op, bond *open, bond own)
{
    size_t position = parent->positions[op.id];
    if (!parent->units.len || position > open->until)
        PUSH(parent->cx, parent->units, (unit){.first = position});
    if (pf_check(parent->cx))
        return;
    unit *last = &parent->units.at[parent->units.len - 1];
    if (position > last->first && !last->bound_by.id)
        last->bound_by = open->value;
    PUSH(parent->cx, last->ops, op);
    last->last = position;
    *open = own.until > open->until ? own : *open;
    open->until = position > open->until ? position : open->until;
}

static void gather_units(outline *parent, unsigned ignored)
{
    /* By the op that makes the value. All inputs share the first, which goes on as the open unit's. */
    bond *bonds = pf_alloc(parent->cx, pf_id_limit(parent->cx), sizeof *bonds);
    if (!bonds)
        return;
    for (size_t i = 0; i < parent->ops.len; i++)
        note_bonds(parent, bonds, parent->ops.at[i], parent->positions[parent->ops.at[i].id], ignored);
    for (size_t i = 0; i < parent->outputs.len; i++)
        note_bonds(parent, bonds, parent->outputs.at[i], parent->length, ignored);
    for (size_t i = 0; i < parent->ops.len; i++)
        if (!is_copied(parent, parent->ops.at[i]))
            join_unit(parent, parent->ops.at[i], &bonds[0], bonds[parent->ops.at[i].id]);
}

static void link_units(outline *parent)
{
    pf_ctx *cx = parent->cx;
    const unit **last_reader = pf_alloc(cx, pf_id_limit(cx), sizeof *last_reader);
    for (size_t u = 0; last_reader && u < parent->units.len; u++) {
        unit *one = &parent->units.at[u];
        for (size_t i = 0; i < one->ops.len; i++) {
            value_list needs = needs_of(parent, one->ops.at[i]);
            for (size_t j = 0; j < needs.len; j++) {
                if (parent->maker[needs.at[j].id] != one && last_reader[needs.at[j].id] != one)
                    PUSH(cx, one->reads, needs.at[j]);
                last_reader[needs.at[j].id] = one;
            }
            for (size_t j = 0; j < pf_result_count(cx, one->ops.at[i]); j++)
                parent->maker[pf_result(cx, one->ops.at[i], j).id] = one;
        }
    }
}

static void offer_name(outline *parent, pf_value value, const char *name)
{
    if (table_get(&parent->taken_names, name))
        return;
    table_put(parent->cx, &parent->taken_names, name, parent);
    parent->names[value.id] = parent->names[value.id] ? parent->names[value.id] : name;
}

/* Inputs, weights and outputs come in this order, and have first call on their names. */
static void reserve_names(outline *parent)
{
    pf_ctx *cx = parent->cx;
    for (size_t i = 0; i < parent->inputs.len; i++)
        offer_name(parent, pf_result(cx, parent->inputs.at[i], 0),
                   pf_attr_string(cx, parent->inputs.at[i], "name"));
    PF_EACH_OP_DEEP(cx, op, pf_root(cx))
        if (pf_is_weight_op(cx, op) && *pf_name(cx, pf_result(cx, op, 0)))
            offer_name(parent, pf_result(cx, op, 0), pf_name(cx, pf_result(cx, op, 0)));
    for (size_t i = 0; i < parent->outputs.len; i++)
        offer_name(parent, pf_operand(cx, parent->outputs.at[i], 0),
                   pf_attr_string(cx, parent->outputs.at[i], "name"));
}

outline make_outline(pf_ctx *cx, pf_graph graph, bool carries_offsets)
{
    outline parent = {cx, graph, mark_values(cx)};
    parent.positions = pf_alloc(cx, pf_id_limit(cx), sizeof *parent.positions);
    parent.maker = pf_alloc(cx, pf_id_limit(cx), sizeof *parent.maker);
    parent.names = pf_alloc(cx, pf_id_limit(cx), sizeof *parent.names);
    if (!parent.marks || !parent.positions || !parent.maker || !parent.names)
        return parent;
    PF_EACH_OP(cx, op, pf_body(cx))
        if (is_numbered(cx, op))
            PUSH(cx, parent.ops, op);
        else if (pf_op_is(cx, op, "input"))
            PUSH(cx, parent.inputs, op);
        else if (pf_op_is(cx, op, "output"))
            PUSH(cx, parent.outputs, op);
    read_positions(&parent);
    gather_units(&parent, carries_offsets ? SEQUENCES : 0);
    link_units(&parent);
    reserve_names(&parent);
    return parent;
}

const char *unused_name(outline *parent, const char *name)
{
    const char *unused = name;
    for (size_t i = 2; table_get(&parent->taken_names, unused) && !pf_check(parent->cx); i++)
        unused = pf_text(parent->cx, "%s_%zu", name, i);
    table_put(parent->cx, &parent->taken_names, unused, parent);
    return unused;
}

const char *crossing_name(outline *parent, pf_value value)
{
    const char *own = pf_name(parent->cx, value);
    if (!parent->names[value.id])
        parent->names[value.id] =
            unused_name(parent, *own ? own : pf_text(parent->cx, PF_INVENTED_NAME "value_%u", value.id));
    return parent->names[value.id];
}

void keep_output_names_apart(outline *parent)
{
    for (size_t i = 0; i < parent->outputs.len; i++) {
        pf_value value = pf_operand(parent->cx, parent->outputs.at[i], 0);
        if (parent->maker[value.id] && parent->names[value.id] &&
            pf_attr_is(parent->cx, parent->outputs.at[i], "name", parent->names[value.id]))
            parent->names[value.id] = NULL;
    }
}

const char *describe_obstacle(const outline *parent, pf_value value)
{
    pf_ctx *cx = parent->cx;
    const char *name = pf_name(cx, value);
    return pf_text(cx, "%s is %s",
                   *name ? name : pf_text(cx, "a result of %s", pf_describe(cx, pf_producer(cx, value))),
                   obstacle_to_crossing(cx, value, parent->marks[value.id]));
}
