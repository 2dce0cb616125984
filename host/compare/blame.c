/* Only a difference costs more than one comparison: the pipeline is then run again, and each pass is checked.
 */
#include "compare/blame.h"

#include "base/system.h"
#include "io/io.h"
#include "pipeline/pipeline.h"

#include <ftw.h>

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place)
{
    (void)info, (void)kind, (void)place;
    return remove(path);
}

static pf_graph saved_and_loaded(pf_ctx *cx, const char *name)
{
    const char *folder = make_temporary_folder(cx, "passforge");
    if (!folder)
        return (pf_graph){0};
    const char *path = pf_text(cx, "%s/%s", folder, name);
    save_with_companions(cx, path, NULL);
    pf_graph loaded = pf_load(cx, path, NULL); /* its files stay mapped after they are removed */
    nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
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

static void restore_names(pf_ctx *cx, const graph *named)
{
    PF_EACH_OP_DEEP(cx, op, pf_root(cx))
        for (size_t i = 0; !pf_op_is(cx, op, "constant") && i < pf_result_count(cx, op); i++) {
            const char *name = pf_name(cx, pf_result(cx, op, i));
            char *end = NULL;
            size_t id = *name == 'v' ? strtoul(name + 1, &end, 10) : 0;
            bool numbered = id && !*end && id < named->tables[VALUES].len;
            pf_set_name(cx, pf_result(cx, op, i), numbered ? value_at(named, (uint32_t)id)->name : "");
        }
}

/* The current graph after writing and reading, so that the writer is checked along with the passes. */
static pf_graph as_written(pf_ctx *cx, const char *path)
{
    graph *result = host(cx)->graph;
    const pf_format *format = expect_writer(cx, path);
    bool renamed = format && !is_lossless(cx, format) && !pf_source_file(cx, format->name).at;
    pf_graph copy = pf_clone(cx);
    if (renamed)
        number_values(cx);
    pf_graph loaded = saved_and_loaded(cx, base_name(path));
    if (renamed && loaded.id)
        restore_names(cx, result);
    pf_close(cx, copy);
    host(cx)->graph = result;
    return loaded;
}

typedef struct {
    const request *asked;
    contest between; /* `expected` is the graph before the pass, and `actual` the one being worked on */
    culprit *found;
    json_t *steps; /* that show the fault, once it is found */
} inquiry;

/* A graph between two passes need not be one that can run, and then nothing is learnt. */
static bool differ(pf_ctx *cx, inquiry *in, bool *compared)
{
    comparison outcome = compare_graphs(cx, in->asked, in->between);
    *compared = !pf_check(cx);
    clear_error(cx);
    if (*compared && outcome.outcome == DIFFER)
        in->found->shown = outcome;
    return *compared && outcome.outcome == DIFFER;
}

static void check_pass(pf_ctx *cx, void *arg, const pf_pass_report *report)
{
    inquiry *in = arg;
    bool compared;
    if (in->steps || !report->changed)
        return;
    if (differ(cx, in, &compared)) {
        in->found->kind = A_PASS;
        in->found->pass = report->pass;
        in->found->round = report->round;
        in->steps = checked(cx, json_deep_copy((const json_t *)report->step));
    } else if (compared) {
        pf_close(cx, in->between.expected);
        in->between.expected = pf_clone(cx);
        pf_select(cx, in->between.actual);
    }
}

static const char *title_of(pf_ctx *cx, const culprit *found, const char *output)
{
    if (found->kind == A_PASS)
        return pf_text(cx, "the pass %s%s", found->pass,
                       found->round ? pf_text(cx, ", in round %ld", found->round) : "");
    return found->kind == THE_WRITER ? pf_text(cx, "the %s writer", format_for_name(cx, output)->name)
                                     : "the passes together, though none alone";
}

static void find_culprit(pf_ctx *cx, const request *asked, contest whole, const json_t *steps, culprit *found)
{
    inquiry in = {asked, whole, found, NULL};
    bool compared;
    pf_select(cx, whole.expected);
    in.between.expected = pf_clone(cx);
    in.between.actual = pf_clone(cx);
    run_steps(cx, steps, &(pf_pass_observer){check_pass, &in});
    if (!in.steps && !pf_check(cx)) {
        in.between.expected = in.between.actual;
        in.between.actual = whole.actual;
        found->kind = differ(cx, &in, &compared) ? THE_WRITER : THE_PASSES;
        in.steps = checked(cx, found->kind == THE_WRITER ? json_array() : json_deep_copy(steps));
    }
    found->title = title_of(cx, found, asked->output);
    if (!pf_select(cx, found->kind == THE_PASSES ? whole.expected : in.between.expected))
        save_reproducer(cx, asked, in.steps, found);
    json_decref(in.steps);
}

comparison verify_pipeline(pf_ctx *cx, const request *asked, pf_graph original, const json_t *steps,
                           culprit *found)
{
    graph *result = host(cx)->graph;
    contest whole = {original, as_written(cx, asked->output),
                     .options = {.threads = (unsigned)asked->threads}};
    comparison outcome = compare_graphs(cx, asked, whole);
    if (outcome.outcome == DIFFER && !pf_check(cx)) {
        whole.inputs = outcome.witness;
        *found = (culprit){.shown = outcome};
        find_culprit(cx, asked, whole, steps, found);
    }
    pf_close(cx, whole.actual);
    host(cx)->graph = result;
    return outcome;
}
