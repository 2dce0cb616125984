/* How each format writes each op: the op's own `spellings`, and then what plugins add for it. */
#include "ir/graph.h"
#include "plugin/registry.h"

typedef struct mapping {
    const char *text;
    struct mapping *next;
} mapping;

/* A list starts with a dummy node, so that an empty one can be cached too. */
static void append(pf_ctx *cx, mapping *list, const char *text, size_t length)
{
    arena *memory = &host(cx)->registry->memory;
    while (list->next)
        list = list->next;
    mapping added = {arena_copy(cx, memory, text, length)};
    list->next = added.text ? arena_copy(cx, memory, &added, sizeof added) : NULL;
}

static mapping *new_list(pf_ctx *cx, map *lists, const char *key)
{
    arena *memory = &host(cx)->registry->memory;
    mapping *list = checked(cx, arena_alloc(memory, sizeof *list));
    const char *kept = arena_string(cx, memory, key);
    if (list && kept)
        map_put(cx, lists, kept, list);
    return pf_check(cx) ? NULL : list;
}

void sdk_add_op_mappings(pf_ctx *cx, const char *format, const pf_op_mapping *mappings, size_t count)
{
    registration *filled = registration_to_fill(cx, KIND_OP_MAPPINGS, format, true);
    for (size_t i = 0; filled && i < count && !pf_check(cx); i++) {
        if (!mappings[i].op || !mappings[i].text) {
            pf_fail(cx, "op mapping %zu for %s has no op or no text", i, format);
            return;
        }
        mapping *list = map_get(&filled->op_mappings, mappings[i].op);
        list = list ? list : new_list(cx, &filled->op_mappings, mappings[i].op);
        if (list)
            append(cx, list, mappings[i].text, strlen(mappings[i].text));
    }
}

/* The format's texts among an op's own "FORMAT TEXT; FORMAT TEXT". They are split out when first asked for.
 */
static const mapping *own_mappings(pf_ctx *cx, const char *format, registration *op)
{
    mapping *list = map_get(&op->op_mappings, format);
    if (list || !(list = new_list(cx, &op->op_mappings, format)))
        return list;
    size_t named = strlen(format);
    for (const char *rest = op->schema->def->spellings; rest && *rest; rest += strspn(rest, "; \n")) {
        size_t length = strcspn(rest, ";");
        if (length > named && strncmp(rest, format, named) == 0 && rest[named] == ' ')
            append(cx, list, rest + named + 1, length - named - 1);
        rest += length;
    }
    return list;
}

/* The text at `index`. If the list is shorter, returns NULL and subtracts its length from `index`. */
static const char *text_at(const mapping *list, size_t *index)
{
    for (list = list ? list->next : NULL; list; list = list->next)
        if ((*index)-- == 0)
            return list->text;
    return NULL;
}

const char *sdk_op_mapping(pf_ctx *cx, const char *format, const char *op, size_t index)
{
    registration *defined = find_schema(cx, op) ? find_registration(cx, KIND_OP, op) : NULL;
    const char *text = defined ? text_at(own_mappings(cx, format, defined), &index) : NULL;
    for (const registration *added = find_registration(cx, KIND_OP_MAPPINGS, format); added && !text;
         added = added->next_provider)
        if (open_plugin(cx, added->owner))
            text = text_at(map_get(&added->op_mappings, op), &index);
    return text;
}
