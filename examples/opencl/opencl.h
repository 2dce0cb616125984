/* What the OpenCL device and its lowerings share. */
#ifndef OPENCL_H
#define OPENCL_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <pf.h>

/* One for each session. Lowerings get it as call->device. */
typedef struct {
    cl_context context;
    cl_command_queue queue; /* in order, so a buffer can be reused as soon as its last reader is queued */
    cl_program program;
} opencl_device;

extern const char KERNEL_SOURCE[];

static inline pf_status check_cl(pf_ctx *cx, cl_int error, const char *action)
{
    return error == CL_SUCCESS ? pf_check(cx) : pf_fail(cx, "cannot %s: OpenCL error %d", action, error);
}

void add_lowerings(pf_ctx *cx);

#endif
