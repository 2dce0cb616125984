/* A result that agrees costs one comparison. After a difference the pipeline is run again, and the graphs
 * before and after each pass are compared on the counterexample. */
#include "blame.h"

#include "kit/base/text_files.h"
#include "kit/commands/child.h"
#include "snapshot.h"

#include <pf_files.h>
#include <pf_json.h>
#include <pf_registry.h>
#include <stdlib.h>

static pf_graph save_and_load(pf_ctx *cx, const char *name)
{
    const char *folder = make_work_folder(cx);
    if (!folder)
        return (pf_graph){0};
    const char *path = pf_text(cx, "%s/%s", folder, name);
    pf_set_note(cx, PF_WHOLE_GRAPH, pf_string_attr(PF_ALSO_SAVE, ""));
    pf_save(cx, path);
    pf_graph loaded = pf_load(cx, path, NULL); /* its files stay mapped after they are removed */
    remove_work_folder(folder);
    return loaded;
}

/* A format may keep only a number for a value. "v" and a number is a name that every format keeps. */
static void number_values(pf_ctx *cx)
{
    PF_EACH_OP_DEEP(cx, op, pf_root(cx))
        for (size_t i = 0; !pf_op_is(cx, op, "input") && i < pf_result_count(cx, op); i++) {
            pf_value value = pf_result(cx, op, i);
            if (!pf_is_weight(cx, value))
                pf_set_name(cx, value, pf_op_is(cx, op, "constant") ? "" : pf_text(cx, "v%u", value.id));
        }
}

static void restore_names(pf_ctx *cx, const snapshot *named)
{
    PF_EACH_OP_DEEP(cx, op, pf_root(cx))
        for (size_t i = 0; !pf_op_is(cx, op, "constant") && i < pf_result_count(cx, op); i++) {
            const char *name = pf_name(cx, pf_result(cx, op, i));
            char *end = NULL;
            size_t id = *name == 'v' ? strtoul(name + 1, &end, 10) : 0;
            const char *old = id && !*end && id < named->id_limit ? named->values[id].name : NULL;
            pf_set_name(cx, pf_result(cx, op, i), old ? old : "");
        }
}

static bool is_lossless(pf_ctx *cx, const char *format)
{
    const char *text = pf_manifest_entry_text(cx, "formats", format);
    json_error_t error;
    json_t *entry = text ? checked(cx, pf_json_parse(text, strlen(text), JSON_DECODE_ANY, &error)) : NULL;
    bool lossless = json_is_true(json_object_get(entry, "lossless"));
    json_decref(entry);
    return lossless;
}

/* A graph as it is after writing and reading, so that the writer is checked along with the passes. */
static pf_graph round_trip(pf_ctx *cx, pf_graph graph, const char *path, const char *format)
{
    bool keeps_names = pf_source_file(cx, format).at || is_lossless(cx, format);
    const snapshot *named = keeps_names ? NULL : take_snapshot(cx, graph);
    pf_graph copy = copy_of(cx, graph);
    if (named)
        number_values(cx);
    pf_graph loaded = save_and_load(cx, file_name_in(path));
    if (named && loaded.id)
        restore_names(cx, named);
    pf_close(cx, copy);
    return loaded;
}

typedef struct {
    settings chosen;
    pf_graph before, after; /* the pass that has just run */
    pf_blame *blame;
    const char *pipeline; /* the text of one that shows the fault, once that is found */
} blame_search;

typedef enum { SAME, DIFFERENT, CANNOT_RUN } outcome;

/* The graph between two passes need not be one that can run. Records a difference in the blame. */
static outcome compare_step(pf_ctx *cx, blame_search *search, pf_graph before, pf_graph after)
{
    pf_comparison result = compare_graphs(cx, before, after, &search->chosen);
    if (pf_take_error(cx))
        return CANNOT_RUN;
    if (result.verdict != PF_DIFFER)
        return SAME;
    search->blame->reason = result.reason;
    search->blame->value = result.value;
    return DIFFERENT;
}

static void check_pass(pf_ctx *cx, void *arg, const pf_pass_report *report)
{
    blame_search *search = arg;
    if (search->pipeline || !report->changed)
        return;
    outcome found = compare_step(cx, search, search->before, search->after);
    if (found == DIFFERENT) {
        search->blame->kind = PF_BLAME_PASS;
        search->blame->pass = report->pass;
        search->blame->round = report->round;
        search->pipeline = pf_pipeline_text(cx, report->step);
    } else if (found == SAME) {
        pf_close(cx, search->before);
        search->before = pf_clone(cx);
        pf_select(cx, search->after);
    }
}

static const char *describe_blame(pf_ctx *cx, const pf_blame *blame, const char *format)
{
    if (blame->kind == PF_BLAME_PASS)
        return pf_text(cx, "the pass %s%s", blame->pass,
                       blame->round ? pf_text(cx, ", in round %ld", blame->round) : "");
    return blame->kind == PF_BLAME_WRITER ? pf_text(cx, "the %s writer", format)
                                          : "the passes together, though none alone";
}

static const char *empty_pipeline_text(pf_ctx *cx)
{
    pf_pipeline *empty = pf_pipeline_create(cx);
    const char *text = pf_pipeline_text(cx, empty);
    pf_pipeline_release(cx, empty);
    return text;
}

/* Fills in the blame's kind, and returns the graph on which `search->pipeline` shows the fault. */
static pf_graph find_cause(pf_ctx *cx, blame_search *search, pf_graph original, const pf_pipeline *pipeline,
                           pf_graph written)
{
    search->before = copy_of(cx, original);
    search->after = copy_of(cx, original);
    if (pf_pipeline_run(cx, pipeline, &(pf_pass_observer){check_pass, search}) || search->pipeline)
        return search->before;
    bool writer = compare_step(cx, search, search->after, written) == DIFFERENT;
    search->blame->kind = writer ? PF_BLAME_WRITER : PF_BLAME_PIPELINE;
    search->pipeline = writer ? empty_pipeline_text(cx) : pf_pipeline_text(cx, pipeline);
    return writer ? search->after : original;
}

pf_comparison verify_pipeline(pf_ctx *cx, pf_graph original, const pf_pipeline *pipeline, const char *path,
                              const settings *chosen)
{
    pf_graph current = pf_current_graph(cx);
    const char *format = pf_expect_writer(cx, path) ? NULL : pf_format_for_path(cx, path);
    pf_graph written = !format ? (pf_graph){0} : round_trip(cx, current, path, format);
    pf_comparison result = compare_graphs(cx, original, written, chosen);
    pf_blame *blame = result.verdict == PF_DIFFER && !pf_check(cx) ? pf_alloc(cx, 1, sizeof *blame) : NULL;
    if (blame) {
        *blame = (pf_blame){.reason = result.reason, .value = result.value};
        blame_search search = {*chosen, .blame = blame};
        search.chosen.only_inputs = result.counterexample;
        pf_graph before_fault = find_cause(cx, &search, original, pipeline, written);
        blame->description = describe_blame(cx, blame, format);
        if (!pf_select(cx, before_fault))
            save_reproducer(cx, path, search.pipeline, &search.chosen, blame);
        pf_close(cx, search.before);
        pf_close(cx, search.after);
    }
    result.blame = blame;
    pf_close(cx, written);
    pf_select(cx, current);
    return result;
}
