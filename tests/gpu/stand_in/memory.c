/* Device memory is one reserved range, whose addresses are never used twice. Pinned memory comes from the
 * heap. */
#include "stand_in.h"

#include <sanitizer/asan_interface.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { PAGE = 4096, MOST_ALLOCATIONS = 1 << 16, FILLED_BYTES = 4 << 20 };
static const size_t RANGE = (size_t)1 << 36;

static char *range;
static size_t range_used, bytes_in_use, live_count;
static allocation live[MOST_ALLOCATIONS];

static allocation *holder_of(const void *address)
{
    for (allocation *one = live; one < live + live_count; one++)
        if ((uintptr_t)address - (uintptr_t)one->start <= one->size)
            return one;
    return NULL;
}

allocation *allocation_at(const void *address, size_t size, const char **problem)
{
    allocation *holder = holder_of(address);
    if (holder && size <= holder->size - (size_t)((const char *)address - holder->start))
        return holder;
    *problem = holder ? "it overruns its allocation"
               : (uintptr_t)address - (uintptr_t)range < range_used
                   ? "device memory is used out of bounds, or after it was freed"
                   : "a host pointer is used on the device";
    return NULL;
}

const char *check_range(const void *address, size_t size, bool pinned)
{
    const char *problem = NULL;
    const allocation *holder = holder_of(address);
    if (pinned && (!holder || !holder->pinned))
        return "a copy that does not wait needs pinned memory";
    if (holder && holder->pinned != pinned)
        return "a host pointer is used on the device";
    allocation_at(address, size, &problem);
    return problem;
}

void *shadow_of(allocation *holder, size_t size)
{
    if (!holder->shadow)
        holder->shadow =
            mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (holder->shadow == MAP_FAILED)
        abort();
    holder->shadow_size = size;
    return holder->shadow;
}

size_t stand_in_bytes_in_use(void)
{
    return bytes_in_use;
}

void open_device_memory(bool open)
{
    if (range)
        mprotect(range, range_used, open ? PROT_READ | PROT_WRITE : PROT_NONE);
}

static size_t with_guard(size_t size)
{
    return (size / PAGE + 2) * PAGE;
}

/* STAND_IN_MEMORY limits the bytes in use. The start of fresh memory is filled with NaNs. */
cu_result cuMemAlloc_v2(cu_address *memory, size_t size)
{
    const char *limit = getenv("STAND_IN_MEMORY");
    if (check_context())
        return refuse(check_context());
    if (!size || is_capturing())
        return refuse(size ? "memory cannot be allocated during a capture" : "no bytes were asked for");
    if (!range)
        range = mmap(NULL, RANGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (range == MAP_FAILED || size > RANGE / 4 || range_used + with_guard(size) > RANGE ||
        live_count == MOST_ALLOCATIONS || (limit && bytes_in_use + size > strtoull(limit, NULL, 10)))
        return DRIVER_OUT_OF_MEMORY;
    char *start = range + range_used;
    range_used += with_guard(size);
    bytes_in_use += size;
    live[live_count++] = (allocation){start, size, false};
    open_device_memory(true);
    memset(start, 0xFF, size < FILLED_BYTES ? size : FILLED_BYTES);
    open_device_memory(false);
    ASAN_POISON_MEMORY_REGION(start + size, with_guard(size) - size);
    *memory = (uintptr_t)start;
    return DRIVER_SUCCESS;
}

/* The host ignores what these give, so a mistake has to stop the test. */
static allocation retire(const void *start, bool pinned)
{
    allocation *holder = holder_of(start);
    if (!holder || holder->start != start || holder->pinned != pinned || is_capturing() || check_context() ||
        (!pinned && has_waiting_work()))
        abort();
    allocation retired = *holder;
    *holder = live[--live_count];
    if (retired.shadow)
        munmap(retired.shadow, retired.shadow_size);
    return retired;
}

cu_result cuMemFree_v2(cu_address memory)
{
    allocation freed = retire((void *)(uintptr_t)memory, false);
    bytes_in_use -= freed.size;
    madvise(freed.start, with_guard(freed.size), MADV_DONTNEED);
    ASAN_POISON_MEMORY_REGION(freed.start, freed.size);
    return DRIVER_SUCCESS;
}

cu_result cuMemHostAlloc(void **memory, size_t size, unsigned flags)
{
    (void)flags;
    if (live_count == MOST_ALLOCATIONS || posix_memalign(memory, PAGE, size) != 0)
        return DRIVER_OUT_OF_MEMORY;
    live[live_count++] = (allocation){*memory, size, true};
    return DRIVER_SUCCESS;
}

cu_result cuMemFreeHost(void *memory)
{
    free(retire(memory, true).start);
    return DRIVER_SUCCESS;
}
