/* Shares the rows of a softmax or a layer normalisation among threads. */
#include "cpu/tuned/normalize.h"

#include "cpu/tuned/internal/isa.h"
#include "cpu/tuned/internal/parallel.h"

enum { COST_PER_VALUE = 5 }; /* both go over a row three times */

typedef struct {
    const pfk_isa *isa;
    size_t columns;
    const float *x, *scale, *bias;
    float epsilon;
    float *y;
} row_job;

static void softmax_rows(const void *arg, pfk_range rows, unsigned worker)
{
    const row_job *job = arg;
    (void)worker;
    for (size_t at = rows.begin * job->columns; at < rows.end * job->columns; at += job->columns)
        job->isa->softmax(job->x + at, job->y + at, job->columns);
}

void pfk_softmax(const pfk_cpu *cpu, size_t rows, size_t columns, const float *x, float *y)
{
    row_job job = {.isa = cpu->isa, .columns = columns, .x = x, .y = y};
    pfk_parallel_for(cpu, rows, COST_PER_VALUE * columns, softmax_rows, &job);
}

static void layer_norm_rows(const void *arg, pfk_range rows, unsigned worker)
{
    const row_job *job = arg;
    (void)worker;
    for (size_t at = rows.begin * job->columns; at < rows.end * job->columns; at += job->columns)
        job->isa->layer_norm(job->x + at, job->scale, job->bias, job->epsilon, job->y + at, job->columns);
}

void pfk_layer_norm(const pfk_cpu *cpu, size_t rows, size_t columns, const float *x, const float *scale,
                    const float *bias, float epsilon, float *y)
{
    row_job job = {cpu->isa, columns, x, scale, bias, epsilon, y};
    pfk_parallel_for(cpu, rows, COST_PER_VALUE * columns, layer_norm_rows, &job);
}
