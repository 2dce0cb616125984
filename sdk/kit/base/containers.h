/* Lists, words and hash tables in scratch memory, so none is ever freed. Zeroed is empty. */
#ifndef PF_KIT_CONTAINERS_H
#define PF_KIT_CONTAINERS_H

#include <pf.h>

#define LIST(type)                                         \
    struct {                                               \
        type *at; /* NOLINT(bugprone-macro-parentheses) */ \
        size_t len, capacity;                              \
    }

/* Appends an item. When memory runs out, the context fails and the list stays as it was. */
#define PUSH(cx, list, ...)                                                            \
    (list_reserve_one(cx, &(list).at, (list).len, &(list).capacity, sizeof *(list).at) \
         ? (void)((list).at[(list).len] = (__VA_ARGS__), (list).len++)                 \
         : (void)0)

typedef LIST(pf_value) value_list;

bool list_reserve_one(pf_ctx *cx, void *items, size_t len, size_t *capacity, size_t item_size);

/* NULL when memory runs out. */
void *scratch_copy(pf_ctx *cx, const void *bytes, size_t size);

/* Copies a caller's struct of `given_size` bytes, which is shorter if it was built against an older header.
 * The rest is zeroed, and NULL gives all zeros. */
void copy_sized(void *to, size_t size, const void *from, size_t given_size);

/* Returns `memory`, the result of malloc or the like. If that is NULL, fails the context as out of memory. */
void *checked(pf_ctx *cx, void *memory);

/* For a string of words separated by spaces. next_word gives NULL at the end. */
bool has_word(const char *words, const char *word);
const char *next_word(pf_ctx *cx, const char **rest);

typedef struct {
    struct table_entry *entries;
    size_t len, capacity;
} table;

/* A table's keys are either numbers or names. Names are not copied, so they must outlive it. */
void *table_get(const table *from, const char *name);
void table_put(pf_ctx *cx, table *into, const char *name, void *value);
void *table_get_number(const table *from, int64_t number);
void table_put_number(pf_ctx *cx, table *into, int64_t number, void *value);

#endif
