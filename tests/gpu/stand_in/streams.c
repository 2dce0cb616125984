/* Streams, events and graphs: lists of work that is done as late as the driver's rules allow. */
#include "stand_in.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

typedef struct work {
    struct work *next;
    work_fn *run;
    size_t size;
    alignas(16) char arguments[];
} work;

typedef struct CUgraph_st {
    work *first, *last;
} work_list;

struct CUgraphExec_st {
    work_list kept;
};

struct CUstream_st {
    work_list waiting, *captured;
    bool capture_is_invalid;
    char failure[1024]; /* the first */
};

struct CUevent_st {
    cu_stream stream; /* until it has happened */
    double milliseconds;
};

#define INVALID_CAPTURE "operation failed due to a previous error during capture"

static size_t waiting_count, capture_count, launch_count, captured_launch_count;
static uintptr_t refused_kernel;

static cu_stream resolved(cu_stream stream)
{
    static struct CUstream_st legacy;
    return stream == DRIVER_LEGACY_STREAM ? &legacy : stream;
}

bool has_waiting_work(void)
{
    return waiting_count > 0;
}

bool is_capturing(void)
{
    return capture_count > 0;
}

static void *allocated(size_t size)
{
    void *memory = calloc(1, size);
    if (!memory)
        abort();
    return memory;
}

static void append(work_list *list, work_fn *run, const void *arguments, size_t size)
{
    work *added = allocated(sizeof *added + size);
    added->run = run;
    added->size = size;
    memcpy(added->arguments, arguments, size);
    *(list->first ? &list->last->next : &list->first) = added;
    list->last = added;
}

static void drop_first(work_list *list)
{
    work *first = list->first;
    list->first = first->next;
    free(first);
}

static cu_result enqueue(cu_stream stream, work_fn *run, const void *arguments, size_t size)
{
    stream = resolved(stream);
    if (check_context())
        return refuse(check_context());
    append(stream->captured ? stream->captured : &stream->waiting, run, arguments, size);
    waiting_count += !stream->captured;
    return DRIVER_SUCCESS;
}

/* Up to an event, or to the end. */
static cu_result drain(cu_stream stream, const struct CUevent_st *until)
{
    stream = resolved(stream);
    if (stream->captured)
        return refuse("a stream cannot be waited for during its capture");
    open_device_memory(true);
    for (; stream->waiting.first && (!until || until->stream); waiting_count--) {
        const char *failure = stream->waiting.first->run(stream->waiting.first->arguments);
        if (failure && !*stream->failure)
            snprintf(stream->failure, sizeof stream->failure, "%s", failure);
        drop_first(&stream->waiting);
    }
    open_device_memory(false);
    return refuse(*stream->failure ? stream->failure : NULL);
}

static const char *crash(const void *arguments)
{
    (void)arguments;
    return "an illegal memory access was encountered";
}

/* These variables number a launch, from 1. From STAND_IN_REFUSED_LAUNCH on, its kernel is refused, and
 * STAND_IN_CRASHING_LAUNCH faults. STAND_IN_INVALIDATED_LAUNCH counts the captured ones: just before it,
 * another thread synchronises the device. */
const char *stand_in_launch(cu_stream stream, uintptr_t kernel, work_fn *run, const void *arguments,
                            size_t size)
{
    refused_kernel = is_asked_for("STAND_IN_REFUSED_LAUNCH", ++launch_count) ? kernel : refused_kernel;
    if (kernel == refused_kernel)
        return "too many resources requested for launch";
    if (stream->captured)
        stream->capture_is_invalid |= is_asked_for("STAND_IN_INVALIDATED_LAUNCH", ++captured_launch_count);
    if (stream->capture_is_invalid)
        return INVALID_CAPTURE;
    enqueue(stream, is_asked_for("STAND_IN_CRASHING_LAUNCH", launch_count) ? crash : run, arguments, size);
    return check_context();
}

cu_result cuStreamCreate(cu_stream *stream, unsigned flags)
{
    (void)flags;
    launch_count = captured_launch_count = 0;
    refused_kernel = 0;
    *stream = allocated(sizeof **stream);
    return DRIVER_SUCCESS;
}

cu_result cuStreamSynchronize(cu_stream stream)
{
    return drain(stream, NULL);
}

cu_result cuStreamDestroy_v2(cu_stream stream)
{
    if (stream->waiting.first)
        abort();
    free(stream);
    return DRIVER_SUCCESS;
}

typedef struct {
    void *to;
    const void *from;
    size_t size;
    bool is_upload;
    uint64_t checksum; /* of an upload's source, when it was queued */
} transfer;

static uint64_t checksum_of(const unsigned char *bytes, size_t size)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < size; i++)
        sum = sum * 31 + bytes[i];
    return sum;
}

static const char *run_transfer(const void *arguments)
{
    const transfer *copy = arguments;
    if (copy->is_upload && checksum_of(copy->from, copy->size) != copy->checksum)
        return "an upload's source changed before it was read";
    memcpy(copy->to, copy->from, copy->size);
    return NULL;
}

static cu_result check_transfer(const transfer *copy, bool to_host)
{
    const char *fault = check_range(copy->to, copy->size, to_host);
    return refuse(fault ? fault : check_range(copy->from, copy->size, copy->is_upload));
}

cu_result cuMemcpyHtoDAsync_v2(cu_address to, const void *from, size_t size, cu_stream stream)
{
    transfer copy = {(void *)(uintptr_t)to, from, size, true};
    if (check_transfer(&copy, false))
        return REFUSED;
    copy.checksum = checksum_of(from, size);
    return enqueue(stream, run_transfer, &copy, sizeof copy);
}

/* Whoever reads the destination too early finds NaNs. */
cu_result cuMemcpyDtoHAsync_v2(void *to, cu_address from, size_t size, cu_stream stream)
{
    transfer copy = {to, (void *)(uintptr_t)from, size};
    if (check_transfer(&copy, true))
        return REFUSED;
    memset(to, 0xFF, size);
    return enqueue(stream, run_transfer, &copy, sizeof copy);
}

cu_result cuMemcpyDtoDAsync_v2(cu_address to, cu_address from, size_t size, cu_stream stream)
{
    transfer copy = {(void *)(uintptr_t)to, (void *)(uintptr_t)from, size};
    return check_transfer(&copy, false) ? REFUSED : enqueue(stream, run_transfer, &copy, sizeof copy);
}

cu_result cuEventCreate(cu_event *event, unsigned flags)
{
    (void)flags;
    *event = allocated(sizeof **event);
    return DRIVER_SUCCESS;
}

static const char *happen(const void *arguments)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    **(const cu_event *)arguments =
        (struct CUevent_st){NULL, 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec};
    return NULL;
}

cu_result cuEventRecord(cu_event event, cu_stream stream)
{
    event->stream = stream;
    return enqueue(stream, happen, &event, sizeof event);
}

cu_result cuEventSynchronize(cu_event event)
{
    return event->stream ? drain(event->stream, event) : DRIVER_SUCCESS;
}

cu_result cuStreamWaitEvent(cu_stream stream, cu_event event, unsigned flags)
{
    (void)stream, (void)flags;
    return cuEventSynchronize(event);
}

cu_result cuEventElapsedTime(float *milliseconds, cu_event start, cu_event end)
{
    *milliseconds = (float)(end->milliseconds - start->milliseconds);
    return refuse(start->stream || end->stream ? "an event has not happened yet" : NULL);
}

cu_result cuEventDestroy_v2(cu_event event)
{
    free(event);
    return DRIVER_SUCCESS;
}

cu_result cuStreamBeginCapture_v2(cu_stream stream, unsigned mode)
{
    (void)mode;
    if (stream->captured)
        return refuse("the stream is being captured already");
    stream->captured = allocated(sizeof *stream->captured);
    capture_count++;
    return DRIVER_SUCCESS;
}

cu_result cuStreamEndCapture(cu_stream stream, cu_graph *captured)
{
    *captured = stream->captured;
    capture_count -= *captured != NULL;
    stream->captured = NULL;
    if (!stream->capture_is_invalid)
        return refuse(*captured ? NULL : "the stream is not being captured");
    stream->capture_is_invalid = false;
    cuGraphDestroy(*captured);
    *captured = NULL;
    return refuse(INVALID_CAPTURE);
}

cu_result cuGraphInstantiateWithFlags(cu_executable *executable, cu_graph captured, unsigned long long flags)
{
    (void)flags;
    *executable = allocated(sizeof **executable);
    for (const work *one = captured->first; one; one = one->next)
        append(&(*executable)->kept, one->run, one->arguments, one->size);
    return DRIVER_SUCCESS;
}

cu_result cuGraphDestroy(cu_graph captured)
{
    while (captured->first)
        drop_first(captured);
    free(captured);
    return DRIVER_SUCCESS;
}

cu_result cuGraphLaunch(cu_executable executable, cu_stream stream)
{
    for (const work *one = executable->kept.first; one; one = one->next)
        enqueue(stream, one->run, one->arguments, one->size);
    return DRIVER_SUCCESS;
}

cu_result cuGraphExecDestroy(cu_executable executable)
{
    return cuGraphDestroy(&executable->kept);
}
