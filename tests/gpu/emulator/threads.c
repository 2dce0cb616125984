/* Runs a grid's blocks in turn, and each block's threads in turn from one barrier to the next. */
#include "internal.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

emulator_state running;

static fibre fibres[EMULATED_THREADS];
static unsigned fibre_count;
static void *scheduler[5];
static const void *kernel_arguments, *contributions[EMULATED_THREADS];
static const char *dropped_line;
static char fault[512];

/* gcc must not infer from these functions' bodies what they leave unchanged. */
#ifdef __clang__
#define OPAQUE __attribute__((noinline))
#else
#define OPAQUE __attribute__((noipa))
#endif

/* swapcontext would make a system call at each switch. */
static OPAQUE __attribute__((noreturn)) void jump_to(void **place)
{
    __builtin_longjmp(place, 1);
}

static OPAQUE void switch_fibres(void **from, void **to)
{
    if (!__builtin_setjmp(from))
        jump_to(to);
}

/* Its frame lasts, so that each block can jump to `start`. */
static void fibre_main(void)
{
    if (__builtin_setjmp(running.thread->start)) {
        running.launch->call_kernel(kernel_arguments);
        running.thread->site = NULL;
    }
    jump_to(scheduler);
}

static OPAQUE void add_fibre(void)
{
    static ucontext_t context;
    if (!running.stacks)
        running.stacks = mmap(NULL, (size_t)EMULATED_THREADS * STACK_SIZE, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (running.stacks == MAP_FAILED || getcontext(&context) != 0)
        abort();
    context.uc_stack.ss_sp = running.stacks + (size_t)fibre_count * STACK_SIZE;
    context.uc_stack.ss_size = STACK_SIZE;
    makecontext(&context, fibre_main, 0);
    running.thread = &fibres[fibre_count];
    running.thread->number = (uint16_t)fibre_count++;
    if (!__builtin_setjmp(scheduler))
        setcontext(&context);
}

void kernel_fault(const char *format, ...)
{
    int used = snprintf(fault, sizeof fault, "thread %u of block (%u, %u, %u) ", running.thread->number,
                        running.block.x, running.block.y, running.block.z);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault + used, sizeof fault - (size_t)used, format, arguments);
    va_end(arguments);
    jump_to(scheduler);
}

static void check_all_met(unsigned threads)
{
    for (const fibre *first = fibres, *other = fibres + 1; other < fibres + threads; other++)
        if (first->site != other->site &&
            (!first->site || !other->site || strcmp(first->site, other->site) != 0))
            snprintf(fault, sizeof fault, "a barrier is divergent: thread 0 is at %s, and thread %u at %s",
                     first->site ? first->site : "its end", other->number,
                     other->site ? other->site : "its end");
}

static void run_block(unsigned threads)
{
    running.first_phase_of_block = ++running.phase;
    for (fibre *one = fibres; one < fibres + threads; one++) {
        one->copy_count = 0;
        one->may_use_global_memory = !running.launch->starts_early;
    }
    for (bool started = false; !*fault && (!started || fibres->site); started = true) {
        for (running.thread = fibres; running.thread < fibres + threads && !*fault; running.thread++)
            switch_fibres(scheduler, started ? running.thread->resume : running.thread->start);
        if (!*fault)
            check_all_met(threads);
        running.phase += fibres->at_barrier;
    }
}

const char *run_grid(const emulated_launch *launch, const void *arguments)
{
    unsigned threads = launch->block.x * launch->block.y * launch->block.z;
    while (fibre_count < threads)
        add_fibre();
    running.launch = launch;
    running.first_phase_of_launch = running.phase + 1;
    kernel_arguments = arguments;
    dropped_line = getenv("STAND_IN_DROPPED_LINE");
    *fault = 0;
    for (running.block.z = 0; running.block.z < launch->grid.z; running.block.z++)
        for (running.block.y = 0; running.block.y < launch->grid.y; running.block.y++)
            for (running.block.x = 0; running.block.x < launch->grid.x && !*fault; running.block.x++)
                run_block(threads);
    running.thread = NULL;
    return *fault ? fault : NULL;
}

emulated_index emulator_thread_index(void)
{
    emulated_index size = running.launch->block;
    unsigned number = running.thread->number;
    if (number < size.x)
        return (emulated_index){number, 0, 0};
    return (emulated_index){number % size.x, number / size.x % size.y, number / size.x / size.y};
}

emulated_index emulator_block_index(void)
{
    return running.block;
}

emulated_index emulator_block_size(void)
{
    return running.launch->block;
}

emulated_index emulator_grid_size(void)
{
    return running.launch->grid;
}

bool is_dropped(const char *site)
{
    return dropped_line && strcmp(strrchr(site, '/') + 1, dropped_line) == 0;
}

static void meet_at(const char *site, bool is_barrier)
{
    running.thread->site = site;
    running.thread->at_barrier = is_barrier;
    switch_fibres(running.thread->resume, scheduler);
}

void emulator_barrier(const char *site)
{
    if (!is_dropped(site))
        meet_at(site, true);
}

const void *const *emulator_begin_collective(uint32_t *storage, const void *own)
{
    if (running.thread == fibres && *storage == running.phase)
        kernel_fault("races on CUB's temporary storage, which it uses again before a barrier");
    *storage = running.phase;
    contributions[running.thread->number] = own;
    meet_at("a collective of CUB's", false);
    return contributions;
}

void emulator_end_collective(void)
{
    meet_at("the end of a collective of CUB's", false);
}

void emulator_await_earlier_kernels(void)
{
    running.thread->may_use_global_memory = true;
}
