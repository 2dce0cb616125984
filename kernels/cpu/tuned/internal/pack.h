/* The packed form of a product's right-hand matrix.
 *
 * Its columns are padded with zeros to whole vectors and cut into panels as wide as a register tile. A panel
 * holds its biases and then its rows, so that the inner loop reads memory in order. */
#ifndef PFK_PACK_H
#define PFK_PACK_H

#include "cpu/tuned/internal/isa.h"

/* A matrix of taps * depth rows, whose row (tap, k) has column j at
 * values[tap + k * depth_stride + j * column_stride]. A plain matrix has one tap. */
typedef struct {
    const void *values; /* floats, at any alignment */
    const float *bias;  /* or NULL */
    size_t taps, depth, columns;
    size_t depth_stride, column_stride;
} pfk_weights;

typedef struct {
    size_t first, columns; /* the matrix columns it holds */
    size_t width;          /* floats in one of its rows */
} pfk_panel;

static inline size_t pfk_packed_floats(const pfk_isa *isa, size_t depth, size_t columns)
{
    return (depth + 1) * pfk_round_up(columns, isa->lanes);
}

static inline size_t pfk_panel_count(const pfk_isa *isa, size_t columns)
{
    return pfk_ceil_div(columns, isa->lanes * isa->panel_vectors);
}

/* Panels are nearly equal, since a narrow last one would leave most of the registers idle. */
static inline pfk_panel pfk_panel_at(const pfk_isa *isa, size_t columns, size_t index)
{
    pfk_range vectors = pfk_share(pfk_ceil_div(columns, isa->lanes), pfk_panel_count(isa, columns), index);
    size_t first = vectors.begin * isa->lanes, width = pfk_length(vectors) * isa->lanes;
    return (pfk_panel){first, pfk_min(width, columns - first), width};
}

/* Where a panel's biases lie in the packed matrix. */
static inline size_t pfk_panel_offset(pfk_panel panel, size_t depth)
{
    return panel.first * (depth + 1);
}

void pfk_pack_panel(const pfk_isa *isa, const pfk_weights *weights, size_t index, float *packed);

void pfk_pack(const pfk_cpu *cpu, const pfk_weights *weights, float *packed);

#endif
