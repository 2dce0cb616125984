/* Makes two paired graphs run a block that their inputs would pass by. */
#ifndef HOST_FORCE_H
#define HOST_FORCE_H

#include "compare/pairing.h"

/* Edits copies of the two so that they enter a block of the second. False if the first has nothing like it.
 */
bool force_both_into(pf_ctx *cx, const pairing *paired, pf_graph first, pf_graph second, uint32_t block);
/* The same for a block of the first graph, which the second may lack. */
bool force_first_into(pf_ctx *cx, const pairing *paired, pf_graph first, pf_graph second, uint32_t block);

#endif
