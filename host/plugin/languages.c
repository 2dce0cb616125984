/* Source files that manifests name, and the plugins that load them: see pf_language.h. */
#include "base/json.h"
#include "plugin/registry.h"

#include <stdio.h>

/* The language that a manifest's entry under "extensions" provides, or NULL. */
static const char *language_of(pf_ctx *cx, const json_t *entry)
{
    const char *extension = json_string_value(json_is_object(entry) ? json_object_get(entry, "name") : entry);
    char name[64];
    if (!extension || sscanf(extension, PF_LANGUAGE_EXTENSION("%63[^/]"), name) != 1)
        return NULL;
    return arena_string(cx, &host(cx)->registry->memory, name);
}

void list_languages(pf_ctx *cx, const json_t *manifest)
{
    size_t i;
    const json_t *entry;
    json_array_foreach(json_object_get(manifest, "extensions"), i, entry) {
        const char *language = language_of(cx, entry);
        if (language)
            (void)PUSH(cx, host(cx)->registry->languages, language);
    }
}

static void *allocate(pf_ctx *cx, size_t size)
{
    return checked(cx, arena_alloc(&host(cx)->registry->memory, size));
}

void load_source_file(pf_ctx *cx, plugin *owner, const source_file *file)
{
    const char *name = pf_text(cx, PF_LANGUAGE_EXTENSION("%s"), file->language);
    const pf_language *language = pf_require_extension(cx, name);
    if (!language)
        return;
    arena mark = host(cx)->scratch;
    void *outer = swap_user_data(cx, find_registration(cx, KIND_EXTENSION, name)->user_data);
    pf_plugin_source source = {file->path, 0, allocate};
    owner->user_data = NULL;
    owner->loading = &source;
    if (language->size < sizeof *language || !language->load)
        pf_fail(cx, "the extension %s is incomplete", name);
    else if (language->load(cx, &source) != PF_OK)
        pf_fail(cx, "the %s loader failed without giving a reason", file->language);
    owner->loading = NULL;
    swap_user_data(cx, outer);
    arena_rewind(&host(cx)->scratch, mark);
}
