/* `passforge opt` and `passforge convert`. */
#include "opt.h"

#include "kit/base/containers.h"
#include "kit/base/json.h"
#include "kit/commands/progress.h"
#include "kit/commands/request.h"
#include "kit/commands/result.h"
#include "kit/passes/regions.h"

#include <pf_files.h>
#include <pf_inputs.h>
#include <pf_registry.h>
#include <pf_targets.h>
#include <pf_text_form.h>

typedef struct {
    const request *asked;
    json_t *passes;
    json_t *why; /* the near misses of each pass that is asked for, from its last run */
    json_t *log; /* of the running pass's near misses */
    status_line line;
    size_t compact_weights; /* before the running pass */
} progress;

static bool is_among(pf_words names, const char *name)
{
    for (size_t i = 0; i < names.len; i++)
        if (strcmp(names.at[i], name) == 0)
            return true;
    return false;
}

static void note_near_miss(pf_ctx *cx, void *arg, const char *pass, pf_op op, const char *reason)
{
    const progress *seen = arg;
    if (is_among(seen->asked->why, pass))
        log_near_miss(cx, seen->log, op, reason);
}

static void report_pass(pf_ctx *cx, void *arg, const pf_pass_report *report)
{
    progress *seen = arg;
    end_progress(&seen->line);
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
    if (strcmp(report->pass, PF_TARGET_PASS) == 0)
        report_widened_weights(cx, seen->compact_weights);
    if (report->changed && (seen->compact_weights || json_object_get(added, "cast")))
        seen->compact_weights = count_compact_weights(cx);
    if (is_among(seen->asked->why, report->pass))
        json_object_set_new(seen->why, report->pass, json_of_near_misses(cx, seen->log));
    json_array_clear(seen->log);
    if (is_among(seen->asked->print_after, "all") || is_among(seen->asked->print_after, report->pass)) {
        pf_say(stderr, "; after %s", report->pass);
        fputs(pf_print_graph(cx), stderr);
    }
    begin_progress(&seen->line, "running the next pass", 0);
}

static pf_pipeline *pipeline_asked_for(pf_ctx *cx, const request *asked)
{
    pf_pipeline *steps = pf_pipeline_create(cx);
    if (!asked->passes)
        pf_pipeline_include(cx, steps, asked->pipeline ? asked->pipeline : "default");
    for (const char *rest = asked->passes; rest && *(rest += strspn(rest, ", ")); rest += strcspn(rest, ", "))
        pf_pipeline_append(cx, steps, pf_text(cx, "%.*s", (int)strcspn(rest, ", "), rest), NULL, 0);
    append_target(cx, steps, asked);
    for (size_t i = 0; i < asked->pass_options.len; i++)
        pf_pipeline_set_option(cx, steps, asked->pass_options.at[i]);
    for (size_t i = 0; i < asked->skips.len; i++)
        pf_pipeline_remove(cx, steps, asked->skips.at[i]);
    for (size_t i = 0; i < asked->print_after.len; i++)
        if (strcmp(asked->print_after.at[i], "all") != 0)
            pf_expect_registered(cx, "passes", asked->print_after.at[i]);
    for (size_t i = 0; i < asked->why.len; i++)
        pf_expect_registered(cx, "passes", asked->why.at[i]);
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
    EACH_OP_ANYWHERE(cx, op)
        if (pf_op_is(cx, op, "constant") && !pf_constant_bytes(cx, pf_result(cx, op, 0)).at)
            return true;
    return false;
}

typedef struct {
    int ops;
    const pf_model_files *files;
} summary;

static void print_summary(summary before, summary after)
{
    pf_say(stderr, "wrote %s: %d ops, from %d", after.files->graph, after.ops, before.ops);
    pf_say(stderr, "        graph %zu bytes, from %zu; weights %zu bytes, from %zu", after.files->graph_bytes,
           before.files->graph_bytes, after.files->weight_bytes, before.files->weight_bytes);
}

static json_t *json_of_size(const pf_model_files *files)
{
    return files ? json_pack("{s:I, s:I}", "graph", (json_int_t)files->graph_bytes, "weights",
                             (json_int_t)files->weight_bytes)
                 : json_null();
}

/* Reports the check that --input-shape made when it changed the batch size. --verify then compares with the
 * graph that passed this check. */
static json_t *report_batch_check(pf_ctx *cx, const request *asked)
{
    const pf_input_shapes *shapes =
        asked->input_shapes.len ? pf_extension(cx, PF_INPUT_SHAPES_EXTENSION) : NULL;
    const pf_batch_check *batch = shapes ? shapes->batch_check(cx) : NULL;
    if (!batch)
        return NULL;
    pf_say(stderr, "%s: each item of batches of %lld and 1 agrees with the original at its batch of %lld",
           asked->verify ? "verify" : "batch", (long long)batch->items, (long long)batch->old_batch);
    return json_pack("{s:I, s:[I, i], s:I}", "original", (json_int_t)batch->old_batch, "checked",
                     (json_int_t)batch->items, 1, "values", (json_int_t)batch->values);
}

static int optimise(pf_ctx *cx, pf_graph original, const pf_pipeline *steps, progress *seen)
{
    const request *asked = seen->asked;
    if (asked->verify)
        pf_clone(cx);
    if (apply_onnx_flags(cx, asked->onnx, asked->output))
        return PF_EXIT_FAILED;
    summary before = {count_compute_ops(cx), pf_source_files(cx)};
    if (lacks_weights(cx))
        pf_say(
            stderr,
            "no weight file was found, so passes that need the weights' values will leave those ops alone");
    seen->log = json_array();
    seen->compact_weights = count_compact_weights(cx);
    begin_progress(&seen->line, "running the first pass", 0);
    pf_pipeline_run(cx, steps, &(pf_pass_observer){report_pass, seen, note_near_miss});
    end_progress(&seen->line);
    json_decref(seen->log);
    if (pf_locate_error(cx, "%s", pf_source_path(cx)))
        return PF_EXIT_FAILED;
    for (size_t i = 0; i < asked->why.len; i++)
        print_near_misses(asked->why.at[i], json_object_get(seen->why, asked->why.at[i]));
    summary after = {count_compute_ops(cx), NULL};
    if (asked->input_shapes.len)
        report_dynamic_dimensions(cx);
    json_t *verified = NULL, *batch = report_batch_check(cx, asked);
    pf_verdict verdict = asked->verify ? verify_result(cx, asked, original, steps, &verified) : PF_AGREE;
    if (verified && batch)
        json_object_set(verified, "batch", batch);
    after.files = verdict == PF_DIFFER ? NULL : save_result(cx, asked);
    if (after.files)
        print_summary(before, after);
    if (asked->json && !pf_check(cx))
        pf_print_json(cx, json_pack("{s:o, s:o, s:o, s:i, s:i, s:o, s:o, s:O, s:o*, s:O*, s:O*, s:O*}",
                                    "output", after.files ? pf_json_text(asked->output) : json_null(),
                                    "inputs", json_of_ports(cx, "input"), "outputs",
                                    json_of_ports(cx, "output"), "ops_before", before.ops, "ops_after",
                                    after.ops, "bytes_before", json_of_size(before.files), "bytes_after",
                                    json_of_size(after.files), "passes", seen->passes, "open_sizes",
                                    asked->input_shapes.len ? json_of_dynamic_dimensions(cx) : NULL, "batch",
                                    batch, "verify", verified, "why", asked->why.len ? seen->why : NULL));
    json_decref(verified);
    json_decref(batch);
    return pf_check(cx) ? PF_EXIT_FAILED : (int)verdict;
}

static int opt(pf_ctx *cx, const request *given)
{
    pf_graph original = load_model(cx, given, given->models[0]);
    const request *asked = with_output_file(cx, given);
    if (!asked)
        return PF_EXIT_FAILED;
    pf_pipeline *steps = pipeline_asked_for(cx, asked);
    progress seen = {asked, checked(cx, json_array()), checked(cx, json_object())};
    int status = optimise(cx, original, steps, &seen);
    pf_pipeline_release(cx, steps);
    json_decref(seen.passes);
    json_decref(seen.why);
    return status;
}

/* A plain copy needs no shapes. */
static int opt_or_copy(pf_ctx *cx, const request *asked)
{
    if (asked->passes && !*asked->passes && !asked->target && !asked->input_shapes.len)
        pf_add_load_flags(cx, PF_LOAD_DESPITE_SHAPES);
    return opt(cx, asked);
}

static int convert(pf_ctx *cx, const request *asked)
{
    request without_passes = *asked;
    without_passes.passes = "";
    return opt(cx, &without_passes);
}

#define WRITER_FLAGS " --output --target --opset --fp16 --option --verify --tolerance" MODEL_FLAGS INPUT_FLAGS

static int opt_command(pf_ctx *cx, int argc, char **argv)
{
    static const command OPT = {
        .model_count = 1,
        .flags = "--passes --pipeline --skip --print-after --why" WRITER_FLAGS,
        .operands = "MODEL -o OUT",
        .summary = "Run passes over a model, and write the result",
        .details = "Runs the `default` pipeline unless told otherwise, and prints what each pass changed.\n"
                   "Inputs and outputs keep their names and order. On failure nothing is written, so OUT may "
                   "be MODEL.\n\n"
                   "  passforge opt det -o out/det.pdmodel --verify",
        .run = opt_or_copy};
    return run_request(cx, &OPT, argc, argv);
}

static int convert_command(pf_ctx *cx, int argc, char **argv)
{
    static const command CONVERT = {
        .model_count = 1,
        .flags = WRITER_FLAGS,
        .operands = "MODEL -o OUT",
        .summary = "Write a model in another format, or for another reader",
        .details = "Rewrites only the ops that the format or the target lacks. If any is left, it lists them "
                   "all and writes nothing.\n\n"
                   "  passforge convert det/inference.json -o out/det.pdmodel --target openvino",
        .run = convert};
    return run_request(cx, &CONVERT, argc, argv);
}

PF_PLUGIN(cx)
{
    pf_add_command(cx, "opt", opt_command);
    pf_add_command(cx, "convert", convert_command);
}
