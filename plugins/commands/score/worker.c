/* Runs and times one model. The baseline's worker saves its outputs in a folder, and the subject's worker
 * compares its own with them. */
#include "kit/base/clock.h"
#include "kit/base/sort.h"
#include "kit/base/text_files.h"
#include "score.h"

#include <math.h>
#include <unistd.h>

enum { WARM_UPS = 5, FEWEST_TRIALS = 3, MOST_TRIALS = 100000, ROUNDS = 5 };
#define LEAST_MS 100.0         /* that a round of trials takes */
#define TIME_BUDGET_MS 10000.0 /* after which a slow model gets fewer warm-ups, trials and rounds */
#define WIDEST_SPREAD 0.2      /* between the quartiles, as a share of the median */

typedef struct {
    pf_ctx *cx;
    const request *asked;
    pf_session session;
    const pf_tensor *inputs;
    pf_tensor *outputs;
    size_t input_count, output_count;
    double spent_ms;
} job;

static void report(const job *work, json_t *state)
{
    const char *path = pf_text(work->cx, WORKER_REPORT, work->asked->worker);
    if (!pf_check(work->cx) && json_dump_file(state, path, 0) != 0)
        pf_fail(work->cx, "cannot write %s", path);
}

static size_t count_ops(pf_ctx *cx, const char *name)
{
    size_t count = 0;
    PF_EACH_OP(cx, op, pf_body(cx))
        count += pf_op_is(cx, op, name);
    return count;
}

/* NAME.npy beside the model, or else input_N.npy as `decompose --capture` writes it. */
static pf_words inputs_beside(pf_ctx *cx, const char *model)
{
    const char *folder = path_beside(cx, model, "");
    word_list given = {0};
    size_t index = 0;
    PF_EACH_OP(cx, op, pf_body(cx)) {
        if (!pf_op_is(cx, op, "input"))
            continue;
        const char *name = pf_attr_string(cx, op, "name"), *named = pf_text(cx, "%s%s.npy", folder, name),
                   *numbered = pf_text(cx, "%sinput_%zu.npy", folder, index++),
                   *file = !strchr(name, '/') && access(named, F_OK) == 0 ? named : numbered;
        if (access(file, F_OK) == 0)
            PUSH(cx, given, pf_text(cx, "%s=%s", name, file));
    }
    return (pf_words){given.at, given.len};
}

static pf_status open_job(job *work)
{
    pf_ctx *cx = work->cx;
    const request *asked = work->asked;
    const configuration *how = &asked->subject;
    if (!pf_load(cx, asked->paths.at[0], NULL).id || pf_declare_input_shapes(cx, asked->shapes))
        return PF_FAILED;
    work->input_count = count_ops(cx, "input");
    work->output_count = count_ops(cx, "output");
    work->outputs = pf_alloc(cx, work->output_count, sizeof *work->outputs);
    work->inputs = pf_make_inputs(
        cx, &(pf_input_options){.files = inputs_beside(cx, asked->paths.at[0]), .seed = asked->seed});
    if (work->inputs)
        work->session = pf_session_open(
            cx, &(pf_run_options){how->device, how->pipeline, (unsigned)asked->threads, how->reference,
                                  .tf32 = how->tf32, .device_options = how->device_options});
    return pf_check(cx);
}

/* Returns the milliseconds from inputs in to outputs out. */
static double run_once(job *work)
{
    double start = now_ms();
    pf_session_run(work->cx, work->session, work->inputs, work->input_count, work->outputs,
                   work->output_count);
    double taken = fmax(now_ms() - start, 1e-6);
    work->spent_ms += taken;
    return taken;
}

static const char *output_file(const job *work, size_t i)
{
    return pf_text(work->cx, "%s/output_%zu.npy", work->asked->worker, i);
}

static void save_outputs(const job *work)
{
    pf_begin_files(work->cx);
    for (size_t i = 0; i < work->output_count; i++)
        pf_write_npy(work->cx, output_file(work, i), &work->outputs[i]);
    pf_end_files(work->cx);
}

static void compare_outputs(const job *work, json_t *state)
{
    pf_ctx *cx = work->cx;
    agreement all = {STRICTEST_LEVEL};
    if (access(output_file(work, work->output_count), F_OK) == 0 ||
        (work->output_count && access(output_file(work, work->output_count - 1), F_OK) != 0))
        all = (agreement){NO_LEVEL, 0, "the number of outputs differs"};
    pf_tensor baseline;
    for (size_t i = 0;
         i < work->output_count && !all.mismatch && !pf_read_npy(cx, output_file(work, i), &baseline); i++) {
        agreement one = compare_output(cx, &baseline, &work->outputs[i]);
        all = (agreement){one.level > all.level ? one.level : all.level, fmax(one.error, all.error),
                          one.mismatch ? pf_text(cx, "output %zu %s", i, one.mismatch) : NULL};
    }
    json_object_set_new(state, "level", all.level == NO_LEVEL ? json_null() : json_integer(all.level));
    json_object_set_new(state, all.mismatch ? "mismatch" : "max_error",
                        all.mismatch ? pf_json_text(all.mismatch) : json_real(all.error));
}

static double quantile(const double *sorted, size_t count, double share)
{
    double place = share * (double)(count - 1), below = sorted[(size_t)place];
    return below + (place - floor(place)) * (sorted[(size_t)ceil(place)] - below);
}

typedef struct {
    double median, spread;
} timing;

static timing time_round(job *work, double *times)
{
    size_t count = 0;
    for (double start = work->spent_ms; count < MOST_TRIALS && !pf_check(work->cx);) {
        times[count++] = run_once(work);
        if (count >= (size_t)work->asked->trials ? work->spent_ms - start >= LEAST_MS
                                                 : count >= FEWEST_TRIALS && work->spent_ms > TIME_BUDGET_MS)
            break;
    }
    if (!count)
        return (timing){0};
    sort_doubles(times, count);
    double median = quantile(times, count, 0.5);
    return (timing){median, (quantile(times, count, 0.75) - quantile(times, count, 0.25)) / median};
}

/* A round whose times spread too widely is rejected, and the steadiest counts if all are. */
static void time_job(job *work, json_t *state)
{
    double *times = pf_alloc(work->cx, MOST_TRIALS, sizeof *times);
    for (int i = 1; i < WARM_UPS && work->spent_ms < TIME_BUDGET_MS / WARM_UPS; i++)
        run_once(work);
    timing best = time_round(work, times);
    for (int round = 1; round < ROUNDS && best.spread > WIDEST_SPREAD && work->spent_ms < TIME_BUDGET_MS;
         round++) {
        timing next = time_round(work, times);
        best = next.spread < best.spread ? next : best;
    }
    json_object_set_new(state, "median_ms", json_real(best.median));
    json_object_set_new(state, "steady", json_boolean(best.spread <= WIDEST_SPREAD));
}

/* The first run's outputs are compared, so that random ops draw the same numbers in both configurations. */
pf_status measure_here(pf_ctx *cx, const request *asked)
{
    job work = {cx, asked};
    if (open_job(&work))
        return PF_FAILED;
    json_t *state = json_object();
    report(&work, state);
    run_once(&work);
    if (!pf_check(cx))
        asked->against ? compare_outputs(&work, state) : save_outputs(&work);
    time_job(&work, state);
    report(&work, state);
    json_decref(state);
    return pf_check(cx);
}
