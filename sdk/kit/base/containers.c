/* Lists and tables grow by doubling, so the scratch memory that they abandon is at most their final size. */
#include "kit/base/containers.h"

typedef struct table_entry {
    const char *name; /* "" where the key is the number; NULL in a free entry */
    uint64_t number;  /* a name's hash */
    void *value;
} table_entry;

bool list_reserve_one(pf_ctx *cx, void *items, size_t len, size_t *capacity, size_t item_size)
{
    if (len < *capacity)
        return true;
    void *old, *larger = pf_alloc(cx, 2 * len + 4, item_size);
    if (!larger)
        return false;
    memcpy(&old, items, sizeof old);
    if (len)
        memcpy(larger, old, len * item_size);
    memcpy(items, &larger, sizeof larger);
    *capacity = 2 * len + 4;
    return true;
}

bool has_word(const char *words, const char *word)
{
    size_t length = strlen(word);
    for (const char *at = words; length && (at = strstr(at, word)); at++)
        if ((at == words || at[-1] == ' ') && (!at[length] || at[length] == ' '))
            return true;
    return false;
}

const char *next_word(pf_ctx *cx, const char **rest)
{
    const char *word = *rest + strspn(*rest, " ");
    *rest = word + strcspn(word, " ");
    return *word && !pf_check(cx) ? pf_text(cx, "%.*s", (int)(*rest - word), word) : NULL;
}

void *scratch_copy(pf_ctx *cx, const void *bytes, size_t size)
{
    void *copy = pf_alloc(cx, size, 1);
    return copy && size ? memcpy(copy, bytes, size) : copy;
}

static uint64_t hash_of(const char *name)
{
    uint64_t hash = 5381;
    while (*name)
        hash = hash * 131 + (unsigned char)*name++;
    return hash;
}

static table_entry *find(const table *in, const char *name, uint64_t number)
{
    for (size_t i = (number * 0x9e3779b97f4a7c15U) >> 32;; i++) {
        table_entry *entry = &in->entries[i & (in->capacity - 1)];
        if (!entry->name || (entry->number == number && strcmp(entry->name, name) == 0))
            return entry;
    }
}

static void put(pf_ctx *cx, table *into, table_entry added)
{
    if (2 * into->len >= into->capacity) {
        table larger = {NULL, into->len, into->capacity ? 2 * into->capacity : 16};
        if (!(larger.entries = pf_alloc(cx, larger.capacity, sizeof added)))
            return;
        for (size_t i = 0; i < into->capacity; i++)
            if (into->entries[i].name)
                *find(&larger, into->entries[i].name, into->entries[i].number) = into->entries[i];
        *into = larger;
    }
    table_entry *entry = find(into, added.name, added.number);
    into->len += !entry->name;
    *entry = added;
}

void *table_get(const table *from, const char *name)
{
    return from->capacity ? find(from, name, hash_of(name))->value : NULL;
}

void table_put(pf_ctx *cx, table *into, const char *name, void *value)
{
    put(cx, into, (table_entry){name, hash_of(name), value});
}

void *table_get_number(const table *from, int64_t number)
{
    return from->capacity ? find(from, "", (uint64_t)number)->value : NULL;
}

void table_put_number(pf_ctx *cx, table *into, int64_t number, void *value)
{
    put(cx, into, (table_entry){"", (uint64_t)number, value});
}

void *checked(pf_ctx *cx, void *memory)
{
    if (!memory)
        pf_fail_out_of_memory(cx);
    return memory;
}

void copy_sized(void *to, size_t size, const void *from, size_t given_size)
{
    size_t shared = !from ? 0 : size < given_size ? size : given_size;
    memset((char *)to + shared, 0, size - shared);
    if (shared)
        memcpy(to, from, shared);
}
