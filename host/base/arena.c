/* A bump allocator over a stack of chunks. */
#include "base/arena.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#ifdef PF_ADDRESS_SANITIZER /* a chunk for each piece, so that it sees their ends */
enum { CHUNK_SIZE = 0, ALIGNMENT = 1 };
#else
enum { CHUNK_SIZE = 64 * 1024, ALIGNMENT = alignof(max_align_t) };
#endif

typedef struct arena_chunk {
    struct arena_chunk *previous;
    size_t size;
    alignas(max_align_t) char bytes[];
} arena_chunk;

void *arena_alloc(arena *memory, size_t size)
{
    if (size > SIZE_MAX / 2)
        return NULL;
    size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (!CHUNK_SIZE || !memory->chunk || size > memory->chunk->size - memory->used) {
        size_t capacity = size > CHUNK_SIZE ? size : CHUNK_SIZE;
        arena_chunk *chunk = malloc(sizeof *chunk + capacity);
        if (!chunk)
            return NULL;
        *chunk = (arena_chunk){memory->chunk, capacity};
        *memory = (arena){chunk, 0};
    }
    char *piece = memory->chunk->bytes + memory->used;
    memory->used += size;
    return memset(piece, 0, size);
}

void arena_rewind(arena *memory, arena mark)
{
    while (memory->chunk != mark.chunk) {
        arena_chunk *chunk = memory->chunk;
        memory->chunk = chunk->previous;
        free(chunk);
    }
    memory->used = mark.used;
}

void arena_free(arena *memory)
{
    arena_rewind(memory, (arena){0});
}
