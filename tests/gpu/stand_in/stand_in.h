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

/* For kernels/cuda/internal/on_host.cuh. */
EXPORTED const char *stand_in_launch(cu_stream stream, void (*run)(const void *), const void *arguments,
                                     size_t size);
EXPORTED const char *stand_in_check_address(const void *address);

enum { REFUSED = 1 };
/* The reason is what cuGetErrorString then gives. */
cu_result refuse(const char *reason);
/* Whether a variable, such as STAND_IN_REFUSED_LAUNCH, is set to this number. */
bool is_asked_for(const char *variable, size_t number);

/* memory.c */
const char *check_range(const void *address, size_t size, bool pinned);
void open_device_memory(bool open);

/* streams.c */
bool has_waiting_work(void);
bool is_capturing(void);

#endif
