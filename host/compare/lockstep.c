/* The first graph runs only a little ahead of the second, so few of its values are held at once. It has a
 * thread to keep its place, but the two take turns, and so can share a context. */
#include "compare/lockstep.h"

#include "base/context.h"

#include <pf_exec.h>
#include <pthread.h>
#include <semaphore.h>

enum { LEAD_BYTES = 256 << 10, MOST_ROUNDS = 1 << 12 };

typedef struct held {
    struct held *next;
    pf_tensor tensor;
    void *copy; /* NULL while the first graph stands still at this value, and so lends its own memory */
} held;

typedef struct {
    held *oldest, *newest;
} queue;

typedef struct {
    lane *asked;
    const pf_session_info *running;
    pf_tensor *outputs;
    size_t values_seen;
    sem_t turn;
} runner;

typedef struct {
    pf_ctx *cx;
    const lockstep *asked;
    runner first, second;
    queue *queues;       /* by label */
    const queue *wanted; /* by the second graph; NULL once it wants no more */
    size_t lead;         /* bytes queued in this turn */
    bool first_done, stopped;
} race;

const char *label_for(pf_ctx *cx, size_t number)
{
    return pf_text(cx, NO_LABEL "%zu", number);
}

static queue *queue_for(const race *r, const char *name)
{
    size_t number = name[0] == *NO_LABEL && name[1] ? strtoul(name + 1, NULL, 10) : SIZE_MAX;
    return number < r->asked->label_count ? &r->queues[number] : NULL;
}

static void await_turn(runner *own)
{
    while (sem_wait(&own->turn) != 0)
        continue;
}

static void swap_turns(pf_ctx *cx, void *pair)
{
    (void)cx;
    runner **own_and_other = pair;
    sem_post(&own_and_other[1]->turn);
    await_turn(own_and_other[0]);
}

static void hand_over(pf_ctx *cx, runner *own, runner *other)
{
    pf_exec_of(cx)->suspend(cx, swap_turns, (runner *[]){own, other});
}

static void advance_first(race *r, const queue *wanted)
{
    r->wanted = wanted;
    r->lead = 0;
    if (!r->first_done)
        hand_over(r->cx, &r->second, &r->first);
}

static void hold_value(pf_ctx *cx, void *observer, const char *name, const pf_tensor *value)
{
    race *r = observer;
    r->first.asked->work += work_of(value);
    if (++r->first.values_seen > (size_t)pf_id_limit(cx) * MOST_ROUNDS && r->asked->may_not_end)
        pf_fail(cx, "its loop does not end");
    if (r->stopped)
        pf_fail(cx, "stopped");
    queue *line = r->wanted ? queue_for(r, name) : NULL;
    held *entry = line ? heap_alloc(cx, 1, sizeof *entry) : NULL;
    if (!entry)
        return;
    size_t size = pf_byte_count(&value->type);
    entry->tensor = *value;
    *(line->oldest ? &line->newest->next : &line->oldest) = entry;
    line->newest = entry;
    r->lead += sizeof *entry + size;
    if (r->lead > LEAD_BYTES && (r->wanted->oldest || !r->second.values_seen))
        hand_over(cx, &r->first, &r->second);
    if (line->oldest && r->wanted && (entry->copy = checked(cx, malloc(size + 1))))
        entry->tensor.data = memcpy(entry->copy, value->data, size);
}

static void drop_oldest(queue *line)
{
    held *oldest = line->oldest;
    line->oldest = oldest->next;
    free(oldest->copy);
    free(oldest);
}

static void meet_value(pf_ctx *cx, void *observer, const char *name, const pf_tensor *value)
{
    race *r = observer;
    r->second.values_seen++;
    r->second.asked->work += work_of(value);
    queue *line = queue_for(r, name);
    if (line && !line->oldest)
        advance_first(r, line);
    if (r->second.values_seen > (size_t)pf_id_limit(cx) * MOST_ROUNDS + 4 * r->first.values_seen)
        pf_fail(cx, "its loop does not end");
    if (r->first.asked->failure)
        r->stopped = true;
    else if (!value->type.layout && (!line || line->oldest))
        r->stopped = !r->asked->meet(cx, r->asked->arg, line ? (size_t)(line - r->queues) : 0,
                                     line ? &line->oldest->tensor : NULL, value,
                                     pf_exec_of(cx)->is_writable(cx, r->second.asked->session, value->data));
    if (line && line->oldest)
        drop_oldest(line);
    if (r->stopped)
        pf_fail(cx, "stopped");
}

static void run_to_end(race *r, runner *own)
{
    pf_ctx *cx = r->cx;
    if (!pf_session_run(cx, own->asked->session, own->asked->inputs, r->asked->input_count, own->outputs,
                        r->asked->output_count))
        return;
    own->asked->failure = r->stopped ? NULL : pf_text(cx, "%s", host(cx)->error);
    own->asked->failed_op = own->running->failed_op.id;
    clear_error(cx);
}

static void *run_first(void *arg)
{
    race *r = arg;
    await_turn(&r->first);
    run_to_end(r, &r->first);
    r->first_done = true;
    sem_post(&r->second.turn);
    return NULL;
}

static void run_both(race *r)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_first, r) != 0) {
        pf_fail(r->cx, "cannot start a thread");
        return;
    }
    advance_first(r, r->queues);
    if (!r->first.asked->failure)
        run_to_end(r, &r->second);
    advance_first(r, NULL);
    pthread_join(thread, NULL);
    const lockstep *asked = r->asked;
    for (size_t i = 0; i < asked->output_count && !asked->first.failure && !asked->second.failure; i++)
        r->stopped = r->stopped || !asked->meet(r->cx, asked->arg, asked->label_count + i,
                                                &r->first.outputs[i], &r->second.outputs[i], false);
}

static void open_runner(race *r, runner *own, lane *asked,
                        void (*observe)(pf_ctx *, void *, const char *, const pf_tensor *))
{
    pf_ctx *cx = r->cx;
    asked->failure = NULL;
    asked->failed_op = 0;
    const pf_exec *exec = pf_exec_of(cx);
    if (!asked->session.id && !pf_select(cx, asked->graph))
        asked->session =
            exec->open(cx, &asked->options, sizeof asked->options, asked->optimised ? 0 : PF_PLAN_AS_STORED,
                       asked->optimised ? NULL : asked->on_reference);
    *own = (runner){asked, asked->session.id ? exec->info(cx, asked->session) : NULL,
                    pf_alloc(cx, r->asked->output_count, sizeof(pf_tensor))};
    pf_run_options watching = {.observe = observe, .observer = r, .observe_nested = true};
    if (own->running)
        exec->set_observers(cx, asked->session, &watching, sizeof watching);
    sem_init(&own->turn, 0, 0);
}

static void note_entered(pf_ctx *cx, const runner *own, bool counts)
{
    for (uint32_t block = 1; counts && own->asked->entered && block < own->running->id_limit; block++)
        if (pf_exec_of(cx)->block_ran(cx, own->asked->session, (pf_block){block}))
            own->asked->entered[block] = true;
}

pf_status run_lockstep(pf_ctx *cx, lockstep *runs)
{
    race r = {cx, runs, .queues = heap_alloc(cx, runs->label_count + 1, sizeof(queue))};
    open_runner(&r, &r.first, &runs->first, hold_value);
    open_runner(&r, &r.second, &runs->second, meet_value);
    if (r.queues && r.first.running && r.second.running && !pf_check(cx)) {
        run_both(&r);
        note_entered(cx, &r.first, !runs->first.failure);
        note_entered(cx, &r.second, !runs->first.failure);
    }
    for (size_t i = 0; r.queues && i < runs->label_count; i++)
        while (r.queues[i].oldest)
            drop_oldest(&r.queues[i]);
    free(r.queues);
    sem_destroy(&r.first.turn);
    sem_destroy(&r.second.turn);
    return pf_check(cx);
}

void close_lane(pf_ctx *cx, lane *in)
{
    pf_session_close(cx, in->session);
    in->session = (pf_session){0};
}
