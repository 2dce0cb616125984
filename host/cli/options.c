/* The flags of all built-in commands, in one table. */
#include "cli/cli.h"

#include <math.h>

typedef struct {
    const char *name, *argument;
    pf_flag_kind kind;
    unsigned commands;
    size_t field;
    const char *help;
} flag;

enum { WRITERS = OPT | CONVERT, RUNNERS = RUN | BENCH | VERIFY, READERS = WRITERS | RUNNERS | INSPECT };
#define FIELD(name) offsetof(request, name)

static const flag FLAGS[] = {
    {"--output", "FILE", PF_FLAG_TEXT, WRITERS, FIELD(output),
     "(or -o) what to write: X.pdmodel, X.json or X.pfir"},
    {"--target", "NAME|FILE", PF_FLAG_TEXT, WRITERS | INSPECT, FIELD(target),
     "who is to read it, such as openvino; `plugins` lists them"},
    {"--passes", "A,B", PF_FLAG_TEXT, OPT, FIELD(passes), "run these passes; \"\" only reads and writes"},
    {"--pipeline", "NAME|FILE", PF_FLAG_TEXT, OPT | RUNNERS, FIELD(pipeline),
     "run this pipeline instead of `default`"},
    {"--skip", "PASS", PF_FLAG_TEXTS, OPT, FIELD(skips), "leave a pass out"},
    {"--option", "PASS.NAME=VALUE", PF_FLAG_NAMED_TEXTS, WRITERS, FIELD(pass_options),
     "set a pass's option; `plugins` lists them"},
    {"--print-after", "PASS|all", PF_FLAG_TEXTS, OPT, FIELD(print_after),
     "print the graph on stderr after a pass"},
    {"--why", "PASS", PF_FLAG_TEXTS, OPT, FIELD(why), "tell why a pass left the ops that it nearly matched"},
    {"--verify", NULL, PF_FLAG_SWITCH, WRITERS, FIELD(verify),
     "write only if the result computes the same; exit as `verify`"},
    {"--tolerance", "RELATIVE", PF_FLAG_REAL, WRITERS | VERIFY, FIELD(tolerance),
     "the error allowed, as a share of a value's largest element"},
    {"--input", "NAME=FILE.npy", PF_FLAG_NAMED_TEXTS, WRITERS | RUNNERS, FIELD(inputs),
     "an input; the others are seeded noise"},
    {"--input-shape", "NAME=1,3,48,320", PF_FLAG_NAMED_TEXTS, READERS, FIELD(input_shapes),
     "fix or override an input's sizes"},
    {"--lod", "NAME=0,3,12", PF_FLAG_NAMED_TEXTS, WRITERS | RUNNERS, FIELD(lods),
     "the rows at which an input's sequences start and end"},
    {"--seed", "N", PF_FLAG_WHOLE, WRITERS | RUNNERS, FIELD(seed), "seed for the noise (default 0)"},
    {"--output-dir", "DIR", PF_FLAG_TEXT, RUN | BENCH, FIELD(output_dir),
     "write output i to DIR/output_i.npy"},
    {"--dump", "A,B|all", PF_FLAG_TEXT, RUN, FIELD(dump),
     "also write these values to DIR/values; implies --reference"},
    {"--values", NULL, PF_FLAG_SWITCH, INSPECT, FIELD(values),
     "list every named value, with its type and producer"},
    {"--device", "NAME", PF_FLAG_TEXT, RUNNERS | INSPECT, FIELD(device),
     "where to run: cpu (default), cuda, cuda:1"},
    {"--device-option", "NAME=VALUE", PF_FLAG_NAMED_TEXTS, RUNNERS | INSPECT, FIELD(device_options),
     "set an option of the device; may be repeated"},
    {"--tf32", NULL, PF_FLAG_SWITCH, RUNNERS, FIELD(tf32),
     "let a GPU round the factors of products to 10 bits"},
    {"--explain", NULL, PF_FLAG_SWITCH, RUN | BENCH, FIELD(explain), "show where each op ran, and why"},
    {"--threads", "N", PF_FLAG_POSITIVE, WRITERS | RUNNERS, FIELD(threads),
     "default: one for each processor"},
    {"--reference", NULL, PF_FLAG_SWITCH, RUNNERS, FIELD(reference), "no passes, and only the plain kernels"},
    {"--timeout", "SECONDS", PF_FLAG_REAL, WRITERS | RUNNERS, FIELD(timeout),
     "give up on a run that takes longer"},
    {"--max-memory", "MIB", PF_FLAG_POSITIVE, WRITERS | RUNNERS, FIELD(max_memory),
     "give up on a run whose tensors need more"},
    {"--repeat", "N", PF_FLAG_POSITIVE, BENCH, FIELD(repeat), "timed runs (default 20)"},
    {"--profile", NULL, PF_FLAG_SWITCH, BENCH, FIELD(profile), "also give time, GFLOP/s and GB/s by op"},
    {"--trace", "FILE", PF_FLAG_TEXT, BENCH, FIELD(trace), "write one run's ops as a Chrome trace"},
    {"--params", "FILE", PF_FLAG_TEXT, READERS, FIELD(params), "the weight file, where it cannot be found"},
    {"--json", NULL, PF_FLAG_SWITCH, ~0U, FIELD(json), "print one JSON object on stdout"},
};

static pf_status check_request(pf_ctx *cx, const command *chosen, const request *asked, size_t models)
{
    if (models != chosen->model_count)
        return pf_fail(cx, "%s takes %zu model%s, and was given %zu", chosen->name, chosen->model_count,
                       chosen->model_count == 1 ? "" : "s", models);
    if (chosen->bit & WRITERS && !asked->output)
        return pf_fail(cx, "%s needs -o FILE", chosen->name);
    if (chosen->bit & WRITERS && asked->inputs.len + asked->lods.len && !asked->verify)
        return pf_fail(cx, "%s uses %s only with --verify", chosen->name,
                       asked->inputs.len ? "--input" : "--lod");
    if (chosen->bit & WRITERS && !isnan(asked->tolerance) && !asked->verify)
        return pf_fail(cx, "%s uses --tolerance only with --verify", chosen->name);
    if (asked->tolerance < 0)
        return pf_fail(cx, "--tolerance cannot be negative");
    if (asked->timeout < 0)
        return pf_fail(cx, "--timeout cannot be negative");
    if (asked->dump && !asked->output_dir)
        return pf_fail(cx, "--dump needs --output-dir DIR");
    if (asked->pipeline && (asked->passes || asked->reference || asked->dump))
        return pf_fail(cx, "--pipeline cannot go with %s",
                       asked->passes ? "--passes"
                       : asked->dump ? "--dump"
                                     : "--reference");
    return PF_OK;
}

pf_status parse_request(pf_ctx *cx, const command *chosen, int argc, char **argv, request *asked)
{
    pf_flag flags[PF_COUNT(FLAGS)];
    pf_usage usage = {chosen->operands, chosen->summary, chosen->details, flags, 0};
    for (const flag *one = FLAGS; one < FLAGS + PF_COUNT(FLAGS); one++)
        if (one->commands & chosen->bit)
            flags[usage.flag_count++] =
                (pf_flag){one->name, one->argument, one->kind, (char *)asked + one->field, one->help};
    pf_words models;
    asked->tolerance = NAN;
    pf_status status = pf_parse_flags(cx, &usage, argc, argv, &models);
    for (size_t i = 0; i < models.len && i < PF_COUNT(asked->models); i++)
        asked->models[i] = models.at[i];
    return status == PF_OK ? check_request(cx, chosen, asked, models.len) : status;
}
