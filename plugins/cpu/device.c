/* cpu: the processor as a device. */
#include <pf.h>
#include <sys/mman.h>

/* Mapped rather than taken from the heap, so that pages cost nothing until they are touched. */
static void *allocate(pf_ctx *cx, size_t size)
{
    (void)cx;
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

static void release(pf_ctx *cx, void *memory, size_t size)
{
    (void)cx;
    munmap(memory, size);
}

PF_PLUGIN(cx)
{
    pf_add_device(cx,
                  &(pf_device){.name = "cpu", .pipeline = "cpu", .allocate = allocate, .release = release});
}
