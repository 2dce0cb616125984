/* Targets: files that say what a reader of models takes. The pass fit_target rewrites a graph for one. */
#ifndef HOST_TARGET_H
#define HOST_TARGET_H

#include "pipeline/pipeline.h"

/* Appends the step that fits the current graph to a target, for writing with `format`, which may be NULL.
 * Without a target, a change of format gets that format's default one, and otherwise nothing is appended. */
pf_status append_target_step(pf_ctx *cx, json_t *steps, const char *name_or_file, const pf_format *format);
/* The name of the format that a target takes. Scratch. */
const char *format_of_target(pf_ctx *cx, const char *name_or_file);
/* Rewrites what the format cannot say at all, where the pass is installed. */
pf_status fit_to_format(pf_ctx *cx, const pf_format *format);

#define TARGET_PASS "fit_target"

#endif
