/* Convolutions by Winograd's F(4x4, 3x3), which needs a quarter of the multiplications.
 *
 * A block of tiles is transformed a slab of channels at a time, and multiplied by one matrix for each of the
 * 36 points. The sums are transformed back while they are still in the cache. Each task takes some tiles and
 * some panels from start to finish, so threads never wait for each other. */
#include "cpu/tuned/internal/conv_method.h"
#include "cpu/tuned/internal/parallel.h"
#include "cpu/tuned/internal/winograd_filter.h"

enum {
    IN = PFK_WINOGRAD_IN,
    OUT = PFK_WINOGRAD_OUT,
    POINTS = PFK_WINOGRAD_POINTS,
    GROUP = PFK_WINOGRAD_GROUP,
    TAPS = PFK_WINOGRAD_TAPS
};

enum { LEAST_CHANNELS = 16 }; /* with fewer, transforms cost more than they save */

enum { BLOCK_TILES = 24, FEW_BLOCKS = 4 };

typedef struct {
    const pfk_conv_job *job;
    pfk_winograd_filter filter;
    size_t across, down, tiles, panels;
    size_t blocks, tile_multiple, panel_parts;
    size_t in_width, out_width;                  /* floats for a tile at one point */
    size_t in_stride, out_stride, filter_stride; /* from one point to the next */
    bool in_place; /* each point's sums overwrite the inputs of the point before */
} tiling;

typedef struct {
    const tiling *tiling;
    pfk_range tiles, panels, outputs;
    float *in_points, *out_points, *filter_points;
} tile_block;

/* Where a tile is, counted in tiles. */
typedef struct {
    size_t image, y, x;
} place;

static bool is_plain(pfk_window window)
{
    return window.size >= 3 && window.stride == 1 && window.dilation == 1;
}

bool pfk_conv_suits_winograd(const pfk_conv *conv)
{
    return conv->groups == 1 && is_plain(conv->vertical) && is_plain(conv->horizontal) &&
           conv->inputs >= LEAST_CHANNELS;
}

static size_t packed_floats(const pfk_isa *isa, const pfk_conv *conv)
{
    return pfk_winograd_filter_of(isa, conv).floats;
}

/* An odd number of cache lines, so that a tile's 36 points fall into different cache sets. */
static size_t point_stride(size_t floats)
{
    return (pfk_ceil_div(floats, PFK_LINE_FLOATS) | 1) * PFK_LINE_FLOATS;
}

/* A block should stay in the cache, beside the filter. But one that has to pay for the filter's transform is
 * better larger. */
static size_t wanted_tiles(const tiling *t)
{
    size_t cache = t->job->cpu->cache_size / (POINTS * sizeof(float)), both = t->in_width + t->out_width;
    if (!t->filter.keeps_points)
        return pfk_min(pfk_max(2 * cache / both, 2 * BLOCK_TILES), 5 * BLOCK_TILES);
    size_t tiles = 3 * cache / 8 / (t->in_place ? pfk_max(t->in_width, t->out_width) : both);
    return pfk_min(pfk_max(tiles, BLOCK_TILES / 2), 2 * BLOCK_TILES);
}

/* In the units of parallel.h. */
static size_t cost_of(const tiling *t)
{
    return t->tiles * POINTS * (t->filter.points_offset / TAPS) / PFK_FMAS_PER_COST;
}

static tiling plan_tiles(const pfk_conv_job *job)
{
    const pfk_isa *isa = job->cpu->isa;
    tiling t = {.job = job,
                .filter = pfk_winograd_filter_of(isa, job->conv),
                .across = pfk_ceil_div(job->extent->out_width, OUT),
                .down = pfk_ceil_div(job->extent->out_height, OUT),
                .panels = pfk_panel_count(isa, job->conv->outputs)};
    t.tiles = job->extent->batch * t.down * t.across;
    t.in_width = pfk_min(t.filter.slab_depth, pfk_round_up(job->conv->inputs, isa->lanes));
    t.out_width = pfk_round_up(job->conv->outputs, isa->lanes);
    t.in_place = t.filter.keeps_points && t.filter.pieces * t.filter.piece_slabs == 1;
    pfk_panel first = pfk_panel_at(isa, job->conv->outputs, 0);
    t.tile_multiple = pfk_min(isa->tile_sums * isa->lanes / pfk_step_floats(first), PFK_TILE_MOST_ROWS);

    /* Cutting the tiles repeats the work on the filter, and cutting the panels that on the input. */
    size_t parts = pfk_min(pfk_task_count(job->cpu, cost_of(&t)), job->cpu->threads.workers);
    t.blocks = pfk_ceil_div(t.tiles, wanted_tiles(&t));
    t.panel_parts =
        t.blocks < parts && 4 * t.tiles < job->conv->outputs ? pfk_min(parts / t.blocks, t.panels) : 1;
    size_t groups = pfk_ceil_div(t.tiles, t.tile_multiple);
    t.blocks = pfk_min(pfk_round_up(t.blocks, pfk_max(parts / t.panel_parts, 1)), groups);

    size_t most_tiles = pfk_min(pfk_ceil_div(groups, t.blocks) * t.tile_multiple, t.tiles);
    t.in_stride = point_stride(most_tiles * t.in_width);
    t.out_stride = point_stride(most_tiles * t.out_width);
    if (t.in_place)
        t.in_stride = t.out_stride = pfk_max(t.in_stride, t.out_stride);
    t.filter_stride =
        t.filter.keeps_points ? 0 : point_stride(t.filter.slab_depth * isa->lanes * isa->panel_vectors);
    return t;
}

static size_t in_offset(const tiling *t)
{
    return (t->in_place ? 1 : POINTS) * t->out_stride;
}

static size_t scratch_floats(const tiling *t)
{
    return in_offset(t) + POINTS * t->in_stride + GROUP * t->filter_stride;
}

static size_t workspace_floats(const pfk_conv_job *job)
{
    tiling t = plan_tiles(job);
    return job->cpu->threads.workers * scratch_floats(&t);
}

static place place_of(const tiling *t, size_t tile)
{
    return (place){tile / t->across / t->down, tile / t->across % t->down, tile % t->across};
}

/* The part of a tile's six positions that lies in the image, where the first is `start - pad`. */
static pfk_range inside(size_t start, size_t pad, size_t size)
{
    return pfk_clip((pfk_range){pfk_excess(pad, start), pfk_excess(pad + size, start)}, (pfk_range){0, IN});
}

static void transform_inputs(const tile_block *block, const pfk_winograd_slab *slab)
{
    const tiling *t = block->tiling;
    const pfk_extent *e = t->job->extent;
    size_t channels = t->job->conv->inputs;
    pfk_winograd_tiles run = {.channels = pfk_length(slab->inputs),
                              .row_stride = e->in_width * channels,
                              .pixel_stride = channels,
                              .point_stride = t->in_stride,
                              .tile_stride = t->in_width};
    for (size_t tile = block->tiles.begin; tile < block->tiles.end; tile += run.count) {
        place at = place_of(t, tile);
        size_t top = at.y * OUT + slab->down, left = at.x * OUT + slab->across;
        run.rows = inside(top, e->pad_top, e->in_height);
        run.columns = inside(left, e->pad_left, e->in_width);
        run.count = 1;
        if (pfk_length(run.columns) == IN)
            run.count = pfk_min((e->pad_left + e->in_width - left - IN) / OUT + 1,
                                pfk_min(t->across - at.x, block->tiles.end - tile));
        const float *pixels = t->job->buffers.input;
        if (pfk_length(run.rows) > 0 && pfk_length(run.columns) > 0)
            pixels += (at.image * e->in_height + top + run.rows.begin - e->pad_top) * run.row_stride +
                      (left + run.columns.begin - e->pad_left) * channels + slab->inputs.begin;
        else
            run.count = 1;
        t->job->cpu->isa->winograd_input(&run, pixels,
                                         block->in_points + (tile - block->tiles.begin) * t->in_width);
    }
}

/* Adds one tap's products to a tile's sums. */
static void add_tap(const tiling *t, place at, size_t tap, pfk_panel panel, pfk_range channels, float *sums)
{
    const pfk_conv_job *job = t->job;
    const pfk_extent *e = job->extent;
    size_t top = at.y * OUT + tap / job->conv->horizontal.size,
           left = at.x * OUT + tap % job->conv->horizontal.size;
    pfk_range rows = pfk_clip(inside(top, e->pad_top, e->in_height), (pfk_range){0, OUT});
    pfk_range columns = pfk_clip(inside(left, e->pad_left, e->in_width), (pfk_range){0, OUT});
    for (size_t input = 0; input < job->conv->inputs; input++) {
        const float *weights = job->buffers.packed +
                               pfk_winograd_row(&t->filter, job->conv, panel, tap, input) +
                               ((channels.begin - panel.first) << panel.paired);
        for (size_t y = rows.begin; y < rows.end; y++)
            for (size_t x = columns.begin; x < columns.end; x++) {
                size_t pixel =
                    (at.image * e->in_height + top + y - e->pad_top) * e->in_width + left + x - e->pad_left;
                float value = job->buffers.input[pixel * job->conv->inputs + input];
                float *sum = sums + (y * OUT + x) * job->cpu->isa->lanes;
                for (size_t i = 0; i < pfk_length(channels); i++)
                    sum[i] += value * weights[i << panel.paired];
            }
    }
}

static void sum_directly(const void *arg, size_t tile, pfk_range channels, float *sums)
{
    const tiling *t = arg;
    const pfk_isa *isa = t->job->cpu->isa;
    pfk_panel panel = {0};
    for (size_t i = 0; panel.first + panel.columns <= channels.begin; i++)
        panel = pfk_panel_at(isa, t->job->conv->outputs, i);
    memset(sums, 0, isa->lanes * OUT * OUT * sizeof *sums);
    for (size_t tap = 0; tap < pfk_conv_taps(t->job->conv); tap++)
        add_tap(t, place_of(t, tile), tap, panel, channels, sums);
}

static void transform_outputs(const tile_block *block)
{
    const tiling *t = block->tiling;
    const pfk_conv_job *job = t->job;
    const pfk_extent *e = job->extent;
    size_t channels = job->conv->outputs, first = block->outputs.begin;
    pfk_winograd_tiles run = {.channels = pfk_length(block->outputs),
                              .row_stride = e->out_width * channels,
                              .pixel_stride = channels,
                              .point_stride = t->out_stride,
                              .tile_stride = t->out_width};
    for (size_t tile = block->tiles.begin; tile < block->tiles.end; tile += run.count) {
        place at = place_of(t, tile);
        size_t top = at.y * OUT, left = at.x * OUT;
        run.rows.end = pfk_min(OUT, e->out_height - top);
        run.columns.end = pfk_min(OUT, e->out_width - left);
        run.count = pfk_min(pfk_max((e->out_width - left) / OUT, 1), block->tiles.end - tile);
        size_t corner = (at.image * e->out_height + top) * run.row_stride + left * channels + first;
        job->cpu->isa->winograd_output(
            &run, block->out_points + (tile - block->tiles.begin) * t->out_width + first,
            job->buffers.packed + t->filter.bias_offset + first,
            job->buffers.residual ? job->buffers.residual + corner : NULL, &job->conv->epilogue,
            job->buffers.output + corner, &(pfk_winograd_fallback){sum_directly, t, tile, first});
    }
}

/* Rows of pixels under some tiles, which a block's GEMMs prefetch a share at a time. */
typedef struct {
    const float *image;
    size_t rows, row_floats, tile_floats;
    place at;
    size_t row, tiles_left, share_tiles;
} pixel_feed;

/* The next block's input, and then this block's output. */
static void plan_feeds(const tile_block *block, pixel_feed feeds[2])
{
    const tiling *t = block->tiling;
    const pfk_conv_job *job = t->job;
    const pfk_extent *e = job->extent;
    size_t in = job->conv->inputs, out = job->conv->outputs, tiles = pfk_length(block->tiles);
    size_t gemms = POINTS * pfk_length(block->panels);
    size_t out_shares = pfk_max(gemms * out / (IN * in + OUT * out), 1);
    size_t in_shares = pfk_max((gemms - OUT * out_shares) / IN, 1);
    place next = place_of(t, block->tiles.end), own = place_of(t, block->tiles.begin);
    size_t first = (next.image * e->in_height - e->pad_top) * e->in_width + IN - OUT - e->pad_left;
    feeds[0] = (pixel_feed){pfk_beyond(job->buffers.input, first * in),
                            IN,
                            e->in_width * in,
                            OUT * in,
                            next,
                            0,
                            tiles,
                            pfk_ceil_div(tiles, in_shares)};
    feeds[1] = (pixel_feed){job->buffers.output + own.image * e->out_height * e->out_width * out,
                            OUT,
                            e->out_width * out,
                            OUT * out,
                            own,
                            0,
                            tiles,
                            pfk_ceil_div(tiles, out_shares)};
}

static void set_prefetch(pixel_feed feeds[2], size_t across, pfk_microkernel_args *args)
{
    pixel_feed *feed = &feeds[feeds[0].tiles_left == 0];
    size_t tiles = pfk_min(feed->share_tiles, feed->tiles_left);
    args->upcoming = pfk_beyond(feed->image, (feed->at.y * OUT + feed->row) * feed->row_floats +
                                                 feed->at.x * feed->tile_floats);
    args->upcoming_floats = tiles * feed->tile_floats;
    if (++feed->row < feed->rows)
        return;
    feed->row = 0;
    feed->tiles_left -= tiles;
    for (feed->at.x += tiles; feed->at.x >= across; feed->at.x -= across)
        feed->at.y++;
}

static pfk_microkernel_args microkernel_args(const tile_block *block, const pfk_winograd_slab *slab)
{
    return (pfk_microkernel_args){.rows = pfk_length(block->tiles),
                                  .depth = pfk_length(slab->inputs),
                                  .a_stride = block->tiling->in_width,
                                  .c_stride = block->tiling->out_width,
                                  .fetches_c = !block->tiling->in_place,
                                  .accumulates = slab->rows_before > 0};
}

static void multiply_point(const tile_block *block, size_t point, pfk_panel panel, pfk_microkernel_args *args)
{
    const tiling *t = block->tiling;
    args->columns = panel.paired ? panel.width + t->job->cpu->isa->lanes / 2 : panel.width;
    args->paired = panel.paired;
    args->a = block->in_points + point * t->in_stride;
    args->c = block->out_points + point * t->out_stride + panel.first;
    t->job->cpu->isa->gemm_microkernel(args);
}

/* With many blocks the filter is soon in the cache and the image is not; with few it is the other way round.
 */
static void multiply_by_points(const tile_block *block, const pfk_winograd_slab *slab)
{
    const tiling *t = block->tiling;
    const float *points =
        t->job->buffers.packed + t->filter.points_offset + POINTS * slab->rows_before * t->filter.columns;
    bool feeds_pixels = t->blocks > FEW_BLOCKS && slab->rows_before == 0;
    pixel_feed feeds[2];
    plan_feeds(block, feeds);
    pfk_microkernel_args args = microkernel_args(block, slab);
    pfk_panel first = pfk_panel_at(t->job->cpu->isa, t->job->conv->outputs, block->panels.begin);
    for (size_t point = 0; point < POINTS; point++)
        for (size_t i = block->panels.begin; i < block->panels.end; i++) {
            pfk_panel panel =
                i == block->panels.begin ? first : pfk_panel_at(t->job->cpu->isa, t->job->conv->outputs, i);
            args.b = points + (point * t->filter.columns + panel.first) * slab->rows;
            args.upcoming_floats = slab->rows * panel.width;
            args.upcoming = args.b + args.upcoming_floats;
            if (feeds_pixels)
                set_prefetch(feeds, t->across, &args);
            multiply_point(block, point, panel, &args);
        }
}

static void multiply_by_taps(const tile_block *block, const pfk_winograd_slab *slab)
{
    const tiling *t = block->tiling;
    const pfk_isa *isa = t->job->cpu->isa;
    pfk_microkernel_args args = microkernel_args(block, slab);
    for (size_t i = block->panels.begin; i < block->panels.end; i++) {
        pfk_panel panel = pfk_panel_at(isa, t->job->conv->outputs, i);
        const float *taps = t->job->buffers.packed + TAPS * pfk_winograd_offset(&t->filter, slab, panel);
        size_t floats = TAPS * slab->rows * panel.width;
        args.upcoming_floats = floats / POINTS;
        for (size_t point = 0; point < POINTS; point++) {
            if (point % GROUP == 0)
                isa->winograd_filter(point / GROUP, slab->rows >> panel.paired, pfk_step_floats(panel), taps,
                                     block->filter_points, t->filter_stride);
            args.b = block->filter_points + point % GROUP * t->filter_stride;
            args.upcoming = pfk_beyond(taps, floats + point * args.upcoming_floats);
            multiply_point(block, point, panel, &args);
        }
    }
}

static void convolve_blocks(const void *arg, pfk_range tasks, unsigned worker)
{
    const tiling *t = arg;
    const pfk_isa *isa = t->job->cpu->isa;
    tile_block block = {t, .out_points = (float *)t->job->buffers.workspace + worker * scratch_floats(t)};
    block.in_points = block.out_points + in_offset(t);
    block.filter_points = block.in_points + POINTS * t->in_stride;
    for (size_t task = tasks.begin; task < tasks.end; task++) {
        pfk_range groups =
            pfk_share(pfk_ceil_div(t->tiles, t->tile_multiple), t->blocks, task / t->panel_parts);
        block.tiles =
            (pfk_range){groups.begin * t->tile_multiple, pfk_min(groups.end * t->tile_multiple, t->tiles)};
        block.panels = pfk_share(t->panels, t->panel_parts, task % t->panel_parts);
        pfk_panel last = pfk_panel_at(isa, t->job->conv->outputs, block.panels.end - 1);
        block.outputs = (pfk_range){pfk_panel_at(isa, t->job->conv->outputs, block.panels.begin).first,
                                    last.first + last.columns};
        for (size_t i = 0; i < t->filter.pieces * t->filter.piece_slabs; i++) {
            pfk_winograd_slab slab = pfk_winograd_slab_at(&t->filter, i);
            transform_inputs(&block, &slab);
            (t->filter.keeps_points ? multiply_by_points : multiply_by_taps)(&block, &slab);
        }
        transform_outputs(&block);
    }
}

static void run(const pfk_conv_job *job)
{
    tiling t = plan_tiles(job);
    size_t tasks = t.blocks * t.panel_parts;
    pfk_parallel_for(job->cpu, tasks, pfk_ceil_div(cost_of(&t), tasks), convolve_blocks, &t);
}

const pfk_conv_method pfk_conv_winograd = {packed_floats, pfk_winograd_pack, workspace_floats, run};
