/* Checks each of a kernel's loads and stores: that it may touch that memory, and that it races with no other.
 *
 * A race is two threads at one address between barriers, or two blocks in one launch, with a write. Accesses
 * of different sizes are compared only where one starts with a word of the other. */
#include "gpu/stand_in/stand_in.h"
#include "internal.h"

#include <link.h>

enum { WORD = 4, MOST_REGIONS = 32, MOST_STATIC_SHARED_BYTES = 1 << 20 };
/* In place of a thread's number. */
enum { SEVERAL = EMULATED_THREADS, ATOMICS, COPY_IN_FLIGHT };

/* The last accesses to one address. */
typedef struct {
    uint32_t written_in, read_in; /* phases */
    uint16_t writer, reader;
} history;

typedef enum { CONSTANT, SHARED, GLOBAL, MAPPED } memory_space;

typedef struct {
    uintptr_t start;
    size_t size;
    memory_space space;
    history *histories; /* [byte of a word][word], so that words alone touch a quarter of the pages */
} region;

static region regions[MOST_REGIONS];
static size_t region_count;
static uintptr_t dynamic_shared_end, dynamic_shared_limit;

static bool holds(const region *known, uintptr_t address, size_t size)
{
    return address - known->start < known->size && size <= known->size - (address - known->start);
}

/* A kernel's constants are its library's read-only segments, and its shared memory is thread-local. */
static int map_library(struct dl_phdr_info *library, size_t size, void *kernel)
{
    static history shared_histories[MOST_STATIC_SHARED_BYTES];
    (void)size;
    size_t count = region_count;
    bool has_kernel = false;
    for (const ElfW(Phdr) *part = library->dlpi_phdr; part < library->dlpi_phdr + library->dlpi_phnum; part++)
        if (part->p_type == PT_TLS && part->p_memsz + WORD < MOST_STATIC_SHARED_BYTES) {
            regions[count++] =
                (region){(uintptr_t)library->dlpi_tls_data, part->p_memsz, SHARED, shared_histories};
        } else if (part->p_type == PT_LOAD && !(part->p_flags & PF_W)) {
            regions[count] = (region){library->dlpi_addr + part->p_vaddr, part->p_memsz, CONSTANT};
            has_kernel |= holds(&regions[count++], *(uintptr_t *)kernel, 1);
        }
    region_count = has_kernel ? count : region_count;
    return has_kernel;
}

void map_memory(const emulated_launch *launch, const void *arguments, size_t size)
{
    uintptr_t dynamic = (uintptr_t)launch->dynamic_shared_memory();
    dynamic_shared_end = dynamic + launch->shared_bytes;
    dynamic_shared_limit = dynamic + EMULATED_SHARED_BYTES;
    regions[0] = (region){(uintptr_t)arguments, size, CONSTANT};
    region_count = 1;
    dl_iterate_phdr(map_library, &(uintptr_t){(uintptr_t)launch->kernel});
}

static const region *region_of(const void *address, size_t size)
{
    for (size_t i = 0; i < region_count; i++)
        if (holds(&regions[i], (uintptr_t)address, size))
            return &regions[i];
    const char *problem = NULL;
    allocation *holder = allocation_at(address, size, &problem);
    if (!holder)
        kernel_fault("makes an illegal access: %s", problem);
    region *added = &regions[region_count < MOST_REGIONS ? region_count++ : MOST_REGIONS - 1];
    *added = (region){(uintptr_t)holder->start, holder->size, holder->pinned ? MAPPED : GLOBAL,
                      shadow_of(holder, (holder->size + WORD) * sizeof(history))};
    return added;
}

static void check_order(const region *in, uint32_t phase, uint16_t other, const char *what)
{
    if (phase == running.phase && other != running.thread->number)
        kernel_fault("races with %s in its block, in %s memory", what,
                     in->space == SHARED ? "shared" : "global");
    if (in->space != SHARED && phase >= running.first_phase_of_launch && phase < running.first_phase_of_block)
        kernel_fault("races with %s in another block", what);
}

static void check_history(const region *in, history *past, access_kind kind)
{
    uint16_t self = running.thread->number;
    bool written_by_block = past->written_in >= running.first_phase_of_block;
    if (kind == COPY_LANDS) {
        *past = (history){running.phase, 0, self};
        return;
    }
    if (written_by_block && past->writer == COPY_IN_FLIGHT)
        kernel_fault("uses the target of an asynchronous copy that was not awaited");
    if (!written_by_block && in->space == SHARED && (kind == LOAD || kind == ATOMIC))
        kernel_fault("reads shared memory that its block has not written");
    if (kind != ATOMIC || past->writer != ATOMICS)
        check_order(in, past->written_in, past->writer, "a write");
    if (kind != LOAD) {
        check_order(in, past->read_in, past->reader, "a read");
        /* An earlier block's atomic stays on record, since any plain access races with it. */
        if (kind != ATOMIC || past->writer != ATOMICS || written_by_block ||
            past->written_in < running.first_phase_of_launch)
            past->written_in = running.phase;
        past->writer = kind == ATOMIC ? ATOMICS : kind == COPY_STARTS ? COPY_IN_FLIGHT : self;
    } else if (in->space == SHARED || past->read_in < running.first_phase_of_launch ||
               past->read_in >= running.first_phase_of_block) { /* and so does its read */
        past->reader = past->read_in == running.phase && past->reader != self ? SEVERAL : self;
        past->read_in = running.phase;
    }
}

static void check_space(const region *in, uintptr_t end, access_kind kind)
{
    if (in->space == CONSTANT && kind != LOAD)
        kernel_fault("writes to a constant");
    if (in->space == MAPPED && kind == LOAD) /* which a GPU could, but the host reuses it without a wait */
        kernel_fault("makes an illegal access: a host pointer is read on the device");
    if (in->space == SHARED && end > dynamic_shared_end && end <= dynamic_shared_limit)
        kernel_fault("overruns its %zu bytes of dynamic shared memory", running.launch->shared_bytes);
    if (in->space == GLOBAL && !running.thread->may_use_global_memory)
        kernel_fault(
            "uses global memory before cudaGridDependencySynchronize, in a launch that starts early");
}

void check_access(const void *address, size_t size, access_kind kind)
{
    if (!running.thread ||
        (uintptr_t)address - (uintptr_t)running.stacks < (size_t)EMULATED_THREADS * STACK_SIZE ||
        !running.launch->is_instrumented)
        return;
    const region *in = region_of(address, size);
    size_t offset = (uintptr_t)address - in->start;
    check_space(in, (uintptr_t)address + size, kind);
    if (in->space == CONSTANT)
        return;
    history *past = in->histories + offset % WORD * (in->size / WORD + 1) + offset / WORD;
    for (size_t done = 0; done < size; done += WORD)
        check_history(in, past++, kind);
}

void emulator_note_atomic(const void *address, size_t size)
{
    check_access(address, size, ATOMIC);
}
