/* Opens, runs and closes sessions, and serves the SDK's calls that only make sense inside one. */
#include "exec/session.h"

#include "io/io.h"
#include "pipeline/pipeline.h"
#include "plugin/api.h"
#include "plugin/host.h"

void session_free(pf_ctx *cx, session *s)
{
    if (!s)
        return;
    for (size_t i = 0; i < s->step_count; i++)
        destroy_step(&s->steps[i]);
    pool_stop(s->threads);
    memory_free(cx, &s->memory);
    memory_free(cx, &s->constants);
    arena_free(&s->plan);
    arena_free(&s->host_copies);
    free(s->steps);
    free(s->data);
    free(s->offsets);
    free(s->inputs.at);
    free(s->outputs.at);
    graph_free(s->graph);
    free(s);
}

static pf_status prepare_graph(pf_ctx *cx, const session *s)
{
    if (s->options.reference) {
        verify_graph(cx);
    } else {
        pf_run_pipeline(cx, s->options.pipeline ? s->options.pipeline : "default");
        if (s->device->pipeline)
            pf_run_pipeline(cx, s->device->pipeline);
    }
    return ensure_sorted(cx);
}

static void set_up(pf_ctx *cx, session *s)
{
    graph *original = host(cx)->graph;
    s->graph = graph_clone(cx, original);
    if (!s->graph)
        return;
    host(cx)->graph = s->graph;
    if (!prepare_graph(cx, s) && (s->threads = pool_start(cx, s->options.threads))) {
        s->graph->inferring = true;
        host(cx)->session = s;
        plan_session(cx, s);
        host(cx)->session = NULL;
    }
    host(cx)->graph = original;
    pf_locate_error(cx, "%s", graph_path(original));
}

pf_session sdk_session_open(pf_ctx *cx, const pf_run_options *options, size_t size)
{
    const offer *device =
        check_idle(cx) ? NULL : open_offer(cx, OFFER_DEVICE, options->device ? options->device : "cpu");
    if (options->threads > MAX_THREADS)
        pf_fail(cx, "at most %d threads can be used", MAX_THREADS);
    session *s = device && !pf_check(cx) ? heap_alloc(cx, 1, sizeof *s) : NULL;
    if (!s)
        return (pf_session){0};
    copy_sized(&s->options, sizeof s->options, options, size);
    s->options.threads = options->threads ? options->threads : processor_count();
    s->device = s->memory.device = s->constants.device = &device->device;
    set_up(cx, s);
    if (!pf_check(cx) && PUSH(cx, host(cx)->sessions, s))
        return (pf_session){(uint32_t)host(cx)->sessions.len};
    session_free(cx, s);
    return (pf_session){0};
}

static session *find_session(pf_ctx *cx, pf_session handle)
{
    session *s =
        handle.id && handle.id <= host(cx)->sessions.len ? host(cx)->sessions.at[handle.id - 1] : NULL;
    if (!s)
        pf_fail(cx, "session handle %u is %s", handle.id, handle.id ? "stale" : "none");
    return s;
}

pf_status sdk_session_run(pf_ctx *cx, pf_session handle, const pf_tensor *inputs, size_t input_count,
                          pf_tensor *outputs, size_t output_count)
{
    session *s = find_session(cx, handle);
    if (!s || check_may_run(cx))
        return PF_FAILED;
    if (input_count != s->inputs.len || output_count != s->outputs.len)
        return pf_fail(cx, "the graph has %zu inputs and %zu outputs, not %zu and %zu", s->inputs.len,
                       s->outputs.len, input_count, output_count);
    graph *current = host(cx)->graph;
    host(cx)->graph = s->graph;
    host(cx)->session = s;
    run_session(cx, s, inputs, outputs);
    host(cx)->session = NULL;
    host(cx)->graph = current;
    return pf_locate_error(cx, "%s", graph_path(s->graph));
}

void sdk_session_close(pf_ctx *cx, pf_session handle)
{
    session *s = handle.id ? find_session(cx, handle) : NULL;
    if (!s || (s == host(cx)->session && check_idle(cx)))
        return;
    host(cx)->sessions.at[handle.id - 1] = NULL;
    session_free(cx, s);
}

void *host_readable(pf_ctx *cx, session *s, void *data, size_t size)
{
    if (!s->device->download)
        return data;
    void *copy = checked(cx, arena_alloc(&s->host_copies, size));
    return copy && s->device->download(cx, copy, data, size) == PF_OK ? copy : NULL;
}

void *running_elements(pf_ctx *cx, pf_value value)
{
    session *s = host(cx)->session;
    if (!s || !s->shaping || !value.id)
        return NULL;
    const pf_call *call = &s->shaping->call;
    for (size_t i = 0; i < call->in_count; i++)
        if (pf_operand(cx, call->op, i).id == value.id && call->in[i].data) {
            s->shaping->reads_elements = true;
            return host_readable(cx, s, call->in[i].data, pf_byte_count(&call->in[i].type));
        }
    return NULL;
}

unsigned sdk_thread_count(pf_ctx *cx)
{
    return host(cx)->session ? host(cx)->session->options.threads : 1;
}

void sdk_parallel(pf_ctx *cx, size_t count, pf_task_fn task, void *arg)
{
    pool_run(host(cx)->session ? host(cx)->session->threads : NULL, count, task, arg);
}
