/* Tensors as rows, and rows as sequences. */
#ifndef PF_KIT_SEQUENCE_ROWS_H
#define PF_KIT_SEQUENCE_ROWS_H

#include "kit/lowering/reference.h"
#include "kit/ops/sequences.h"

/* Views a tensor as [rows][other axes]. An omitted operand has no data. */
pfk_view as_rows(const pf_tensor *tensor);
/* Takes one position along an axis, and drops the axis. */
pfk_view view_at(pfk_view view, int axis, int64_t position);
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

/* Returns scratch memory for the offsets of the given number of sequences. */
int64_t *new_offsets(pf_ctx *cx, int64_t count);
/* Of result 0. */
pf_status set_sequence_starts(pf_ctx *cx, pf_call *call, const int64_t *starts, int64_t count);
/* Fails unless two operands have as many sequences. */
void check_same_count(pf_ctx *cx, int64_t a, int64_t b);

#endif
