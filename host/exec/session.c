/* Opens, runs and closes sessions. */
#include "exec/session.h"

#include "base/api.h"
#include "base/system.h"
#include "ir/handles.h"

bool has_inherited_device(const session *s)
{
    return (s->opened || has_own_memory(s->device)) && s->opened_at != fork_depth();
}

/* A device without `leave` is entered only for runs. */
static void call_if_device_leaves(const session *s, void (*enter_or_leave)(void *device))
{
    if (s->opened && s->device->leave && enter_or_leave)
        enter_or_leave(s->opened);
}

void session_free(session *s)
{
    if (!s || has_inherited_device(s))
        return;
    call_if_device_leaves(s, s->device->enter);
    release_run_memory(s);
    for (size_t i = 0; s->kernels && i < s->plan->step_count; i++)
        destroy_kernel(&s->kernels[i]);
    team_free(s->threads);
    memory_free(&s->device_constants);
    memory_free(&s->kept);
    call_if_device_leaves(s, s->device->leave);
    if (s->opened && s->device->close)
        s->device->close(s->opened);
    arena_free(&s->memory);
    arena_free(&s->run_offsets);
    free(s->kernels);
    free(s->bindings);
    free(s->offsets);
    free(s->entered_in);
    free(s->deferred.at);
    graph_free(s->graph);
    plan_release(s->plan);
    free(s);
}

/* The current graph is the plan's afterwards, or the session's view of it. */
static void set_up(pf_ctx *cx, session *s, const bool *use_reference)
{
    pf_plan *plan = s->plan;
    bool first_session = !plan->graph, runs = !(plan->flags & PF_PLAN_PREVIEW);
    if (first_session && prepare_graph(cx, plan))
        return;
    host(cx)->session = s;
    if (runs)
        s->threads = team_new(cx, s->options.threads, plan->flags & PLAN_DEFAULT_THREADS);
    if (team_enter(cx, s->threads) || (first_session && plan_steps(cx, plan, use_reference)) ||
        !(s->graph = graph_view(cx, plan->graph)))
        return;
    s->graph->running_elements = running_elements;
    host(cx)->graph = s->graph;
    s->info = (pf_session_info){s->device, s->options.threads, plan->inputs.len, plan->outputs.len,
                                pf_id_limit(cx)};
    if (runs)
        instantiate_plan(cx, s, first_session);
}

/* Takes over a reference to the plan. */
static pf_session add_session(pf_ctx *cx, pf_plan *plan, const bool *use_reference)
{
    IN_C_LOCALE;
    context *state = host(cx);
    session *s = plan ? heap_alloc(cx, 1, sizeof *s) : NULL;
    if (!s) {
        plan_release(plan);
        return (pf_session){0};
    }
    *s = (session){plan, .options = plan->options, .device = plan->device, .opened_at = fork_depth(),
                   .opened_in = cx};
    graph *current = state->graph;
    const pf_plan *outer = state->preparing;
    state->preparing = plan;
    if (plan->flags & PF_PLAN_PREVIEW || !open_device(cx, s)) {
        call_if_device_leaves(s, s->device->enter);
        set_up(cx, s, use_reference);
        call_if_device_leaves(s, s->device->leave);
        team_leave(s->threads);
        pf_locate_error(cx, "%s", plan->path);
    }
    state->preparing = outer;
    state->session = NULL;
    state->graph = current;
    if (!pf_check(cx) && PUSH(cx, state->sessions, s))
        return (pf_session){(uint32_t)state->sessions.len};
    session_free(s);
    return (pf_session){0};
}

pf_session open_session(pf_ctx *cx, const pf_run_options *options, size_t size, unsigned flags,
                        const bool *use_reference)
{
    IN_C_LOCALE;
    if (use_reference && !(flags & PF_PLAN_AS_STORED))
        pf_fail(cx, "ops can be restricted to reference lowerings only in a graph that runs as stored");
    if (flags & PF_PLAN_RUN_ONCE && flags & PF_PLAN_SHAREABLE)
        pf_fail(cx, "a session that runs once cannot share its plan");
    return add_session(cx, check_idle(cx) ? NULL : plan_new(cx, options, size, flags), use_reference);
}

pf_session open_session_on_plan(pf_ctx *cx, pf_plan *plan)
{
    if (!plan)
        pf_fail(cx, "no plan was given");
    if (!plan || check_idle(cx))
        return (pf_session){0};
    plan->references++;
    return add_session(cx, plan, NULL);
}

pf_session sdk_session_open(pf_ctx *cx, const pf_run_options *options, size_t size)
{
    return open_session(cx, options, size, 0, NULL);
}

session *find_session(pf_ctx *cx, pf_session handle)
{
    session *s =
        handle.id && handle.id <= host(cx)->sessions.len ? host(cx)->sessions.at[handle.id - 1] : NULL;
    if (!s)
        pf_fail(cx, "session handle %u is %s", handle.id, handle.id ? "stale" : "none");
    return s;
}

/* The moved session that this thread is running. Its kernels reach their threads through the old context. */
static _Thread_local const session *running_moved;

pf_session move_session(pf_ctx *to, pf_ctx *from, pf_session handle)
{
    if (!PUSH(to, host(to)->sessions, find_session(from, handle)))
        return (pf_session){0};
    host(from)->sessions.at[handle.id - 1] = NULL;
    return (pf_session){(uint32_t)host(to)->sessions.len};
}

pf_status sdk_session_run(pf_ctx *cx, pf_session handle, const pf_tensor *inputs, size_t input_count,
                          pf_tensor *outputs, size_t output_count)
{
    IN_C_LOCALE;
    session *s = find_session(cx, handle);
    if (!s || check_may_run(cx))
        return PF_FAILED;
    if (s->plan->flags & PF_PLAN_PREVIEW)
        return pf_fail(cx, "a preview cannot run");
    if (s->plan->flags & PF_PLAN_RUN_ONCE && s->run_number)
        return pf_fail(cx, "the session was opened with PF_PLAN_RUN_ONCE, and has run");
    if (input_count != s->info.input_count || output_count != s->info.output_count)
        return pf_fail(cx, "the graph has %zu inputs and %zu outputs, not %zu and %zu", s->info.input_count,
                       s->info.output_count, input_count, output_count);
    if (has_inherited_device(s))
        return pf_fail(cx, "%s was opened before this process was forked; prepare after the fork",
                       s->device->name);
    if (team_enter(cx, s->threads))
        return PF_FAILED;
    graph *current = host(cx)->graph;
    host(cx)->graph = s->graph;
    host(cx)->session = s;
    const session *outer = running_moved;
    running_moved = s->opened_in != cx ? s : NULL;
    run_session(cx, s, inputs, outputs);
    running_moved = outer;
    team_leave(s->threads);
    host(cx)->session = NULL;
    host(cx)->graph = current;
    return pf_locate_error(cx, "%s", s->plan->path);
}

void sdk_session_close(pf_ctx *cx, pf_session handle)
{
    session *s = handle.id ? find_session(cx, handle) : NULL;
    if (!s || (s == host(cx)->session && check_idle(cx)))
        return;
    host(cx)->sessions.at[handle.id - 1] = NULL;
    session_free(s);
}

static const session *session_behind(pf_ctx *cx)
{
    return running_moved && running_moved->opened_in == cx ? running_moved : host(cx)->session;
}

unsigned sdk_thread_count(pf_ctx *cx)
{
    const session *s = session_behind(cx);
    return s ? s->options.threads : 1;
}

void sdk_parallel(pf_ctx *cx, size_t count, pf_task_fn task, void *arg)
{
    const session *s = session_behind(cx);
    team_run(s ? s->threads : NULL, count, task, arg);
}
