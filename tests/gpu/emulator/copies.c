/* Asynchronous copies to shared memory. One lands as late as it may, and until then its target holds NaNs. */
#include "internal.h"

#include <string.h>

void emulator_start_copy(void *to, const void *from, size_t size, size_t zeros)
{
    fibre *self = running.thread;
    if ((size != 4 && size != 8 && size != 16) || zeros > size || ((uintptr_t)to | (uintptr_t)from) % size)
        kernel_fault("starts a misaligned asynchronous copy of %zu bytes", size);
    if (self->copy_count == MOST_COPIES)
        kernel_fault("has more than %d asynchronous copies in flight", MOST_COPIES);
    async_copy *copy = &self->copies[self->copy_count++];
    *copy = (async_copy){to, {0}, size, self->committed_groups};
    if (zeros < size) {
        check_access(from, size - zeros, LOAD);
        memcpy(copy->bytes, from, size - zeros);
    }
    check_access(to, size, COPY_STARTS);
    memset(to, 0xFF, size);
}

void emulator_commit_copies(void)
{
    running.thread->committed_groups++;
}

void emulator_await_copies(size_t groups_left, const char *site)
{
    fibre *self = running.thread;
    if (is_dropped(site))
        return;
    size_t left = 0;
    for (const async_copy *copy = self->copies; copy < self->copies + self->copy_count; copy++)
        if (copy->group + groups_left < self->committed_groups) {
            check_access(copy->to, copy->size, COPY_LANDS);
            memcpy(copy->to, copy->bytes, copy->size);
        } else {
            self->copies[left++] = *copy;
        }
    self->copy_count = left;
}
