/* The costly steps of non-maximum suppression and of roi_align. */
#ifndef PFK_BOXES_H
#define PFK_BOXES_H

#include "cpu/reference/box_math.h"
#include "cpu/reference/box_order.h"
#include "cpu/reference/box_pooling.h"
#include "cpu/tuned/cpu.h"

/* Gives exactly what pfk_box_table_clears does. */
pfk_box_table_test *pfk_box_table_test_of(const pfk_cpu *cpu);

/* Drops most of the candidates that are not among the `wanted` highest scores, so that fewer need sorting.
 * The rest keep their order, and their number is returned. No score may be NaN. */
int64_t pfk_drop_low_scores(pfk_candidate *list, int64_t count, int64_t wanted);

/* pfk_align_box may read this many floats beyond the image. */
enum { PFK_ALIGN_OVERREAD = 128 };

size_t pfk_align_workspace_size(const pfk_ref_box_pooling *pooling);
/* As pfk_ref_align_box, on one thread, for a channels-last image and the lists of pfk_ref_find_taps. */
void pfk_align_box(const pfk_cpu *cpu, const pfk_ref_box_pooling *pooling, const pfk_box_tap *lists,
                   const float *pixels, void *workspace, float *out);

#endif
