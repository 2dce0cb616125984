/* The groups of the family's reference lowerings. */
#ifndef CPU_DETECTION_LOWERINGS_H
#define CPU_DETECTION_LOWERINGS_H

#include "kit/lowering/box_batches.h"

void add_box_lowerings(pf_ctx *cx);
void add_proposal_lowerings(pf_ctx *cx);
void add_pooling_lowerings(pf_ctx *cx);
void add_warp_lowerings(pf_ctx *cx);

#define FLOAT32(name) REFERENCE(name), .accept = accept_float32

#endif
