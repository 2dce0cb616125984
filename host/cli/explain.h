/* Reports where a session's ops run, and why. */
#ifndef HOST_EXPLAIN_H
#define HOST_EXPLAIN_H

#include "cli/cli.h"

#include <pf_exec.h>

/* A list with an object for each op: "op", "name", "device", "reason", and "runs" if the session has run. */
json_t *json_of_placement(pf_ctx *cx, pf_session session, bool has_run);
/* The last run's copies, waits and replays. */
json_t *json_of_traffic(const pf_session_info *s);

void print_each_placement(const json_t *placement);
/* With a line for each kind of op, device and reason. */
void print_placement_summary(const json_t *placement);
void print_traffic(const pf_session_info *s);
/* Warns if a device was asked for, and the CPU does all the work. */
void warn_if_device_idle(pf_ctx *cx, pf_session session);

#endif
