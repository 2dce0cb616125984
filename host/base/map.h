/* A hash table from strings to pointers. It keeps the keys that it is given, and has no order to iterate in.
 */
#ifndef HOST_MAP_H
#define HOST_MAP_H

#include <pf.h>

typedef struct {
    struct map_entry *entries;
    size_t len, capacity;
} map;

void *map_get(const map *table, const char *key);
bool map_put(pf_ctx *cx, map *table, const char *key, void *value);
void map_free(map *table);

#endif
