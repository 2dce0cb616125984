/* The buffers that are live in one chunk of memory. Each call takes time in the logarithm of their number. */
#ifndef HOST_BUFFERS_H
#define HOST_BUFFERS_H

#include "base/context.h"

typedef struct {
    size_t offset, end; /* `end` is after the padding */
    size_t size, references;
    uint32_t left, right;
    size_t lowest, highest, widest_gap; /* of the subtree: where it starts and ends, and within it */
} buffer;

/* Zeroed is empty; free(set.nodes.at) releases it. */
typedef struct {
    LIST(buffer) nodes; /* ids count from 1 */
    uint32_t root, first_unused;
} buffer_set;

/* The lowest offset at which `length` bytes are free, which may be the end of the last buffer. */
size_t buffers_first_fit(const buffer_set *set, size_t length);
/* With one reference. False when out of memory. */
bool buffers_add(pf_ctx *cx, buffer_set *set, size_t offset, size_t size, size_t length);
/* The buffer that starts there, or NULL. It stays in place until the next is added. */
buffer *buffers_find(const buffer_set *set, size_t offset);
void buffers_remove(buffer_set *set, size_t offset);
/* Keeps the nodes' memory, so that adding as many again allocates nothing. */
void buffers_clear(buffer_set *set);

#endif
