/* The disk cache of compiled regions. An entry is a file that is written under a temporary name and then
 * renamed, so readers see all of it or none. Its header has the key and a checksum, which expose any later
 * damage. */
#include "partition.h"

#include <errno.h>
#include <fcntl.h>
#include <pf_report.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

typedef struct {
    char format[16];
    char key[sizeof(pf_cache_key) - 1];
    uint64_t size; /* of the content, which follows */
    XXH128_canonical_t checksum;
} entry_header;

static entry_header header_for(const pf_cache_key *key, pf_bytes content)
{
    entry_header header = {.format = "pfcache 1\n", .size = content.len};
    memcpy(header.key, key->text, sizeof header.key);
    XXH128_canonicalFromHash(&header.checksum, XXH3_128bits(content.len ? content.at : "", content.len));
    return header;
}

/* NULL if the cache is off, and on failure. */
static const char *entry_path(pf_ctx *cx, const char *folder, const pf_cache_key *key)
{
    if (!folder || !*folder || pf_check(cx))
        return NULL;
    if (key->text[sizeof key->text - 1] || strspn(key->text, "0123456789abcdef") != sizeof key->text - 1)
        pf_fail(cx, "a cache key must come from cache_key");
    const char *path = pf_text(cx, "%s/%.32s.pfcache", folder, key->text);
    return pf_check(cx) ? NULL : path;
}

static pf_bytes read_entry(pf_ctx *cx, FILE *file, const pf_cache_key *key)
{
    struct stat info;
    entry_header stored;
    if (fstat(fileno(file), &info) != 0 || !S_ISREG(info.st_mode) || (size_t)info.st_size < sizeof stored ||
        fread(&stored, sizeof stored, 1, file) != 1)
        return (pf_bytes){0};
    size_t size = (size_t)info.st_size - sizeof stored;
    void *content = stored.size == size ? pf_alloc(cx, size + 1, 1) : NULL;
    if (!content || fread(content, 1, size, file) != size)
        return (pf_bytes){0};
    entry_header expected = header_for(key, (pf_bytes){content, size});
    return memcmp(&stored, &expected, sizeof stored) == 0 ? (pf_bytes){content, size} : (pf_bytes){0};
}

pf_bytes cache_load(pf_ctx *cx, const char *folder, const pf_cache_key *key)
{
    const char *path = entry_path(cx, folder, key);
    int descriptor =
        path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1; /* a pipe must not hang the open */
    if (descriptor < 0)
        return (pf_bytes){0};
    FILE *file = fdopen(descriptor, "rb");
    pf_bytes content = file ? read_entry(cx, file, key) : (pf_bytes){0};
    file ? fclose(file) : close(descriptor);
    return content;
}

/* A failure shows when the entry is created. */
static void make_folders(pf_ctx *cx, const char *path)
{
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
        mkdir(pf_text(cx, "%.*s", (int)(slash - path), path), 0777);
}

/* Closes the descriptor. */
static bool write_entry(int descriptor, const pf_cache_key *key, pf_bytes content)
{
    entry_header header = header_for(key, content);
    FILE *file = fdopen(descriptor, "wb");
    bool written = file && fwrite(&header, sizeof header, 1, file) == 1 &&
                   (!content.len || fwrite(content.at, content.len, 1, file) == 1);
    return (file ? fclose(file) : close(descriptor)) == 0 && written;
}

pf_status cache_store(pf_ctx *cx, const char *folder, const pf_cache_key *key, pf_bytes content)
{
    const char *path = entry_path(cx, folder, key);
    char *temporary = path ? (char *)pf_text(cx, "%s.XXXXXX", path) : NULL;
    if (!path || pf_check(cx))
        return pf_check(cx) ? PF_FAILED : PF_SKIPPED;
    make_folders(cx, path);
    int descriptor = mkostemp(temporary, O_CLOEXEC);
    if (descriptor >= 0 && write_entry(descriptor, key, content) && rename(temporary, path) == 0)
        return PF_OK;
    pf_say(stderr, "warning: cannot write the cache entry %s: %s", path, strerror(errno));
    if (descriptor >= 0)
        unlink(temporary);
    return PF_SKIPPED;
}
