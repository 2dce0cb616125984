/* Reductions are memory-bound, so plain loops that the compiler vectorises serve every instruction set. */
#include "cpu/tuned/reduce.h"

#include <math.h>
#include <string.h>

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

void pfk_column_extremes(size_t rows, size_t columns, bool greatest, const float *restrict x,
                         float *restrict y)
{
    float sign = greatest ? 1 : -1;
    memcpy(y, x, columns * sizeof *y);
    for (size_t row = 1; row < rows; row++)
        for (size_t i = 0; i < columns; i++) {
            float value = x[row * columns + i];
            y[i] = ((sign * value > sign * y[i]) | (value != value)) ? value : y[i];
        }
}

typedef struct {
    size_t length, inner;
    const float *x;
    bool wide;
    void *y;
} argmax_job;

static void find_greatest(const void *arg, pfk_range results, unsigned worker)
{
    const argmax_job job = *(const argmax_job *)arg;
    size_t column = results.begin % job.inner, corner = (results.begin - column) * job.length;
    (void)worker;
    for (size_t i = results.begin; i < results.end; i++) {
        size_t best = 0;
        float most = -INFINITY;
        for (size_t k = 0; k < job.length; k++) {
            float value = job.x[corner + k * job.inner + column];
            best = value > most ? k : best;
            most = value > most ? value : most;
        }
        if (job.wide)
            ((int64_t *)job.y)[i] = (int64_t)best;
        else
            ((int32_t *)job.y)[i] = (int32_t)best;
        if (++column == job.inner) {
            column = 0;
            corner += job.length * job.inner;
        }
    }
}

void pfk_argmax(const pfk_cpu *cpu, size_t outer, size_t length, size_t inner, const float *x, bool wide,
                void *y)
{
    argmax_job job = {length, inner, x, wide, y};
    pfk_parallel_for(cpu, outer * inner, 4 * (length + 1), find_greatest, &job);
}

/* Slices give threads work. They do not depend on the number of threads, and so neither does the rounding. */
enum { MOST_SLICES = 16, SLICE_FLOATS = 32768 };

typedef struct {
    size_t outer, length, inner, slices;
    const float *x;
    pfk_moments *moments; /* [slices, outer, inner] */
} moments_job;

static size_t slice_count(size_t outer, size_t length, size_t inner)
{
    return outer >= MOST_SLICES ? 1 : pfk_min(length * inner / SLICE_FLOATS + 1, MOST_SLICES);
}

/* Adds the moments of `width` columns, at most PARTIAL_SUMS, to `to[i * step]`. */
static inline void add_moments(const float *x, size_t rows, size_t stride, size_t width, pfk_moments *to,
                               size_t step)
{
    double sums[PARTIAL_SUMS] = {0}, squares[PARTIAL_SUMS] = {0};
    for (size_t row = 0; row < rows; row++)
        for (size_t i = 0; i < width; i++) {
            double value = x[row * stride + i];
            sums[i] += value;
            squares[i] += value * value;
        }
    for (size_t i = 0; i < width; i++) {
        to[i * step].sum += sums[i];
        to[i * step].squares += squares[i];
    }
}

static void add_column_moments(const float *x, size_t rows, size_t columns, pfk_moments *to)
{
    enum { BLOCK_ROWS = 32 }; /* they stay in the cache while their columns are read in turn */
    size_t rest = columns % PARTIAL_SUMS;
    for (size_t row = 0; row < rows; row += BLOCK_ROWS) {
        const float *block = x + row * columns;
        size_t height = pfk_min(BLOCK_ROWS, rows - row);
        for (size_t i = 0; i < columns - rest; i += PARTIAL_SUMS)
            add_moments(block + i, height, columns, PARTIAL_SUMS, to + i, 1);
        add_moments(block + columns - rest, height, columns, rest, to + columns - rest, 1);
    }
}

static void sum_slices(const void *arg, pfk_range items, unsigned worker)
{
    const moments_job *job = arg;
    (void)worker;
    for (size_t i = items.begin; i < items.end; i++) {
        size_t matrix = i / job->slices, slice = i % job->slices;
        pfk_range rows = pfk_share(job->length, job->slices, slice);
        const float *x = job->x + (matrix * job->length + rows.begin) * job->inner;
        pfk_moments *to = job->moments + (slice * job->outer + matrix) * job->inner;
        size_t count = pfk_length(rows), rest = count % PARTIAL_SUMS;
        memset(to, 0, job->inner * sizeof *to);
        if (job->inner == 1) {
            add_moments(x, count / PARTIAL_SUMS, PARTIAL_SUMS, PARTIAL_SUMS, to, 0);
            add_moments(x + count - rest, rest, 1, 1, to, 0);
        } else {
            add_column_moments(x, count, job->inner, to);
        }
    }
}

size_t pfk_moments_count(size_t outer, size_t length, size_t inner)
{
    return slice_count(outer, length, inner) * outer * inner;
}

void pfk_find_moments(const pfk_cpu *cpu, size_t outer, size_t length, size_t inner, const float *x,
                      pfk_moments *moments)
{
    moments_job job = {outer, length, inner, slice_count(outer, length, inner), x, moments};
    size_t count = outer * inner;
    pfk_parallel_for(cpu, outer * job.slices, (length / job.slices + 1) * inner * 2, sum_slices, &job);
    for (size_t i = count; i < job.slices * count; i++) {
        moments[i % count].sum += moments[i].sum;
        moments[i % count].squares += moments[i].squares;
    }
}
