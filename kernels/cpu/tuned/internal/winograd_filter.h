/* The packed form of a filter for Winograd's algorithm.
 *
 * A filter larger than 3x3 is cut into 3x3 pieces, each of which reads the input at its own offset. The input
 * channels of each piece are cut into slabs, and each slab holds its panels one after another. */
#ifndef PFK_WINOGRAD_FILTER_H
#define PFK_WINOGRAD_FILTER_H

#include "cpu/tuned/conv.h"
#include "cpu/tuned/internal/pack.h"

typedef struct {
    size_t pieces_across, pieces;
    size_t inputs, columns;         /* columns are padded as the panels are */
    size_t slab_depth, piece_slabs; /* the last slab of a piece may be shorter */
    /* Transformed filters take four times the memory, so only small ones are kept. The others are
     * transformed as they are needed, which takes little longer than fetching them would. */
    bool keeps_points;
    size_t points_offset, bias_offset, floats; /* the taps come first */
} pfk_winograd_filter;

typedef struct {
    size_t down, across; /* the piece's first tap */
    pfk_range inputs;
    size_t rows, rows_before; /* rounded up to pairs */
} pfk_winograd_slab;

pfk_winograd_filter pfk_winograd_filter_of(const pfk_isa *isa, const pfk_conv *conv);

pfk_winograd_slab pfk_winograd_slab_at(const pfk_winograd_filter *filter, size_t index);

/* Where a slab's panel lies, in units of its 9 taps. A slab's points are whole matrices, one after another.
 */
static inline size_t pfk_winograd_offset(const pfk_winograd_filter *filter, const pfk_winograd_slab *slab,
                                         pfk_panel panel)
{
    return slab->rows_before * filter->columns + slab->rows * panel.first;
}

/* Where a panel's first weight for a tap and an input channel lies. In a paired panel the others are 2 apart.
 */
size_t pfk_winograd_row(const pfk_winograd_filter *filter, const pfk_conv *conv, pfk_panel panel, size_t tap,
                        size_t input);

void pfk_winograd_pack(const pfk_cpu *cpu, const pfk_conv *conv, const pfk_weights *weights, float *packed);

#endif
