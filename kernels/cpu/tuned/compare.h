/* Comparisons that broadcast, of float32, int32 or int64. */
#ifndef PFK_COMPARE_H
#define PFK_COMPARE_H

#include "common/view.h"
#include "cpu/tuned/broadcast.h"
#include "cpu/tuned/cpu.h"

/* A comparison is the set of outcomes for which it holds. Only a NaN is unordered. */
enum { PFK_LESS = 1, PFK_EQUAL = 2, PFK_GREATER = 4, PFK_UNORDERED = 8 };

void pfk_compare(const pfk_cpu *cpu, unsigned outcomes, pfk_dtype dtype, const pfk_broadcast *shapes,
                 const void *a, const void *b, bool *y);

#endif
