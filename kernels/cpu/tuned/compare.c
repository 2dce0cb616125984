/* The loops have no branches, so that the compiler makes vectors of them. */
#include "cpu/tuned/compare.h"

#include "cpu/tuned/internal/parallel.h"
#include "cpu/tuned/internal/walk.h"

typedef struct {
    unsigned outcomes;
    pfk_dtype dtype;
    pfk_walk rows;
    pfk_axis along;
    const void *a, *b;
    bool *y;
} comparison;

/* A NaN fails all three tests. So a comparison that holds for it tests the other outcomes, and negates. */
#define COMPARE(type, a_step, b_step)                                                                \
    for (size_t i = 0; i < count; i++) {                                                             \
        type p = ((const type *)a)[at.a + i * (a_step)], q = ((const type *)b)[at.b + i * (b_step)]; \
        y[i] = (((p < q) & less) | ((p == q) & equal) | ((p > q) & greater)) ^ negates;              \
    }

#define COMPARE_ROW(type)   \
    if (!step.b)            \
        COMPARE(type, 1, 0) \
    else if (!step.a)       \
        COMPARE(type, 0, 1) \
    else                    \
        COMPARE(type, 1, 1)

static void compare_row(const comparison *job, pfk_offsets at, const void *restrict a, const void *restrict b,
                        uint8_t *restrict y)
{
    uint8_t negates = (job->outcomes & PFK_UNORDERED) != 0;
    unsigned tested = negates ? ~job->outcomes : job->outcomes;
    uint8_t less = (tested & PFK_LESS) != 0, equal = (tested & PFK_EQUAL) != 0,
            greater = (tested & PFK_GREATER) != 0;
    size_t count = job->along.size;
    pfk_offsets step = job->along.stride;
    if (job->dtype == PFK_F32) {
        COMPARE_ROW(float)
    } else if (job->dtype == PFK_I32) {
        COMPARE_ROW(int32_t)
    } else {
        COMPARE_ROW(int64_t)
    }
}

static void compare_rows(const void *arg, pfk_range rows, unsigned worker)
{
    const comparison *job = arg;
    (void)worker;
    for (size_t row = rows.begin; row < rows.end; row++)
        compare_row(job, pfk_walk_offsets(&job->rows, row), job->a, job->b,
                    (uint8_t *)job->y + row * job->along.size);
}

void pfk_compare(const pfk_cpu *cpu, unsigned outcomes, pfk_dtype dtype, const pfk_broadcast *shapes,
                 const void *a, const void *b, bool *y)
{
    comparison job = {outcomes, dtype, pfk_walk_broadcast(shapes), .a = a, .b = b, .y = y};
    if (!pfk_walk_count(&job.rows))
        return;
    job.along = pfk_walk_take(&job.rows, 0);
    pfk_parallel_for(cpu, pfk_walk_count(&job.rows), 2 * job.along.size, compare_rows, &job);
}
