/* Packs filters for Winograd's algorithm. */
#include "cpu/tuned/internal/winograd_filter.h"

#include "cpu/tuned/internal/conv_method.h"
#include "cpu/tuned/internal/parallel.h"

enum { SIDE = 3, TAPS = PFK_WINOGRAD_TAPS, POINTS = PFK_WINOGRAD_POINTS, GROUP = PFK_WINOGRAD_GROUP };

/* A slab's panel, at a group of points, stays in the second-level cache beside the tiles. */
enum { MOST_KEPT_FILTERS = 80 * 64, SLAB_PANEL_FLOATS = 4096, MOST_SLAB_DEPTH = 128 };

typedef struct {
    const pfk_isa *isa;
    const pfk_conv *conv;
    const pfk_weights *weights;
    pfk_winograd_filter filter;
    float *packed;
} packing;

typedef struct {
    const packing *job;
    pfk_panel panel;
} panel_layout;

pfk_winograd_filter pfk_winograd_filter_of(const pfk_isa *isa, const pfk_conv *conv)
{
    pfk_winograd_filter f = {.pieces_across = pfk_ceil_div(conv->horizontal.size, SIDE),
                             .inputs = conv->inputs,
                             .columns = pfk_padded_columns(isa, conv->outputs)};
    f.pieces = f.pieces_across * pfk_ceil_div(conv->vertical.size, SIDE);
    size_t filters = f.pieces * pfk_round_up(f.inputs, 2) * f.columns;
    f.keeps_points = filters <= MOST_KEPT_FILTERS;
    size_t panel_width = pfk_min(f.columns, isa->lanes * isa->panel_vectors);
    size_t most_depth =
        f.keeps_points ? MOST_SLAB_DEPTH : pfk_min(SLAB_PANEL_FLOATS / panel_width, MOST_SLAB_DEPTH);
    size_t slabs = pfk_ceil_div(f.inputs, most_depth);
    f.slab_depth = pfk_round_up(pfk_ceil_div(f.inputs, slabs), PFK_LINE_FLOATS);
    f.piece_slabs = pfk_ceil_div(f.inputs, f.slab_depth);
    f.points_offset = TAPS * filters;
    f.bias_offset = f.points_offset + (f.keeps_points ? POINTS * filters : 0);
    f.floats = f.bias_offset + pfk_round_up(conv->outputs, isa->lanes);
    return f;
}

static pfk_winograd_slab slab_of(const pfk_winograd_filter *filter, size_t piece, size_t index)
{
    pfk_range inputs = pfk_block(filter->inputs, filter->slab_depth, index);
    return (pfk_winograd_slab){.inputs = inputs,
                               .rows = pfk_round_up(pfk_length(inputs), 2),
                               .rows_before = piece * pfk_round_up(filter->inputs, 2) + inputs.begin};
}

pfk_winograd_slab pfk_winograd_slab_at(const pfk_winograd_filter *filter, size_t index)
{
    size_t piece = index / filter->piece_slabs;
    pfk_winograd_slab slab = slab_of(filter, piece, index % filter->piece_slabs);
    slab.down = piece / filter->pieces_across * SIDE;
    slab.across = piece % filter->pieces_across * SIDE;
    return slab;
}

size_t pfk_winograd_row(const pfk_winograd_filter *filter, const pfk_conv *conv, pfk_panel panel, size_t tap,
                        size_t input)
{
    size_t piece = 0;
    if (pfk_conv_taps(conv) != TAPS || filter->pieces > 1) {
        size_t y = tap / conv->horizontal.size, x = tap % conv->horizontal.size;
        piece = y / SIDE * filter->pieces_across + x / SIDE;
        tap = y % SIDE * SIDE + x % SIDE;
    }
    pfk_winograd_slab slab = slab_of(filter, piece, input / filter->slab_depth);
    size_t row = input - slab.inputs.begin, step = row >> panel.paired;
    return TAPS * pfk_winograd_offset(filter, &slab, panel) + (step * TAPS + tap) * pfk_step_floats(panel) +
           (row & panel.paired);
}

static float *find_row(const void *arg, size_t tap, size_t input)
{
    const panel_layout *layout = arg;
    const packing *job = layout->job;
    return job->packed + pfk_winograd_row(&job->filter, job->conv, layout->panel, tap, input);
}

static void transform_panel(const packing *job, pfk_panel panel)
{
    const pfk_winograd_filter *filter = &job->filter;
    for (size_t i = 0; i < filter->pieces * filter->piece_slabs; i++) {
        pfk_winograd_slab slab = pfk_winograd_slab_at(filter, i);
        size_t offset = pfk_winograd_offset(filter, &slab, panel), matrix = slab.rows * filter->columns;
        float *points = job->packed + filter->points_offset + POINTS * slab.rows_before * filter->columns +
                        slab.rows * panel.first;
        for (size_t group = 0; group < POINTS / GROUP; group++)
            job->isa->winograd_filter(group, slab.rows >> panel.paired, pfk_step_floats(panel),
                                      job->packed + TAPS * offset, points + group * GROUP * matrix, matrix);
    }
}

static void pack_panels(const void *arg, pfk_range panels, unsigned worker)
{
    const packing *job = arg;
    const pfk_conv *conv = job->conv;
    pfk_matrix matrix = {*job->weights, pfk_conv_taps(conv), conv->inputs, conv->outputs};
    (void)worker;
    for (size_t i = panels.begin; i < panels.end; i++) {
        panel_layout layout = {job, pfk_panel_at(job->isa, conv->outputs, i)};
        pfk_scatter_panel(job->isa, &matrix, layout.panel, find_row, &layout);
        if (job->filter.keeps_points)
            transform_panel(job, layout.panel);
    }
}

void pfk_winograd_pack(const pfk_cpu *cpu, const pfk_conv *conv, const pfk_weights *weights, float *packed)
{
    packing job = {cpu->isa, conv, weights, pfk_winograd_filter_of(cpu->isa, conv), packed};
    const pfk_winograd_filter *filter = &job.filter;
    if (filter->points_offset > pfk_conv_taps(conv) * conv->inputs * conv->outputs) /* it has padding */
        memset(packed, 0, filter->points_offset * sizeof(float));
    size_t panels = pfk_panel_count(cpu->isa, conv->outputs);
    pfk_parallel_for(cpu, panels, 2 * filter->floats / panels, pack_panels, &job);

    memset(packed + filter->bias_offset, 0, (filter->floats - filter->bias_offset) * sizeof(float));
    if (weights->bias)
        memcpy(packed + filter->bias_offset, weights->bias, conv->outputs * sizeof(float));
}
