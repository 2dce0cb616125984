/* The commands that report on a model, or on what is installed. */
#ifndef INSPECT_INSPECT_H
#define INSPECT_INSPECT_H

#include "kit/commands/request.h"

#include <pf_report.h>

int plugins_command(pf_ctx *cx, int argc, char **argv);
int ops_command(pf_ctx *cx, int argc, char **argv);

/* target_report.c: legalises a copy of the current graph for a target. Gives {"name", "fits", "removed",
 * "added", "lacks"}, for the caller to free. */
json_t *try_target(pf_ctx *cx, const char *name_or_file);
void print_target_report(json_t *report);

/* region_report.c */
typedef struct {
    json_t *regions, *declined;
} region_report;
bool compiles_regions(pf_ctx *cx, const pf_device *device);
region_report report_regions(pf_ctx *cx, pf_session preview);
void print_region_report(pf_ctx *cx, region_report report, const char *device);

#endif
