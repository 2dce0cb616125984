/* Infers a replacement's types by building it in a scratch graph, so that the real graph is not edited. */
#include "kit/passes/composite.h"
#include "rules.h"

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
    for (size_t i = 1; i < tried->value_count; i++)
        if (tried->values[i].needed)
            values[i] = build_source(cx, &job->given[i]);
    build_replacement(cx, &job->found);
    for (size_t i = 1; i < tried->value_count && !pf_check(cx); i++)
        job->types[i] = detached_type(cx, values[tried->values[i].replacement]);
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
