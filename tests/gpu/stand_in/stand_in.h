/* A mock of the CUDA driver, for tests only. It is no GPU, and is never installed.
 *
 * Work waits on its stream until something synchronises, and the processor can touch the device's memory only
 * while that work runs. So the host's mistakes, which a real driver may let pass, fail here. */
#ifndef TESTS_STAND_IN_H
#define TESTS_STAND_IN_H

#include "cuda/driver.h"

#define EXPORTED __attribute__((visibility("default")))
#define DECLARE_CALL(name, ...) EXPORTED cu_result name(__VA_ARGS__);
DRIVER_CALLS(DECLARE_CALL)

EXPORTED cu_result cuCtxGetCurrent(cu_context *current);
EXPORTED size_t stand_in_bytes_in_use(void);

enum { REFUSED = 1 };
/* The reason is what cuGetErrorString then gives. */
cu_result refuse(const char *reason);
/* Whether a variable, such as STAND_IN_REFUSED_LAUNCH, is set to this number. */
bool is_asked_for(const char *variable, size_t number);
/* STAND_IN_CAPABILITY, by default 90. */
int stand_in_capability(void);
/* An error unless the GPU's context is the thread's current one. */
const char *check_context(void);

/* memory.c */
typedef struct {
    char *start;
    size_t size;
    bool pinned;
    void *shadow;
    size_t shadow_size;
} allocation;

/* NULL, with the problem, unless one allocation holds all the bytes. */
allocation *allocation_at(const void *address, size_t size, const char **problem);
/* Zeros at first, which last as long as the allocation. */
void *shadow_of(allocation *holder, size_t size);
const char *check_range(const void *address, size_t size, bool pinned);
void open_device_memory(bool open);

/* streams.c */
/* Each gives an error, or NULL. The launch keeps a copy of `arguments`. */
typedef const char *work_fn(const void *arguments);
const char *stand_in_launch(cu_stream stream, uintptr_t kernel, work_fn *run, const void *arguments,
                            size_t size);
bool has_waiting_work(void);
bool is_capturing(void);

#endif
