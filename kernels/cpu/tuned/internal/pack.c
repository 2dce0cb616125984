/* Rearranges a matrix into panels. */
#include "cpu/tuned/internal/pack.h"

#include <stdint.h>
#include <string.h>

#include "cpu/tuned/internal/parallel.h"

typedef struct {
    const pfk_isa *isa;
    const pfk_weights *weights;
    float *packed;
} packing;

/* Goes by a cache line of depth at a time, so that both the source and the panel stay in the cache. */
static void gather_rows(const pfk_weights *w, pfk_panel panel, const char *values, float *rows)
{
    for (size_t first = 0; first < w->depth; first += PFK_LINE_FLOATS) {
        size_t last = pfk_min(first + PFK_LINE_FLOATS, w->depth);
        for (size_t tap = 0; tap < w->taps; tap++)
            for (size_t j = 0; j < panel.columns; j++)
                for (size_t k = first; k < last; k++)
                    memcpy(&rows[(tap * w->depth + k) * panel.width + j],
                           values + (tap + k * w->depth_stride + j * w->column_stride) * sizeof(float),
                           sizeof(float));
    }
}

static void copy_rows(const pfk_weights *w, pfk_panel panel, const char *values, float *rows)
{
    for (size_t k = 0; k < w->depth; k++)
        memcpy(rows + k * panel.width, values + k * w->depth_stride * sizeof(float),
               panel.columns * sizeof(float));
}

void pfk_pack_panel(const pfk_isa *isa, const pfk_weights *weights, size_t index, float *packed)
{
    size_t depth = weights->taps * weights->depth;
    pfk_panel panel = pfk_panel_at(isa, weights->columns, index);
    float *bias = packed + pfk_panel_offset(panel, depth), *rows = bias + panel.width;

    memset(bias, 0, (panel.columns < panel.width ? depth + 1 : 1) * panel.width * sizeof(float));
    if (weights->bias)
        memcpy(bias, weights->bias + panel.first, panel.columns * sizeof(float));
    if (depth == 0)
        return;

    const void *values = (const char *)weights->values + panel.first * weights->column_stride * sizeof(float);
    bool aligned = (uintptr_t)values % _Alignof(float) == 0;
    if (weights->taps == 1 && weights->column_stride == 1)
        copy_rows(weights, panel, values, rows);
    else if (weights->taps == 1 && weights->depth_stride == 1 && aligned)
        isa->transpose(panel.columns, depth, values, weights->column_stride, rows, panel.width);
    else
        gather_rows(weights, panel, values, rows);
}

static void pack_panels(const void *arg, pfk_range panels, unsigned worker)
{
    const packing *job = arg;
    (void)worker;
    for (size_t i = panels.begin; i < panels.end; i++)
        pfk_pack_panel(job->isa, job->weights, i, job->packed);
}

void pfk_pack(const pfk_cpu *cpu, const pfk_weights *weights, float *packed)
{
    const pfk_isa *isa = cpu->isa;
    packing job = {isa, weights, packed};
    size_t panel_cost = 2 * weights->taps * weights->depth * isa->lanes * isa->panel_vectors;
    pfk_parallel_for(cpu, pfk_panel_count(isa, weights->columns), panel_cost, pack_panels, &job);
}
