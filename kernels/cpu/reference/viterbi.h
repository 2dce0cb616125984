/* The best path of tags through a sequence of scores. */
#ifndef PFK_VITERBI_H
#define PFK_VITERBI_H

#include "common/view.h"

typedef struct {
    const double *moves;        /* [from][to] */
    const double *start, *stop; /* for each tag, or NULL */
} pfk_ref_transitions;

/* In doubles. */
int64_t pfk_ref_viterbi_scratch(int64_t steps, int64_t tags);
/* `emissions` is [steps][tags], with at least one of each. Returns the path's score. The lowest tag wins a
 * tie, and float32 sums are rounded as they go, since that makes ties. */
double pfk_ref_viterbi(pfk_ref_transitions transitions, pfk_view emissions, int64_t *path, void *scratch);

#endif
