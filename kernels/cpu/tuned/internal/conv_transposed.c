/* Transposed convolutions.
 *
 * An input row times a filter row gives each input pixel's contribution to a run of output pixels. Where the
 * runs lie end to end, as in plain upsampling, that GEMM's result is the output row; otherwise they are
 * summed. */
#include <string.h>

#include "cpu/tuned/internal/conv_method.h"
#include "cpu/tuned/internal/gemm.h"
#include "cpu/tuned/internal/parallel.h"

/* What an input pixel contributes through one filter row and group: (tap, output channel). */
static size_t run_floats(const pfk_conv *conv)
{
    return conv->horizontal.size * (conv->outputs / conv->groups);
}

/* Each filter row has its own matrix, unless they all fit in one vector. */
static size_t rows_in_matrix(const pfk_isa *isa, const pfk_conv *conv)
{
    return conv->vertical.size * run_floats(conv) <= isa->lanes ? conv->vertical.size : 1;
}

static size_t matrix_columns(const pfk_isa *isa, const pfk_conv *conv)
{
    return rows_in_matrix(isa, conv) * run_floats(conv);
}

static size_t matrix_floats(const pfk_isa *isa, const pfk_conv *conv)
{
    return pfk_packed_floats(isa, conv->inputs / conv->groups, matrix_columns(isa, conv));
}

static size_t bias_offset(const pfk_isa *isa, const pfk_conv *conv)
{
    return conv->vertical.size / rows_in_matrix(isa, conv) * conv->groups * matrix_floats(isa, conv);
}

/* The matrices, then the bias. */
static size_t packed_floats(const pfk_isa *isa, const pfk_conv *conv)
{
    return bias_offset(isa, conv) + conv->outputs;
}

static void pack_matrix(const pfk_isa *isa, const pfk_conv *conv, const pfk_weights *filter,
                        size_t filter_row, size_t group, float *matrix)
{
    size_t inputs = conv->inputs / conv->groups, outputs = conv->outputs / conv->groups;
    for (size_t i = 0; i < pfk_panel_count(isa, matrix_columns(isa, conv)); i++) {
        pfk_panel panel = pfk_panel_at(isa, matrix_columns(isa, conv), i);
        float *rows = matrix + pfk_panel_offset(panel, inputs) + pfk_step_floats(panel);
        for (size_t j = 0; j < panel.columns; j++) {
            size_t tap = filter_row * conv->horizontal.size + (panel.first + j) / outputs;
            size_t output = (panel.first + j) % outputs;
            for (size_t k = 0; k < inputs; k++)
                rows[pfk_row_offset(panel, k) + (j << panel.paired)] = pfk_weight_at(
                    filter, ((group * inputs + k) * outputs + output) * pfk_conv_taps(conv) + tap,
                    group * outputs + output);
        }
    }
}

static void pack(const pfk_cpu *cpu, const pfk_conv *conv, const pfk_weights *filter, float *packed)
{
    float *matrix = packed;
    memset(packed, 0, packed_floats(cpu->isa, conv) * sizeof(float));
    for (size_t row = 0; row < conv->vertical.size; row += rows_in_matrix(cpu->isa, conv))
        for (size_t group = 0; group < conv->groups; group++, matrix += matrix_floats(cpu->isa, conv))
            pack_matrix(cpu->isa, conv, filter, row, group, matrix);
    if (filter->bias)
        memcpy(matrix, filter->bias, conv->outputs * sizeof(float));
}

static bool runs_tile_the_output(const pfk_conv_job *job)
{
    const pfk_conv *conv = job->conv;
    const pfk_extent *e = job->extent;
    return pfk_conv_only_enlarges(conv) && e->pad_top == 0 && e->pad_left == 0 &&
           e->out_height == e->in_height * conv->vertical.size &&
           e->out_width == e->in_width * conv->horizontal.size;
}

/* A row of biases that all workers read comes first, then each worker's contributions. */
static size_t bias_row_floats(const pfk_conv_job *job)
{
    return pfk_round_up(job->extent->out_width * job->conv->outputs, PFK_LINE_FLOATS);
}

static size_t scratch_floats(const pfk_conv_job *job)
{
    return pfk_round_up(job->extent->in_width * matrix_columns(job->cpu->isa, job->conv), PFK_LINE_FLOATS);
}

static size_t workspace_floats(const pfk_conv_job *job)
{
    return bias_row_floats(job) + job->cpu->threads.workers * scratch_floats(job);
}

/* The GEMM of an input row by the matrix that holds a filter row. */
static pfk_gemm gemm_of(const pfk_conv_job *job, size_t in_line, size_t filter_row, size_t group, float *runs)
{
    const pfk_isa *isa = job->cpu->isa;
    const pfk_conv *conv = job->conv;
    size_t inputs = conv->inputs / conv->groups, width = job->extent->in_width;
    size_t matrix = filter_row / rows_in_matrix(isa, conv) * conv->groups + group;
    return (pfk_gemm){.rows = width,
                      .columns = matrix_columns(isa, conv),
                      .depth = inputs,
                      .a = job->buffers.input + in_line * width * conv->inputs + group * inputs,
                      .packed = job->buffers.packed + matrix * matrix_floats(isa, conv),
                      .c = runs,
                      .a_stride = conv->inputs,
                      .c_stride = matrix_columns(isa, conv),
                      .source_stride = conv->inputs};
}

static void add_runs(const pfk_conv_job *job, size_t group, const float *restrict runs, size_t stride,
                     float *restrict row)
{
    const pfk_conv *conv = job->conv;
    size_t outputs = conv->outputs / conv->groups;
    for (size_t in_x = 0; in_x < job->extent->in_width; in_x++, runs += stride)
        for (size_t tap = 0; tap < conv->horizontal.size; tap++) {
            size_t x = pfk_window_source(conv->horizontal, job->extent->pad_left, in_x, tap);
            if (x >= job->extent->out_width)
                continue;
            for (size_t j = 0; j < outputs; j++)
                row[x * conv->outputs + group * outputs + j] += runs[tap * outputs + j];
        }
}

static void add_rows(const pfk_conv_job *job, const float *a, const float *b, const pfk_epilogue *epilogue,
                     float *sum)
{
    size_t floats = job->extent->out_width * job->conv->outputs;
    job->cpu->isa->binary(&(pfk_binary_block){PFK_ADD, 1, floats, a, b, 0, 0, 1, 1, epilogue, sum});
}

static float *scratch_of(const pfk_conv_job *job, unsigned worker)
{
    return (float *)job->buffers.workspace + bias_row_floats(job) + worker * scratch_floats(job);
}

static void sum_rows(const void *arg, pfk_range lines, unsigned worker)
{
    const pfk_conv_job *job = arg;
    const pfk_conv *conv = job->conv;
    const pfk_extent *e = job->extent;
    size_t row_floats = e->out_width * conv->outputs, together = rows_in_matrix(job->cpu->isa, conv);
    for (size_t line = lines.begin; line < lines.end; line++) {
        float *row = job->buffers.output + line * row_floats;
        size_t y = line % e->out_height + e->pad_top;
        if (job->buffers.residual)
            memmove(row, job->buffers.residual + line * row_floats, row_floats * sizeof(float));
        else
            memset(row, 0, row_floats * sizeof(float));
        for (size_t tap = 0; tap < conv->vertical.size && tap * conv->vertical.dilation <= y; tap++) {
            size_t start = y - tap * conv->vertical.dilation, in_y = start / conv->vertical.stride;
            if (start % conv->vertical.stride != 0 || in_y >= e->in_height)
                continue;
            for (size_t group = 0; group < conv->groups; group++) {
                pfk_gemm gemm = gemm_of(job, line / e->out_height * e->in_height + in_y, tap, group,
                                        scratch_of(job, worker));
                pfk_gemm_serial(job->cpu, &gemm);
                add_runs(job, group, gemm.c + tap % together * run_floats(conv), gemm.c_stride, row);
            }
        }
        add_rows(job, row, job->buffers.workspace, &conv->epilogue, row);
    }
}

/* Without a residual only: that may lie in the output, which is here written before it is read. */
static void enlarge_rows(const void *arg, pfk_range in_lines, unsigned worker)
{
    const pfk_conv_job *job = arg;
    const pfk_conv *conv = job->conv;
    size_t row_floats = job->extent->out_width * conv->outputs, run = run_floats(conv);
    size_t together = rows_in_matrix(job->cpu->isa, conv);
    float *scratch = scratch_of(job, worker);
    for (size_t in_line = in_lines.begin; in_line < in_lines.end; in_line++)
        for (size_t tap = 0; tap < conv->vertical.size; tap++) {
            float *row = job->buffers.output + (in_line * conv->vertical.size + tap) * row_floats;
            pfk_gemm gemm = gemm_of(job, in_line, tap, 0, together > 1 ? scratch : row);
            gemm.residual = together > 1 ? NULL : job->buffers.workspace;
            gemm.epilogue = together > 1 ? NULL : &conv->epilogue;
            if (tap % together == 0)
                pfk_gemm_serial(job->cpu, &gemm);
            if (together > 1) {
                job->cpu->isa->copy(gemm.rows, run, scratch + tap * run, gemm.c_stride, row, run);
                add_rows(job, row, job->buffers.workspace, &conv->epilogue, row);
            }
        }
}

static void run(const pfk_conv_job *job)
{
    const pfk_conv *conv = job->conv;
    const pfk_extent *e = job->extent;
    const float *bias = job->buffers.packed + bias_offset(job->cpu->isa, conv);
    job->cpu->isa->copy(e->out_width, conv->outputs, bias, 0, job->buffers.workspace, conv->outputs);
    size_t row_cost = e->out_width * conv->outputs +
                      e->in_width * conv->groups * matrix_floats(job->cpu->isa, conv) / PFK_FMAS_PER_COST;
    if (runs_tile_the_output(job) && !job->buffers.residual)
        pfk_parallel_for(job->cpu, e->batch * e->in_height, conv->vertical.size * row_cost, enlarge_rows,
                         job);
    else
        pfk_parallel_for(job->cpu, e->batch * e->out_height, row_cost, sum_rows, job);
}

const pfk_conv_method pfk_conv_transposed = {packed_floats, pack, workspace_floats, run};
