/* Traces dynamic dimensions back to where they first arise. They spread through tensors that have one, and
 * through the few numbers that are computed from such a tensor, such as its shape. */
#include "kit/base/ports.h"
#include "opt.h"

enum { MOST_PRINTED = 20 };

typedef enum { INPUT, DATA, LOOP, BRANCH, ARRAY, OPAQUE } cause;

static const struct {
    const char *name, *reason;
} CAUSES[] = {
    [INPUT] = {"input", "the input is dynamic"},
    [DATA] = {"data", "its size depends on data"},
    [LOOP] = {"loop", "the loop changes its size"},
    [BRANCH] = {"branch", "the branches give different sizes"},
    [ARRAY] = {"array", "it comes out of a tensor array"},
    [OPAQUE] = {"opaque", "no plugin defines the op"},
};

typedef struct {
    pf_value value;
    cause why;
    LIST(const char *) outputs;
} origin;

typedef struct {
    bool varies;         /* it has a dynamic dimension, or is computed from one */
    uint32_t origin;     /* from 1, if a dynamic dimension arises here */
    uint32_t seen_from;  /* the last output, from 1, that was traced back to it */
    pf_value sources[2]; /* the values that a loop or branch passes to it */
} value_facts;

typedef struct {
    value_facts *facts; /* by value */
    LIST(origin) origins;
    LIST(pf_value) pending;
} trace;

static bool is_dynamic(pf_ctx *cx, pf_value value)
{
    pf_type type = pf_type_of(cx, value);
    return value.id && type.kind == PF_TENSOR && pf_element_count(&type) == PF_UNKNOWN;
}

static void record_value(pf_ctx *cx, trace *t, pf_value value, bool inherits, cause why)
{
    pf_type type = pf_type_of(cx, value);
    bool dynamic = is_dynamic(cx, value);
    t->facts[value.id].varies = dynamic || (inherits && pf_element_count(&type) <= PF_MAX_RANK);
    if (!dynamic || inherits)
        return;
    PUSH(cx, t->origins, (origin){value, why, {0}});
    t->facts[value.id].origin = (uint32_t)t->origins.len;
}

static void trace_block(pf_ctx *cx, trace *t, pf_block block);

static void trace_if(pf_ctx *cx, trace *t, pf_op op)
{
    trace_block(cx, t, pf_block_at(cx, op, 0));
    trace_block(cx, t, pf_block_at(cx, op, 1));
    for (size_t i = 0; i < pf_result_count(cx, op); i++) {
        pf_value result = pf_result(cx, op, i), *sources = t->facts[result.id].sources;
        for (size_t branch = 0; branch < 2; branch++)
            sources[branch] = pf_operand(cx, pf_last_op(cx, pf_block_at(cx, op, branch)), i);
        record_value(cx, t, result, t->facts[sources[0].id].varies || t->facts[sources[1].id].varies, BRANCH);
    }
}

/* A loop's argument has no name, so it is reported as the matching result. */
static void trace_while(pf_ctx *cx, trace *t, pf_op op)
{
    pf_block body = pf_block_at(cx, op, 0);
    for (size_t i = 0; i < pf_result_count(cx, op); i++) {
        pf_value result = pf_result(cx, op, i), first = pf_operand(cx, op, i + 1);
        value_facts *carried = &t->facts[result.id];
        carried->sources[0] = first;
        carried->sources[1] = pf_operand(cx, pf_last_op(cx, body), i + 1);
        record_value(cx, t, result, t->facts[first.id].varies, LOOP);
        t->facts[pf_argument(cx, body, i).id] = (value_facts){.varies = carried->varies, .sources = {result}};
    }
    trace_block(cx, t, body);
}

static void trace_op(pf_ctx *cx, trace *t, pf_op op)
{
    cause why = !pf_schema_of(cx, op) ? OPAQUE : pf_op_is(cx, op, "input") ? INPUT : DATA;
    bool inherits = false;
    for (size_t i = 0; i < pf_operand_count(cx, op); i++) {
        inherits |= t->facts[pf_operand(cx, op, i).id].varies;
        why = why == DATA && pf_operand_type(cx, op, i).kind == PF_ARRAY ? ARRAY : why;
    }
    /* An op without operands, other than an input, is a placeholder for a value that is set later. */
    for (size_t i = 0; (why != DATA || pf_operand_count(cx, op)) && i < pf_result_count(cx, op); i++)
        if (pf_type_of(cx, pf_result(cx, op, i)).kind == PF_TENSOR && pf_use_count(cx, pf_result(cx, op, i)))
            record_value(cx, t, pf_result(cx, op, i), inherits, why);
}

static void trace_block(pf_ctx *cx, trace *t, pf_block block)
{
    PF_EACH_OP(cx, op, block)
        (pf_op_is(cx, op, "if") ? trace_if : pf_op_is(cx, op, "while") ? trace_while : trace_op)(cx, t, op);
}

static void visit(pf_ctx *cx, trace *t, pf_value value, uint32_t output)
{
    value_facts *seen = &t->facts[value.id];
    if (!seen->varies || seen->seen_from == output)
        return;
    PUSH(cx, t->pending, value);
    seen->seen_from = output;
}

static void trace_back(pf_ctx *cx, trace *t, const port *output, uint32_t number)
{
    for (visit(cx, t, output->value, number); t->pending.len;) {
        pf_value value = t->pending.at[--t->pending.len];
        const value_facts *found = &t->facts[value.id];
        pf_op op = pf_producer(cx, value);
        if (found->origin)
            PUSH(cx, t->origins.at[found->origin - 1].outputs, output->name);
        visit(cx, t, found->sources[0], number);
        visit(cx, t, found->sources[1], number);
        for (size_t i = 0; !found->sources[0].id && op.id && i < pf_operand_count(cx, op); i++)
            visit(cx, t, pf_operand(cx, op, i), number);
    }
}

static trace trace_graph(pf_ctx *cx)
{
    trace t = {.facts = pf_alloc(cx, pf_id_limit(cx), sizeof(value_facts))};
    if (!t.facts)
        return t;
    trace_block(cx, &t, pf_body(cx));
    port_list outputs = ports_of(cx, "output");
    for (size_t i = 0; i < outputs.len; i++)
        if (is_dynamic(cx, outputs.at[i].value))
            trace_back(cx, &t, &outputs.at[i], (uint32_t)i + 1);
    return t;
}

static const char *name_of(pf_ctx *cx, const origin *found)
{
    return found->why == INPUT ? pf_attr_string(cx, pf_producer(cx, found->value), "name")
                               : pf_name(cx, found->value);
}

static void print_origin(pf_ctx *cx, const origin *found)
{
    const char *reach = found->outputs.len ? "it reaches" : "it reaches no output",
               *name = name_of(cx, found);
    for (size_t i = 0; i < found->outputs.len; i++)
        reach = pf_text(cx, "%s%s %s", reach, i ? "," : "", found->outputs.at[i]);
    pf_say(stderr, "  %s%s%s is %s: %s; %s", pf_op_name(cx, pf_producer(cx, found->value)), *name ? " " : "",
           name, pf_type_text(cx, pf_type_of(cx, found->value)), CAUSES[found->why].reason, reach);
}

void report_dynamic_dimensions(pf_ctx *cx)
{
    trace t = trace_graph(cx);
    pf_say(stderr, "%s", t.origins.len ? "dimensions that stay dynamic:" : "every size is fixed");
    for (size_t i = 0; i < t.origins.len && i < MOST_PRINTED; i++)
        print_origin(cx, &t.origins.at[i]);
    if (t.origins.len > MOST_PRINTED)
        pf_say(stderr, "  and %zu more, which --json lists", t.origins.len - MOST_PRINTED);
}

static json_t *json_of_origin(pf_ctx *cx, const origin *found)
{
    pf_type type = pf_type_of(cx, found->value);
    json_t *entry = pf_json_tensor(name_of(cx, found), &type), *outputs = json_array();
    for (size_t i = 0; i < found->outputs.len; i++)
        json_array_append_new(outputs, pf_json_text(found->outputs.at[i]));
    json_object_set_new(entry, "op", pf_json_text(pf_op_name(cx, pf_producer(cx, found->value))));
    json_object_set_new(entry, "cause", json_string(CAUSES[found->why].name));
    json_object_set_new(entry, "outputs", outputs);
    return entry;
}

json_t *json_of_dynamic_dimensions(pf_ctx *cx)
{
    trace t = trace_graph(cx);
    json_t *entries = checked(cx, json_array());
    for (size_t i = 0; i < t.origins.len; i++)
        json_array_append_new(entries, json_of_origin(cx, &t.origins.at[i]));
    return entries;
}
