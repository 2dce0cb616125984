/* Convolutions with one filter for each channel, an output row at a time. */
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

pfk_depthwise_row pfk_depthwise_row_of(const pfk_conv *conv, const pfk_extent *extent, const float *packed)
{
    return (pfk_depthwise_row){.filter_height = conv->vertical.size,
                               .window = conv->horizontal,
                               .channels = conv->outputs,
                               .in_width = extent->in_width,
                               .out_width = extent->out_width,
                               .pad_left = extent->pad_left,
                               .packed = packed,
                               .epilogue = &conv->epilogue};
}

static void convolve_rows(const void *arg, pfk_range lines, unsigned worker)
{
    const pfk_conv_job *job = arg;
    const pfk_conv *conv = job->conv;
    const pfk_extent *e = job->extent;
    size_t in_row = e->in_width * conv->inputs, out_row = e->out_width * conv->outputs;
    pfk_depthwise_row row = pfk_depthwise_row_of(conv, e, job->buffers.packed);
    (void)worker;
    for (size_t line = lines.begin; line < lines.end; line++) {
        const float *image = job->buffers.input + line / e->out_height * e->in_height * in_row;
        size_t y = line % e->out_height;
        row.taps = pfk_window_inside(conv->vertical, e->pad_top, y, e->in_height);
        for (size_t tap = row.taps.begin; tap < row.taps.end; tap++)
            row.sources[tap] = image + pfk_window_source(conv->vertical, e->pad_top, y, tap) * in_row;
        row.residual = job->buffers.residual ? job->buffers.residual + line * out_row : NULL;
        row.output = job->buffers.output + line * out_row;
        job->cpu->isa->depthwise(&row);
    }
}

static void run(const pfk_conv_job *job)
{
    const pfk_extent *e = job->extent;
    size_t row_cost = e->out_width * job->conv->outputs * (2 + pfk_conv_taps(job->conv) / PFK_FMAS_PER_COST);
    pfk_parallel_for(job->cpu, e->batch * e->out_height, row_cost, convolve_rows, job);
}

const pfk_conv_method pfk_conv_depthwise = {packed_floats, pack, workspace_floats, run};
