/* Both passes need exact sizes on every input, and leave other sizes there. declare.c runs them. */
#ifndef INPUT_SHAPES_PASSES_H
#define INPUT_SHAPES_PASSES_H

#include <pf.h>

/* Takes the ints "batch" = [axis, size] on each input that holds the batch. Leaves the ints "items" = [axis,
 * n] on each value that holds it: an item is n adjacent slices along that axis, and n is 0 where data
 * decides. */
pf_status rebatch(pf_ctx *cx, pf_op root);

/* Takes the ints "new_sizes" on each input that changes. */
pf_status check_new_sizes(pf_ctx *cx, pf_op root);

#endif
