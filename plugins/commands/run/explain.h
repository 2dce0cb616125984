/* `--explain`: where each op of a session ran, and what was copied to and from its device. */
#ifndef RUN_EXPLAIN_H
#define RUN_EXPLAIN_H

#include <pf_report.h>

/* Adds "placement" and "traffic" to a report. */
void add_explanation(pf_ctx *cx, pf_session session, json_t *report);
void print_explanation(pf_ctx *cx, pf_session session);
/* Warns if a device was asked for, and the CPU does all the work. */
void warn_if_device_idle(pf_ctx *cx, pf_session session);

#endif
