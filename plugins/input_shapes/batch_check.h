/* Checks a graph whose fixed batch size has been rewritten. */
#ifndef INPUT_SHAPES_BATCH_CHECK_H
#define INPUT_SHAPES_BATCH_CHECK_H

#include <pf_inputs.h>

/* Fails unless `rewritten`, which the pass `rebatch` made of `original`, gives each item of a batch the
 * results that `original` gives it. Only the batch may be dynamic in the inputs of `rewritten`. */
pf_batch_check check_each_item(pf_ctx *cx, pf_graph original, pf_graph rewritten, int64_t old_batch);

#endif
