/* What `opt --why` prints. */
#ifndef HOST_WHY_H
#define HOST_WHY_H

#include "pipeline/pipeline.h"

/* A list of {"op", "result", "description", "reason"}, which the caller frees. */
json_t *json_of_near_misses(pf_ctx *cx, const pf_pass_report *report);
/* `list` is NULL for a pass that did not run. */
void print_near_misses(pf_ctx *cx, const char *pass, const json_t *list);

#endif
