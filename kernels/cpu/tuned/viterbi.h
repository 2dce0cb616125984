/* The best path of tags through a sequence of float32 scores, exactly as pfk_ref_viterbi finds it. */
#ifndef PFK_TUNED_VITERBI_H
#define PFK_TUNED_VITERBI_H

#include "cpu/tuned/cpu.h"

#include <stdint.h>

typedef struct {
    size_t tags;               /* at least 1, and few enough to be exact as floats */
    const float *moves;        /* [from][to] */
    const float *start, *stop; /* for each tag, or NULL */
} pfk_transitions;

size_t pfk_viterbi_workspace_size(size_t steps, size_t tags);
/* `emissions` is [steps][tags], with at least one step. Returns the path's score. */
float pfk_viterbi(const pfk_cpu *cpu, const pfk_transitions *transitions, size_t steps,
                  const float *emissions, int64_t *path, void *workspace);

#endif
