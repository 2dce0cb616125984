/* `inspect --target`: what writing for a target would rewrite, and what it would refuse. */
#ifndef HOST_TARGET_REPORT_H
#define HOST_TARGET_REPORT_H

#include "cli/cli.h"

/* Fits a copy of the current graph. Gives {"name", "fits", "removed", "added", "lacks"}, for the caller to
 * free. */
json_t *try_target(pf_ctx *cx, const char *name_or_file);
void print_target_report(json_t *report);

#endif
