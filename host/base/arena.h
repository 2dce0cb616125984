/* Memory that is handed out in pieces and given back all at once, or back to a mark. */
#ifndef HOST_ARENA_H
#define HOST_ARENA_H

#include <stddef.h>

typedef struct {
    struct arena_chunk *chunk;
    size_t used;
} arena;

/* Zeroed and aligned for any type. NULL when out of memory. */
void *arena_alloc(arena *memory, size_t size);
/* Frees all that was allocated since `mark`, which is an earlier copy of *memory. */
void arena_rewind(arena *memory, arena mark);
void arena_free(arena *memory);

#endif
