/* What the emulator's files share. */
#ifndef TESTS_EMULATOR_INTERNAL_H
#define TESTS_EMULATOR_INTERNAL_H

#include "emulator.h"

enum { MOST_COPIES = 256, STACK_SIZE = (128 << 10) + 320 /* uneven, so that stacks share no cache sets */ };

typedef struct {
    char *to, bytes[16];
    size_t size, group;
} async_copy;

typedef struct {
    void *start[5], *resume[5]; /* for __builtin_longjmp */
    const char *site;           /* where it waits, or NULL once it has ended */
    bool at_barrier;            /* rather than in a collective */
    bool may_use_global_memory;
    uint16_t number;
    size_t committed_groups, copy_count;
    async_copy copies[MOST_COPIES];
} fibre;

/* A phase is one block's work between two barriers. Their numbers only rise. */
typedef struct {
    const emulated_launch *launch;
    fibre *thread; /* NULL outside a kernel */
    char *stacks;
    emulated_index block;
    uint32_t phase, first_phase_of_block, first_phase_of_launch;
} emulator_state;

extern emulator_state running;

/* threads.c */
/* Gives the first fault, or NULL. */
const char *run_grid(const emulated_launch *launch, const void *arguments);
/* Ends the launch. */
__attribute__((noreturn, format(printf, 1, 2))) void kernel_fault(const char *format, ...);
/* STAND_IN_DROPPED_LINE=FILE:LINE plants a fault: the barrier or wait there does nothing. */
bool is_dropped(const char *site);

/* races.c */
typedef enum { LOAD, STORE, ATOMIC, COPY_STARTS, COPY_LANDS } access_kind;
void map_memory(const emulated_launch *launch, const void *arguments, size_t size);
void check_access(const void *address, size_t size, access_kind kind);

#endif
