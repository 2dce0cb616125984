/* Makes two paired graphs run a block that their inputs would pass by. */
#ifndef HOST_STEER_H
#define HOST_STEER_H

#include "compare/pairing.h"

/* Edits copies of the two so that they enter a block of the second. False if the first has nothing like it.
 */
bool steer_into(pf_ctx *cx, const pairing *paired, pf_graph first, pf_graph second, uint32_t block);

#endif
