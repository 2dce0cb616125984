/* The thread pool behind pf_parallel. Workers spin for a moment after each task, and then sleep. */
#ifndef HOST_THREADS_H
#define HOST_THREADS_H

#include <pf.h>

enum { MAX_THREADS = 256 };

typedef struct thread_pool thread_pool;

unsigned cpu_count(void);
/* `threads` counts the caller. NULL on failure. */
thread_pool *pool_start(pf_ctx *cx, unsigned threads);
/* Gives a child of fork workers of its own. */
pf_status pool_restart_if_forked(pf_ctx *cx, thread_pool *pool);
void pool_run(thread_pool *pool, size_t count, pf_task_fn task, void *arg);
/* Adds a reference, for another session of the same host. */
thread_pool *pool_share(thread_pool *pool);
/* The last reference stops the workers. */
void pool_release(thread_pool *pool);

#endif
