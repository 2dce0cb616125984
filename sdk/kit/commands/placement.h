/* Reports where a session's ops run, and why. */
#ifndef PF_KIT_PLACEMENT_H
#define PF_KIT_PLACEMENT_H

#include <jansson.h>
#include <pf_exec.h>

static inline bool has_own_memory(const pf_device *device)
{
    return device->upload != NULL;
}

/* A list with an object for each op: "op", "name", "device", "reason", and `with_runs` "runs". The caller
 * frees it. */
json_t *json_of_placement(pf_ctx *cx, pf_session session, bool with_runs);

/* A line for each op of such a list. */
void print_each_placement(const json_t *placement);
/* A line for each kind of op, device and reason. */
void print_placement_summary(const json_t *placement);

#endif
