/* Where a session's time goes, op by op. */
#ifndef RUN_PROFILE_H
#define RUN_PROFILE_H

#include <pf_report.h>

typedef struct {
    uint32_t op;
    pf_cost cost;
} kernel_event;

typedef struct {
    pf_session session;
    struct op_profile *ops; /* by op id */
    size_t id_limit;
    kernel_event
        *events; /* of the latest run; on the heap, since a run frees its callbacks' scratch memory */
    size_t event_count, event_capacity;
    bool run_ended;
} profile;

/* Profiles the session's runs until end_profile, which must be called even if this fails. */
void begin_profile(pf_ctx *cx, pf_session session, profile *taken);
void end_profiled_run(profile *taken);
void end_profile(pf_ctx *cx, profile *taken);

/* {"ops", "kinds"}: lists, slowest first, of each op's least time in a run and of their sums by kind. */
json_t *json_of_profile(pf_ctx *cx, const profile *taken);
void print_profile(const json_t *report);
/* The latest run, in the Trace Event Format. */
pf_status write_trace(pf_ctx *cx, const profile *taken, const char *path);

#endif
