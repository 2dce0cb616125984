/* Where a session's time goes, op by op. */
#ifndef HOST_PROFILE_H
#define HOST_PROFILE_H

#include "cli/cli.h"

#include <pf_exec.h>

typedef struct {
    uint32_t op;
    pf_cost cost;
} kernel_event;

typedef struct {
    size_t id_limit;
    struct op_profile *ops;    /* by op */
    LIST(kernel_event) events; /* of the latest run */
    bool run_ended;
} profile;

/* Watches the session's runs until end_profile, which must be called even if this fails. */
void begin_profile(pf_ctx *cx, pf_session session, profile *taken);
void end_profiled_run(profile *taken);
void end_profile(pf_ctx *cx, pf_session session, profile *taken);

/* {"ops", "kinds"}: lists, slowest first, of each op's least time in a run and of their sums by kind. */
json_t *json_of_profile(pf_ctx *cx, const profile *taken);
void print_profile(const json_t *report);
/* The latest run, in the Trace Event Format. */
pf_status write_trace(pf_ctx *cx, const profile *taken, const char *path);

#endif
