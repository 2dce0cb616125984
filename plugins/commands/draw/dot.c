/* Writes Graphviz's language: a node for each op, a cluster for each block and part, and then the edges. */
#include "draw.h"

#define SAY(cx, ...) say(cx, pf_text(cx, __VA_ARGS__))

typedef struct {
    pf_ctx *cx;
    const picture *wanted;
    size_t *part;  /* by op; the number of parts for one that is in none */
    bool *drawn;   /* by op */
    bool *stubbed; /* by value: it comes from outside the range, and has a node of its own */
} canvas;

static void say(pf_ctx *cx, const char *line)
{
    pf_write(cx, line, strlen(line));
    pf_write(cx, "\n", 1);
}

static void draw_op(canvas *on, pf_op op, const char *prefix);

static void draw_block(canvas *on, pf_op op, size_t index)
{
    pf_ctx *cx = on->cx;
    pf_block block = pf_block_at(cx, op, index);
    const char *role = pf_op_is(cx, op, "while") ? "body"
                       : !pf_op_is(cx, op, "if") ? "block"
                       : index                   ? "else"
                                                 : "then";
    SAY(cx,
        "subgraph cluster_block%u { label=\"%s\"; style=\"rounded,filled\"; color=gray40; fillcolor=gray97;",
        block.id, role);
    for (size_t i = 0; i < pf_argument_count(cx, block); i++)
        SAY(cx, "v%u [shape=ellipse, label=\"%s\"];", pf_argument(cx, block, i).id,
            value_label(cx, pf_argument(cx, block, i)));
    PF_EACH_OP(cx, inner, block) {
        on->part[inner.id] = on->part[op.id];
        draw_op(on, inner, "");
    }
    say(cx, "}");
}

static void draw_op(canvas *on, pf_op op, const char *prefix)
{
    pf_ctx *cx = on->cx;
    if (pf_op_is(cx, op, "constant"))
        return;
    bool is_port = pf_op_is(cx, op, "input") || pf_op_is(cx, op, "output");
    const char *colour = is_port                  ? "lightblue"
                         : pf_block_count(cx, op) ? "khaki"
                         : pf_schema_of(cx, op)   ? "white"
                                                  : "mistyrose";
    on->drawn[op.id] = true;
    SAY(cx, "n%u [label=\"%s%s\", tooltip=\"%s\", fillcolor=%s];", op.id, prefix, op_label(cx, op),
        attributes_label(cx, op), colour);
    for (size_t i = 0; i < pf_block_count(cx, op); i++)
        draw_block(on, op, i);
}

static void draw_part(canvas *on, size_t part)
{
    const outline *model = on->wanted->model;
    bool framed = part < on->wanted->parts.count;
    if (framed)
        SAY(on->cx, "subgraph cluster_part%zu { label=\"part_%zu\"; style=dashed; color=red;", part, part);
    for (size_t i = 0; i < model->ops.len; i++) {
        pf_op op = model->ops.at[i];
        size_t position = model->positions[op.id];
        if (on->part[op.id] == part && position >= on->wanted->first && position < on->wanted->end)
            draw_op(on, op, pf_text(on->cx, "%zu  ", position));
    }
    if (framed)
        say(on->cx, "}");
}

static void draw_ports(canvas *on)
{
    pf_ctx *cx = on->cx;
    const outline *model = on->wanted->model;
    bool whole = !on->wanted->first && on->wanted->end >= model->length;
    for (size_t i = 0; whole && i < model->inputs.len; i++)
        draw_op(on, model->inputs.at[i], "");
    for (size_t i = 0; i < model->outputs.len; i++)
        if (whole || on->drawn[pf_producer(cx, pf_operand(cx, model->outputs.at[i], 0)).id])
            draw_op(on, model->outputs.at[i], "");
}

static void draw_edge(canvas *on, pf_value value, pf_op reader)
{
    pf_ctx *cx = on->cx;
    pf_op source = pf_producer(cx, value);
    if (!value.id || pf_op_is(cx, source, "constant"))
        return;
    if (source.id && !on->drawn[source.id] && !on->stubbed[value.id])
        SAY(cx, "v%u [shape=ellipse, style=dashed, label=\"%s\"];", value.id, value_label(cx, value));
    on->stubbed[value.id] = true;
    size_t none = on->wanted->parts.count, from = on->part[source.id], to = on->part[reader.id];
    bool from_op = on->drawn[source.id], cut = from != none && to != none && from != to;
    bool named = cut || (from_op && pf_result_count(cx, source) > 1);
    SAY(cx, "%c%u -> n%u [label=\"%s\"%s];", from_op ? 'n' : 'v', from_op ? source.id : value.id, reader.id,
        named ? value_label(cx, value) : "", cut ? ", color=red, fontcolor=red, penwidth=2" : "");
}

static void tie_blocks(pf_ctx *cx, pf_op op)
{
    for (size_t i = 0; i < pf_block_count(cx, op); i++) {
        pf_block block = pf_block_at(cx, op, i);
        for (size_t j = 0; j < pf_argument_count(cx, block); j++)
            SAY(cx, "n%u -> v%u [style=dotted];", op.id, pf_argument(cx, block, j).id);
        if (pf_op_is(cx, pf_last_op(cx, block), "yield"))
            SAY(cx, "n%u -> n%u [style=dotted, dir=back];", op.id, pf_last_op(cx, block).id);
    }
}

static void assign_parts(canvas *on)
{
    const outline *model = on->wanted->model;
    const division *parts = &on->wanted->parts;
    for (uint32_t id = 0; id < pf_id_limit(on->cx); id++)
        on->part[id] = parts->count;
    for (size_t u = 0; parts->count && u < model->units.len; u++)
        for (size_t i = 0; i < model->units.at[u].ops.len; i++)
            on->part[model->units.at[u].ops.at[i].id] = parts->group[u];
}

pf_status write_dot(const picture *wanted)
{
    pf_ctx *cx = wanted->model->cx;
    size_t ids = pf_id_limit(cx);
    canvas on = {cx, wanted, pf_alloc(cx, ids, sizeof(size_t)), pf_alloc(cx, ids, sizeof(bool)),
                 pf_alloc(cx, ids, sizeof(bool))};
    if (!on.part || !on.drawn || !on.stubbed)
        return PF_FAILED;
    assign_parts(&on);
    say(cx, "digraph model {\n"
            "graph [fontname=Helvetica, labeljust=l, newrank=true, ranksep=0.25];\n"
            "node [fontname=Helvetica, fontsize=10, shape=box, style=\"rounded,filled\", fillcolor=white];\n"
            "edge [fontname=Helvetica, fontsize=9];");
    for (size_t part = 0; part <= wanted->parts.count; part++)
        draw_part(&on, part);
    draw_ports(&on);
    PF_EACH_OP_DEEP(cx, op, pf_root(cx)) {
        for (size_t i = 0; on.drawn[op.id] && i < pf_operand_count(cx, op); i++)
            draw_edge(&on, pf_operand(cx, op, i), op);
        if (on.drawn[op.id])
            tie_blocks(cx, op);
    }
    say(cx, "}");
    return pf_check(cx);
}
