/* Cuts elementwise work into blocks for the vector loops. */
#include "cpu/tuned/elementwise.h"

#include "cpu/tuned/internal/isa.h"
#include "cpu/tuned/internal/parallel.h"
#include "cpu/tuned/internal/walk.h"

enum { BLOCK_FLOATS = 2048 }; /* an epilogue finds its block still in the first-level cache */

typedef struct {
    const pfk_isa *isa;
    const pfk_epilogue *epilogue;
    size_t count;
    const float *x;
    float *y;
} activation_job;

/* The two innermost axes form a matrix, cut into blocks of whole rows or of part of one row. */
typedef struct {
    const pfk_isa *isa;
    pfk_binary_block matrix;
    pfk_walk outer;
    size_t block_rows, blocks_down, blocks_across;
} binary_job;

static void activate_blocks(const void *arg, pfk_range blocks, unsigned worker)
{
    const activation_job *job = arg;
    (void)worker;
    for (size_t i = blocks.begin; i < blocks.end; i++) {
        pfk_range block = pfk_block(job->count, BLOCK_FLOATS, i);
        job->isa->activate(job->epilogue, job->x + block.begin, job->y + block.begin, pfk_length(block));
    }
}

void pfk_activate(const pfk_cpu *cpu, const pfk_epilogue *epilogue, size_t count, const float *x, float *y)
{
    activation_job job = {cpu->isa, epilogue, count, x, y};
    pfk_parallel_for(cpu, pfk_ceil_div(count, BLOCK_FLOATS), (size_t)2 * BLOCK_FLOATS, activate_blocks, &job);
}

static void combine_blocks(const void *arg, pfk_range blocks, unsigned worker)
{
    const binary_job *job = arg;
    const pfk_binary_block *matrix = &job->matrix;
    (void)worker;
    for (size_t i = blocks.begin; i < blocks.end; i++) {
        size_t outer = i / job->blocks_across / job->blocks_down;
        pfk_range rows = pfk_block(matrix->rows, job->block_rows, i / job->blocks_across % job->blocks_down);
        pfk_range columns = pfk_block(matrix->columns, BLOCK_FLOATS, i % job->blocks_across);
        pfk_offsets at = pfk_walk_offsets(&job->outer, outer);
        pfk_binary_block block = *matrix;
        block.rows = pfk_length(rows);
        block.columns = pfk_length(columns);
        block.a += at.a + rows.begin * block.a_stride + columns.begin * block.a_step;
        block.b += at.b + rows.begin * block.b_stride + columns.begin * block.b_step;
        block.output += (outer * matrix->rows + rows.begin) * matrix->columns + columns.begin;
        job->isa->binary(&block);
    }
}

void pfk_binary(const pfk_cpu *cpu, pfk_operator op, const pfk_broadcast *shapes,
                const pfk_epilogue *epilogue, const float *a, const float *b, float *y)
{
    binary_job job = {.isa = cpu->isa, .outer = pfk_walk_broadcast(shapes)};
    if (pfk_walk_count(&job.outer) == 0)
        return;
    pfk_axis across = pfk_walk_take(&job.outer, 0), down = pfk_walk_take(&job.outer, 0);
    job.matrix = (pfk_binary_block){.op = op,
                                    .rows = down.size,
                                    .columns = across.size,
                                    .a = a,
                                    .b = b,
                                    .a_stride = down.stride.a,
                                    .b_stride = down.stride.b,
                                    .a_step = across.stride.a,
                                    .b_step = across.stride.b,
                                    .epilogue = epilogue,
                                    .output = y};
    job.block_rows = pfk_max(pfk_min(down.size, BLOCK_FLOATS / across.size), 1);
    job.blocks_down = pfk_ceil_div(down.size, job.block_rows);
    job.blocks_across = pfk_ceil_div(across.size, BLOCK_FLOATS);
    pfk_parallel_for(cpu, pfk_walk_count(&job.outer) * job.blocks_down * job.blocks_across,
                     2 * job.block_rows * pfk_min(across.size, BLOCK_FLOATS), combine_blocks, &job);
}
