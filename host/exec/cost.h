/* Measures kernels, for a session that has a profiler. */
#ifndef HOST_COST_H
#define HOST_COST_H

#include "exec/session.h"

/* As run_kernel. It then waits for the device, and tells the profiler what the kernel cost. */
pf_status profile_kernel(pf_ctx *cx, session *s, step *kernel);

#endif
