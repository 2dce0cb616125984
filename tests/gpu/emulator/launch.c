/* Checks a launch against the mock GPU's limits, and queues it. */
#include "gpu/stand_in/stand_in.h"
#include "internal.h"

#include <dlfcn.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_ARGUMENT_BYTES = 4096, SHARED_BYTES_UNASKED = 48 << 10 };

typedef struct {
    emulated_launch launch;
    size_t size;
    alignas(16) char arguments[MOST_ARGUMENT_BYTES];
} queued_launch;

/* Only the last request is kept, so a kernel must make its own before each launch. */
static struct {
    void (*kernel)(void);
    size_t bytes;
} allowed;

const char *emulator_allow_shared_memory(void (*kernel)(void), size_t bytes)
{
    int capability = stand_in_capability();
    if (bytes > (size_t)(capability >= 90 ? 227 : capability >= 80 ? 99 : 64) << 10)
        return "invalid argument";
    allowed.kernel = kernel;
    allowed.bytes = bytes;
    return NULL;
}

/* "LIBRARY OFFSET", as addr2line takes them. */
static const char *place_of(void (*kernel)(void))
{
    static char text[1024];
    void *address;
    Dl_info library = {0};
    memcpy(&address, &kernel, sizeof address);
    dladdr(address, &library);
    snprintf(text, sizeof text, "%s %tx", library.dli_fname, (char *)address - (char *)library.dli_fbase);
    return text;
}

/* STAND_IN_KERNEL_LOG names a file that gets a line for each kernel that runs. */
static void log_kernel(void (*kernel)(void))
{
    const char *path = getenv("STAND_IN_KERNEL_LOG");
    FILE *log = path ? fopen(path, "ae") : NULL;
    if (log) {
        fprintf(log, "%s\n", place_of(kernel));
        fclose(log);
    }
}

static const char *run_queued(const void *work)
{
    static char message[2048];
    const queued_launch *queued = work;
    log_kernel(queued->launch.kernel);
    map_memory(&queued->launch, queued->arguments, queued->size);
    const char *fault = run_grid(&queued->launch, queued->arguments);
    if (fault)
        snprintf(message, sizeof message, "%s (the kernel is at %s)", fault, place_of(queued->launch.kernel));
    return fault ? message : NULL;
}

/* STAND_IN_SHORT_SHARED=1 plants a fault: each launch gets half of its dynamic shared memory. */
const char *emulator_launch(const emulated_launch *launch, const void *arguments, size_t size)
{
    emulated_index grid = launch->grid, block = launch->block;
    uint64_t threads = (uint64_t)block.x * block.y * block.z;
    if (!grid.x || !grid.y || !grid.z || grid.x > INT32_MAX || grid.y > UINT16_MAX || grid.z > UINT16_MAX ||
        !threads || threads > EMULATED_THREADS)
        return "invalid configuration argument";
    if (launch->shared_bytes > (allowed.kernel == launch->kernel ? allowed.bytes : SHARED_BYTES_UNASKED) ||
        size > MOST_ARGUMENT_BYTES || (launch->starts_early && stand_in_capability() < 90))
        return "invalid argument";
    queued_launch queued;
    queued.launch = *launch;
    queued.launch.shared_bytes >>= is_asked_for("STAND_IN_SHORT_SHARED", 1);
    queued.size = size;
    memcpy(queued.arguments, arguments, size);
    return stand_in_launch(launch->stream, (uintptr_t)launch->kernel, run_queued, &queued,
                           offsetof(queued_launch, arguments) + size);
}
