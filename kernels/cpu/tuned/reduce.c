/* Sums are memory-bound, so plain loops that the compiler vectorises serve every instruction set. */
#include "cpu/tuned/reduce.h"

#include "cpu/tuned/internal/parallel.h"

enum { PARTIAL_SUMS = 8, BLOCK_COLUMNS = 512 };

typedef struct {
    size_t length, inner, blocks;
    double divisor;
    const float *x;
    float *y;
} summation;

static void sum_rows(const void *arg, pfk_range rows, unsigned worker)
{
    const summation *job = arg;
    (void)worker;
    for (size_t row = rows.begin; row < rows.end; row++) {
        const float *x = job->x + row * job->length;
        double partial[PARTIAL_SUMS] = {0}, total = 0;
        size_t k = 0;
        for (; k + PARTIAL_SUMS <= job->length; k += PARTIAL_SUMS)
            for (size_t i = 0; i < PARTIAL_SUMS; i++)
                partial[i] += x[k + i];
        for (size_t i = 0; i < PARTIAL_SUMS; i++)
            total += partial[i];
        for (; k < job->length; k++)
            total += x[k];
        job->y[row] = (float)(total / job->divisor);
    }
}

static void sum_columns(const void *arg, pfk_range blocks, unsigned worker)
{
    const summation *job = arg;
    (void)worker;
    for (size_t block = blocks.begin; block < blocks.end; block++) {
        size_t matrix = block / job->blocks;
        pfk_range columns = pfk_block(job->inner, BLOCK_COLUMNS, block % job->blocks);
        size_t width = pfk_length(columns);
        double totals[BLOCK_COLUMNS];
        for (size_t i = 0; i < width; i++)
            totals[i] = 0;
        for (size_t k = 0; k < job->length; k++) {
            const float *x = job->x + (matrix * job->length + k) * job->inner + columns.begin;
            for (size_t i = 0; i < width; i++)
                totals[i] += x[i];
        }
        float *y = job->y + matrix * job->inner + columns.begin;
        for (size_t i = 0; i < width; i++)
            y[i] = (float)(totals[i] / job->divisor);
    }
}

void pfk_sum(const pfk_cpu *cpu, size_t outer, size_t length, size_t inner, double divisor, const float *x,
             float *y)
{
    summation job = {length, inner, pfk_ceil_div(inner, BLOCK_COLUMNS), divisor, x, y};
    pfk_parallel_for(cpu, outer * job.blocks, (length + 1) * pfk_min(inner, BLOCK_COLUMNS),
                     inner == 1 ? sum_rows : sum_columns, &job);
}
