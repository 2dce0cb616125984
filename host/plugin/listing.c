/* The extension of pf_registry.h. */
#include "base/json.h"
#include "base/system.h"
#include "plugin/registry.h"

static registration_kind kind_named(pf_ctx *cx, const char *key)
{
    for (int kind = 0; kind < KIND_COUNT; kind++)
        if (strcmp(KIND_NAMES[kind].manifest_key, key) == 0)
            return (registration_kind)kind;
    pf_fail(cx, "manifests have no list named '%s'", key);
    return KIND_OP;
}

static const pf_plugin_info *describe_plugin(pf_ctx *cx, const plugin *one)
{
    const registry *known = host(cx)->registry;
    bool bundled = one == &known->built_in || /* the bundled plugins are searched last */
                   one->search_rank == known->plugins.at[known->plugins.len - 1]->search_rank;
    pf_plugin_info info = {one->name, one->folder, one->rejection, one->opened, bundled};
    return arena_copy(cx, &host(cx)->scratch, &info, sizeof info);
}

static const pf_plugin_info *plugin_at(pf_ctx *cx, size_t index)
{
    const registry *known = host(cx)->registry;
    return index < known->plugins.len ? describe_plugin(cx, known->plugins.at[index]) : NULL;
}

static void open_plugins(pf_ctx *cx)
{
    const registry *known = host(cx)->registry;
    for (size_t i = 0; i < known->plugins.len; i++)
        open_plugin(cx, known->plugins.at[i]);
}

static const char *kind_at(pf_ctx *cx, size_t index, const char **noun)
{
    (void)cx;
    if (index < KIND_COUNT && noun)
        *noun = KIND_NAMES[index].noun;
    return index < KIND_COUNT ? KIND_NAMES[index].manifest_key : NULL;
}

static const pf_registration *registration_at(pf_ctx *cx, const char *key, const char *name, size_t index)
{
    const registry *known = host(cx)->registry;
    registration_kind kind = kind_named(cx, key);
    const registration *found = name ? map_get(&known->by_name[kind], name)
                                : index < known->registrations[kind].len
                                    ? known->registrations[kind].at[index]
                                    : NULL;
    while (name && found && index--)
        found = found->next_provider;
    if (!found)
        return NULL;
    bool adds_up = kind == KIND_LOWERING || kind == KIND_OP_MAPPINGS;
    pf_registration info = {found->name, describe_plugin(cx, found->owner),
                            !adds_up && find_registration(cx, kind, found->name) != found,
                            found->entry != NULL};
    return pf_check(cx) ? NULL : arena_copy(cx, &host(cx)->scratch, &info, sizeof info);
}

static pf_status expect(pf_ctx *cx, const char *kind, const char *name)
{
    expect_registration(cx, kind_named(cx, kind), name);
    return pf_check(cx);
}

static const char *manifest(pf_ctx *cx, size_t index)
{
    const registry *known = host(cx)->registry;
    return json_text(cx, index < known->plugins.len ? known->plugins.at[index]->manifest : NULL);
}

static const char *manifest_entry(pf_ctx *cx, const char *kind, const char *name)
{
    const registration *found = find_registration(cx, kind_named(cx, kind), name);
    return json_text(cx, found ? found->entry : NULL);
}

const char *path_of_data(pf_ctx *cx, registration_kind kind, const char *name_or_file, const char *folder)
{
    IN_C_LOCALE;
    const char *path =
        folder && *name_or_file != '/' ? pf_text(cx, "%s/%s", folder, name_or_file) : name_or_file;
    bool is_path = is_file(path) || strchr(name_or_file, '/') || has_suffix(name_or_file, ".json");
    if (is_path && !find_registration(cx, kind, name_or_file))
        return path;
    const registration *named = open_registration(cx, kind, name_or_file);
    return named ? pf_text(cx, "%s/%s", named->owner->folder, string_member(cx, named->entry, "file", NULL))
                 : NULL;
}

static const char *data_file(pf_ctx *cx, const char *kind, const char *name_or_file, const char *folder)
{
    const char *path = path_of_data(cx, kind_named(cx, kind), name_or_file, folder);
    return pf_check(cx) ? NULL : path;
}

const pf_registry_api REGISTRY_EXTENSION = {sizeof REGISTRY_EXTENSION,
                                            plugin_at,
                                            open_plugins,
                                            kind_at,
                                            registration_at,
                                            expect,
                                            manifest,
                                            manifest_entry,
                                            data_file};
