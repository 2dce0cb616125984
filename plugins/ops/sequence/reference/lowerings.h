/* The groups of the family's reference lowerings, and the views of tensors that they share. */
#ifndef CPU_SEQUENCE_LOWERINGS_H
#define CPU_SEQUENCE_LOWERINGS_H

#include "kit/lowering/reference.h"
#include "kit/ops/sequences.h"

void add_recurrent_lowerings(pf_ctx *cx);
void add_arranging_lowerings(pf_ctx *cx);
void add_layer_lowerings(pf_ctx *cx);
void add_decoder_lowerings(pf_ctx *cx);
void add_beam_search_lowering(pf_ctx *cx);

/* rows.c */

/* Views a tensor as [rows][other axes]. An omitted operand has no data. */
pfk_view as_rows(const pf_tensor *tensor);
/* Takes one position along an axis, and drops the axis. */
pfk_view slice_at(pfk_view view, int axis, int64_t position);
/* Copies a view to *scratch as dense doubles, and advances *scratch. Returns NULL for a view without data. */
const double *take_doubles(double **scratch, pfk_view view);
/* Sets the size of result 0, whose only dynamic dimension is its number of rows. */
pf_status size_rows(pf_ctx *cx, pf_call *call, int64_t rows);

/* An operand's rows, cut at its offsets. */
typedef struct {
    pfk_view rows;
    const int64_t *starts;
    int64_t count;
} sequences;

/* Fails, and gives no sequences, if the operand has no offsets. */
sequences sequences_of(pf_ctx *cx, const pf_call *call, size_t operand);
int64_t length_at(const sequences *all, int64_t i);
/* Returns the part of `rows` that corresponds to sequence i. */
pfk_view rows_at(const sequences *all, int64_t i, pfk_view rows);

#endif
