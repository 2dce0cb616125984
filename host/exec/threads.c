/* A work-stealing pool. Each thread starts on its own range of the tasks, so that from one op to the next it
 * works on the part of a tensor that is in its cache. It then steals from its neighbours, so a worker that
 * has been descheduled delays nobody. */
#include "exec/threads.h"

#include "base/context.h"
#include "base/system.h"

#include <pthread.h>
#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>

#define SPIN_MS 2.0

enum { NEIGHBOURS_STOLEN_FROM = 3 }; /* by a worker; the caller steals from all */

/* One cache line, on which the worker spins. Worker 0 is the calling thread. */
typedef struct {
    alignas(64) atomic_size_t unclaimed; /* nonzero only while the three fields below are valid */
    pf_task_fn task;
    void *arg;
    size_t end;
    struct thread_pool *pool;
    pthread_t thread;
} worker;

struct thread_pool {
    alignas(64) atomic_size_t unfinished;
    alignas(64) atomic_uint sleepers;
    atomic_bool stopping;
    unsigned threads, started, references;
    unsigned started_at; /* a fork_depth: a child has none of the threads */
    pthread_mutex_t lock;
    pthread_cond_t wake;
    worker workers[MAX_THREADS];
};

unsigned cpu_count(void)
{
    cpu_set_t allowed;
    int count = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    return count < MAX_THREADS ? (unsigned)count : MAX_THREADS;
}

/* Gives the core away now and then, in case the thread that is waited for needs it. */
static bool relax(unsigned *spins)
{
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
    if (++*spins % 512)
        return false;
    sched_yield();
    return true;
}

static void claim_tasks(thread_pool *pool, unsigned number, unsigned neighbours)
{
    size_t done = 0;
    for (unsigned i = 0; i <= neighbours && i < pool->threads; i++) {
        worker *owner = &pool->workers[(number + i) % pool->threads];
        for (size_t left = atomic_load(&owner->unclaimed); left; left = atomic_load(&owner->unclaimed))
            if (atomic_compare_exchange_weak(&owner->unclaimed, &left, left - 1)) {
                owner->task(owner->arg, owner->end - left, number);
                done++;
            }
    }
    if (done)
        atomic_fetch_sub(&pool->unfinished, done);
}

static bool has_work(worker *self)
{
    return atomic_load(&self->unclaimed) || atomic_load(&self->pool->stopping);
}

static void wait_for_work(worker *self)
{
    thread_pool *pool = self->pool;
    double deadline = now_ms() + SPIN_MS;
    for (unsigned spins = 0; !relax(&spins) || now_ms() < deadline;)
        if (has_work(self))
            return;
    pthread_mutex_lock(&pool->lock);
    atomic_fetch_add(&pool->sleepers, 1);
    if (!has_work(self))
        pthread_cond_wait(&pool->wake, &pool->lock);
    atomic_fetch_sub(&pool->sleepers, 1);
    pthread_mutex_unlock(&pool->lock);
}

static void wake_sleepers(thread_pool *pool)
{
    if (!atomic_load(&pool->sleepers))
        return;
    pthread_mutex_lock(&pool->lock);
    pthread_cond_broadcast(&pool->wake);
    pthread_mutex_unlock(&pool->lock);
}

static void *work(void *arg)
{
    worker *self = arg;
    use_c_locale();
    while (!atomic_load(&self->pool->stopping)) {
        wait_for_work(self);
        claim_tasks(self->pool, (unsigned)(self - self->pool->workers), NEIGHBOURS_STOLEN_FROM);
    }
    return NULL;
}

static pf_status start_workers(pf_ctx *cx, thread_pool *pool, unsigned threads, unsigned references)
{
    *pool = (thread_pool){.threads = threads,
                          .references = references,
                          .started_at = fork_depth(),
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .wake = PTHREAD_COND_INITIALIZER};
    for (; pool->started + 1 < threads; pool->started++) {
        worker *next = &pool->workers[pool->started + 1];
        next->pool = pool;
        int error = pthread_create(&next->thread, NULL, work, next);
        if (error)
            return pf_fail(cx, "cannot start %u threads: %s", threads, strerror(error));
    }
    return PF_OK;
}

thread_pool *pool_start(pf_ctx *cx, unsigned threads)
{
    thread_pool *pool = checked(cx, aligned_alloc(alignof(thread_pool), sizeof *pool));
    if (!pool || start_workers(cx, pool, threads, 1) == PF_OK)
        return pool;
    pool_release(pool);
    return NULL;
}

pf_status pool_restart_if_forked(pf_ctx *cx, thread_pool *pool)
{
    return pool->started_at == fork_depth() ? PF_OK
                                            : start_workers(cx, pool, pool->threads, pool->references);
}

void pool_run(thread_pool *pool, size_t count, pf_task_fn task, void *arg)
{
    if (!pool || !pool->started || count < 2) {
        for (size_t i = 0; i < count; i++)
            task(arg, i, 0);
        return;
    }
    atomic_store(&pool->unfinished, count);
    size_t each = count / pool->threads, longer = count % pool->threads, end = 0;
    for (unsigned i = 0; end < count; i++) {
        worker *owner = &pool->workers[i];
        size_t length = each + (i < longer);
        owner->task = task;
        owner->arg = arg;
        owner->end = end += length;
        atomic_store(&owner->unclaimed, length);
    }
    wake_sleepers(pool);
    claim_tasks(pool, 0, pool->threads);
    for (unsigned spins = 0; atomic_load(&pool->unfinished);)
        relax(&spins);
}

thread_pool *pool_share(thread_pool *pool)
{
    pool->references++;
    return pool;
}

void pool_release(thread_pool *pool)
{
    if (!pool || --pool->references)
        return;
    if (pool->started_at == fork_depth()) {
        atomic_store(&pool->stopping, true);
        wake_sleepers(pool);
        for (unsigned i = 0; i < pool->started; i++)
            pthread_join(pool->workers[i + 1].thread, NULL);
    }
    free(pool);
}
