/* The file names that stand for formats, as their manifests give them. */
#include "base/api.h"
#include "base/json.h"
#include "base/system.h"
#include "io/io.h"

#define STEM "model"

typedef LIST(const char *) name_list;

static bool has_extension_under(const registration *format, const char *key, const char *path)
{
    size_t i;
    const json_t *item;
    json_array_foreach(json_object_get(format->entry, key), i, item) {
        const char *name = json_string_value(item);
        if ((*name == '.' || strcmp(key, "extensions") == 0) && has_suffix(path, name))
            return true;
    }
    return false;
}

static bool claims_name(const registration *format, const char *path)
{
    return has_extension_under(format, "extensions", path) ||
           has_string(json_object_get(format->entry, "files"), base_name(path));
}

bool has_model_extension(pf_ctx *cx, const char *path)
{
    const registry *known = host(cx)->registry;
    for (size_t i = 0; i < known->registrations[KIND_FORMAT].len; i++) {
        const registration *format = known->registrations[KIND_FORMAT].at[i];
        if (!format->owner->rejection &&
            (has_extension_under(format, "extensions", path) ||
             has_extension_under(format, "weights", path) || has_extension_under(format, "beside", path)))
            return true;
    }
    return false;
}

bool belongs_to_naming_format(pf_ctx *cx, const char *path, const char *key)
{
    const registry *known = host(cx)->registry;
    for (size_t i = 0; i < known->registrations[KIND_FORMAT].len; i++) {
        const registration *format = known->registrations[KIND_FORMAT].at[i];
        if (has_extension_under(format, key, path) && open_plugin(cx, format->owner) &&
            format->format.def.weight_file)
            return true;
    }
    return false;
}

bool is_lossless(pf_ctx *cx, const pf_format *format)
{
    return json_is_true(json_object_get(find_registration(cx, KIND_FORMAT, format->name)->entry, "lossless"));
}

const char *first_lossless_format(pf_ctx *cx)
{
    const registry *known = host(cx)->registry;
    for (size_t i = 0; i < known->registrations[KIND_FORMAT].len; i++) {
        const registration *format = known->registrations[KIND_FORMAT].at[i];
        if (!format->owner->rejection && json_is_true(json_object_get(format->entry, "lossless")))
            return format->name;
    }
    pf_fail(cx, "the graph was not read from a file, so a format must be named");
    return "";
}

const registration *format_named_by(pf_ctx *cx, const char *path)
{
    const registry *known = host(cx)->registry;
    for (size_t i = 0; i < known->registrations[KIND_FORMAT].len; i++) {
        const registration *format = known->registrations[KIND_FORMAT].at[i];
        if (claims_name(format, path) && open_plugin(cx, format->owner))
            return format;
    }
    return NULL;
}

const char *known_extensions(pf_ctx *cx)
{
    const registry *known = host(cx)->registry;
    const char *list = "";
    for (size_t i = known->registrations[KIND_FORMAT].len; i--;) {
        const json_t *extensions =
            json_object_get(known->registrations[KIND_FORMAT].at[i]->entry, "extensions");
        const json_t *files = json_object_get(known->registrations[KIND_FORMAT].at[i]->entry, "files");
        for (size_t j = 0; !extensions && j < json_array_size(files); j++)
            list = pf_text(cx, "%s /%s", list, json_string_value(json_array_get(files, j)));
        for (size_t j = json_array_size(extensions); j--;)
            list = pf_text(cx, " %s%s", json_string_value(json_array_get(extensions, j)), list);
    }
    return *list ? list + 1 : list;
}

static const char *first_under(const registration *format, const char *key)
{
    return json_string_value(json_array_get(json_object_get(format->entry, key), 0));
}

static const char *file_name_for(pf_ctx *cx, const char *wanted, name_list *known)
{
    const registry *all = host(cx)->registry;
    for (size_t i = 0; i < all->registrations[KIND_FORMAT].len; i++) {
        const registration *format = all->registrations[KIND_FORMAT].at[i];
        const char *extension = first_under(format, "extensions"), *file = first_under(format, "files");
        if (format->owner->rejection || (!extension && !file))
            continue;
        if (strcmp(format->name, wanted) == 0 ||
            (extension && *extension && strcmp(extension + 1, wanted) == 0))
            return extension ? pf_text(cx, STEM "%s", extension) : file;
        (void)PUSH(cx, *known, extension && *extension ? extension + 1 : format->name);
    }
    return NULL;
}

const char *sdk_file_name_for(pf_ctx *cx, const char *format, const char *target)
{
    const char *taken = target ? format_of_target(cx, target) : host(cx)->graph->store->format,
               *wanted = format  ? format
                         : taken ? taken
                                 : first_lossless_format(cx);
    name_list known = {0};
    const char *name = file_name_for(cx, wanted, &known);
    if (!name && !pf_check(cx)) {
        pf_fail_unknown(cx, "format", wanted, (pf_words){known.at, known.len});
        name_rejected_plugins(cx);
    }
    free(known.at);
    return name && !pf_check(cx) ? name : "";
}

bool sdk_is_graph_file_name(pf_ctx *cx, const char *path)
{
    return format_for_name(cx, path) != NULL;
}

const char *path_beside(pf_ctx *cx, const char *graph_file, const char *name)
{
    const char *own = base_name(graph_file), *dot = strrchr(own, '.'),
               *end = *name != '.' ? own
                      : dot        ? dot
                                   : own + strlen(own);
    return pf_text(cx, "%.*s%s", (int)(end - graph_file), graph_file, name);
}

pf_status sdk_remove_model(pf_ctx *cx, const char *path)
{
    const pf_format *format = format_for_name(cx, path);
    if (!format)
        return pf_check(cx);
    size_t first = staged_count(cx);
    const registration *named_format = format_named_by(cx, path);
    size_t i;
    const json_t *name;
    json_array_foreach(named_format ? json_object_get(named_format->entry, "beside") : NULL, i, name)
        pf_remove_file(cx, path_beside(cx, path, json_string_value(name)));
    pf_remove_file(cx, path);
    assign_to_model(cx, first, path);
    return pf_check(cx);
}
