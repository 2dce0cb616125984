/* The reference runs only a little ahead of the candidate, so few of its values are held at once. It runs as
 * a coroutine: it has a thread of its own, but the two threads take turns, and so can share one context. */
#include "lockstep.h"

#include <pf_exec.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

enum { LEAD_BYTES = 256 << 10, MOST_ITERATIONS = 1 << 12 };

/* A value of the reference that the candidate has not reached yet. */
typedef struct queued {
    struct queued *next;
    pf_tensor tensor;
    void *copy; /* NULL while the reference is suspended at this value, whose own buffer is then valid */
} queued;

typedef struct {
    queued *oldest, *newest;
} queue;

typedef struct coroutine {
    runner *run;
    pf_tensor *outputs;
    size_t values_seen;
    sem_t turn;
    struct coroutine *other;
} coroutine;

typedef struct {
    pf_ctx *cx;
    const pf_exec *exec;
    const lockstep *runs;
    coroutine reference, candidate;
    queue *queues;        /* by label */
    const queue *awaited; /* by the candidate; NULL once it needs no more */
    size_t lead;          /* bytes queued in this turn */
    bool reference_done, stopped;
} scheduler;

const char *label_for(pf_ctx *cx, size_t number)
{
    return pf_text(cx, NO_LABEL "%zu", number);
}

static queue *queue_for(const scheduler *s, const char *name)
{
    size_t number = name[0] == *NO_LABEL && name[1] ? strtoul(name + 1, NULL, 10) : SIZE_MAX;
    return number < s->runs->label_count ? &s->queues[number] : NULL;
}

static void await_turn(coroutine *own)
{
    while (sem_wait(&own->turn) != 0)
        continue;
}

static void yield_turn(pf_ctx *cx, void *arg)
{
    (void)cx;
    coroutine *own = arg;
    sem_post(&own->other->turn);
    await_turn(own);
}

static void advance_reference(scheduler *s, const queue *awaited)
{
    s->awaited = awaited;
    s->lead = 0;
    if (!s->reference_done)
        s->exec->suspend(s->cx, yield_turn, &s->candidate);
}

static void observe_reference(pf_ctx *cx, void *observer, const char *name, const pf_tensor *value)
{
    scheduler *s = observer;
    s->reference.run->work += work_of(value);
    if (++s->reference.values_seen > (size_t)pf_id_limit(cx) * MOST_ITERATIONS && s->runs->may_not_end)
        pf_fail(cx, "its loop does not end");
    if (s->stopped)
        pf_fail(cx, "stopped");
    queue *line = s->awaited ? queue_for(s, name) : NULL;
    queued *entry = line ? checked(cx, calloc(1, sizeof *entry)) : NULL;
    if (!entry)
        return;
    size_t size = pf_byte_count(&value->type);
    entry->tensor = *value;
    *(line->oldest ? &line->newest->next : &line->oldest) = entry;
    line->newest = entry;
    s->lead += sizeof *entry + size;
    if (s->lead > LEAD_BYTES && (s->awaited->oldest || !s->candidate.values_seen))
        s->exec->suspend(cx, yield_turn, &s->reference);
    if (line->oldest && s->awaited && (entry->copy = checked(cx, malloc(size + 1))))
        entry->tensor.data = memcpy(entry->copy, value->data, size);
}

static void drop_oldest(queue *line)
{
    queued *oldest = line->oldest;
    line->oldest = oldest->next;
    free(oldest->copy);
    free(oldest);
}

static void observe_candidate(pf_ctx *cx, void *observer, const char *name, const pf_tensor *value)
{
    scheduler *s = observer;
    s->candidate.values_seen++;
    s->candidate.run->work += work_of(value);
    queue *line = queue_for(s, name);
    if (line && !line->oldest)
        advance_reference(s, line);
    if (s->candidate.values_seen > (size_t)pf_id_limit(cx) * MOST_ITERATIONS + 4 * s->reference.values_seen)
        pf_fail(cx, "its loop does not end");
    if (s->reference.run->failure)
        s->stopped = true;
    else if (!value->type.layout && (!line || line->oldest))
        s->stopped = !s->runs->on_pair(cx, s->runs->arg, line ? (size_t)(line - s->queues) : 0,
                                       line ? &line->oldest->tensor : NULL, value,
                                       s->exec->is_writable(cx, s->candidate.run->session, value->data));
    if (line && line->oldest)
        drop_oldest(line);
    if (s->stopped)
        pf_fail(cx, "stopped");
}

static void run_to_end(scheduler *s, coroutine *own)
{
    pf_ctx *cx = s->cx;
    runner *run = own->run;
    if (!pf_session_run(cx, run->session, run->inputs, s->runs->input_count, own->outputs,
                        s->runs->output_count))
        return;
    const char *error = pf_take_error(cx);
    const pf_session_info *info = s->exec->info(cx, run->session);
    run->failure = s->stopped ? NULL : error;
    run->failed_op = info ? info->failed_op : (pf_op){0};
}

static void *run_reference(void *arg)
{
    scheduler *s = arg;
    await_turn(&s->reference);
    run_to_end(s, &s->reference);
    s->reference_done = true;
    sem_post(&s->candidate.turn);
    return NULL;
}

static void run_both(scheduler *s)
{
    const lockstep *runs = s->runs;
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_reference, s) != 0) {
        pf_fail(s->cx, "cannot start a thread");
        return;
    }
    advance_reference(s, s->queues);
    if (!runs->reference.failure)
        run_to_end(s, &s->candidate);
    advance_reference(s, NULL);
    pthread_join(thread, NULL);
    if (runs->reference.failure || runs->candidate.failure || pf_check(s->cx))
        return;
    for (size_t i = 0; i < runs->output_count && !s->stopped; i++)
        s->stopped = !runs->on_pair(s->cx, runs->arg, runs->label_count + i, &s->reference.outputs[i],
                                    &s->candidate.outputs[i], false);
}

static pf_session open_session(pf_ctx *cx, const runner *run)
{
    if (pf_select(cx, run->graph))
        return (pf_session){0};
    if (run->optimised)
        return pf_session_open(cx, &run->options);
    bool *use_reference = pf_alloc(cx, pf_id_limit(cx), sizeof *use_reference);
    if (use_reference)
        memcpy(use_reference, run->use_reference, run->structure->id_limit * sizeof *use_reference);
    return pf_exec_of(cx)->open(cx, &run->options, sizeof run->options, PF_PLAN_AS_STORED, use_reference);
}

static void prepare_coroutine(scheduler *s, coroutine *own,
                              void (*observe)(pf_ctx *, void *, const char *, const pf_tensor *))
{
    runner *run = own->run;
    run->failure = NULL;
    run->failed_op = (pf_op){0};
    if (!run->session.id)
        run->session = open_session(s->cx, run);
    pf_run_options observers = {.observe = observe, .observer = s, .observe_nested = true};
    if (run->session.id)
        s->exec->set_observers(s->cx, run->session, &observers, sizeof observers);
    own->outputs = pf_alloc(s->cx, s->runs->output_count, sizeof *own->outputs);
    sem_init(&own->turn, 0, 0);
}

static void record_blocks(const scheduler *s, const runner *run)
{
    if (!run->block_ran)
        return;
    id_list blocks = run->structure->nested_blocks;
    run->block_ran[run->structure->body] = true;
    for (size_t i = 0; i < blocks.len; i++)
        run->block_ran[blocks.at[i]] |= s->exec->block_ran(s->cx, run->session, (pf_block){blocks.at[i]});
}

pf_status run_lockstep(pf_ctx *cx, lockstep *runs)
{
    scheduler s = {cx,
                   pf_exec_of(cx),
                   runs,
                   {&runs->reference, .other = &s.candidate},
                   {&runs->candidate, .other = &s.reference},
                   pf_alloc(cx, runs->label_count + 1, sizeof(queue))};
    prepare_coroutine(&s, &s.reference, observe_reference);
    prepare_coroutine(&s, &s.candidate, observe_candidate);
    if (!pf_check(cx))
        run_both(&s);
    if (!pf_check(cx) && !runs->reference.failure) {
        record_blocks(&s, &runs->reference);
        record_blocks(&s, &runs->candidate);
    }
    for (size_t i = 0; s.queues && i < runs->label_count; i++)
        while (s.queues[i].oldest)
            drop_oldest(&s.queues[i]);
    sem_destroy(&s.reference.turn);
    sem_destroy(&s.candidate.turn);
    return pf_check(cx);
}

void close_session(pf_ctx *cx, runner *one)
{
    pf_session_close(cx, one->session);
    one->session = (pf_session){0};
}

void close_sessions(pf_ctx *cx, lockstep *runs)
{
    close_session(cx, &runs->reference);
    close_session(cx, &runs->candidate);
}
