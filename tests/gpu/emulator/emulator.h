/* Runs CUDA kernels on the CPU, with a fibre for each thread of a block, and checks CUDA's rules. The headers
 * in include/ stand in for NVIDIA's, and call these functions. */
#ifndef TESTS_EMULATOR_H
#define TESTS_EMULATOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

enum { EMULATED_THREADS = 1024, EMULATED_SHARED_BYTES = 256 << 10 };

typedef struct {
    unsigned x, y, z;
} emulated_index;

typedef struct {
    struct CUstream_st *stream;
    emulated_index grid, block;
    size_t shared_bytes;
    char *(*dynamic_shared_memory)(void);
    bool starts_early;    /* by programmatic dependent launch */
    bool is_instrumented; /* the kernel reports its loads and stores */
    void (*kernel)(void);
    void (*call_kernel)(const void *arguments);
} emulated_launch;

/* launch.c. These two give an error, or NULL. */
const char *emulator_launch(const emulated_launch *launch, const void *arguments, size_t size);
const char *emulator_allow_shared_memory(void (*kernel)(void), size_t bytes);

/* The rest is for a kernel's threads. A `site` is "FILE:LINE". */

/* threads.c */
__attribute__((const)) emulated_index emulator_thread_index(void), emulator_block_index(void),
    emulator_block_size(void), emulator_grid_size(void);
void emulator_barrier(const char *site);
/* Gives each thread's `own`, valid until emulator_end_collective. Unlike a barrier, it orders no memory. */
const void *const *emulator_begin_collective(uint32_t *storage, const void *own);
void emulator_end_collective(void);
void emulator_await_earlier_kernels(void);

/* copies.c */
void emulator_start_copy(void *to, const void *from, size_t size, size_t zeros);
void emulator_commit_copies(void);
void emulator_await_copies(size_t groups_left, const char *site);

/* races.c */
void emulator_note_atomic(const void *address, size_t size);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
