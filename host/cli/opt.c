/* `passforge opt` and `passforge convert`. */
#include "base/system.h"
#include "cli/cli.h"
#include "cli/open_sizes.h"
#include "cli/why.h"
#include "io/io.h"
#include "pipeline/target.h"
#include "request/ports.h"

#include <math.h>
#include <pf_compare.h>
#include <pf_text_form.h>

typedef struct {
    const request *asked;
    json_t *passes;
    json_t *why; /* the near misses of each pass that is asked for, from its last run */
} progress;

static void report_pass(pf_ctx *cx, void *arg, const pf_pass_report *report)
{
    const progress *seen = arg;
    json_t *added = json_object(), *removed = json_object();
    const char *changes = report->moved ? pf_text(cx, "  moved %zu", report->moved) : "";
    for (size_t i = 0; i < report->tally_count; i++) {
        const pf_op_tally *tally = &report->tallies[i];
        changes = pf_text(cx, "%s  %s%s%s", changes, tally->op,
                          tally->removed ? pf_text(cx, " -%ld", tally->removed) : "",
                          tally->added ? pf_text(cx, " +%ld", tally->added) : "");
        if (tally->added)
            json_object_set_new(added, tally->op, json_integer(tally->added));
        if (tally->removed)
            json_object_set_new(removed, tally->op, json_integer(tally->removed));
    }
    pf_say(stderr, "%-18s %8.2f ms%s", report->pass, report->milliseconds,
           *changes          ? changes
           : report->changed ? "  edited ops in place"
                             : "  no change");
    json_array_append_new(seen->passes,
                          json_pack("{s:s, s:f, s:b, s:o, s:o, s:i}", "pass", report->pass, "ms",
                                    report->milliseconds, "changed", report->changed, "added", added,
                                    "removed", removed, "moved", (int)report->moved));
    if (has_word(seen->asked->why, report->pass))
        json_object_set_new(seen->why, report->pass, json_of_near_misses(cx, report));
    if (has_word(seen->asked->print_after, "all") || has_word(seen->asked->print_after, report->pass)) {
        pf_say(stderr, "; after %s", report->pass);
        fputs(pf_print_graph(cx), stderr);
    }
}

static json_t *steps_asked_for(pf_ctx *cx, const request *asked)
{
    json_t *steps = asked->passes ? pipeline_of_passes(cx, asked->passes)
                                  : load_pipeline(cx, asked->pipeline ? asked->pipeline : "default");
    size_t own_steps = json_array_size(steps);
    if (steps)
        append_target_step(cx, steps, asked->target, format_for_name(cx, asked->output));
    /* A change of format is for Paddle itself, unless chosen passes may have made a plugin's ops on purpose.
     */
    bool chosen = asked->pipeline || (asked->passes && *asked->passes);
    if (!asked->target && !chosen && json_array_size(steps) > own_steps)
        set_pass_option(cx, steps, TARGET_PASS ".trusted=");
    for (size_t i = 0; i < asked->pass_options.len; i++)
        set_pass_option(cx, steps, asked->pass_options.at[i]);
    for (size_t i = 0; i < asked->skips.len; i++)
        skip_pass(cx, steps, asked->skips.at[i]);
    for (size_t i = 0; i < asked->print_after.len; i++)
        if (strcmp(asked->print_after.at[i], "all") != 0)
            expect_registration(cx, KIND_PASS, asked->print_after.at[i]);
    for (size_t i = 0; i < asked->why.len; i++)
        expect_registration(cx, KIND_PASS, asked->why.at[i]);
    return steps;
}

static int count_compute_ops(pf_ctx *cx)
{
    int count = 0;
    PF_EACH_OP_DEEP(cx, op, pf_root(cx))
        count += !pf_op_is(cx, op, "constant") && !pf_op_is(cx, op, "input") && !pf_op_is(cx, op, "output") &&
                 !pf_op_is(cx, op, "yield");
    return count;
}

static bool lacks_weights(pf_ctx *cx)
{
    PF_EACH_OP_DEEP(cx, op, pf_root(cx))
        if (pf_op_is(cx, op, "constant") && !pf_constant_bytes(cx, pf_result(cx, op, 0)).at)
            return true;
    return false;
}

typedef struct {
    int ops;
    pf_model_files bytes;
} summary;

static void print_summary(const char *output, summary before, summary after)
{
    pf_say(stderr, "wrote %s: %d ops, from %d", output, after.ops, before.ops);
    pf_say(stderr, "        graph %zu bytes, from %zu; weights %zu bytes, from %zu", after.bytes.graph_bytes,
           before.bytes.graph_bytes, after.bytes.weight_bytes, before.bytes.weight_bytes);
}

static json_t *json_of_size(pf_model_files bytes)
{
    return json_pack("{s:I, s:I}", "graph", (json_int_t)bytes.graph_bytes, "weights",
                     (json_int_t)bytes.weight_bytes);
}

/* --input-shape has made this check already. The comparison after it starts from the graph that passed. */
static json_t *report_batch_check(pf_ctx *cx, bool verifying)
{
    const pf_input_shapes *shapes = pf_extension(cx, PF_INPUT_SHAPES_EXTENSION);
    const pf_batch_check *made = shapes ? shapes->batch_check(cx) : NULL;
    if (!made)
        return NULL;
    pf_batch_check batch = *made;
    pf_say(stderr, "%s: each item of batches of %lld and 1 agrees with the original at its batch of %lld",
           verifying ? "verify" : "batch", (long long)batch.items, (long long)batch.old_batch);
    return json_pack("{s:I, s:[I, i], s:I}", "original", (json_int_t)batch.old_batch, "checked",
                     (json_int_t)batch.items, 1, "values", (json_int_t)batch.values);
}

/* Returns the verdict, and gives its JSON. */
static pf_verdict verify_result(pf_ctx *cx, const request *asked, pf_graph original, const json_t *steps,
                                json_t **object)
{
    pf_compare_options options = {asked->inputs, asked->lods, asked->seed,
                                  isnan(asked->tolerance) ? NULL : &asked->tolerance};
    pf_run_options run = run_options_of(asked);
    const pf_comparison *result =
        pf_verify_pipeline(cx, original, (const pf_pipeline *)steps, asked->output, &options, &run);
    if (!result)
        return PF_DIFFER;
    pf_print_comparison(cx, result);
    *object = json_loads(pf_comparison_json(cx, result), 0, NULL);
    if (result->verdict == PF_DIFFER)
        pf_say(stderr, "%s was not written", asked->output);
    return result->verdict;
}

static int optimise(pf_ctx *cx, pf_graph original, const json_t *steps, progress *seen)
{
    const request *asked = seen->asked;
    if (asked->verify)
        pf_clone(cx);
    if (pf_check(cx))
        return PF_EXIT_FAILED;
    summary before = {count_compute_ops(cx), source_files(host(cx)->graph)};
    if (lacks_weights(cx))
        pf_say(
            stderr,
            "no weight file was found, so passes that need the weights' values will leave those ops alone");
    run_steps(cx, steps, &(pf_pass_observer){report_pass, seen, asked->why});
    if (pf_locate_error(cx, "%s", graph_path(host(cx)->graph)))
        return PF_EXIT_FAILED;
    for (size_t i = 0; i < asked->why.len; i++)
        print_near_misses(cx, asked->why.at[i], json_object_get(seen->why, asked->why.at[i]));
    summary after = {count_compute_ops(cx), {0}};
    if (asked->input_shapes.len)
        report_open_sizes(cx);
    json_t *verified = NULL, *batch = asked->input_shapes.len ? report_batch_check(cx, asked->verify) : NULL;
    pf_verdict outcome = asked->verify ? verify_result(cx, asked, original, steps, &verified) : PF_AGREE;
    if (verified && batch)
        json_object_set(verified, "batch", batch);
    bool written = outcome != PF_DIFFER && !save_with_extras(cx, asked->output, &after.bytes);
    if (written)
        print_summary(asked->output, before, after);
    if (asked->json && !pf_check(cx))
        pf_print_json(
            cx, json_pack("{s:o, s:i, s:i, s:o, s:o, s:O, s:o*, s:O*, s:O*, s:O*}", "output",
                          written ? pf_json_text(asked->output) : json_null(), "ops_before", before.ops,
                          "ops_after", after.ops, "bytes_before", json_of_size(before.bytes), "bytes_after",
                          written ? json_of_size(after.bytes) : json_null(), "passes", seen->passes,
                          "open_sizes", asked->input_shapes.len ? json_of_open_sizes(cx) : NULL, "batch",
                          batch, "verify", verified, "why", asked->why.len ? seen->why : NULL));
    json_decref(verified);
    json_decref(batch);
    return pf_check(cx) ? PF_EXIT_FAILED : (int)outcome;
}

static int opt(pf_ctx *cx, const request *asked)
{
    pf_graph original =
        expect_writer(cx, asked->output) ? load_model(cx, asked, asked->models[0]) : (pf_graph){0};
    if (pf_check(cx))
        return PF_EXIT_FAILED;
    json_t *steps = steps_asked_for(cx, asked);
    progress seen = {asked, checked(cx, json_array()), checked(cx, json_object())};
    int status = optimise(cx, original, steps, &seen);
    json_decref(steps);
    json_decref(seen.passes);
    json_decref(seen.why);
    return status;
}

static int convert(pf_ctx *cx, const request *asked)
{
    request plain = *asked;
    plain.passes = "";
    return opt(cx, &plain);
}

const command CONVERT_COMMAND = {
    "convert",
    CONVERT,
    1,
    "MODEL -o OUT",
    "Write a model in another format, or for another reader",
    "Rewrites only the ops that the format or the target lacks. If any is left, it lists them all and writes "
    "nothing.\n\n"
    "  passforge convert det/inference.json -o out/det.pdmodel --target openvino",
    convert};

const command OPT_COMMAND = {
    "opt",
    OPT,
    1,
    "MODEL -o OUT",
    "Run passes over a model, and write the result",
    "Runs the `default` pipeline unless told otherwise, and prints what each pass changed.\n"
    "Inputs and outputs keep their names and order. On failure nothing is written, so OUT may be MODEL.\n\n"
    "  passforge opt det -o out/det.pdmodel --verify",
    opt};
