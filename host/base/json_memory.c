/* jansson's parser does not survive a failed allocation, and its builders leave out what they cannot store.
 * So its allocator, whichever the program chose, is wrapped: a failure is noted, and met from a reserve. */
#include "base/json.h"

#include "base/context.h"

#include <stdatomic.h>

enum { RESERVE_SIZE = 1 << 20 };

static json_malloc_t own_allocate;
static json_free_t own_release;
static void *_Atomic reserve;
static _Thread_local bool ran_short;

static void *allocate(size_t size)
{
    void *memory = own_allocate(size);
    if (memory)
        return memory;
    ran_short = true;
    free(atomic_exchange(&reserve, NULL));
    return own_allocate(size);
}

__attribute__((constructor)) static void wrap_allocator(void)
{
    reserve = malloc(RESERVE_SIZE);
    json_get_alloc_funcs(&own_allocate, &own_release);
    json_set_alloc_funcs(allocate, own_release);
}

__attribute__((destructor)) static void unwrap_allocator(void)
{
    json_malloc_t current;
    json_get_alloc_funcs(&current, NULL);
    if (current == allocate)
        json_set_alloc_funcs(own_allocate, own_release);
    free(atomic_exchange(&reserve, NULL));
}

pf_status check_json_memory(pf_ctx *cx)
{
    if (ran_short) {
        ran_short = false;
        free(atomic_exchange(&reserve, malloc(RESERVE_SIZE)));
        checked(cx, NULL);
    }
    return pf_check(cx);
}
