/* Infers a replacement's types by building it in a scratch graph, so that the real graph is not edited. */
#include "rules.h"

pf_value add_graph_input(pf_ctx *cx, pf_type type)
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

/* A type's layout and device are strings of its graph, which is about to be freed. */
static pf_type with_scratch_labels(pf_ctx *cx, pf_type type)
{
    type.layout = type.layout ? pf_text(cx, "%s", type.layout) : NULL;
    type.device = type.device ? pf_text(cx, "%s", type.device) : NULL;
    return type;
}

typedef struct {
    match found;
    pf_tensor *given; /* by value: what the replacement reads */
    pf_type *types;   /* by value: its replacement's */
} inference;

static void build_and_read_types(pf_ctx *cx, void *arg)
{
    inference *job = arg;
    const rule *tried = job->found.rule;
    pf_value *values = job->found.values;
    for (size_t i = 1; i < tried->value_count; i++) {
        const pf_tensor *given = &job->given[i];
        if (tried->values[i].needed)
            values[i] =
                given->data ? pf_constant(cx, given->type, given->data) : add_graph_input(cx, given->type);
    }
    build_replacement(cx, &job->found);
    for (size_t i = 1; i < tried->value_count && !pf_check(cx); i++)
        job->types[i] = with_scratch_labels(cx, pf_type_of(cx, values[tried->values[i].replacement]));
}

const pf_type *infer_replacement(pf_ctx *cx, const match *found, const char **error)
{
    const rule *tried = found->rule;
    inference job = {*found, pf_alloc(cx, tried->value_count, sizeof *job.given),
                     pf_alloc(cx, tried->value_count, sizeof *job.types)};
    for (size_t i = 1; job.given && i < tried->value_count; i++)
        if (tried->values[i].needed)
            job.given[i] = as_inference_sees(cx, found->values[i]);
    *error = pf_ir_of(cx)->try_on_scratch_graph(cx, build_and_read_types, &job);
    return *error ? NULL : job.types;
}
