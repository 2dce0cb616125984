/* Runs passes: establishes what each requires, verifies what it leaves, and undoes it if it fails. */
#include "base/api.h"
#include "base/json.h"
#include "base/system.h"
#include "ir/handles.h"
#include "ir/undo.h"
#include "pipeline/declared_sizes.h"
#include "pipeline/pipeline.h"

#include <errno.h>

typedef struct {
    const pipeline_watcher *watcher;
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

static pf_status establish(pf_ctx *cx, pipeline_run *run, const char *property)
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

static void tally(pf_ctx *cx, pass_report *report, const char *op, bool added)
{
    size_t i = 0;
    while (i < report->tallies.len && strcmp(report->tallies.at[i].op, op) != 0)
        i++;
    if (i < report->tallies.len || PUSH(cx, report->tallies, (op_tally){op, 0, 0}))
        ++*(added ? &report->tallies.at[i].added : &report->tallies.at[i].removed);
}

static int by_op_name(const void *a, const void *b)
{
    return strcmp(((const op_tally *)a)->op, ((const op_tally *)b)->op);
}

static void tally_changes(pf_ctx *cx, pass_report *report)
{
    const graph *g = host(cx)->graph;
    const transaction *open = g->transaction;
    for (size_t i = 0; i < open->log.len; i++)
        if (open->log.at[i].kind == OPS && !op_at(g, open->log.at[i].id)->alive)
            tally(cx, report, op_at(g, open->log.at[i].id)->name, false);
    for (uint32_t id = open->lengths[OPS]; id < g->tables[OPS].len; id++)
        if (op_at(g, id)->alive)
            tally(cx, report, op_at(g, id)->name, true);
    if (report->tallies.len)
        qsort(report->tallies.at, report->tallies.len, sizeof(op_tally), by_op_name);
    report->moved = open->moves;
}

static void transact(pf_ctx *cx, const pipeline_step *step, pass_report *report)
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

static pf_status run_pass(pf_ctx *cx, pipeline_run *run, const char *name, const json_t *options)
{
    const registration *pass = open_registration(cx, KIND_PASS, name);
    if (!pass)
        return PF_FAILED;
    size_t i;
    const json_t *property;
    json_array_foreach(json_object_get(pass->entry, "requires"), i, property)
        establish(cx, run, json_string_value(property));
    if (pass->patterns.len)
        establish(cx, run, "sorted");
    bool asked_why = run->watcher && has_word(run->watcher->why, name);
    pass_report report = {
        .pass = pass->name, .options = options, .round = run->round, .milliseconds = -now_ms()};
    if (!pf_check(cx))
        transact(cx, &(pipeline_step){pass, options, NULL, asked_why ? &report.misses : NULL}, &report);
    report.milliseconds += now_ms();
    if (!pf_locate_error(cx, "pass %s", name)) {
        update_properties(cx, run, pass, report.changed);
        settle_near_misses(cx, &report.misses);
        if (run->watcher)
            run->watcher->passed(cx, run->watcher->arg, &report);
    }
    if (pf_check(cx) && has_opaque_op(host(cx)->graph))
        name_rejected_plugins(cx);
    free(report.tallies.at);
    free_near_misses(&report.misses);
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

static void run_unwatched(pf_ctx *cx, const void *step)
{
    pipeline_run run = {0};
    run_step(cx, &run, step);
    free(run.properties.at);
}

/* A pass with the option any_input_size runs without the declared sizes first, and is undone if that fails.
 * A note then tells it so. */
static void try_with_dynamic_inputs(pf_ctx *cx, pipeline_run *run, const json_t *step)
{
    declarations hidden = hide_declared_sizes(cx, run_unwatched, step);
    if (hidden.len) {
        errno = 0;
        run_step(cx, run, step);
        bool failed = pf_check(cx);
        if (errno != ENOMEM) /* a plugin reports the C library's lack of memory as any other failure */
            clear_error(cx);
        pf_set_note(cx, PF_WHOLE_GRAPH, pf_bool_attr("needs_declared_sizes", failed));
    }
    restore_declared_sizes(cx, hidden);
}

static void run_list(pf_ctx *cx, pipeline_run *run, const json_t *steps)
{
    for (size_t i = 0; i < json_array_size(steps) && !pf_check(cx); i++) {
        const json_t *step = json_array_get(steps, i);
        if (json_is_true(json_object_get(json_object_get(step, "options"), "any_input_size")))
            try_with_dynamic_inputs(cx, run, step);
        bool dynamic = json_is_true(json_object_get(step, "dynamic_inputs"));
        declarations hidden = dynamic ? hide_declared_sizes(cx, run_unwatched, step) : (declarations){0};
        run_step(cx, run, step);
        restore_declared_sizes(cx, hidden);
    }
}

pf_status run_steps(pf_ctx *cx, const json_t *steps, const pipeline_watcher *watcher)
{
    pipeline_run run = {.watcher = watcher};
    run_list(cx, &run, steps);
    free(run.properties.at);
    return pf_check(cx);
}

pf_status ensure_sorted(pf_ctx *cx)
{
    pipeline_run run = {0};
    establish(cx, &run, "sorted");
    free(run.properties.at);
    return pf_check(cx);
}

pf_status sdk_sort(pf_ctx *cx)
{
    return check_idle(cx) || verify_graph(cx) ? PF_FAILED : ensure_sorted(cx);
}

pf_status sdk_run_pipeline(pf_ctx *cx, const char *name_or_file)
{
    json_t *steps = check_idle(cx) ? NULL : load_pipeline(cx, name_or_file);
    if (steps && !verify_graph(cx)) /* the caller may have edited it */
        run_steps(cx, steps, NULL);
    json_decref(steps);
    return pf_check(cx);
}
