/* 3x3 convolutions by Winograd's F(4x4, 3x3), which needs a quarter of the multiplications.
 *
 * A block of tiles is transformed, multiplied by one matrix for each of the 36 points, and transformed back
 * while it is still in the cache. */
#include <string.h>

#include "cpu/tuned/internal/conv_method.h"
#include "cpu/tuned/internal/gemm.h"
#include "cpu/tuned/internal/parallel.h"

enum { IN = PFK_WINOGRAD_IN, OUT = PFK_WINOGRAD_OUT, POINTS = PFK_WINOGRAD_POINTS, TAPS = 3 };

/* Tiles in a block. Filters too large for the second-level cache are fetched again for each block, and then
 * a larger block pays. */
enum { SMALL_BLOCK = 12, LARGE_BLOCK = 60, CACHED_FILTERS = 64 * 64 };

typedef struct {
    const pfk_isa *isa;
    const pfk_conv *conv;
    const float *filter;
    float *packed;
} packing;

typedef struct {
    const pfk_conv_job *job;
    size_t across, down, tiles;
    size_t block_tiles, blocks;
    bool block_per_worker;            /* else all workers share each block */
    size_t in_channels, out_channels; /* rounded up to whole vectors */
    size_t in_stride, out_stride;     /* from one point to the next */
} tiling;

typedef struct {
    const tiling *tiling;
    pfk_range tiles;
    float *in_points, *out_points;
} tile_block;

static size_t point_floats(const pfk_isa *isa, const pfk_conv *conv)
{
    return pfk_packed_floats(isa, conv->inputs, conv->outputs);
}

/* The 36 matrices, then the bias. */
static size_t packed_floats(const pfk_isa *isa, const pfk_conv *conv)
{
    return POINTS * point_floats(isa, conv) + pfk_round_up(conv->outputs, isa->lanes);
}

/* Evaluates `count` three-tap filters at the six points, each divided by its Lagrange denominator. */
static void transform_taps(const float *restrict taps, size_t tap_stride, float *restrict points,
                           size_t point_stride, size_t count)
{
    const float a = PFK_WINOGRAD_NEAR, b = PFK_WINOGRAD_FAR, gap = 2 * (a * a - b * b);
    const float at[IN - 1] = {0, a, -a, b, -b};
    const float denominator[IN - 1] = {a * a * b * b, a * a * gap, a * a * gap, -b * b * gap, -b * b * gap};
    for (size_t p = 0; p < IN - 1; p++)
        for (size_t j = 0; j < count; j++)
            points[p * point_stride + j] =
                (taps[j] + at[p] * (taps[tap_stride + j] + at[p] * taps[2 * tap_stride + j])) /
                denominator[p];
    memcpy(points + (IN - 1) * point_stride, taps + 2 * tap_stride, count * sizeof(float));
}

static void pack_panel_row(const packing *job, pfk_panel panel, size_t input, float *row)
{
    enum { WIDTH = PFK_WIDEST_PANEL };
    float taps[TAPS * TAPS * WIDTH], half[IN * TAPS * WIDTH];
    size_t stride = point_floats(job->isa, job->conv), inputs = job->conv->inputs, width = panel.width;
    const float *filters = job->filter + (panel.first * inputs + input) * TAPS * TAPS;

    memset(taps, 0, width * TAPS * TAPS * sizeof(float));
    job->isa->transpose(panel.columns, (size_t)TAPS * TAPS, filters, inputs * TAPS * TAPS, taps, width);
    transform_taps(taps, TAPS * width, half, TAPS * width, TAPS * width);
    for (size_t y = 0; y < IN; y++)
        transform_taps(half + y * TAPS * width, width, row + y * IN * stride, stride, width);
}

static void pack_panels(const void *arg, pfk_range panels, unsigned worker)
{
    const packing *job = arg;
    (void)worker;
    for (size_t i = panels.begin; i < panels.end; i++) {
        pfk_panel panel = pfk_panel_at(job->isa, job->conv->outputs, i);
        float *bias = job->packed + pfk_panel_offset(panel, job->conv->inputs);
        for (size_t point = 0; point < POINTS; point++)
            memset(bias + point * point_floats(job->isa, job->conv), 0, panel.width * sizeof(float));
        for (size_t input = 0; input < job->conv->inputs; input++)
            pack_panel_row(job, panel, input, bias + (input + 1) * panel.width);
    }
}

static void pack(const pfk_cpu *cpu, const pfk_conv *conv, const float *filter, const float *bias,
                 float *packed)
{
    packing job = {cpu->isa, conv, filter, packed};
    size_t panels = pfk_panel_count(cpu->isa, conv->outputs);
    pfk_parallel_for(cpu, panels, packed_floats(cpu->isa, conv) / panels, pack_panels, &job);

    float *packed_bias = packed + POINTS * point_floats(cpu->isa, conv);
    memset(packed_bias, 0, pfk_round_up(conv->outputs, cpu->isa->lanes) * sizeof(float));
    if (bias)
        memcpy(packed_bias, bias, conv->outputs * sizeof(float));
}

/* An odd number of cache lines, so that a tile's 36 points fall into different cache sets. */
static size_t point_stride(size_t floats)
{
    return (pfk_ceil_div(floats, PFK_LINE_FLOATS) | 1) * PFK_LINE_FLOATS;
}

static tiling plan_tiles(const pfk_conv_job *job)
{
    const pfk_conv *conv = job->conv;
    size_t workers = job->cpu->threads.workers, lanes = job->cpu->isa->lanes;
    tiling t = {.job = job,
                .across = pfk_ceil_div(job->extent->out_width, OUT),
                .down = pfk_ceil_div(job->extent->out_height, OUT),
                .in_channels = pfk_round_up(conv->inputs, lanes),
                .out_channels = pfk_round_up(conv->outputs, lanes)};
    t.tiles = job->extent->batch * t.down * t.across;
    t.block_tiles =
        pfk_min(t.tiles, conv->inputs * conv->outputs <= CACHED_FILTERS ? SMALL_BLOCK : LARGE_BLOCK);
    t.blocks = pfk_ceil_div(t.tiles, t.block_tiles);
    t.block_per_worker = t.blocks >= 4 * workers;
    t.in_stride = point_stride(t.block_tiles * t.in_channels);
    t.out_stride = point_stride(t.block_tiles * t.out_channels);
    return t;
}

static size_t block_floats(const tiling *t)
{
    return POINTS * (t->in_stride + t->out_stride);
}

static size_t workspace_floats(const pfk_conv_job *job)
{
    tiling t = plan_tiles(job);
    return (t.block_per_worker ? job->cpu->threads.workers : 1) * block_floats(&t);
}

static void transform_inputs(const void *arg, pfk_range slots, unsigned worker)
{
    const tile_block *block = arg;
    const tiling *t = block->tiling;
    const pfk_extent *e = t->job->extent;
    const pfk_window window = {IN, OUT, 1};
    size_t channels = t->job->conv->inputs;
    (void)worker;
    for (size_t slot = slots.begin; slot < slots.end; slot++) {
        size_t index = block->tiles.begin + slot, x = index % t->across, y = index / t->across % t->down;
        pfk_winograd_tile tile = {pfk_window_inside(window, e->pad_top, y, e->in_height),
                                  pfk_window_inside(window, e->pad_left, x, e->in_width), channels,
                                  e->in_width * channels, t->in_stride};
        const float *pixels = t->job->buffers.input;
        if (pfk_length(tile.rows) > 0 && pfk_length(tile.columns) > 0) {
            size_t image = index / t->across / t->down;
            size_t line = image * e->in_height + pfk_window_source(window, e->pad_top, y, tile.rows.begin);
            size_t column = pfk_window_source(window, e->pad_left, x, tile.columns.begin);
            pixels += line * tile.row_stride + column * channels;
        }
        t->job->cpu->isa->winograd_input(&tile, pixels, block->in_points + slot * t->in_channels);
    }
}

static void multiply_points(const void *arg, pfk_range points, unsigned worker)
{
    const tile_block *block = arg;
    const tiling *t = block->tiling;
    const pfk_isa *isa = t->job->cpu->isa;
    size_t matrix = point_floats(isa, t->job->conv);
    (void)worker;
    for (size_t point = points.begin; point < points.end; point++) {
        pfk_gemm gemm = {.rows = pfk_length(block->tiles),
                         .columns = t->out_channels,
                         .depth = t->job->conv->inputs,
                         .a = block->in_points + point * t->in_stride,
                         .packed = t->job->buffers.packed + point * matrix,
                         .c = block->out_points + point * t->out_stride,
                         .a_stride = t->in_channels,
                         .c_stride = t->out_channels,
                         .upcoming = t->job->buffers.packed + (point + 1) % POINTS * matrix};
        pfk_gemm_serial(isa, &gemm);
    }
}

static void transform_outputs(const void *arg, pfk_range slots, unsigned worker)
{
    const tile_block *block = arg;
    const tiling *t = block->tiling;
    const pfk_conv_job *job = t->job;
    const pfk_extent *e = job->extent;
    const float *bias = job->buffers.packed + POINTS * point_floats(job->cpu->isa, job->conv);
    size_t channels = job->conv->outputs;
    (void)worker;
    for (size_t slot = slots.begin; slot < slots.end; slot++) {
        size_t index = block->tiles.begin + slot, image = index / t->across / t->down;
        size_t x = index % t->across * OUT, y = index / t->across % t->down * OUT;
        pfk_winograd_tile tile = {.rows = {0, pfk_min(OUT, e->out_height - y)},
                                  .columns = {0, pfk_min(OUT, e->out_width - x)},
                                  .channels = channels,
                                  .row_stride = e->out_width * channels,
                                  .point_stride = t->out_stride};
        size_t corner = (image * e->out_height + y) * tile.row_stride + x * channels;
        job->cpu->isa->winograd_output(&tile, block->out_points + slot * t->out_channels, bias,
                                       job->buffers.residual ? job->buffers.residual + corner : NULL,
                                       &job->conv->epilogue, job->buffers.output + corner);
    }
}

static void convolve_blocks(const void *arg, pfk_range blocks, unsigned worker)
{
    const tiling *t = arg;
    pfk_cpu team = *t->job->cpu;
    if (t->block_per_worker)
        team.threads.workers = 1;
    float *in_points = (float *)t->job->buffers.workspace + worker * block_floats(t);
    for (size_t i = blocks.begin; i < blocks.end; i++) {
        tile_block block = {t, pfk_block(t->tiles, t->block_tiles, i), in_points,
                            in_points + POINTS * t->in_stride};
        size_t tiles = pfk_length(block.tiles);
        size_t product_cost = tiles * t->in_channels * t->out_channels / PFK_FMAS_PER_COST;
        pfk_parallel_for(&team, tiles, t->in_channels * 2 * POINTS, transform_inputs, &block);
        pfk_parallel_for(&team, POINTS, product_cost, multiply_points, &block);
        pfk_parallel_for(&team, tiles, t->out_channels * 2 * POINTS, transform_outputs, &block);
    }
}

static void run(const pfk_conv_job *job)
{
    tiling t = plan_tiles(job);
    if (t.block_per_worker)
        pfk_parallel_for(job->cpu, t.blocks, 4 * block_floats(&t), convolve_blocks, &t);
    else
        convolve_blocks(&t, (pfk_range){0, t.blocks}, 0);
}

const pfk_conv_method pfk_conv_winograd = {packed_floats, pack, workspace_floats, run};
