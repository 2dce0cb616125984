/* Captures work as CUDA graphs, to replay it and to time it. */
#include "cuda/gpu.h"

#include "base/context.h"

#include <math.h>

/* NULL if it failed. None of the work has then been done, and an error is forgotten: another thread's
 * device-wide sync can invalidate a capture, and a fault of the work's own shows again in plain launches. */
static cu_executable capture(pf_ctx *cx, gpu *g, void (*queue)(pf_ctx *cx, void *arg), void *arg)
{
    const driver *cu = &g->calls;
    cu_graph captured = NULL;
    cu_executable executable = NULL;
    if (pf_check(cx) ||
        cu->cuStreamBeginCapture_v2(g->public_info.stream, DRIVER_CAPTURE_THREAD_LOCAL) != DRIVER_SUCCESS)
        return NULL;
    queue(cx, arg);
    if (cu->cuStreamEndCapture(g->public_info.stream, &captured) == DRIVER_SUCCESS) {
        if (pf_check(cx) || cu->cuGraphInstantiateWithFlags(&executable, captured, 0) != DRIVER_SUCCESS)
            executable = NULL;
        cu->cuGraphDestroy(captured);
    }
    reset_error(cx);
    return executable;
}

void *gpu_record(pf_ctx *cx, void *device, void (*queue)(pf_ctx *cx, void *arg), void *arg)
{
    IN_GPU_CONTEXT(g, device);
    return g->records ? capture(cx, g, queue, arg) : NULL;
}

pf_status gpu_replay(pf_ctx *cx, void *device, void *recording)
{
    IN_GPU_CONTEXT(g, device);
    return check_gpu(cx, g, g->calls.cuGraphLaunch(recording, g->public_info.stream),
                     "cannot launch a CUDA graph");
}

/* The driver keeps a graph that is in flight until it has run. */
void gpu_forget(void *device, void *recording)
{
    IN_GPU_CONTEXT(g, device);
    g->calls.cuGraphExecDestroy(recording);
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

/* Without a graph, by plain launches. */
static double microseconds_per_round(pf_ctx *cx, gpu *g, cu_executable rounds, timed_work *tried)
{
    const driver *cu = &g->calls;
    const char *action = "cannot time a kernel";
    float milliseconds = INFINITY;
    check_gpu(cx, g, cu->cuEventRecord(g->started, g->public_info.stream), action);
    if (rounds)
        gpu_replay(cx, g, rounds);
    else
        queue_rounds(cx, tried);
    check_gpu(cx, g, cu->cuEventRecord(g->ended, g->public_info.stream), action);
    check_gpu(cx, g, cu->cuEventSynchronize(g->ended), action);
    check_gpu(cx, g, cu->cuEventElapsedTime(&milliseconds, g->started, g->ended), action);
    return 1000.0 * milliseconds / ROUNDS_PER_GRAPH;
}

double gpu_time(pf_ctx *cx, const pf_call *call, bool (*queue)(void *arg), void *arg)
{
    IN_GPU_CONTEXT(g, call->device);
    if (!queue(arg)) /* a first call may load code, which capture forbids */
        return INFINITY;
    timed_work captured = {queue, arg, true}, plain = captured;
    cu_executable rounds = capture(cx, g, queue_rounds, &captured);
    double least = INFINITY;
    for (int i = 0; i < TIMINGS && !pf_check(cx); i++)
        least = fmin(least, microseconds_per_round(cx, g, captured.queued ? rounds : NULL, &plain));
    if (rounds)
        gpu_forget(g, rounds);
    return plain.queued ? least : INFINITY;
}
