/* Finds the input pixels that each resized pixel is made from. */
#include "cpu/tuned/resize.h"

#include "cpu/tuned/internal/isa.h"
#include "cpu/tuned/internal/parallel.h"

typedef struct {
    const pfk_isa *isa;
    const pfk_resize *resize;
    const pfk_extent *extent;
    const pfk_sample *columns;
    const float *input, *residual;
    float *output;
} resize_job;

static pfk_sample sample_at(pfk_sampling sampling, float ratio, size_t position, size_t in_size)
{
    float source = ratio * (float)position;
    if (sampling == PFK_NEAREST_ROUND)
        source += 0.5f;
    else if (sampling == PFK_BILINEAR_HALF_PIXEL)
        source = ratio * ((float)position + 0.5f) - 0.5f;

    size_t last = in_size - 1;
    if (source >= (float)last)
        return (pfk_sample){last, last, 0};
    size_t low = source > 0 ? (size_t)source : 0;
    return (pfk_sample){low, pfk_min(low + 1, last), source > 0 ? source - (float)low : 0};
}

static void resize_rows(const void *arg, pfk_range lines, unsigned worker)
{
    const resize_job *job = arg;
    const pfk_resize *resize = job->resize;
    const pfk_extent *e = job->extent;
    size_t in_row = e->in_width * resize->channels, out_row = e->out_width * resize->channels;
    bool blends = resize->sampling == PFK_BILINEAR || resize->sampling == PFK_BILINEAR_HALF_PIXEL;
    (void)worker;
    for (size_t line = lines.begin; line < lines.end; line++) {
        const float *image = job->input + line / e->out_height * e->in_height * in_row;
        pfk_sample y =
            sample_at(resize->sampling, resize->vertical_ratio, line % e->out_height, e->in_height);
        pfk_resize_row row = {.top = image + y.low * in_row,
                              .bottom = blends ? image + y.high * in_row : NULL,
                              .bottom_weight = y.weight,
                              .samples = job->columns,
                              .width = e->out_width,
                              .channels = resize->channels,
                              .residual = job->residual ? job->residual + line * out_row : NULL,
                              .output = job->output + line * out_row};
        job->isa->resize(&row);
    }
}

size_t pfk_resize_workspace_size(const pfk_extent *extent)
{
    return extent->out_width * sizeof(pfk_sample);
}

void pfk_resize_run(const pfk_cpu *cpu, const pfk_resize *resize, const pfk_extent *extent,
                    const float *input, const float *residual, float *output, void *workspace)
{
    pfk_sample *columns = workspace;
    for (size_t x = 0; x < extent->out_width; x++)
        columns[x] = sample_at(resize->sampling, resize->horizontal_ratio, x, extent->in_width);
    resize_job job = {cpu->isa, resize, extent, columns, input, residual, output};
    size_t row_cost = 2 * extent->out_width * resize->channels;
    if (row_cost > 0)
        pfk_parallel_for(cpu, extent->batch * extent->out_height, row_cost, resize_rows, &job);
}
