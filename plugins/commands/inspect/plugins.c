/* `passforge plugins`: each plugin with what it registers, or with the reason for its rejection. */
#include "inspect.h"
#include "kit/base/containers.h"
#include "kit/base/json.h"

#include <pf_registry.h>

typedef struct {
    const char *key, *noun;
    LIST(const pf_registration *) registrations; /* of all plugins */
} kind;

typedef LIST(kind) kind_list;

static kind_list list_kinds(pf_ctx *cx)
{
    kind_list kinds = {0};
    for (kind next = {0}; !pf_check(cx) && (next.key = pf_kind_at(cx, kinds.len, &next.noun));
         next = (kind){0}) {
        const pf_registration *one;
        for (size_t i = 0; (one = pf_registration_at(cx, next.key, i)); i++)
            PUSH(cx, next.registrations, one);
        PUSH(cx, kinds, next);
    }
    return kinds;
}

static bool belongs_to(const pf_registration *one, const pf_plugin_info *plugin)
{
    return !one->plugin->rejection && strcmp(one->plugin->name, plugin->name) == 0;
}

static json_t *json_of_plugin(const pf_plugin_info *plugin, const json_t *manifest, kind_list kinds)
{
    json_t *hidden = json_array();
    json_t *object = json_pack("{s:o, s:o, s:s, s:s}", "name", pf_json_text(plugin->name), "folder",
                               pf_json_text(plugin->folder), "version", string_at(manifest, "version"),
                               "summary", string_at(manifest, "summary"));
    for (const kind *k = kinds.at; k < kinds.at + kinds.len; k++) {
        json_t *listed = json_object_get(manifest, k->key);
        if (listed)
            json_object_set(object, k->key, listed);
        for (size_t i = 0; i < k->registrations.len; i++)
            if (k->registrations.at[i]->hidden && belongs_to(k->registrations.at[i], plugin))
                json_array_append_new(hidden, json_string(k->registrations.at[i]->name));
    }
    json_object_set_new(object, "hidden_by_earlier_plugins", hidden);
    return object;
}

/* NULL for a name that the manifest lists without an object. */
static const json_t *entry_named(const json_t *entries, const char *name)
{
    size_t i;
    const json_t *entry;
    json_array_foreach(entries, i, entry)
        if (strcmp(string_at(entry, "name"), name) == 0)
            return entry;
    return NULL;
}

static void print_registration(const char *noun, const pf_registration *one, const json_t *entry)
{
    size_t i;
    const json_t *option;
    pf_say(stdout, "    %s %s%s  %s", noun, one->name, one->hidden ? " (hidden by an earlier plugin)" : "",
           string_at(entry, "summary"));
    json_array_foreach(json_object_get(entry, "options"), i, option) {
        char fallback[64] = "";
        json_dumpb(json_object_get(option, "default"), fallback, sizeof fallback - 1, JSON_ENCODE_ANY);
        pf_say(stdout, "        %s=%s  %s", string_at(option, "name"), fallback,
               string_at(option, "summary"));
    }
}

/* Ops and lowerings are many, so they are only counted. */
static void print_plugin(const pf_plugin_info *plugin, const json_t *manifest, kind_list kinds)
{
    pf_say(stdout, "%s %s  (%s)", plugin->name, string_at(manifest, "version"), plugin->folder);
    for (const kind *k = kinds.at; k < kinds.at + kinds.len; k++) {
        size_t counted = 0;
        for (size_t i = 0; i < k->registrations.len; i++) {
            const pf_registration *one = k->registrations.at[i];
            if (!belongs_to(one, plugin))
                continue;
            if (has_word("ops lowerings", k->key) && !one->hidden)
                counted++;
            else
                print_registration(k->noun, one, entry_named(json_object_get(manifest, k->key), one->name));
        }
        if (counted)
            pf_say(stdout, "    %zu %s", counted, counted == 1 ? k->noun : k->key);
    }
}

static int list_plugins(pf_ctx *cx, const request *asked)
{
    pf_open_plugins(cx);
    kind_list kinds = list_kinds(cx);
    json_t *usable = json_array(), *rejected = json_array();
    const pf_plugin_info *one;
    for (size_t i = 0; !pf_check(cx) && (one = pf_plugin_at(cx, i)); i++) {
        json_t *manifest = one->rejection ? NULL : json_of_text(cx, pf_manifest_text(cx, i));
        if (!asked->json && one->rejection)
            pf_say(stdout, "%s  (%s)\n    rejected: %s", one->name, one->folder, one->rejection);
        else if (!asked->json)
            print_plugin(one, manifest, kinds);
        else if (one->rejection)
            json_array_append_new(rejected, json_pack("{s:o, s:o, s:o}", "name", pf_json_text(one->name),
                                                      "folder", pf_json_text(one->folder), "reason",
                                                      pf_json_text(one->rejection)));
        else
            json_array_append_new(usable, json_of_plugin(one, manifest, kinds));
        json_decref(manifest);
    }
    json_t *all = json_pack("{s:o, s:o}", "plugins", usable, "rejected", rejected);
    asked->json ? pf_print_json(cx, all) : json_decref(all);
    return PF_EXIT_DONE;
}

int plugins_command(pf_ctx *cx, int argc, char **argv)
{
    static const command PLUGINS = {
        .flags = "",
        .summary = "List the plugins that were found, and those rejected",
        .details = "Opens every library, to check it against its manifest. Plugins are looked for in "
                   "--plugin-path, then in\n"
                   "PASSFORGE_PLUGIN_PATH, then beside the library; the first of a name wins.",
        .run = list_plugins};
    return run_request(cx, &PLUGINS, argc, argv);
}
