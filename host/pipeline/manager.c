/* Runs passes: establishes what each requires, verifies what it leaves, and undoes it if it fails. */
#include "base/api.h"
#include "base/json.h"
#include "base/system.h"
#include "ir/handles.h"
#include "ir/undo.h"
#include "pipeline/pipeline.h"

typedef struct {
    const pf_pass_observer *observer;
    LIST(const char *) properties; /* that passes have provided, and none has lost since */
    int providers_running;
    long round;
} pipeline_run;

static bool has_opaque_op(const graph *g)
{
    for (uint32_t id = ROOT_ID + 1; id < g->tables[OPS].len; id++)
        if (op_at(g, id)->alive && !op_at(g, id)->schema)
            return true;
    return false;
}

static pf_status run_pass(pf_ctx *cx, pipeline_run *run, const char *name, const json_t *options);

/* "functional" always holds: readers make in-place ops pure. The verifier keeps track of "sorted". */
static bool holds(pf_ctx *cx, const pipeline_run *run, const char *property)
{
    if (strcmp(property, "sorted") == 0)
        return host(cx)->graph->sorted;
    for (size_t i = 0; i < run->properties.len; i++)
        if (strcmp(run->properties.at[i], property) == 0)
            return true;
    return strcmp(property, "functional") == 0;
}

static pf_status ensure_property(pf_ctx *cx, pipeline_run *run, const char *property)
{
    enum { LONGEST_CHAIN = 16 };
    const registry *known = host(cx)->registry;
    if (run->providers_running > LONGEST_CHAIN)
        return pf_fail(cx, "passes require each other in a circle, around '%s'", property);
    for (size_t i = 0; i < known->registrations[KIND_PASS].len && !holds(cx, run, property) && !pf_check(cx);
         i++) {
        const registration *pass = known->registrations[KIND_PASS].at[i];
        if (pass->owner->rejection || !has_string(json_object_get(pass->entry, "provides"), property))
            continue;
        run->providers_running++;
        run_pass(cx, run, pass->name, NULL);
        run->providers_running--;
    }
    return holds(cx, run, property) ? pf_check(cx) : pf_fail(cx, "no pass makes the graph '%s'", property);
}

static void update_properties(pf_ctx *cx, pipeline_run *run, const registration *pass, bool changed)
{
    size_t kept = 0, i;
    for (i = 0; i < run->properties.len; i++)
        if (!changed || has_string(json_object_get(pass->entry, "keeps"), run->properties.at[i]))
            run->properties.at[kept++] = run->properties.at[i];
    run->properties.len = kept;
    const json_t *property;
    json_array_foreach(json_object_get(pass->entry, "provides"), i, property)
        (void)PUSH(cx, run->properties, json_string_value(property));
}

typedef LIST(pf_op_tally) tally_list;

static void tally(pf_ctx *cx, tally_list *tallies, const char *op, bool added)
{
    size_t i = 0;
    while (i < tallies->len && strcmp(tallies->at[i].op, op) != 0)
        i++;
    if (i < tallies->len || PUSH(cx, *tallies, (pf_op_tally){op, 0, 0}))
        ++*(added ? &tallies->at[i].added : &tallies->at[i].removed);
}

static int by_op_name(const void *a, const void *b)
{
    return strcmp(((const pf_op_tally *)a)->op, ((const pf_op_tally *)b)->op);
}

/* The caller frees report->tallies. */
static void tally_changes(pf_ctx *cx, pf_pass_report *report)
{
    const graph *g = host(cx)->graph;
    const transaction *open = g->transaction;
    tally_list tallies = {0};
    for (size_t i = 0; i < open->log.len; i++)
        if (open->log.at[i].kind == OPS && !op_at(g, open->log.at[i].id)->alive)
            tally(cx, &tallies, op_at(g, open->log.at[i].id)->name, false);
    for (uint32_t id = open->lengths[OPS]; id < g->tables[OPS].len; id++)
        if (op_at(g, id)->alive)
            tally(cx, &tallies, op_at(g, id)->name, true);
    if (tallies.len)
        qsort(tallies.at, tallies.len, sizeof *tallies.at, by_op_name);
    report->tallies = tallies.at;
    report->tally_count = tallies.len;
    report->moved = open->moves;
}

static void run_in_transaction(pf_ctx *cx, const pipeline_step *step, pf_pass_report *report)
{
    graph *g = host(cx)->graph;
    transaction open;
    transaction_begin(g, &open);
    host(cx)->step = step;
    if (step->pass->pass)
        call_on_op(cx, step->pass->pass, step->pass->user_data, pf_root(cx));
    erase_orphans(cx);
    if (step->pass->patterns.len && !pf_check(cx))
        apply_patterns(cx, step->pass);
    host(cx)->step = NULL;
    report->changed = g->edits != open.edits;
    if (report->changed && !pf_check(cx) && verify_graph(cx))
        pf_locate_error(cx, "it left the graph broken");
    if (!pf_check(cx))
        tally_changes(cx, report);
    pf_check(cx) ? transaction_undo(g) : transaction_commit(g);
}

json_t *pipeline_of_step(pf_ctx *cx, const pipeline_step *step)
{
    return checked(cx, json_pack("[{s:s, s:O*}]", "pass", step->pass->name, "options", step->options));
}

static void notify(pf_ctx *cx, const pipeline_step *step, pf_pass_report report)
{
    json_t *alone = pipeline_of_step(cx, step);
    report.step = (const pf_pipeline *)alone;
    if (!pf_check(cx))
        step->observer->after_pass(cx, step->observer->arg, &report);
    json_decref(alone);
}

static pf_status run_pass(pf_ctx *cx, pipeline_run *run, const char *name, const json_t *options)
{
    const registration *pass = open_registration(cx, KIND_PASS, name);
    if (!pass)
        return PF_FAILED;
    size_t i;
    const json_t *property;
    json_array_foreach(json_object_get(pass->entry, "requires"), i, property)
        ensure_property(cx, run, json_string_value(property));
    if (pass->patterns.len)
        ensure_property(cx, run, "sorted");
    pipeline_step step = {pass, options, NULL, run->observer};
    pf_pass_report report = {.pass = pass->name, .round = run->round, .milliseconds = -now_ms()};
    if (!pf_check(cx))
        run_in_transaction(cx, &step, &report);
    report.milliseconds += now_ms();
    if (!pf_locate_error(cx, "pass %s", name)) {
        update_properties(cx, run, pass, report.changed);
        if (run->observer)
            notify(cx, &step, report);
    }
    if (pf_check(cx) && has_opaque_op(host(cx)->graph))
        name_rejected_plugins(cx);
    free((void *)report.tallies);
    return pf_check(cx);
}

static void run_list(pf_ctx *cx, pipeline_run *run, const json_t *steps);

static void run_group(pf_ctx *cx, pipeline_run *run, const json_t *step)
{
    const graph *g = host(cx)->graph;
    long outer = run->round;
    for (run->round = 1; run->round <= json_integer_value(json_object_get(step, "max_rounds"));
         run->round++) {
        uint64_t edits = g->edits;
        run_list(cx, run, json_object_get(step, "repeat"));
        if (g->edits == edits)
            break;
    }
    run->round = outer;
}

static void run_step(pf_ctx *cx, pipeline_run *run, const json_t *step)
{
    if (json_object_get(step, "repeat"))
        run_group(cx, run, step);
    else
        run_pass(cx, run, string_member(cx, step, "pass", NULL), json_object_get(step, "options"));
}

static void run_unobserved(pf_ctx *cx, void *step)
{
    pipeline_run run = {0};
    if (!verify_graph(cx))
        run_step(cx, &run, step);
    free(run.properties.at);
}

static void run_list(pf_ctx *cx, pipeline_run *run, const json_t *steps)
{
    for (size_t i = 0; i < json_array_size(steps) && !pf_check(cx); i++) {
        json_t *step = json_array_get(steps, i);
        bool dynamic = json_is_true(json_object_get(step, "dynamic_inputs"));
        declarations hidden = dynamic ? hide_declared_sizes(cx, run_unobserved, step) : (declarations){0};
        run_step(cx, run, step);
        restore_declared_sizes(cx, hidden);
    }
}

pf_status run_steps(pf_ctx *cx, const json_t *steps, const pf_pass_observer *observer)
{
    pipeline_run run = {.observer = observer};
    if (!verify_graph(cx)) /* the caller may have edited it */
        run_list(cx, &run, steps);
    free(run.properties.at);
    return pf_check(cx);
}

pf_status ensure_sorted(pf_ctx *cx)
{
    pipeline_run run = {0};
    ensure_property(cx, &run, "sorted");
    free(run.properties.at);
    return pf_check(cx);
}

pf_status sdk_sort(pf_ctx *cx)
{
    IN_C_LOCALE;
    return check_idle(cx) || verify_graph(cx) ? PF_FAILED : ensure_sorted(cx);
}

pf_status sdk_run_pipeline(pf_ctx *cx, const char *name_or_file)
{
    IN_C_LOCALE;
    json_t *steps = check_idle(cx) ? NULL : load_pipeline(cx, name_or_file);
    if (steps)
        run_steps(cx, steps, NULL);
    json_decref(steps);
    return pf_check(cx);
}
