/* A parsed einsum equation, for shape inference and lowerings. */
#ifndef PF_KIT_EINSUM_H
#define PF_KIT_EINSUM_H

#include <pf.h>

enum { EINSUM_LABELS = 2 * PF_MAX_RANK };

/* Each letter, and each axis under an ellipsis, is a label. They are numbered as they first appear. */
typedef struct {
    int rank, labels[PF_MAX_RANK];
} einsum_term;

typedef struct {
    einsum_term operands[2], result; /* a missing second operand has rank 0 */
    int label_count;
    int64_t sizes[EINSUM_LABELS];
} einsum_equation;

/* False where an operand's rank is unknown, and on failure. */
bool read_equation(pf_ctx *cx, pf_op op, einsum_equation *equation);

#endif
