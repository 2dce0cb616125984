/* The reports that `opt` prints besides each pass's changes. The caller frees the JSON. */
#ifndef OPT_OPT_H
#define OPT_OPT_H

#include <pf_pipeline.h>
#include <pf_report.h>

/* near_misses.c */
/* Appends what an observer's `near_miss` was told to an array. */
void log_near_miss(pf_ctx *cx, json_t *log, pf_op op, const char *reason);
/* A list of {"op", "result", "description", "reason"}, without erased ops and withdrawn reasons. */
json_t *json_of_near_misses(pf_ctx *cx, const json_t *log);
/* `list` is NULL for a pass that did not run. */
void print_near_misses(const char *pass, const json_t *list);

/* dynamic_dimensions.c */
/* Prints on stderr each value at which a dynamic dimension first arises, and the outputs that it reaches. */
void report_dynamic_dimensions(pf_ctx *cx);
/* The same as a list of {"name", "dtype", "shape", "op", "cause", "outputs"}. The cause is "input", "data",
 * "loop", "branch", "array" or "opaque". */
json_t *json_of_dynamic_dimensions(pf_ctx *cx);

#endif
