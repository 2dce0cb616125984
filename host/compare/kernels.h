/* Chooses which ops of a graph that runs as stored use the reference kernels, and not the tuned ones. */
#ifndef HOST_COMPARE_KERNELS_H
#define HOST_COMPARE_KERNELS_H

#include "compare/lockstep.h"

/* Gives the lanes their first choice: reference kernels wherever a tuned one may share code with a pass that
 * made either graph. */
void choose_kernels(pf_ctx *cx, lockstep *runs);

/* Moves an op to its reference kernel. With `boundary`, which is by value, so too all that the op depends on
 * short of the values marked there. Returns whether any op moved. */
bool use_reference(pf_ctx *cx, lane *in, uint32_t op, const bool *boundary);

#endif
