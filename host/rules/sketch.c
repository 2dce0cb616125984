/* Builds a replacement in a graph of its own, to learn its types where the real graph may not be edited. */
#include "ir/graph.h"
#include "rules/rules.h"

sketch begin_sketch(pf_ctx *cx)
{
    context *state = host(cx);
    sketch outer = {state->graph, state->session, state->writing};
    graph *blank = pf_check(cx) ? NULL : graph_new(cx);
    state->graph = blank ? blank : outer.graph; /* which a failed context cannot edit */
    state->session = NULL;
    state->writing = false;
    return outer;
}

void end_sketch(pf_ctx *cx, sketch outer)
{
    context *state = host(cx);
    if (state->graph != outer.graph)
        graph_free(state->graph);
    state->graph = outer.graph;
    state->session = outer.session;
    state->writing = outer.writing;
}

pf_value sketch_input(pf_ctx *cx, pf_type type)
{
    pf_attr name = pf_string_attr("name", pf_text(cx, "%u", pf_id_limit(cx)));
    pf_value value = pf_result(cx, pf_create(cx, "input", NULL, 0, &name, 1, 1), 0);
    pf_set_type(cx, value, type);
    return value;
}

/* Inference reads the elements of shapes, axes and factors. Asking for more would only cost copies. */
static pf_tensor as_inference_sees(pf_ctx *cx, pf_value value)
{
    pf_tensor tensor = {pf_type_of(cx, value)};
    int64_t count = pf_element_count(&tensor.type);
    if (count >= 0 && count <= 2 * (int64_t)PF_MAX_RANK &&
        (pf_is_integer(tensor.type.dtype) || pf_constant_bytes(cx, value).at))
        pf_known(cx, value, &tensor);
    return tensor;
}

static pf_type outliving_its_graph(pf_ctx *cx, pf_type type)
{
    type.layout = type.layout ? pf_text(cx, "%s", type.layout) : NULL;
    type.device = type.device ? pf_text(cx, "%s", type.device) : NULL;
    return type;
}

const pf_type *foresee_types(pf_ctx *cx, const match *found)
{
    const rule *tried = found->rule;
    pf_tensor *given = pf_alloc(cx, tried->value_count, sizeof *given);
    pf_type *types = pf_alloc(cx, tried->value_count, sizeof *types);
    if (!given || !types)
        return NULL;
    for (size_t i = 1; i < tried->value_count; i++)
        if (tried->values[i].needed)
            given[i] = as_inference_sees(cx, found->values[i]);
    match trial = *found;
    sketch outer = begin_sketch(cx);
    for (size_t i = 1; i < tried->value_count; i++)
        if (tried->values[i].needed)
            trial.values[i] = given[i].data ? pf_constant(cx, given[i].type, given[i].data)
                                            : sketch_input(cx, given[i].type);
    build_replacement(cx, &trial);
    for (size_t i = 1; i < tried->value_count && !pf_check(cx); i++)
        types[i] = outliving_its_graph(cx, pf_type_of(cx, trial.values[tried->values[i].replacement]));
    end_sketch(cx, outer);
    return pf_check(cx) ? NULL : types;
}
