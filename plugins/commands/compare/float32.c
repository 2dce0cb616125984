/* Extremes are found on the floats' bits, since compilers vectorise an integer maximum and no float one. */
#include "float32.h"

#include <math.h>

#define INLINE static inline __attribute__((always_inline))

enum { MOST_TASKS = 64, LEAST_TASK_ELEMENTS = 1 << 15, INFINITY_BITS = 0x7f800000 };

typedef struct {
    int32_t least, most, gap;
    bool unequal;
} task_result;

typedef struct {
    const float *expected, *actual;
    size_t count;
    float *target, share, base; /* for copying */
    size_t tasks;
    task_result results[MOST_TASKS];
} scan_job;

static inline int32_t bits_of(float number)
{
    int32_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

static inline float float_of(int32_t bits)
{
    float number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

/* Maps a float's bits to an integer that sorts as the float does, and back. */
static inline int32_t ordered(int32_t bits)
{
    return bits ^ (-(bits < 0) & INT32_MAX);
}

static inline int32_t select_bits(bool first, int32_t a, int32_t b)
{
    return (a & -first) | (b & ~-first);
}

static size_t task_start(const scan_job *job, size_t task)
{
    return task == job->tasks ? job->count : job->count / job->tasks * task;
}

INLINE task_result scan(const float *expected, const float *actual, size_t count)
{
    int32_t least = INFINITY_BITS, most = ~INFINITY_BITS, gap = 0;
    for (size_t i = 0; i < count; i++) {
        int32_t p = bits_of(expected[i]), q = bits_of(actual[i]);
        bool finite = (p & INT32_MAX) < INFINITY_BITS;
        bool same = (p == q) | (((p & INT32_MAX) > INFINITY_BITS) & ((q & INT32_MAX) > INFINITY_BITS));
        int32_t low = select_bits(finite, ordered(p), INFINITY_BITS),
                high = select_bits(finite, ordered(p), ~INFINITY_BITS),
                distance = select_bits(same, 0, bits_of(expected[i] - actual[i]) & INT32_MAX);
        least = low < least ? low : least;
        most = high > most ? high : most;
        gap = distance > gap ? distance : gap;
    }
    return (task_result){least, most, gap < INFINITY_BITS ? gap : INFINITY_BITS};
}

INLINE bool copy_near(const float *restrict expected, float *restrict actual, size_t count, float share,
                      float base)
{
    int32_t unequal = 0;
    for (size_t i = 0; i < count; i++) {
        bool near = fabsf(expected[i] - actual[i]) < share * (fabsf(expected[i]) + base);
        int32_t kept = select_bits(near, bits_of(expected[i]), bits_of(actual[i]));
        actual[i] = float_of(kept);
        unequal |= kept ^ bits_of(expected[i]);
    }
    return unequal;
}

INLINE void sweep_part(scan_job *job, size_t task)
{
    size_t start = task_start(job, task), count = task_start(job, task + 1) - start;
    if (job->target)
        job->results[task].unequal =
            copy_near(job->expected + start, job->target + start, count, job->share, job->base);
    else
        job->results[task] = scan(job->expected + start, job->actual + start, count);
}

#ifdef __x86_64__
/* Not target_clones, whose resolver would run before a sanitizer has started. */
__attribute__((target("avx2"))) static void sweep_part_avx2(scan_job *job, size_t task)
{
    sweep_part(job, task);
}
#endif

static void run_task(void *job, size_t task, unsigned worker)
{
    (void)worker;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) {
        sweep_part_avx2(job, task);
        return;
    }
#endif
    sweep_part(job, task);
}

static void run_sweep(pf_ctx *cx, scan_job *job)
{
    size_t worthwhile = job->count / LEAST_TASK_ELEMENTS + 1;
    job->tasks = worthwhile < MOST_TASKS ? worthwhile : MOST_TASKS;
    pf_parallel(cx, job->tasks, run_task, job);
}

extremes float32_extremes(pf_ctx *cx, const float *expected, const float *actual, size_t count)
{
    scan_job job = {expected, actual, count};
    run_sweep(cx, &job);
    extremes found = {INFINITY, -INFINITY, 0};
    for (const task_result *part = job.results; part < job.results + job.tasks; part++) {
        found.least = fmin(found.least, float_of(ordered(part->least)));
        found.most = fmax(found.most, float_of(ordered(part->most)));
        found.gap = fmax(found.gap, float_of(part->gap));
    }
    return found;
}

bool float32_copy_if_near(pf_ctx *cx, const float *expected, float *actual, size_t count, float share,
                          float base)
{
    scan_job job = {expected, NULL, count, actual, share, base};
    run_sweep(cx, &job);
    bool equal = true;
    for (size_t task = 0; task < job.tasks; task++)
        equal &= !job.results[task].unequal;
    return equal;
}
