/* Reads the formats' manifest entries. */
#include "kit/base/json.h"
#include "kit/base/text_files.h"
#include "model_files.h"

#include <pf_registry.h>

static pf_words strings_at(pf_ctx *cx, const json_t *entry, const char *key)
{
    LIST(const char *) strings = {0};
    size_t i;
    const json_t *item;
    json_array_foreach(json_object_get(entry, key), i, item)
        PUSH(cx, strings, pf_text(cx, "%s", json_string_value(item)));
    return (pf_words){strings.at, strings.len};
}

format_list list_formats(pf_ctx *cx)
{
    format_list formats = {0};
    const pf_registration *format;
    for (size_t i = 0; (format = pf_registration_at(cx, "formats", i)); i++) {
        if (format->hidden || format->plugin->rejection)
            continue;
        json_t *entry = json_of_text(cx, pf_manifest_entry_text(cx, "formats", format->name));
        PUSH(cx, formats,
             (format_entry){format->name, strings_at(cx, entry, "extensions"), strings_at(cx, entry, "files"),
                            strings_at(cx, entry, "beside"), strings_at(cx, entry, "weights"),
                            json_is_true(json_object_get(entry, "lossless"))});
        json_decref(entry);
    }
    return formats;
}

format_entry find_format(format_list formats, const char *name)
{
    for (size_t i = 0; name && i < formats.len; i++)
        if (strcmp(formats.at[i].name, name) == 0)
            return formats.at[i];
    return (format_entry){0};
}

const char *file_of_graph(pf_ctx *cx, const char *graph_file, const char *name)
{
    int kept = *name == '.' ? (int)stem_length(graph_file) : 0;
    return path_beside(cx, graph_file, pf_text(cx, "%.*s%s", kept, file_name_in(graph_file), name));
}
