/* Captures work as CUDA graphs, to replay it and to time it. */
#include "cuda/gpu.h"

#include <math.h>

/* NULL if the work did something that capture forbids. None of it has then been done. */
static cu_executable capture(pf_ctx *cx, gpu *g, void (*queue)(pf_ctx *cx, void *arg), void *arg)
{
    const driver *cu = &g->calls;
    cu_graph captured = NULL;
    cu_executable executable = NULL;
    if (cu->cuStreamBeginCapture_v2(g->public_info.stream, DRIVER_CAPTURE_THREAD_LOCAL) != DRIVER_SUCCESS)
        return NULL;
    queue(cx, arg);
    if (cu->cuStreamEndCapture(g->public_info.stream, &captured) != DRIVER_SUCCESS)
        return NULL;
    if (pf_check(cx) || cu->cuGraphInstantiateWithFlags(&executable, captured, 0) != DRIVER_SUCCESS)
        executable = NULL;
    cu->cuGraphDestroy(captured);
    return executable;
}

void *gpu_record(pf_ctx *cx, void *device, void (*queue)(pf_ctx *cx, void *arg), void *arg)
{
    gpu *g = gpu_enter(device);
    return g->records ? capture(cx, g, queue, arg) : NULL;
}

pf_status gpu_replay(pf_ctx *cx, void *device, void *recording)
{
    gpu *g = gpu_enter(device);
    return check_gpu(cx, g, g->calls.cuGraphLaunch(recording, g->public_info.stream),
                     "cannot launch a CUDA graph");
}

/* The driver keeps a graph that is in flight until it has run. */
void gpu_forget(void *device, void *recording)
{
    gpu_enter(device)->calls.cuGraphExecDestroy(recording);
}

/* Kernels are often shorter than a launch, so they are timed as they will run: several to a graph. */
enum { ROUNDS_PER_GRAPH = 4, TIMINGS = 3 };

typedef struct {
    bool (*queue)(void *arg);
    void *arg;
    bool queued;
} timed_work;

static void queue_rounds(pf_ctx *cx, void *arg)
{
    (void)cx;
    timed_work *tried = arg;
    for (int i = 0; i < ROUNDS_PER_GRAPH && tried->queued; i++)
        tried->queued = tried->queue(tried->arg);
}

static double microseconds_to_replay(pf_ctx *cx, gpu *g, cu_executable rounds)
{
    const driver *cu = &g->calls;
    const char *action = "cannot time a kernel";
    float milliseconds = INFINITY;
    check_gpu(cx, g, cu->cuEventRecord(g->started, g->public_info.stream), action);
    gpu_replay(cx, g, rounds);
    check_gpu(cx, g, cu->cuEventRecord(g->ended, g->public_info.stream), action);
    check_gpu(cx, g, cu->cuEventSynchronize(g->ended), action);
    check_gpu(cx, g, cu->cuEventElapsedTime(&milliseconds, g->started, g->ended), action);
    return 1000.0 * milliseconds / ROUNDS_PER_GRAPH;
}

double gpu_time(pf_ctx *cx, const pf_call *call, bool (*queue)(void *arg), void *arg)
{
    gpu *g = gpu_enter(call->device);

    timed_work tried = {queue, arg, queue(arg)}; /* a first call may load code, which capture forbids */
    cu_executable rounds = tried.queued ? capture(cx, g, queue_rounds, &tried) : NULL;
    double least = INFINITY;
    for (int i = 0; rounds && tried.queued && i < TIMINGS && !pf_check(cx); i++)
        least = fmin(least, microseconds_to_replay(cx, g, rounds));
    if (rounds)
        gpu_forget(g, rounds);
    return least;
}
