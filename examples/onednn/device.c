/* onednn: a device that shares the CPU's memory, so it needs no copies. A chip with its own memory
 * would add `upload` and `download`, and the host would place them. */
#include "backend.h"

#include <stdlib.h>

enum { ALIGNMENT = 256 };

static void *allocate(pf_ctx *cx, void *device, size_t size)
{
    (void)cx, (void)device;
    return aligned_alloc(ALIGNMENT, (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT);
}

static void release(void *device, void *memory, size_t size)
{
    (void)device, (void)size;
    free(memory);
}

PF_PLUGIN(cx)
{
    pf_add_device(
        cx, &(pf_device){.name = "onednn", .pipeline = "onednn", .allocate = allocate, .release = release});
    add_conv_op(cx);
    add_conv_lowering(cx);
}
