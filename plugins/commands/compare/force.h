/* Edits copies of two paired graphs so that they run a block which their inputs would skip. */
#ifndef COMPARE_FORCE_H
#define COMPARE_FORCE_H

#include "pairing.h"

/* For a block of the candidate. Returns false if the reference has no matching branch or loop. */
bool force_candidate_block(pf_ctx *cx, const pairing *paired, pf_graph reference, pf_graph candidate,
                           uint32_t block);
/* For a block of the reference, which the candidate may lack. */
bool force_reference_block(pf_ctx *cx, const pairing *paired, pf_graph reference, pf_graph candidate,
                           uint32_t block);

#endif
