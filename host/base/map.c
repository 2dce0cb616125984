/* Open addressing with linear probing, never more than half full. */
#include "base/map.h"

#include "base/context.h"

typedef struct map_entry {
    const char *key;
    void *value;
} map_entry;

static map_entry *find(const map *table, const char *key)
{
    uint64_t hash = 0xcbf29ce484222325U; /* FNV-1a */
    for (const char *c = key; *c; c++)
        hash = (hash ^ (unsigned char)*c) * 0x100000001b3U;
    for (size_t i = hash ^ (hash >> 32);; i++) {
        map_entry *entry = &table->entries[i & (table->capacity - 1)];
        if (!entry->key || strcmp(entry->key, key) == 0)
            return entry;
    }
}

void *map_get(const map *table, const char *key)
{
    return table->capacity ? find(table, key)->value : NULL;
}

static bool grow(pf_ctx *cx, map *table)
{
    map larger = {NULL, table->len, table->capacity ? 2 * table->capacity : 64};
    larger.entries = heap_alloc(cx, larger.capacity, sizeof *larger.entries);
    if (!larger.entries)
        return false;
    for (size_t i = 0; i < table->capacity; i++)
        if (table->entries[i].key)
            *find(&larger, table->entries[i].key) = table->entries[i];
    free(table->entries);
    *table = larger;
    return true;
}

bool map_put(pf_ctx *cx, map *table, const char *key, void *value)
{
    if (2 * table->len >= table->capacity && !grow(cx, table))
        return false;
    map_entry *entry = find(table, key);
    table->len += !entry->key;
    *entry = (map_entry){key, value};
    return true;
}

void map_free(map *table)
{
    free(table->entries);
    *table = (map){0};
}
