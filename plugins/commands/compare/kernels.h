/* Chooses which ops of a graph that runs as stored use their reference kernels, and not their tuned ones. */
#ifndef COMPARE_KERNELS_H
#define COMPARE_KERNELS_H

#include "lockstep.h"

/* The first choice: reference kernels wherever a tuned kernel may share code with a pass under test. A fault
 * in shared code would affect both graphs alike, and so go unseen. */
void choose_kernels(pf_ctx *cx, lockstep *runs);

/* Switches an op to its reference kernel. Unless `boundary` is NULL, so too all ops that it depends on, back
 * to the values that `boundary` marks. Returns whether any of them was on a tuned kernel. */
bool switch_to_reference(pf_ctx *cx, runner *run, pf_op op, const bool *boundary);

#endif
