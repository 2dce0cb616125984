/* Shares a loop among the caller's threads, when it is long enough to repay waking them. */
#ifndef PFK_PARALLEL_H
#define PFK_PARALLEL_H

#include "cpu/tuned/cpu.h"
#include "cpu/tuned/internal/range.h"

/* Costs are counted in floats read and written; this many multiply-adds take as long as one of those. */
enum { PFK_FMAS_PER_COST = 8 };

typedef void pfk_loop_body(const void *arg, pfk_range items, unsigned worker);

/* How many tasks a loop of this total cost is worth; at least 1. */
size_t pfk_task_count(const pfk_cpu *cpu, size_t cost);

/* Calls `body` on ranges that together cover [0, count). */
void pfk_parallel_for(const pfk_cpu *cpu, size_t count, size_t item_cost, pfk_loop_body *body,
                      const void *arg);

#endif
