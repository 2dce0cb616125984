/* Shares the rows of a softmax or a layer normalisation among threads. */
#include "cpu/tuned/normalize.h"

#include "cpu/tuned/internal/isa.h"
#include "cpu/tuned/internal/parallel.h"

enum { COST_PER_VALUE = 5 }; /* both go over a row three times */

enum { SHORT_ROW = 20, BLOCK = 128 };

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

/* A short row would leave most lanes idle, so a block of them is transposed. */
static void softmax_short_rows(const void *arg, pfk_range rows, unsigned worker)
{
    const row_job *job = arg;
    float turned[SHORT_ROW * BLOCK];
    (void)worker;
    for (size_t first = rows.begin; first < rows.end; first += BLOCK) {
        size_t count = pfk_min(BLOCK, rows.end - first), at = first * job->columns;
        job->isa->transpose(count, job->columns, job->x + at, job->columns, turned, BLOCK);
        job->isa->softmax_down(turned, turned, job->columns, count, BLOCK);
        job->isa->transpose(job->columns, count, turned, BLOCK, job->y + at, job->columns);
    }
}

typedef struct {
    const pfk_isa *isa;
    size_t rows, columns, blocks_across;
    const float *x;
    float *y;
} column_job;

static void softmax_columns(const void *arg, pfk_range blocks, unsigned worker)
{
    const column_job *job = arg;
    (void)worker;
    for (size_t i = blocks.begin; i < blocks.end; i++) {
        pfk_range columns = pfk_block(job->columns, BLOCK, i % job->blocks_across);
        size_t at = i / job->blocks_across * job->rows * job->columns + columns.begin;
        job->isa->softmax_down(job->x + at, job->y + at, job->rows, pfk_length(columns), job->columns);
    }
}

void pfk_softmax(const pfk_cpu *cpu, size_t outer, size_t count, size_t inner, const float *x, float *y)
{
    row_job rows = {.isa = cpu->isa, .columns = count, .x = x, .y = y};
    column_job columns = {cpu->isa, count, inner, pfk_ceil_div(inner, BLOCK), x, y};
    if (inner == 1)
        pfk_parallel_for(cpu, outer, COST_PER_VALUE * count,
                         count <= SHORT_ROW ? softmax_short_rows : softmax_rows, &rows);
    else
        pfk_parallel_for(cpu, outer * columns.blocks_across, COST_PER_VALUE * count * pfk_min(inner, BLOCK),
                         softmax_columns, &columns);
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
