/* Tasks are claimed one at a time from a shared counter, so a worker that has lost its core holds nobody up.
 */
#include "exec/threads.h"

#include "base/context.h"
#include "base/system.h"

#include <pthread.h>
#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>

#define SPIN_MS 2.0

typedef struct {
    struct thread_pool *pool;
    pthread_t thread;
    unsigned number;
} worker;

struct thread_pool {
    alignas(64) atomic_size_t unclaimed; /* a claim can succeed only while the job below stands */
    pf_task_fn task;
    void *arg;
    size_t count;
    atomic_uint sleepers;
    atomic_bool stopping;
    unsigned started;
    alignas(64) atomic_size_t unfinished; /* in a cache line apart from the counter that workers spin on */
    pthread_mutex_t lock;
    pthread_cond_t wake;
    worker workers[MAX_THREADS];
};

unsigned processor_count(void)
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

static void claim_tasks(thread_pool *pool, unsigned number)
{
    for (size_t left = atomic_load(&pool->unclaimed); left; left = atomic_load(&pool->unclaimed))
        if (atomic_compare_exchange_weak(&pool->unclaimed, &left, left - 1)) {
            pool->task(pool->arg, pool->count - left, number);
            atomic_fetch_sub(&pool->unfinished, 1);
        }
}

static bool is_called(thread_pool *pool)
{
    return atomic_load(&pool->unclaimed) || atomic_load(&pool->stopping);
}

static void wait_for_call(thread_pool *pool)
{
    double deadline = now_ms() + SPIN_MS;
    for (unsigned spins = 0; !relax(&spins) || now_ms() < deadline;)
        if (is_called(pool))
            return;
    pthread_mutex_lock(&pool->lock);
    atomic_fetch_add(&pool->sleepers, 1);
    if (!is_called(pool))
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
    const worker *self = arg;
    while (!atomic_load(&self->pool->stopping)) {
        wait_for_call(self->pool);
        claim_tasks(self->pool, self->number);
    }
    return NULL;
}

thread_pool *pool_start(pf_ctx *cx, unsigned threads)
{
    thread_pool *pool = checked(cx, aligned_alloc(alignof(thread_pool), sizeof *pool));
    if (!pool)
        return NULL;
    *pool = (thread_pool){.lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER};
    for (; pool->started + 1 < threads; pool->started++) {
        worker *next = &pool->workers[pool->started];
        *next = (worker){.pool = pool, .number = pool->started + 1};
        int error = pthread_create(&next->thread, NULL, work, next);
        if (error) {
            pf_fail(cx, "cannot start %u threads: %s", threads, strerror(error));
            pool_stop(pool);
            return NULL;
        }
    }
    return pool;
}

void pool_run(thread_pool *pool, size_t count, pf_task_fn task, void *arg)
{
    if (!pool || !pool->started || count < 2) {
        for (size_t i = 0; i < count; i++)
            task(arg, i, 0);
        return;
    }
    pool->task = task;
    pool->arg = arg;
    pool->count = count;
    atomic_store(&pool->unfinished, count);
    atomic_store(&pool->unclaimed, count);
    wake_sleepers(pool);
    claim_tasks(pool, 0);
    for (unsigned spins = 0; atomic_load(&pool->unfinished);)
        relax(&spins);
}

void pool_stop(thread_pool *pool)
{
    if (!pool)
        return;
    atomic_store(&pool->stopping, true);
    wake_sleepers(pool);
    for (unsigned i = 0; i < pool->started; i++)
        pthread_join(pool->workers[i].thread, NULL);
    free(pool);
}
