/* One table of flags serves the parser and every command's help. */
#include "base/suggest.h"
#include "cli/cli.h"

typedef enum { SWITCH, TEXT, TEXTS, NAMED_TEXTS, POSITIVE, NUMBER } flag_kind;

typedef struct {
    const char *name, *argument;
    flag_kind kind;
    unsigned commands;
    size_t field;
    const char *help;
} flag;

enum { WRITERS = OPT | CONVERT, RUNNERS = RUN | BENCH | VERIFY, READERS = WRITERS | RUNNERS | INSPECT };
#define FIELD(name) offsetof(request, name)

static const flag FLAGS[] = {
    {"--output", "FILE", TEXT, WRITERS, FIELD(output), "(or -o) what to write: X.pdmodel, X.json or X.pfir"},
    {"--target", "NAME|FILE", TEXT, WRITERS | INSPECT, FIELD(target),
     "who is to read it, such as openvino; `plugins` lists them"},
    {"--passes", "A,B", TEXT, OPT, FIELD(passes), "run these passes; \"\" only reads and writes"},
    {"--pipeline", "NAME|FILE", TEXT, OPT | RUNNERS, FIELD(pipeline),
     "run this pipeline instead of `default`"},
    {"--skip", "PASS", TEXTS, OPT, FIELD(skips), "leave a pass out"},
    {"--option", "PASS.NAME=VALUE", NAMED_TEXTS, WRITERS, FIELD(pass_options),
     "set a pass's option; `plugins` lists them"},
    {"--print-after", "PASS|all", TEXTS, OPT, FIELD(print_after), "print the graph on stderr after a pass"},
    {"--verify", NULL, SWITCH, WRITERS, FIELD(verify),
     "write only if the result computes the same; exit as `verify`"},
    {"--input", "NAME=FILE.npy", NAMED_TEXTS, WRITERS | RUNNERS, FIELD(inputs),
     "an input; the others are seeded noise"},
    {"--input-shape", "NAME=1,3,48,320", NAMED_TEXTS, READERS, FIELD(input_shapes),
     "fix or override an input's sizes"},
    {"--lod", "NAME=0,3,12", NAMED_TEXTS, WRITERS | RUNNERS, FIELD(lods),
     "the rows at which an input's sequences start and end"},
    {"--seed", "N", NUMBER, WRITERS | RUNNERS, FIELD(seed), "seed for the noise (default 0)"},
    {"--output-dir", "DIR", TEXT, RUN | BENCH, FIELD(output_dir), "write output i to DIR/output_i.npy"},
    {"--dump", "A,B|all", TEXT, RUN, FIELD(dump),
     "also write these values to DIR/values; implies --reference"},
    {"--values", NULL, SWITCH, INSPECT, FIELD(values), "list every named value, with its type and producer"},
    {"--device", "NAME", TEXT, RUNNERS | INSPECT, FIELD(device), "where to run: cpu (default), cuda, cuda:1"},
    {"--tf32", NULL, SWITCH, RUNNERS, FIELD(tf32), "let a GPU round the factors of products to 10 bits"},
    {"--explain", NULL, SWITCH, RUN | BENCH, FIELD(explain), "show where each op ran, and why"},
    {"--threads", "N", POSITIVE, WRITERS | RUNNERS, FIELD(threads), "default: one for each processor"},
    {"--reference", NULL, SWITCH, RUNNERS, FIELD(reference), "no passes, and only the plain kernels"},
    {"--repeat", "N", POSITIVE, BENCH, FIELD(repeat), "timed runs (default 20)"},
    {"--params", "FILE", TEXT, READERS, FIELD(params), "the weight file, where it cannot be found"},
    {"--json", NULL, SWITCH, ~0U, FIELD(json), "print one JSON object on stdout"},
    {"--help", NULL, SWITCH, ~0U, FIELD(help), "(or -h) print this"},
};

void print_command_help(const command *chosen)
{
    printf("Usage: passforge %s %s[FLAGS]\n\n%s.\n%s\n\n", chosen->name, chosen->operands, chosen->summary,
           chosen->details);
    for (const flag *one = FLAGS; one < FLAGS + PF_COUNT(FLAGS); one++)
        if (one->commands & chosen->bit)
            printf("  %s %-*s %s%s\n", one->name, 30 - (int)strlen(one->name),
                   one->argument ? one->argument : "", one->help,
                   one->kind == TEXTS || one->kind == NAMED_TEXTS ? " (repeatable)" : "");
    printf("  %-31s %s\n", "--plugin-path DIR", "look for plugins here first (repeatable)");
}

static const flag *find_flag(pf_ctx *cx, const command *chosen, const char *word)
{
    const char *name = pf_text(cx, "%.*s", (int)strcspn(word, "="), word);
    name = strcmp(name, "-o") == 0 ? "--output" : strcmp(name, "-h") == 0 ? "--help" : name;
    suggestion best = {.typed = name};
    for (const flag *one = FLAGS; one < FLAGS + PF_COUNT(FLAGS); one++) {
        if (!(one->commands & chosen->bit))
            continue;
        if (strcmp(one->name, name) == 0)
            return one;
        suggestion_offer(&best, one->name);
    }
    fail_unknown(cx, "flag", &best);
    return NULL;
}

static void store_flag(pf_ctx *cx, const flag *given, const char *value, request *asked)
{
    void *field = (char *)asked + given->field;
    char *end;
    if (given->kind == TEXT) {
        *(const char **)field = value;
    } else if (given->kind == POSITIVE || given->kind == NUMBER) {
        long number = *(long *)field = strtol(value, &end, 10);
        if (!*value || *end || number < (given->kind == POSITIVE) || number > INT32_MAX)
            pf_fail(cx, "%s takes a whole number from %d up, not '%s'", given->name, given->kind == POSITIVE,
                    value);
    } else if (given->kind == NAMED_TEXTS && !strchr(value, '=')) {
        pf_fail(cx, "%s takes %s, not '%s'", given->name, given->argument, value);
    } else {
        (void)PUSH(cx, *(word_list *)field, value);
    }
}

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
    size_t models = 0;
    for (int i = 1; i < argc && !pf_check(cx); i++) {
        if (argv[i][0] != '-') {
            asked->models[models++ % PF_COUNT(asked->models)] = argv[i];
            continue;
        }
        const flag *given = find_flag(cx, chosen, argv[i]);
        const char *joined = strchr(argv[i], '=');
        if (!given)
            break;
        if (given->kind == SWITCH && !joined)
            *(bool *)((char *)asked + given->field) = true;
        else if (given->kind == SWITCH)
            pf_fail(cx, "%s takes no value", given->name);
        else if (joined || i + 1 < argc)
            store_flag(cx, given, joined ? joined + 1 : argv[++i], asked);
        else
            pf_fail(cx, "%s needs %s", given->name, given->argument);
    }
    return pf_check(cx) || asked->help ? pf_check(cx) : check_request(cx, chosen, asked, models);
}

void request_free(request *asked)
{
    for (const flag *one = FLAGS; one < FLAGS + PF_COUNT(FLAGS); one++)
        if (one->kind == TEXTS || one->kind == NAMED_TEXTS)
            free(((word_list *)((char *)asked + one->field))->at);
}

pf_run_options run_options_of(const request *asked)
{
    return (pf_run_options){.device = asked->device,
                            .pipeline = asked->pipeline,
                            .threads = (unsigned)asked->threads,
                            .reference = asked->reference,
                            .tf32 = asked->tf32};
}
