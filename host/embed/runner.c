/* pf_runner: a host with one session, on a model's plan. */
#include "base/context.h"
#include "base/system.h"
#include "cuda/gpu.h"
#include "embed/host.h"
#include "embed/model.h"
#include "exec/session.h"

pf_runner *runner_new(pf_model *model, replanner *plans)
{
    pf_runner *runner = calloc(1, sizeof *runner);
    if (runner && (runner->cx = open_host_lazily(model->plugin_folders))) {
        runner->plans = replanner_share(plans);
        return runner;
    }
    free(runner);
    return NULL;
}

pf_runner *runner_open(pf_model *model, replanner *plans)
{
    pf_runner *runner = runner_new(model, plans);
    if (runner)
        runner->session = open_latest_plan(runner->cx, plans);
    if (report(model, runner ? pf_host_error(runner->cx) : "out of memory") == PF_OK)
        return runner;
    free_runners(runner);
    return NULL;
}

/* A fork in the middle of another thread's run leaves the child a runner that is half changed. */
static bool was_running_at_fork(const pf_runner *runner)
{
    return runner->in_run_at && runner->in_run_at != fork_depth();
}

void free_runners(pf_runner *first)
{
    for (pf_runner *runner = first, *next; runner; runner = next) {
        next = runner->next_idle;
        if (!was_running_at_fork(runner)) {
            pf_host_close(runner->cx);
            replanner_release(runner->plans);
        }
        free(runner);
    }
}

pf_runner *pf_runner_open(pf_model *model)
{
    if (ensure_prepared(model))
        return NULL;
    lock_process();
    replanner *plans = replanner_share(model->pool.plans);
    unlock_process();
    pf_runner *runner = runner_open(model, plans);
    replanner_release(plans);
    return runner;
}

pf_status pf_runner_run(pf_runner *runner, const pf_tensor *inputs, size_t input_count, pf_tensor *outputs,
                        size_t output_count)
{
    if (!runner || was_running_at_fork(runner))
        return PF_FAILED;
    IN_C_LOCALE;
    pf_ctx *cx = runner->cx;
    runner->in_run_at = fork_depth();
    arena mark = host(cx)->scratch;
    reset_error(cx);
    if ((input_count && !inputs) || (output_count && !outputs))
        pf_fail(cx, "the inputs or the outputs are NULL");
    else
        run_at_any_size(cx, runner->plans, &runner->session, inputs, input_count, outputs, output_count);
    arena_rewind(&host(cx)->scratch, mark);
    runner->in_run_at = 0;
    return pf_check(cx);
}

pf_status pf_runner_run_on_device(pf_runner *runner, const pf_tensor *inputs, size_t input_count,
                                  pf_tensor *outputs, size_t output_count)
{
    if (!runner || was_running_at_fork(runner))
        return PF_FAILED;
    host(runner->cx)->ports_on_device = true;
    pf_status status = pf_runner_run(runner, inputs, input_count, outputs, output_count);
    host(runner->cx)->ports_on_device = false;
    return status;
}

struct DLManagedTensor *pf_runner_export(pf_runner *runner, const pf_tensor *output)
{
    if (!runner || was_running_at_fork(runner))
        return NULL;
    reset_error(runner->cx);
    const session *s = find_session(runner->cx, runner->session);
    if (s && s->device->copy_in == gpu_copy_in && !has_inherited_device(s) && output && output->type.device)
        return gpu_export(runner->cx, s->opened, output);
    pf_fail(runner->cx, "only an output of pf_runner_run_on_device, on a GPU, can be exported");
    return NULL;
}

const char *pf_runner_error(const pf_runner *runner)
{
    if (runner && was_running_at_fork(runner))
        return "another thread was using the runner when this process was forked; open another";
    return runner ? pf_host_error(runner->cx) : "the runner is NULL";
}

void pf_runner_close(pf_runner *runner)
{
    if (runner && runner->lender)
        return_runner(runner);
    else
        free_runners(runner);
}
