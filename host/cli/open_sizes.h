/* Says which sizes of the current graph stay open, and why. */
#ifndef HOST_OPEN_SIZES_H
#define HOST_OPEN_SIZES_H

#include "cli/cli.h"

/* Prints on stderr each value at which an open size first arises, and the outputs that it leaves open. */
void report_open_sizes(pf_ctx *cx);
/* The same as an array of {"name", "dtype", "shape", "op", "cause", "outputs"}. The cause is "input", "data",
 * "loop", "branch", "array" or "opaque". */
json_t *json_of_open_sizes(pf_ctx *cx);

#endif
