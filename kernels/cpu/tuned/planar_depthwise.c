/* A band of a plane is padded and split into its stride's phases, whose rows all have one width. Each tap is
 * then a fixed offset from the output position, and the band is one long weighted sum, however narrow the
 * image. */
#include "cpu/tuned/planar_depthwise.h"

#include "cpu/tuned/internal/isa.h"
#include "cpu/tuned/internal/parallel.h"

#include <string.h>

enum { BAND_FLOATS = 4096 };

typedef struct {
    const pfk_isa *isa;
    const pfk_planar_depthwise *conv;
    size_t width;            /* of a phase, and of the sums */
    size_t band_rows, bands; /* of the output */
    size_t halo_rows;        /* that a phase has beyond those */
    size_t phase_floats, worker_floats;
    size_t taps, offsets[PFK_PLANAR_MOST_TAPS];
    const float *input, *filter;
    float *output, *workspace;
} planar_job;

static size_t halo_of(pfk_window window)
{
    return (window.size - 1) * window.dilation / window.stride;
}

static planar_job plan(const pfk_cpu *cpu, const pfk_planar_depthwise *conv)
{
    pfk_window down = conv->vertical, across = conv->horizontal;
    planar_job job = {cpu->isa, conv, conv->extent.out_width + halo_of(across), .halo_rows = halo_of(down)};
    job.band_rows = pfk_min(conv->extent.out_height, pfk_max(BAND_FLOATS / job.width, 4 * job.halo_rows + 1));
    job.bands = pfk_ceil_div(conv->extent.out_height, job.band_rows);
    job.phase_floats = pfk_round_up((job.band_rows + job.halo_rows + 1) * job.width + PFK_WEIGHTED_SUM_BLOCK,
                                    PFK_LINE_FLOATS);
    job.worker_floats = (down.stride * across.stride + 1) * job.phase_floats;
    for (size_t y = 0; y < down.size * down.dilation; y += down.dilation)
        for (size_t x = 0; x < across.size * across.dilation; x += across.dilation)
            job.offsets[job.taps++] =
                (y % down.stride * across.stride + x % across.stride) * job.phase_floats +
                y / down.stride * job.width + x / across.stride;
    return job;
}

size_t pfk_planar_depthwise_workspace_size(const pfk_cpu *cpu, const pfk_planar_depthwise *conv)
{
    return cpu->threads.workers * plan(cpu, conv).worker_floats * sizeof(float);
}

static void copy_strided(const float *restrict from, size_t stride, size_t count, float *restrict to)
{
    if (stride == 1)
        memcpy(to, from, count * sizeof *to);
    else if (stride == 2) /* a constant stride is vectorised */
        for (size_t i = 0; i < count; i++)
            to[i] = from[2 * i];
    else
        for (size_t i = 0; i < count; i++)
            to[i] = from[stride * i];
}

/* The phase that starts at (top, left) of the padded plane. */
static void fill_phase(const planar_job *job, const float *plane, size_t top, size_t left, float *phase)
{
    const pfk_extent *e = &job->conv->extent;
    size_t stride = job->conv->horizontal.stride, edge = e->pad_left + e->in_width;
    size_t first = e->pad_left > left ? pfk_ceil_div(e->pad_left - left, stride) : 0;
    size_t end = edge > left ? pfk_min(job->width, pfk_ceil_div(edge - left, stride)) : 0;
    memset(phase, 0, job->phase_floats * sizeof *phase);
    for (size_t row = 0; first < end && row < job->band_rows + job->halo_rows; row++) {
        size_t y = top + row * job->conv->vertical.stride - e->pad_top; /* wraps round above the image */
        if (y < e->in_height)
            copy_strided(plane + y * e->in_width + (left + first * stride - e->pad_left), stride, end - first,
                         phase + row * job->width + first);
    }
}

static void convolve_bands(const void *arg, pfk_range bands, unsigned worker)
{
    const planar_job *job = arg;
    const pfk_planar_depthwise *conv = job->conv;
    const pfk_extent *e = &conv->extent;
    float *sums = job->workspace + worker * job->worker_floats, *phases = sums + job->phase_floats;
    for (size_t band = bands.begin; band < bands.end; band++) {
        size_t plane = band / job->bands;
        pfk_range rows = pfk_block(e->out_height, job->band_rows, band % job->bands);
        float *phase = phases;
        for (size_t y = 0; y < conv->vertical.stride; y++)
            for (size_t x = 0; x < conv->horizontal.stride; x++, phase += job->phase_floats)
                fill_phase(job, job->input + plane * e->in_height * e->in_width,
                           rows.begin * conv->vertical.stride + y, x, phase);
        job->isa->weighted_sum(job->taps, job->filter + plane % conv->channels * job->taps, job->offsets,
                               phases, sums, pfk_length(rows) * job->width);
        job->isa->copy(pfk_length(rows), e->out_width, sums, job->width,
                       job->output + (plane * e->out_height + rows.begin) * e->out_width, e->out_width);
    }
}

void pfk_planar_depthwise_run(const pfk_cpu *cpu, const pfk_planar_depthwise *conv, const float *input,
                              const float *filter, float *output, void *workspace)
{
    planar_job job = plan(cpu, conv);
    job.input = input;
    job.filter = filter;
    job.output = output;
    job.workspace = workspace;
    pfk_parallel_for(cpu, conv->extent.batch * conv->channels * job.bands,
                     job.worker_floats + job.phase_floats * job.taps / PFK_FMAS_PER_COST, convolve_bands,
                     &job);
}
