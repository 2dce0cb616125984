/* Transposed convolutions, an output row at a time.
 *
 * An input row times a filter row gives each input pixel's contribution to a run of output pixels. Where the
 * runs lie end to end, as in plain upsampling, that product is the output row; otherwise they are summed. */
#include <string.h>

#include "cpu/tuned/internal/conv_method.h"
#include "cpu/tuned/internal/gemm.h"
#include "cpu/tuned/internal/parallel.h"

/* Columns of the matrix for one filter row and group: (tap, output channel). */
static size_t run_floats(const pfk_conv *conv)
{
    return conv->horizontal.size * (conv->outputs / conv->groups);
}

static size_t matrix_floats(const pfk_isa *isa, const pfk_conv *conv)
{
    return pfk_packed_floats(isa, conv->inputs / conv->groups, run_floats(conv));
}

static size_t bias_offset(const pfk_isa *isa, const pfk_conv *conv)
{
    return conv->vertical.size * conv->groups * matrix_floats(isa, conv);
}

/* The matrices, then the bias. */
static size_t packed_floats(const pfk_isa *isa, const pfk_conv *conv)
{
    return bias_offset(isa, conv) + conv->outputs;
}

/* `filter` starts at the matrix's first value. */
static void pack_matrix(const pfk_isa *isa, const pfk_conv *conv, const float *filter, float *matrix)
{
    size_t inputs = conv->inputs / conv->groups, outputs = conv->outputs / conv->groups;
    for (size_t i = 0; i < pfk_panel_count(isa, run_floats(conv)); i++) {
        pfk_panel panel = pfk_panel_at(isa, run_floats(conv), i);
        float *rows = matrix + pfk_panel_offset(panel, inputs) + panel.width;
        for (size_t j = 0; j < panel.columns; j++) {
            size_t tap = (panel.first + j) / outputs, output = (panel.first + j) % outputs;
            for (size_t k = 0; k < inputs; k++)
                rows[k * panel.width + j] = filter[(k * outputs + output) * pfk_conv_taps(conv) + tap];
        }
    }
}

static void pack(const pfk_cpu *cpu, const pfk_conv *conv, const float *filter, const float *bias,
                 float *packed)
{
    size_t group_size = conv->inputs / conv->groups * (conv->outputs / conv->groups) * pfk_conv_taps(conv);
    size_t matrix = matrix_floats(cpu->isa, conv);
    float *packed_bias = packed + bias_offset(cpu->isa, conv);
    memset(packed, 0, packed_floats(cpu->isa, conv) * sizeof(float));
    for (size_t tap = 0; tap < conv->vertical.size; tap++)
        for (size_t group = 0; group < conv->groups; group++)
            pack_matrix(cpu->isa, conv, filter + group * group_size + tap * conv->horizontal.size,
                        packed + (tap * conv->groups + group) * matrix);
    if (bias)
        memcpy(packed_bias, bias, conv->outputs * sizeof(float));
}

static bool runs_tile_the_output(const pfk_conv_job *job)
{
    pfk_window down = job->conv->vertical, across = job->conv->horizontal;
    const pfk_extent *e = job->extent;
    return job->conv->groups == 1 && down.size == down.stride && across.size == across.stride &&
           down.dilation == 1 && across.dilation == 1 && e->pad_top == 0 && e->pad_left == 0 &&
           e->out_height == e->in_height * down.size && e->out_width == e->in_width * across.size;
}

/* A row of biases that all workers read comes first, then each worker's contributions. */
static size_t bias_row_floats(const pfk_conv_job *job)
{
    return pfk_round_up(job->extent->out_width * job->conv->outputs, PFK_LINE_FLOATS);
}

static size_t scratch_floats(const pfk_conv_job *job)
{
    size_t floats = runs_tile_the_output(job) ? 0 : job->extent->in_width * run_floats(job->conv);
    return pfk_round_up(floats, PFK_LINE_FLOATS);
}

static size_t workspace_floats(const pfk_conv_job *job)
{
    return bias_row_floats(job) + job->cpu->threads.workers * scratch_floats(job);
}

static void multiply_row(const pfk_conv_job *job, size_t in_line, size_t tap, size_t group,
                         const float *residual, float *runs)
{
    const pfk_conv *conv = job->conv;
    size_t inputs = conv->inputs / conv->groups, matrix = tap * conv->groups + group;
    pfk_gemm gemm = {.rows = job->extent->in_width,
                     .columns = run_floats(conv),
                     .depth = inputs,
                     .a =
                         job->buffers.input + in_line * job->extent->in_width * conv->inputs + group * inputs,
                     .packed = job->buffers.packed + matrix * matrix_floats(job->cpu->isa, conv),
                     .c = runs,
                     .a_stride = conv->inputs,
                     .c_stride = run_floats(conv),
                     .residual = residual};
    pfk_gemm_serial(job->cpu->isa, &gemm);
}

static void add_runs(const pfk_conv_job *job, size_t group, const float *restrict runs, float *restrict row)
{
    const pfk_conv *conv = job->conv;
    size_t outputs = conv->outputs / conv->groups;
    for (size_t in_x = 0; in_x < job->extent->in_width; in_x++)
        for (size_t tap = 0; tap < conv->horizontal.size; tap++, runs += outputs) {
            size_t x = pfk_window_source(conv->horizontal, job->extent->pad_left, in_x, tap);
            if (x >= job->extent->out_width)
                continue;
            for (size_t j = 0; j < outputs; j++)
                row[x * conv->outputs + group * outputs + j] += runs[j];
        }
}

static void sum_contributions(const pfk_conv_job *job, size_t image, size_t y, const float *residual,
                              float *scratch, float *row)
{
    pfk_window window = job->conv->vertical;
    const pfk_extent *e = job->extent;
    if (residual)
        memmove(row, residual, e->out_width * job->conv->outputs * sizeof(float));
    else
        memset(row, 0, e->out_width * job->conv->outputs * sizeof(float));
    for (size_t tap = 0; tap < window.size && tap * window.dilation <= y + e->pad_top; tap++) {
        size_t start = y + e->pad_top - tap * window.dilation, in_y = start / window.stride;
        if (start % window.stride != 0 || in_y >= e->in_height)
            continue;
        for (size_t group = 0; group < job->conv->groups; group++) {
            multiply_row(job, image * e->in_height + in_y, tap, group, NULL, scratch);
            add_runs(job, group, scratch, row);
        }
    }
}

static void finish_row(const pfk_conv_job *job, const float *bias_row, float *row)
{
    pfk_binary_block sum = {.op = PFK_ADD,
                            .rows = 1,
                            .columns = job->extent->out_width * job->conv->outputs,
                            .a = row,
                            .b = bias_row,
                            .a_step = 1,
                            .b_step = 1,
                            .epilogue = &job->conv->epilogue,
                            .output = row};
    job->cpu->isa->binary(&sum);
}

static void convolve_rows(const void *arg, pfk_range lines, unsigned worker)
{
    const pfk_conv_job *job = arg;
    const pfk_extent *e = job->extent;
    size_t row_floats = e->out_width * job->conv->outputs, taps = job->conv->vertical.size;
    float *bias_row = job->buffers.workspace;
    float *scratch = bias_row + bias_row_floats(job) + worker * scratch_floats(job);
    for (size_t line = lines.begin; line < lines.end; line++) {
        float *row = job->buffers.output + line * row_floats;
        const float *residual = job->buffers.residual ? job->buffers.residual + line * row_floats : NULL;
        if (runs_tile_the_output(job))
            multiply_row(job, line / taps, line % taps, 0, residual, row);
        else
            sum_contributions(job, line / e->out_height, line % e->out_height, residual, scratch, row);
        finish_row(job, bias_row, row);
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
    pfk_parallel_for(job->cpu, e->batch * e->out_height, row_cost, convolve_rows, job);
}

const pfk_conv_method pfk_conv_transposed = {packed_floats, pack, workspace_floats, run};
