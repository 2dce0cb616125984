/* Convolutions with one filter for each channel, a few output rows at a time. */
#include <string.h>

#include "cpu/tuned/internal/conv_method.h"
#include "cpu/tuned/internal/pack.h"
#include "cpu/tuned/internal/parallel.h"

static size_t packed_floats(const pfk_isa *isa, const pfk_conv *conv)
{
    return (pfk_conv_taps(conv) + 1) * pfk_round_up(conv->outputs, isa->lanes);
}

static void pack(const pfk_cpu *cpu, const pfk_conv *conv, const pfk_weights *filter, float *packed)
{
    size_t lanes = cpu->isa->lanes, taps = pfk_conv_taps(conv);
    memset(packed, 0, packed_floats(cpu->isa, conv) * sizeof(float));
    for (size_t channel = 0; channel < conv->outputs; channel++) {
        float *lane = packed + channel / lanes * (taps + 1) * lanes + channel % lanes;
        lane[0] = filter->bias ? filter->bias[channel] : 0;
        for (size_t tap = 0; tap < taps; tap++)
            lane[(tap + 1) * lanes] = pfk_weight_at(filter, channel * taps + tap, channel);
    }
}

static size_t workspace_floats(const pfk_conv_job *job)
{
    (void)job;
    return 0;
}

static size_t band_rows(const pfk_conv_job *job)
{
    pfk_window down = job->conv->vertical;
    size_t rows = job->cpu->isa->depthwise_rows;
    bool shares = down.dilation == 1 && down.stride < down.size;
    return shares && (rows - 1) * down.stride + down.size <= PFK_DEPTHWISE_MAX_HEIGHT ? rows : 1;
}

static void convolve_rows(const void *arg, pfk_range lines, unsigned worker)
{
    const pfk_conv_job *job = arg;
    const pfk_conv *conv = job->conv;
    const pfk_extent *e = job->extent;
    size_t in_row = e->in_width * conv->inputs, out_row = e->out_width * conv->outputs, most = band_rows(job);
    pfk_depthwise_band band = {.row_step = conv->vertical.stride,
                               .filter_height = conv->vertical.size,
                               .prefetches = e->batch * (e->in_height * in_row + e->out_height * out_row) *
                                                 sizeof(float) >
                                             4 * job->cpu->cache_size,
                               .window = conv->horizontal,
                               .channels = conv->outputs,
                               .in_width = e->in_width,
                               .out_width = e->out_width,
                               .pad_left = e->pad_left,
                               .packed = job->buffers.packed,
                               .epilogue = &conv->epilogue};
    (void)worker;
    for (size_t line = lines.begin; line < lines.end; line += band.rows) {
        const float *image = job->buffers.input + line / e->out_height * e->in_height * in_row;
        size_t y = line % e->out_height, left = pfk_min(lines.end - line, e->out_height - y);
        band.rows = pfk_ceil_div(left, pfk_ceil_div(left, most));
        pfk_window span = conv->vertical;
        span.size += (band.rows - 1) * span.stride;
        band.inside = pfk_window_inside(span, e->pad_top, y, e->in_height);
        band.first_new = pfk_max(band.inside.begin,
                                 line == lines.begin ? 0 : pfk_excess(conv->vertical.size, span.stride));
        for (size_t i = band.inside.begin; i < band.inside.end; i++)
            band.sources[i] = image + pfk_window_source(span, e->pad_top, y, i) * in_row;
        band.residual = job->buffers.residual ? job->buffers.residual + line * out_row : NULL;
        band.output = job->buffers.output + line * out_row;
        job->cpu->isa->depthwise(&band);
    }
}

static void run(const pfk_conv_job *job)
{
    const pfk_extent *e = job->extent;
    size_t row_cost = e->out_width * job->conv->outputs * (2 + pfk_conv_taps(job->conv) / PFK_FMAS_PER_COST);
    pfk_parallel_for(job->cpu, e->batch * e->out_height, row_cost, convolve_rows, job);
}

const pfk_conv_method pfk_conv_depthwise = {packed_floats, pack, workspace_floats, run};
