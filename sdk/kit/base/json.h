/* Small helpers for jansson's values. A plugin that uses them links jansson. */
#ifndef PF_KIT_JSON_H
#define PF_KIT_JSON_H

#include <pf.h>
#include <pf_json.h>

/* Parses JSON that the host or an extension gave. NULL for NULL, and on failure. The caller frees it. */
static inline json_t *json_of_text(pf_ctx *cx, const char *text)
{
    json_t *value = text && !pf_check(cx) ? pf_json_parse(text, strlen(text), JSON_DECODE_ANY, NULL) : NULL;
    if (text && !value && !pf_check(cx))
        pf_fail_out_of_memory(cx);
    return value;
}

/* The string under `key`, or "". */
static inline const char *string_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

/* The value under `key`. If there is none, it is first made by `make`, such as json_array. */
static inline json_t *member_or_new(json_t *object, const char *key, json_t *(*make)(void))
{
    if (!json_object_get(object, key))
        json_object_set_new(object, key, make());
    return json_object_get(object, key);
}

#endif
