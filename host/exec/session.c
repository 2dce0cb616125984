/* Opens, runs and closes sessions, and serves the SDK's calls that only make sense inside one. */
#include "exec/session.h"

#include "base/api.h"
#include "base/system.h"
#include "io/io.h"
#include "ir/handles.h"
#include "pipeline/declared_sizes.h"
#include "pipeline/pipeline.h"

enum { FIRST_PINNED_CHUNK = 4 << 20 }; /* pinned pages cost from the start */

/* A driver's state does not survive fork, and calling the driver, even to free it, may hang. */
static bool has_inherited_device(const session *s)
{
    return (s->opened || has_own_memory(s->device)) && s->opened_at != fork_depth();
}

void session_free(session *s)
{
    if (!s || has_inherited_device(s))
        return;
    for (size_t i = 0; i < s->step_count; i++) {
        forget_stretches(s, &s->steps[i]);
        destroy_step(&s->steps[i]);
    }
    pool_stop(s->threads);
    memory_free(&s->memory);
    memory_free(&s->device_memory);
    memory_free(&s->constants);
    memory_free(&s->kept);
    if (s->opened && s->device->close)
        s->device->close(s->opened);
    arena_free(&s->plan);
    arena_free(&s->set_offsets);
    free(s->steps);
    free(s->homes);
    free(s->offsets);
    free(s->inputs.at);
    free(s->outputs.at);
    free(s->held_back.at);
    graph_free(s->graph);
    free(s);
}

const pf_device *find_device(pf_ctx *cx, const char *name, unsigned *index)
{
    enum { MOST_DIGITS = 4 };
    const char *colon = name ? strchr(name, ':') : NULL;
    size_t digits = colon ? strspn(colon + 1, "0123456789") : 0;
    if (colon && (!digits || digits > MOST_DIGITS || colon[1 + digits]))
        return pf_fail(cx, "a device is NAME or NAME:NUMBER, not '%s'", name), NULL;
    if (index)
        *index = colon ? (unsigned)strtoul(colon + 1, NULL, 10) : 0;
    const registration *found = open_registration(cx, KIND_DEVICE,
                                                  colon  ? pf_text(cx, "%.*s", (int)(colon - name), name)
                                                  : name ? name
                                                         : "cpu");
    return found ? &found->device.def : NULL;
}

static pf_status open_device(pf_ctx *cx, session *s, unsigned index)
{
    const pf_device *device = s->device;
    if (s->options.reference && has_own_memory(device))
        return pf_fail(cx, "the reference kernels run on the CPU, not on %s", device->name);
    if (index && !device->open)
        return pf_fail(cx, "there is only one %s device", device->name);
    void *outer = swap_user_data(cx, USER_DATA_OF(device));
    pf_status opened = device->open ? device->open(cx, &s->options, index, &s->opened) : PF_OK;
    swap_user_data(cx, outer);
    if (opened != PF_OK) {
        pf_fail(cx, "it gave no reason");
        return pf_locate_error(cx, "cannot run on %s", device->name);
    }
    if (!has_own_memory(device)) {
        s->memory = memory_of(device, s->opened);
        return PF_OK;
    }
    s->device_memory = s->constants = memory_of(device, s->opened);
    const pf_device *cpu = find_device(cx, NULL, NULL);
    if (device->allocate_pinned)
        s->memory = (memory_pool){"the host", device->allocate_pinned, device->release_pinned, s->opened,
                                  .first_chunk = FIRST_PINNED_CHUNK};
    else if (cpu)
        s->memory = memory_of(cpu, NULL);
    return pf_check(cx);
}

static void run_default(pf_ctx *cx, const pf_device *device)
{
    json_t *steps = load_pipeline(cx, "default");
    for (const char *const *option = device->default_options; steps && option && *option; option++)
        offer_pass_option(cx, steps, *option);
    if (steps && !verify_graph(cx))
        run_steps(cx, steps, NULL);
    json_decref(steps);
}

static pf_status prepare_graph(pf_ctx *cx, const session *s)
{
    if (s->options.reference || s->on_reference) {
        verify_graph(cx);
    } else {
        trust_all_input_sizes(cx);
        if (s->options.pipeline)
            pf_run_pipeline(cx, s->options.pipeline);
        else
            run_default(cx, s->device);
        if (s->device->pipeline)
            pf_run_pipeline(cx, s->device->pipeline);
    }
    return ensure_sorted(cx);
}

static pf_status start_and_plan(pf_ctx *cx, session *s)
{
    s->threads = pool_start(cx, s->options.threads);
    return s->threads ? plan_session(cx, s) : PF_FAILED;
}

static pf_status only_place(pf_ctx *cx, session *s)
{
    missing_ops missing = {0};
    place_ops(cx, s, &missing);
    free(missing.at);
    return pf_check(cx);
}

/* Frees the session if it fails. */
static session *set_up(pf_ctx *cx, session *s, pf_status (*plan)(pf_ctx *cx, session *s))
{
    graph *original = host(cx)->graph;
    if (!pf_check(cx) && (s->graph = graph_clone(cx, original))) {
        host(cx)->graph = s->graph;
        if (!prepare_graph(cx, s)) {
            s->graph->inferring = true;
            host(cx)->session = s;
            plan(cx, s);
            host(cx)->session = NULL;
        }
        host(cx)->graph = original;
        pf_locate_error(cx, "%s", graph_path(original));
    }
    if (!pf_check(cx))
        return s;
    session_free(s);
    return NULL;
}

static session *new_session(pf_ctx *cx, const pf_run_options *options, size_t size, unsigned *index)
{
    const pf_device *device = check_idle(cx) ? NULL : find_device(cx, options->device, index);
    if (options->threads > MAX_THREADS)
        pf_fail(cx, "at most %d threads can be used", MAX_THREADS);
    session *s = device && !pf_check(cx) ? heap_alloc(cx, 1, sizeof *s) : NULL;
    if (!s)
        return NULL;
    copy_sized(&s->options, sizeof s->options, options, size);
    s->options.threads = options->threads ? options->threads : processor_count();
    s->device = device;
    s->opened_at = fork_depth();
    return s;
}

session *session_preview(pf_ctx *cx, const pf_run_options *options)
{
    session *s = new_session(cx, options, sizeof *options, NULL);
    return s ? set_up(cx, s, only_place) : NULL;
}

static pf_session open_session(pf_ctx *cx, const pf_run_options *options, size_t size,
                               const bool *on_reference)
{
    unsigned index = 0;
    session *s = new_session(cx, options, size, &index);
    if (s) {
        s->on_reference = on_reference;
        open_device(cx, s, index);
        s->memory.limit = s->device_memory.limit = s->options.max_memory;
        s = set_up(cx, s, start_and_plan);
    }
    if (s && PUSH(cx, host(cx)->sessions, s))
        return (pf_session){(uint32_t)host(cx)->sessions.len};
    session_free(s);
    return (pf_session){0};
}

pf_session sdk_session_open(pf_ctx *cx, const pf_run_options *options, size_t size)
{
    return open_session(cx, options, size, NULL);
}

pf_session session_open_as_stored(pf_ctx *cx, const pf_run_options *options, const bool *on_reference)
{
    return open_session(cx, options, sizeof *options, on_reference);
}

session *find_session(pf_ctx *cx, pf_session handle)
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
    if (has_inherited_device(s))
        return pf_fail(cx, "%s was opened before this process was forked; prepare after the fork",
                       s->device->name);
    if (pool_restart_if_forked(cx, s->threads))
        return PF_FAILED;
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
    session_free(s);
}

void *sdk_keep(pf_ctx *cx, size_t size)
{
    session *s = host(cx)->session;
    if (!s)
        return pf_fail(cx, "memory can be kept only in a session"), NULL;
    if (!s->kept.allocate) {
        const pf_device *cpu = has_own_memory(s->device) ? find_device(cx, NULL, NULL) : s->device;
        if (!cpu)
            return NULL;
        s->kept = memory_of(cpu, cpu == s->device ? s->opened : NULL);
    }
    return memory_take(cx, &s->kept, size);
}

unsigned sdk_thread_count(pf_ctx *cx)
{
    return host(cx)->session ? host(cx)->session->options.threads : 1;
}

void sdk_parallel(pf_ctx *cx, size_t count, pf_task_fn task, void *arg)
{
    pool_run(host(cx)->session ? host(cx)->session->threads : NULL, count, task, arg);
}
