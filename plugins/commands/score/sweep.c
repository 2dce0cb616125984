/* Measures model after model, each configuration in a process of its own. */
#include "kit/commands/child.h"
#include "score.h"

#include <pf_json.h>
#include <unistd.h>

static void add_number(pf_ctx *cx, word_list *args, const char *flag, long number)
{
    add_flag(cx, args, flag, number ? pf_text(cx, "%ld", number) : NULL);
}

/* Adds every flag that affects what a configuration computes, or how fast. */
static void add_setup(pf_ctx *cx, word_list *args, const request *asked, const configuration *how)
{
    add_configuration(cx, args, how);
    add_number(cx, args, "--threads", asked->threads);
    add_number(cx, args, "--seed", asked->seed);
}

json_t *setup_of(pf_ctx *cx, const request *asked)
{
    word_list subject = {0}, baseline = {0};
    add_setup(cx, &subject, asked, &asked->subject);
    add_setup(cx, &baseline, asked, &asked->baseline);
    return json_pack("{s:o, s:o}", "configuration",
                     pf_json_text(pf_shell_line(cx, (pf_words){subject.at, subject.len})), "baseline",
                     pf_json_text(pf_shell_line(cx, (pf_words){baseline.at, baseline.len})));
}

typedef struct {
    json_t *report;      /* NULL if it did not get as far as running */
    const char *failure; /* or NULL */
} measurement;

static measurement run_worker(pf_ctx *cx, const request *asked, const configuration *how, const char *model,
                              const char *folder, pf_words shapes)
{
    word_list args = {0};
    PUSH(cx, args, "passforge");
    add_flag(cx, &args, "score", pf_text(cx, "%s%s", *model == '-' ? "./" : "", model));
    add_flag(cx, &args, "--worker", folder);
    add_number(cx, &args, "--trials", asked->trials);
    add_setup(cx, &args, asked, how);
    for (size_t i = 0; i < shapes.len; i++)
        add_flag(cx, &args, "--input-shape", shapes.at[i]);
    if (how == &asked->subject)
        PUSH(cx, args, "--against");
    const char *report = pf_text(cx, WORKER_REPORT, folder);
    unlink(report);
    child_outcome done =
        run_child(cx, (pf_words){args.at, args.len}, false, pf_text(cx, "%s/log", folder), asked->timeout);
    measurement made = {pf_json_read_path(report), done.description};
    if (!done.status && json_object_get(made.report, "median_ms"))
        made.failure = NULL;
    return made;
}

static void add_timings(json_t *record, const json_t *baseline, const json_t *subject)
{
    json_t *before = json_object_get(baseline, "median_ms"), *after = json_object_get(subject, "median_ms");
    json_object_set(record, "baseline_ms", before);
    json_object_set(record, "median_ms", after);
    json_object_set_new(record, "speedup", json_real(json_number_value(before) / json_number_value(after)));
    json_object_set_new(record, "steady",
                        json_boolean(json_is_true(json_object_get(baseline, "steady")) &&
                                     json_is_true(json_object_get(subject, "steady"))));
}

static json_t *record_of(pf_ctx *cx, const char *model, measurement baseline, measurement subject)
{
    const char *mismatch = json_string_value(json_object_get(subject.report, "mismatch")),
               *reason = baseline.failure  ? baseline.failure
                         : subject.failure ? subject.failure
                                           : mismatch;
    status how = baseline.failure  ? BASELINE_FAILED
                 : subject.failure ? (subject.report ? RUN_FAILED : COMPILE_FAILED)
                 : mismatch        ? MISMATCH
                                   : RAN;
    json_t *record = json_pack(
        "{s:i, s:o, s:s, s:o*, s:O?, s:O*}", "score", RECORD_VERSION, "model", pf_json_text(model), "status",
        STATUS_NAMES[how], "reason", reason ? pf_json_text(reason) : NULL, "level",
        json_object_get(subject.report, "level"), "max_error", json_object_get(subject.report, "max_error"));
    if (how <= MISMATCH)
        add_timings(record, baseline.report, subject.report);
    if (!record)
        pf_fail(cx, "out of memory");
    return record;
}

/* NULL on failure, which is an interruption or a fault of the system, and never the model's. */
static json_t *measure(pf_ctx *cx, const request *asked, const char *model)
{
    const char *folder = make_work_folder(cx);
    if (!folder)
        return NULL;
    measurement baseline = run_worker(cx, asked, &asked->baseline, model, folder, asked->shapes),
                subject = baseline.failure
                              ? (measurement){0}
                              : run_worker(cx, asked, &asked->subject, model, folder, asked->shapes);
    json_t *record = pf_check(cx) ? NULL : record_of(cx, model, baseline, subject);
    json_decref(baseline.report);
    json_decref(subject.report);
    remove_work_folder(folder);
    return record;
}

/* A misspelt device or pipeline would otherwise count against every model. */
static pf_status check_configurations(pf_ctx *cx, const request *asked)
{
    const char *folder = make_work_folder(cx), *empty = pf_text(cx, "%s/empty.pfir", folder ? folder : "");
    if (!folder)
        return PF_FAILED;
    pf_save(cx, empty);
    for (int subject = 0; subject < 2 && !pf_check(cx); subject++) {
        measurement made =
            run_worker(cx, asked, subject ? &asked->subject : &asked->baseline, empty, folder, (pf_words){0});
        if (made.failure)
            pf_fail(cx, "even on a graph without ops, the %s %s", subject ? "configuration" : "baseline",
                    made.failure);
        json_decref(made.report);
    }
    remove_work_folder(folder);
    return pf_check(cx);
}

static const char *key_for(pf_ctx *cx, const char *model)
{
    json_t *text = pf_json_text(model);
    const char *key = pf_text(cx, "%s", text ? json_string_value(text) : "");
    json_decref(text);
    return key;
}

static bool needs_no_new_run(const request *asked, const json_t *record)
{
    return record && (!asked->retry || (outcome_of(record).how == RAN && outcome_of(record).steady));
}

pf_status sweep(pf_ctx *cx, const request *asked, word_list models, const json_t *earlier, json_t *records)
{
    word_list left = {0};
    for (size_t i = 0; i < models.len; i++) {
        const char *key = key_for(cx, models.at[i]);
        if (needs_no_new_run(asked, json_object_get(earlier, key)))
            json_object_set(records, key, json_object_get(earlier, key));
        else
            PUSH(cx, left, models.at[i]);
    }
    size_t done = models.len - left.len;
    if (done)
        pf_say(stderr, "%zu of %zu models are in %s already", done, models.len, asked->output);
    if (left.len)
        check_configurations(cx, asked);
    for (size_t i = 0; i < left.len && !pf_check(cx); i++) {
        json_t *record = measure(cx, asked, left.at[i]);
        if (!record)
            break;
        json_object_update_new(record, setup_of(cx, asked));
        if (asked->output)
            append_record(cx, asked->output, record);
        pf_say(stderr, "[%zu/%zu] %s: %s", ++done, models.len, left.at[i], outcome_text(cx, record));
        json_object_set_new(records, key_for(cx, left.at[i]), record);
    }
    return pf_check(cx);
}
