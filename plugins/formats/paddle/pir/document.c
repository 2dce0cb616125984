/* Parses a file, checks its top-level structure, and lists its ops. */
#include "pir.h"

#include <stdlib.h>

enum { MAX_NESTING = 200 };

const char *tag_of(const json_t *node)
{
    const char *tag = json_string_value(json_object_get(node, "#"));
    return tag ? tag : "";
}

bool has_tag(const json_t *node, const char *tag)
{
    return strcmp(tag_of(node), tag) == 0;
}

int64_t id_of(const json_t *value)
{
    return json_integer_value(json_object_get(value, "%"));
}

const char *name_of_id(pf_ctx *cx, int64_t id)
{
    bool invented = id >= FIRST_INVENTED_ID || id <= -FIRST_INVENTED_ID;
    return pf_text(cx, "%sv%lld", invented ? PF_INVENTED_NAME : "", (long long)id);
}

int64_t id_in_name(const char *name)
{
    char *end;
    name += strncmp(name, PF_INVENTED_NAME, strlen(PF_INVENTED_NAME)) == 0 ? strlen(PF_INVENTED_NAME) : 0;
    int64_t id = *name == 'v' ? strtoll(name + 1, &end, 10) : 0;
    return id && !*end && id < INT32_MAX && id > -INT32_MAX ? id : 0;
}

size_t result_count_of(const json_t *op)
{
    const json_t *results = json_object_get(op, "O");
    return json_is_object(results) ? 1 : json_array_size(results);
}

json_t *result_of(const json_t *op, size_t i)
{
    json_t *results = json_object_get(op, "O");
    return json_is_object(results) ? results : json_array_get(results, i);
}

json_t *block_of(const json_t *op, size_t region)
{
    return json_array_get(json_object_get(json_array_get(json_object_get(op, "regions"), region), "blocks"),
                          0);
}

/* These work in place only on their statistics, scales or dropout state. */
static bool keeps_its_input(const char *tag)
{
    return strstr(tag, "batch_norm") || strstr(tag, "abs_max") || strstr(tag, "quantize") ||
           strcmp(tag, "1.rnn_") == 0;
}

/* An op whose name ends in _ works in place, as does array_pop. */
int overwritten_operand(const json_t *op)
{
    const char *tag = tag_of(op);
    const json_t *type = json_object_get(result_of(op, 0), "TT");
    bool in_place =
        has_tag(op, "1.array_pop") || (*tag && tag[strlen(tag) - 1] == '_' && !keeps_its_input(tag));
    if (!in_place || !(has_tag(type, "0.t_dtensor") || has_tag(type, "1.t_dense_tensor_array")))
        return -1;
    int operand = strcmp(tag, "1.assign_out_") == 0;
    return id_of(json_array_get(json_object_get(op, "I"), (size_t)operand)) ? operand : -1;
}

static bool are_values(const json_t *list)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!json_is_integer(json_object_get(json_array_get(list, i), "%")))
            return false;
    return json_is_array(list);
}

static bool is_well_formed(const json_t *op)
{
    if (has_tag(op, "p"))
        return json_is_string(json_array_get(json_object_get(op, "A"), 3)) &&
               id_of(json_object_get(op, "O")) && !json_object_get(op, "I") &&
               !json_object_get(op, "regions");
    return *tag_of(op) && json_is_array(json_object_get(op, "A")) && are_values(json_object_get(op, "I")) &&
           are_values(json_object_get(op, "O"));
}

static pf_status list_ops(pf_ctx *cx, document *parsed, const json_t *block, int depth)
{
    if (block && !json_is_array(json_object_get(block, "ops")))
        return pf_fail(cx, "a block has no list of ops");
    if (depth > MAX_NESTING)
        return pf_fail(cx, "blocks nest more than %d deep", MAX_NESTING);
    size_t i;
    json_t *op;
    json_array_foreach(json_object_get(block, "ops"), i, op) {
        if (!is_well_formed(op))
            return pf_fail(cx, "op %zu (%s) lacks its name, attributes, operands or results", parsed->ops.len,
                           tag_of(op));
        PUSH(cx, parsed->ops, op);
        const json_t *regions = json_object_get(op, "regions");
        for (size_t region = 0; region < json_array_size(regions); region++)
            if (json_array_size(json_object_get(json_array_get(regions, region), "blocks")) > 1)
                return pf_fail(cx, "a region of %s has several blocks", tag_of(op));
            else if (list_ops(cx, parsed, block_of(op, region), depth + 1))
                return PF_FAILED;
    }
    return pf_check(cx);
}

pf_status parse_document(pf_ctx *cx, pf_bytes bytes, document *parsed)
{
    size_t mark = bytes.len >= 3 && memcmp(bytes.at, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    json_error_t error;
    *parsed = (document){.root = parse_json(cx, (const char *)bytes.at + mark, bytes.len - mark, &error)};
    if (!parsed->root)
        return pf_fail(cx, "line %d, column %d: the JSON is cut short or damaged: %s", error.line,
                       error.column, error.text);
    const json_t *header = json_object_get(parsed->root, "base_code");
    const char *magic = json_string_value(json_object_get(header, "magic"));
    if (!magic || strcmp(magic, "pir") != 0 || !json_is_integer(json_object_get(header, "version")))
        return pf_fail(cx, "its base_code does not give the magic \"pir\" and a version");
    parsed->body = block_of(json_object_get(parsed->root, "program"), 0);
    return parsed->body ? list_ops(cx, parsed, parsed->body, 0) : pf_fail(cx, "its program has no block");
}
