/* The part of the CUDA driver's API that the host calls. It is declared here so that the host builds without
 * the toolkit; tests/gpu/toolkit.c compares it with cuda.h. */
#ifndef HOST_CUDA_DRIVER_H
#define HOST_CUDA_DRIVER_H

#include <pf.h>

typedef unsigned cu_result;
typedef unsigned long long cu_address;
typedef struct CUctx_st *cu_context;
typedef struct CUstream_st *cu_stream;
typedef struct CUevent_st *cu_event;
typedef struct CUgraph_st *cu_graph;
typedef struct CUgraphExec_st *cu_executable;

#define DRIVER_LEGACY_STREAM ((cu_stream)1)

// clang-format off
/* X(our name, NVIDIA's, value) */
#define DRIVER_CONSTANTS(X) \
    X(DRIVER_SUCCESS, CUDA_SUCCESS, 0) \
    X(DRIVER_OUT_OF_MEMORY, CUDA_ERROR_OUT_OF_MEMORY, 2) \
    X(DRIVER_MULTIPROCESSORS, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16) \
    X(DRIVER_CAPABILITY_MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75) \
    X(DRIVER_CAPABILITY_MINOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76) \
    X(DRIVER_STREAM_NON_BLOCKING, CU_STREAM_NON_BLOCKING, 1) \
    X(DRIVER_EVENT_UNTIMED, CU_EVENT_DISABLE_TIMING, 2) \
    X(DRIVER_HOST_MAPPED, CU_MEMHOSTALLOC_DEVICEMAP, 2) \
    X(DRIVER_CAPTURE_THREAD_LOCAL, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, 1)

#define DRIVER_CALLS(X) \
    X(cuInit, unsigned flags) \
    X(cuDriverGetVersion, int *version) \
    X(cuGetErrorString, cu_result error, const char **text) \
    X(cuDeviceGetCount, int *count) \
    X(cuDeviceGet, int *device, int index) \
    X(cuDeviceGetName, char *name, int capacity, int device) \
    X(cuDeviceGetAttribute, int *value, unsigned attribute, int device) \
    X(cuDevicePrimaryCtxRetain, cu_context *made, int device) \
    X(cuCtxPushCurrent_v2, cu_context current) \
    X(cuCtxPopCurrent_v2, cu_context *popped) \
    X(cuStreamCreate, cu_stream *stream, unsigned flags) \
    X(cuStreamSynchronize, cu_stream stream) \
    X(cuStreamWaitEvent, cu_stream stream, cu_event event, unsigned flags) \
    X(cuStreamDestroy_v2, cu_stream stream) \
    X(cuEventCreate, cu_event *event, unsigned flags) \
    X(cuEventRecord, cu_event event, cu_stream stream) \
    X(cuEventSynchronize, cu_event event) \
    X(cuEventElapsedTime, float *milliseconds, cu_event start, cu_event end) \
    X(cuEventDestroy_v2, cu_event event) \
    X(cuMemAlloc_v2, cu_address *memory, size_t size) \
    X(cuMemFree_v2, cu_address memory) \
    X(cuMemHostAlloc, void **memory, size_t size, unsigned flags) \
    X(cuMemFreeHost, void *memory) \
    X(cuMemcpyHtoDAsync_v2, cu_address to, const void *from, size_t size, cu_stream stream) \
    X(cuMemcpyDtoHAsync_v2, void *to, cu_address from, size_t size, cu_stream stream) \
    X(cuMemcpyDtoDAsync_v2, cu_address to, cu_address from, size_t size, cu_stream stream) \
    X(cuStreamBeginCapture_v2, cu_stream stream, unsigned mode) \
    X(cuStreamEndCapture, cu_stream stream, cu_graph *captured) \
    X(cuGraphInstantiateWithFlags, cu_executable *executable, cu_graph captured, unsigned long long flags) \
    X(cuGraphDestroy, cu_graph captured) \
    X(cuGraphLaunch, cu_executable executable, cu_stream stream) \
    X(cuGraphExecDestroy, cu_executable executable)

#define DRIVER_CONSTANT(ours, theirs, value) ours = (value),
enum { DRIVER_CONSTANTS(DRIVER_CONSTANT) };

#define DRIVER_SLOT(name, ...) cu_result (*name)(__VA_ARGS__); /* NOLINT(bugprone-macro-parentheses) */
typedef struct { DRIVER_CALLS(DRIVER_SLOT) } driver;
// clang-format on

/* Opens and starts the driver, or says what is missing. It then stays loaded. */
pf_status open_driver(pf_ctx *cx, const char *library, driver *calls);
/* Fails with "ACTION: the driver's description" unless `result` is success. */
pf_status check_driver(pf_ctx *cx, const driver *calls, cu_result result, const char *action);

#endif
