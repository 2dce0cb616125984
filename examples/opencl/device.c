/* The device opencl. Its memory is cl_mem handles, which the host passes on without looking into them. */
#include "opencl.h"

#include <stdlib.h>

enum { MOST_CHOICES = 16, LOG_SIZE = 1 << 16 };

static cl_device_id find_device(pf_ctx *cx, unsigned index)
{
    cl_platform_id platforms[MOST_CHOICES];
    cl_device_id devices[MOST_CHOICES];
    cl_uint count = 0;
    int64_t platform = pf_device_option_int(cx, "opencl", "platform");
    clGetPlatformIDs(MOST_CHOICES, platforms, &count);
    if (platform < 0 || platform >= count || platform >= MOST_CHOICES)
        return pf_fail(cx, "there is no OpenCL platform %lld; found %u", (long long)platform, count), NULL;
    count = 0;
    clGetDeviceIDs(platforms[platform], CL_DEVICE_TYPE_ALL, MOST_CHOICES, devices, &count);
    if (index >= count || index >= MOST_CHOICES)
        return pf_fail(cx, "the platform has no device %u; found %u", index, count), NULL;
    return devices[index];
}

static pf_status build_program(pf_ctx *cx, opencl_device *cl, cl_device_id id)
{
    cl_int error;
    cl->program = clCreateProgramWithSource(cl->context, 1, &(const char *){KERNEL_SOURCE}, NULL, &error);
    if (check_cl(cx, error, "create a program"))
        return PF_FAILED;
    error =
        clBuildProgram(cl->program, 1, &id, pf_device_option_string(cx, "opencl", "build_flags"), NULL, NULL);
    char *log = error ? pf_alloc(cx, LOG_SIZE + 1, 1) : NULL;
    if (!log)
        return pf_check(cx);
    clGetProgramBuildInfo(cl->program, id, CL_PROGRAM_BUILD_LOG, LOG_SIZE, log, NULL);
    return pf_fail(cx, "cannot build the kernels: OpenCL error %d\n%s", error, log);
}

static pf_status open_device(pf_ctx *cx, const pf_run_options *options, unsigned index, void **device)
{
    (void)options;
    cl_device_id id = find_device(cx, index);
    opencl_device *cl = *device = id ? calloc(1, sizeof *cl) : NULL;
    if (!cl)
        return id ? pf_fail_out_of_memory(cx) : PF_FAILED;
    cl_int error;
    cl->context = clCreateContext(NULL, 1, &id, NULL, NULL, &error);
    if (cl->context)
        cl->queue = clCreateCommandQueue(cl->context, id, 0, &error);
    return check_cl(cx, error, "create a queue") ? PF_FAILED : build_program(cx, cl, id);
}

static void close_device(void *device)
{
    opencl_device *cl = device;
    if (cl->program)
        clReleaseProgram(cl->program);
    if (cl->queue)
        clReleaseCommandQueue(cl->queue);
    if (cl->context)
        clReleaseContext(cl->context);
    free(cl);
}

static void *allocate(pf_ctx *cx, void *device, size_t size)
{
    (void)cx;
    return clCreateBuffer(((opencl_device *)device)->context, CL_MEM_READ_WRITE, size, NULL, NULL);
}

/* OpenCL keeps a released buffer until the commands that use it have run. */
static void release(void *device, void *buffer, size_t size)
{
    (void)device, (void)size;
    clReleaseMemObject(buffer);
}

/* Blocks, since the host may reuse `from` on return. */
static pf_status upload(pf_ctx *cx, void *device, void *to, const void *from, size_t size)
{
    cl_command_queue queue = ((opencl_device *)device)->queue;
    return check_cl(cx, clEnqueueWriteBuffer(queue, to, CL_TRUE, 0, size, from, 0, NULL, NULL), "upload");
}

/* Only enqueues the copy. The host calls `wait` before it reads `to`. */
static pf_status download(pf_ctx *cx, void *device, void *to, const void *from, size_t size)
{
    cl_command_queue queue = ((opencl_device *)device)->queue;
    return check_cl(cx, clEnqueueReadBuffer(queue, (cl_mem)from, CL_FALSE, 0, size, to, 0, NULL, NULL),
                    "download");
}

static pf_status wait_for_queue(pf_ctx *cx, void *device, pf_op *culprit)
{
    (void)culprit;
    return check_cl(cx, clFinish(((opencl_device *)device)->queue), "finish the queue");
}

PF_PLUGIN(cx)
{
    pf_add_device(cx, &(pf_device){.name = "opencl",
                                   .open = open_device,
                                   .close = close_device,
                                   .allocate = allocate,
                                   .release = release,
                                   .opaque_memory = true,
                                   .upload = upload,
                                   .download = download,
                                   .wait = wait_for_queue});
    add_lowerings(cx);
}
