/* Mapped files, and the life of what graphs share. */
#include "ir/store.h"

#include "base/api.h"
#include "ir/graph.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef PF_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif

/* A mapping is whole pages, so the sanitizer must be told where the file ends. */
static void guard_end(pf_bytes content, bool guarded)
{
#ifdef PF_ADDRESS_SANITIZER
    size_t rest = -content.len % (size_t)sysconf(_SC_PAGESIZE);
    if (rest)
        (guarded ? __asan_poison_memory_region
                 : __asan_unpoison_memory_region)((const char *)content.at + content.len, rest);
#endif
    (void)content, (void)guarded;
}

static void unmap(pf_bytes content)
{
    guard_end(content, false);
    if (content.len)
        munmap((void *)content.at, content.len);
}

void store_release(store *shared)
{
    if (!shared || --shared->references)
        return;
    for (size_t i = 0; i < shared->files.len; i++)
        unmap(shared->files.at[i].content);
    free(shared->files.at);
    free(shared->labels.at);
    arena_free(&shared->memory);
    free(shared);
}

static pf_status map_descriptor(pf_ctx *cx, int descriptor, mapped_file *file)
{
    struct stat info;
    if (descriptor < 0 || fstat(descriptor, &info) != 0)
        return fail_by_errno(cx);
    if (!S_ISREG(info.st_mode))
        return pf_fail(cx, "not a regular file");
    size_t size = (size_t)info.st_size;
    const void *at = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0) : "";
    if (at == MAP_FAILED)
        return fail_by_errno(cx);
    *file = (mapped_file){file->path, {at, size}, info.st_dev, info.st_ino};
    guard_end(file->content, true);
    return PF_OK;
}

pf_bytes sdk_map_file(pf_ctx *cx, const char *path)
{
    if (pf_check(cx))
        return (pf_bytes){0};
    store *shared = host(cx)->graph->store;
    mapped_file file = {.path = arena_string(cx, &shared->memory, path)};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a pipe must not hang the open */
    map_descriptor(cx, descriptor, &file);
    if (descriptor >= 0)
        close(descriptor);
    if (!pf_check(cx) && PUSH(cx, shared->files, file))
        return file.content;
    unmap(file.content);
    pf_locate_error(cx, "%s", path);
    return (pf_bytes){0};
}

void constant_release(constant_data *data)
{
    if (!data || --data->references)
        return;
    free(data->owned);
    free(data);
}

/* Advises the system about the whole pages in a range. Advice that is refused costs only time. */
static void advise(const void *at, size_t size, int advice)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE), lead = (page - (uintptr_t)at % page) % page;
    if (size >= lead + page)
        madvise((char *)at + lead, (size - lead) / page * page, advice);
}

void constant_page_in(const constant_data *data)
{
    enum { WORTH_A_CALL = 1 << 15 };
#ifdef MADV_POPULATE_WRITE
    if (data->size >= WORTH_A_CALL)
        advise(data->owned, data->size, MADV_POPULATE_WRITE);
#endif
}

void constant_page_out(const constant_data *data)
{
    if (data && data->mapped)
        advise(data->mapped, data->size, MADV_DONTNEED);
}
