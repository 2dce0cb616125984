/* Cuts a loop into tasks for the thread pool. */
#include "cpu/tuned/internal/parallel.h"

/* A task should take longer than handing it to a worker does. With one task each, a worker tends to get the
 * part of a small image that it wrote in the layer before and still has in its cache. Longer loops get
 * several, to even out a slow core. */
enum { LEAST_TASK_COST = 16384, LONG_TASK_COST = 32 * LEAST_TASK_COST, MOST_TASKS_PER_WORKER = 4 };

typedef struct {
    pfk_loop_body *body;
    const void *arg;
    size_t count, tasks;
} shared_loop;

static void run_task(void *arg, size_t index, unsigned worker)
{
    const shared_loop *loop = arg;
    loop->body(loop->arg, pfk_share(loop->count, loop->tasks, index), worker);
}

size_t pfk_task_count(const pfk_cpu *cpu, size_t cost)
{
    size_t workers = cpu->threads.workers, worthwhile = cost / LEAST_TASK_COST;
    if (workers <= 1 || worthwhile <= 1)
        return 1;
    if (worthwhile < workers)
        return worthwhile;
    return workers * pfk_min(pfk_ceil_div(cost / workers, LONG_TASK_COST), MOST_TASKS_PER_WORKER);
}

void pfk_parallel_for(const pfk_cpu *cpu, size_t count, size_t item_cost, pfk_loop_body *body,
                      const void *arg)
{
    shared_loop loop = {body, arg, count, pfk_min(count, pfk_task_count(cpu, count * item_cost))};
    if (loop.tasks > 1)
        cpu->threads.run(cpu->threads.pool, loop.tasks, run_task, &loop);
    else if (count > 0)
        body(arg, (pfk_range){0, count}, 0);
}
