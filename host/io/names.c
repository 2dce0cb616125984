/* The file names that stand for formats, for commands that choose names themselves. */
#include "base/api.h"
#include "io/io.h"
#include "pipeline/target.h"

#define STEM "model"
#define TEXT_FORM "pfir"

typedef LIST(const char *) name_list;

static const char *first_under(const offer *format, const char *key)
{
    return json_string_value(json_array_get(json_object_get(format->entry, key), 0));
}

static const char *file_name_for(pf_ctx *cx, const char *wanted, name_list *known)
{
    const registry *all = host(cx)->registry;
    for (size_t i = 0; i < all->offers[OFFER_FORMAT].len; i++) {
        const offer *format = all->offers[OFFER_FORMAT].at[i];
        const char *extension = first_under(format, "extensions"), *file = first_under(format, "files");
        if (format->owner->rejection || (!extension && !file))
            continue;
        if (strcmp(format->name, wanted) == 0 ||
            (extension && *extension && strcmp(extension + 1, wanted) == 0))
            return extension ? pf_text(cx, STEM "%s", extension) : file;
        (void)PUSH(cx, *known, extension && *extension ? extension + 1 : format->name);
    }
    (void)PUSH(cx, *known, TEXT_FORM);
    return strcmp(wanted, TEXT_FORM) == 0 ? STEM "." TEXT_FORM : NULL;
}

const char *sdk_file_name_for(pf_ctx *cx, const char *format, const char *target)
{
    const char *taken = target ? format_of_target(cx, target) : host(cx)->graph->store->format,
               *wanted = format  ? format
                         : taken ? taken
                                 : TEXT_FORM;
    name_list known = {0};
    const char *name = file_name_for(cx, wanted, &known);
    if (!name)
        pf_fail_unknown(cx, "format", wanted, (pf_words){known.at, known.len});
    free(known.at);
    return name && !pf_check(cx) ? name : "";
}

bool sdk_is_graph_file_name(pf_ctx *cx, const char *path)
{
    return format_for_name(cx, path) != NULL;
}
