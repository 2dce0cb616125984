/* Makes a chain's output a band of rows at a time. Each layer computes just the rows that the next one lacks.
 *
 * Images that fit the cache anyway, or are too low to cut, go through one layer after another instead. */
#include "cpu/tuned/chain.h"

#include <string.h>

#include "cpu/tuned/internal/conv_method.h"
#include "cpu/tuned/internal/parallel.h"
#include "cpu/tuned/move.h"

enum { MOST_BAND_STEPS = 12, LEAST_STEPS_PER_WORKER = 8 };

/* The rows of each layer's input that a worker has. It keeps them from one task to the next. */
typedef struct {
    size_t image;
    pfk_range rows[PFK_LONGEST_CHAIN];
} held_rows;

/* Offsets are in floats, within a worker's memory or, without bands, within the workspace. */
typedef struct {
    const pfk_cpu *cpu;
    const pfk_chain *chain;
    size_t step,
        band; /* output rows: those that come from one row before enlarging, and those made at once */
    size_t inputs[PFK_LONGEST_CHAIN], scratch, floats;
    pfk_conv_buffers buffers;
} chain_plan;

/* Winograd's tiles do not suit bands. After enlarging, a window would want part of an enlarged row. */
bool pfk_chain_takes(const pfk_chain *chain, const pfk_conv *conv)
{
    if (chain->count == PFK_LONGEST_CHAIN)
        return false;
    if (conv->transposed)
        return pfk_conv_only_enlarges(conv);
    for (size_t i = 0; i < chain->count; i++)
        if (chain->layers[i].conv.transposed)
            return false;
    return !pfk_conv_suits_winograd(conv);
}

static const pfk_chain_layer *last_of(const pfk_chain *chain)
{
    return &chain->layers[chain->count - 1];
}

static size_t in_row_floats(const pfk_chain_layer *layer)
{
    return layer->extent.in_width * layer->conv.inputs;
}

/* The input rows that some output rows' windows span, with the padding. */
static size_t rows_spanned(const pfk_conv *conv, size_t rows)
{
    pfk_window down = conv->vertical;
    return conv->transposed ? rows / down.stride
                            : (rows - 1) * down.stride + (down.size - 1) * down.dilation + 1;
}

static pfk_range rows_read(const pfk_chain_layer *layer, pfk_range rows)
{
    size_t stride = layer->conv.vertical.stride, pad = layer->extent.pad_top;
    size_t start = layer->conv.transposed ? rows.begin / stride : rows.begin * stride;
    size_t end = pfk_length(rows) ? start + rows_spanned(&layer->conv, pfk_length(rows)) : start;
    return pfk_clip((pfk_range){pfk_excess(start, pad), pfk_excess(end, pad)},
                    (pfk_range){0, layer->extent.in_height});
}

static size_t reserve(chain_plan *plan, size_t floats)
{
    size_t offset = plan->floats;
    plan->floats += pfk_round_up(floats, PFK_LINE_FLOATS);
    return offset;
}

static void lay_out_band(chain_plan *plan, size_t band)
{
    const pfk_chain *chain = plan->chain;
    pfk_cpu alone = {plan->cpu->isa, {.workers = 1}, plan->cpu->cache_size};
    size_t scratch = 0, rows = plan->band = band;
    plan->floats = 0;
    reserve(plan, pfk_ceil_div(sizeof(held_rows), sizeof(float)));
    for (size_t i = chain->count; i--;) {
        const pfk_chain_layer *layer = &chain->layers[i];
        pfk_extent most = layer->extent;
        most.batch = 1;
        most.pad_top += !layer->conv.transposed; /* a band over padding is gathered, even if pointwise */
        most.out_height = rows;
        most.in_height = rows = pfk_min(rows_spanned(&layer->conv, rows), layer->extent.in_height);
        scratch = pfk_max(scratch, pfk_conv_workspace_size(&alone, &layer->conv, &most));
        plan->inputs[i] = reserve(plan, i > 0 || chain->planar ? rows * in_row_floats(layer) : 0);
    }
    plan->scratch = reserve(plan, scratch / sizeof(float));
}

static size_t inner_floats(const pfk_chain *chain, size_t index)
{
    const pfk_chain_layer *layer = &chain->layers[index];
    return index > 0 || chain->planar ? layer->extent.batch * layer->extent.in_height * in_row_floats(layer)
                                      : 0;
}

/* The images alternate between two buffers. */
static void lay_out_unbanded(chain_plan *plan)
{
    const pfk_chain *chain = plan->chain;
    size_t scratch = 0, places[2] = {0, 0};
    for (size_t i = 0; i < chain->count; i++) {
        scratch = pfk_max(
            scratch, pfk_conv_workspace_size(plan->cpu, &chain->layers[i].conv, &chain->layers[i].extent));
        places[i % 2] = pfk_max(places[i % 2], inner_floats(chain, i));
    }
    for (size_t i = 0; i < chain->count; i++)
        plan->inputs[i] = i < 2 ? reserve(plan, places[i]) : plan->inputs[i - 2];
    plan->scratch = reserve(plan, scratch / sizeof(float));
}

static chain_plan plan_chain(const pfk_cpu *cpu, const pfk_chain *chain)
{
    chain_plan plan = {cpu, chain, .step = 1};
    size_t largest = 0, budget = cpu->cache_size * 5 / 8 / sizeof(float), workers = cpu->threads.workers;
    for (size_t i = 0; i < chain->count; i++) {
        largest = pfk_max(largest, inner_floats(chain, i));
        plan.step *= chain->layers[i].conv.transposed ? chain->layers[i].conv.vertical.stride : 1;
    }
    const pfk_extent *out = &last_of(chain)->extent;
    if (largest <= budget || out->batch * out->out_height / plan.step < LEAST_STEPS_PER_WORKER * workers) {
        lay_out_unbanded(&plan);
        return plan;
    }
    size_t steps = MOST_BAND_STEPS, multiple = cpu->isa->depthwise_rows;
    for (lay_out_band(&plan, steps * plan.step); steps > 1 && plan.floats > budget;
         lay_out_band(&plan, steps * plan.step))
        steps -= steps > multiple ? multiple : 1;
    return plan;
}

size_t pfk_chain_workspace_size(const pfk_cpu *cpu, const pfk_chain *chain)
{
    chain_plan plan = plan_chain(cpu, chain);
    return (plan.band ? cpu->threads.workers : 1) * plan.floats * sizeof(float);
}

static void run_unbanded(const chain_plan *plan)
{
    const pfk_chain *chain = plan->chain;
    float *memory = plan->buffers.workspace;
    const float *input = plan->buffers.input;
    if (chain->planar) {
        const pfk_extent *e = &chain->layers[0].extent;
        size_t shape[] = {e->batch, chain->layers[0].conv.inputs, e->in_height * e->in_width};
        pfk_permute(plan->cpu, 3, shape, (size_t[]){0, 2, 1}, input, memory + plan->inputs[0]);
        input = memory + plan->inputs[0];
    }
    for (size_t i = 0; i < chain->count; i++) {
        const pfk_chain_layer *layer = &chain->layers[i];
        bool last = i + 1 == chain->count;
        float *output = last ? plan->buffers.output : memory + plan->inputs[i + 1];
        pfk_conv_run(plan->cpu, &layer->conv, &layer->extent,
                     &(pfk_conv_buffers){input, layer->packed, last ? plan->buffers.residual : NULL, output,
                                         memory + plan->scratch});
        input = output;
    }
}

/* Moves the rows that are still wanted to the start of their buffer, and gives those that are missing. */
static pfk_range keep_rows(float *buffer, size_t row_floats, pfk_range *held, pfk_range wanted)
{
    size_t kept = wanted.begin < held->begin ? 0 : pfk_length(pfk_clip(*held, wanted));
    if (kept)
        memmove(buffer, buffer + (wanted.begin - held->begin) * row_floats,
                kept * row_floats * sizeof(float));
    *held = wanted;
    return (pfk_range){wanted.begin + kept, wanted.end};
}

static void convolve_rows(const chain_plan *plan, const pfk_chain_layer *layer, pfk_range rows,
                          pfk_conv_buffers buffers)
{
    pfk_cpu alone = {plan->cpu->isa, {.workers = 1}, plan->cpu->cache_size};
    pfk_extent part = layer->extent;
    part.batch = 1;
    part.in_height = pfk_length(rows_read(layer, rows));
    part.out_height = pfk_length(rows);
    part.pad_top = pfk_excess(part.pad_top, rows.begin * layer->conv.vertical.stride);
    pfk_conv_run(&alone, &layer->conv, &part, &buffers);
}

static void make_band(const chain_plan *plan, float *memory, held_rows *held, pfk_range band)
{
    const pfk_chain *chain = plan->chain;
    pfk_range missing[PFK_LONGEST_CHAIN + 1];
    float *gaps[PFK_LONGEST_CHAIN + 1]; /* where they go */
    const pfk_chain_layer *first = chain->layers, *last = last_of(chain);
    size_t corner =
        (held->image * last->extent.out_height + band.begin) * last->extent.out_width * last->conv.outputs;
    missing[chain->count] = band;
    gaps[chain->count] = plan->buffers.output + corner;
    for (size_t i = chain->count; i--;) {
        size_t row_floats = in_row_floats(&chain->layers[i]);
        missing[i] = rows_read(&chain->layers[i], missing[i + 1]);
        if (i > 0 || chain->planar)
            missing[i] = keep_rows(memory + plan->inputs[i], row_floats, &held->rows[i], missing[i]);
        gaps[i] = memory + plan->inputs[i] +
                  (i > 0 || chain->planar ? missing[i].begin - held->rows[i].begin : 0) * row_floats;
    }

    size_t width = first->extent.in_width, pixels = first->extent.in_height * width,
           channels = first->conv.inputs;
    const float *image = plan->buffers.input + held->image * pixels * channels;
    if (chain->planar)
        plan->cpu->isa->transpose(channels, pfk_length(missing[0]) * width, image + missing[0].begin * width,
                                  pixels, gaps[0], channels);
    for (size_t i = 0; i < chain->count; i++) {
        pfk_conv_buffers buffers = {memory + plan->inputs[i], chain->layers[i].packed, NULL, gaps[i + 1],
                                    memory + plan->scratch};
        if (i == 0 && !chain->planar)
            buffers.input = image + missing[0].begin * width * channels;
        if (i + 1 == chain->count && plan->buffers.residual)
            buffers.residual = plan->buffers.residual + corner;
        convolve_rows(plan, &chain->layers[i], missing[i + 1], buffers);
    }
}

static float *memory_of(const chain_plan *plan, unsigned worker)
{
    return (float *)plan->buffers.workspace + worker * plan->floats;
}

static void make_bands(const void *arg, pfk_range bands, unsigned worker)
{
    const chain_plan *plan = arg;
    size_t height = last_of(plan->chain)->extent.out_height, per_image = pfk_ceil_div(height, plan->band);
    float *memory = memory_of(plan, worker);
    held_rows held;
    memcpy(&held, memory, sizeof held);
    for (size_t i = bands.begin; i < bands.end; i++) {
        if (held.image != i / per_image)
            held = (held_rows){i / per_image};
        make_band(plan, memory, &held, pfk_block(height, plan->band, i % per_image));
    }
    memcpy(memory, &held, sizeof held);
}

void pfk_chain_run(const pfk_cpu *cpu, const pfk_chain *chain, const pfk_conv_buffers *buffers)
{
    chain_plan plan = plan_chain(cpu, chain);
    plan.buffers = *buffers;
    if (!plan.band) {
        run_unbanded(&plan);
        return;
    }
    for (unsigned worker = 0; worker < cpu->threads.workers; worker++)
        memset(memory_of(&plan, worker), 0, sizeof(held_rows));
    const pfk_extent *out = &last_of(chain)->extent;
    pfk_parallel_for(cpu, out->batch * pfk_ceil_div(out->out_height, plan.band), 4 * plan.floats, make_bands,
                     &plan);
}
