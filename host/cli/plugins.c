/* `passforge plugins`. */
#include "base/json.h"
#include "cli/cli.h"
#include "plugin/registry.h"

static bool is_hidden(pf_ctx *cx, const registration *one)
{
    return one->kind != KIND_LOWERING && find_registration(cx, one->kind, one->name) != one;
}

static json_t *json_of_plugin(pf_ctx *cx, const plugin *one)
{
    const registry *known = host(cx)->registry;
    json_t *hidden = json_array();
    json_t *object =
        json_pack("{s:o, s:o, s:s, s:s}", "name", pf_json_text(one->name), "folder",
                  pf_json_text(one->folder), "version", string_member(cx, one->manifest, "version", ""),
                  "summary", string_member(cx, one->manifest, "summary", ""));
    for (int kind = 0; kind < KIND_COUNT; kind++) {
        json_t *listed = json_object_get(one->manifest, KIND_NAMES[kind].manifest_key);
        if (listed)
            json_object_set(object, KIND_NAMES[kind].manifest_key, listed);
        for (size_t i = 0; i < known->registrations[kind].len; i++)
            if (known->registrations[kind].at[i]->owner == one &&
                is_hidden(cx, known->registrations[kind].at[i]))
                json_array_append_new(hidden, json_string(known->registrations[kind].at[i]->name));
    }
    json_object_set_new(object, "hidden_by_earlier_plugins", hidden);
    return object;
}

static void print_offer(pf_ctx *cx, const registration *one)
{
    size_t i;
    const json_t *option;
    pf_say(stdout, "    %s %s%s  %s", KIND_NAMES[one->kind].noun, one->name,
           is_hidden(cx, one) ? " (hidden by an earlier plugin)" : "",
           string_member(cx, one->entry, "summary", ""));
    json_array_foreach(json_object_get(one->entry, "options"), i, option) {
        char fallback[64] = "";
        json_dumpb(json_object_get(option, "default"), fallback, sizeof fallback - 1, JSON_ENCODE_ANY);
        pf_say(stdout, "        %s=%s  %s", string_member(cx, option, "name", NULL), fallback,
               string_member(cx, option, "summary", ""));
    }
}

static void print_plugin(pf_ctx *cx, const plugin *one)
{
    const registry *known = host(cx)->registry;
    pf_say(stdout, "%s %s  (%s)", one->name, string_member(cx, one->manifest, "version", ""), one->folder);
    for (int kind = 0; kind < KIND_COUNT; kind++) {
        size_t counted = 0;
        for (size_t i = 0; i < known->registrations[kind].len; i++) {
            const registration *listed = known->registrations[kind].at[i];
            if (listed->owner == one && (kind == KIND_OP || kind == KIND_LOWERING) && !is_hidden(cx, listed))
                counted++;
            else if (listed->owner == one)
                print_offer(cx, listed);
        }
        if (counted)
            pf_say(stdout, "    %zu %s", counted,
                   counted == 1 ? KIND_NAMES[kind].noun : KIND_NAMES[kind].manifest_key);
    }
}

static int plugins(pf_ctx *cx, const request *asked)
{
    const registry *known = host(cx)->registry;
    json_t *usable = json_array(), *rejected = json_array();
    for (size_t i = 0; i < known->plugins.len; i++)
        open_plugin(cx, known->plugins.at[i]);
    for (size_t i = 0; i < known->plugins.len; i++) {
        const plugin *one = known->plugins.at[i];
        if (!asked->json && one->rejection)
            pf_say(stdout, "%s  (%s)\n    rejected: %s", one->name, one->folder, one->rejection);
        else if (!asked->json)
            print_plugin(cx, one);
        else if (one->rejection)
            json_array_append_new(rejected, json_pack("{s:o, s:o, s:o}", "name", pf_json_text(one->name),
                                                      "folder", pf_json_text(one->folder), "reason",
                                                      pf_json_text(one->rejection)));
        else
            json_array_append_new(usable, json_of_plugin(cx, one));
    }
    json_t *all = json_pack("{s:o, s:o}", "plugins", usable, "rejected", rejected);
    asked->json ? pf_print_json(cx, all) : json_decref(all);
    return PF_EXIT_DONE;
}

const command PLUGINS_COMMAND = {"plugins",
                                 PLUGINS,
                                 0,
                                 "",
                                 "List the plugins that were found, and those rejected",
                                 "Opens every library, to check it against its manifest. Plugins are looked "
                                 "for in --plugin-path, then in\n"
                                 "PASSFORGE_PLUGIN_PATH, then beside the library; the first of a name wins.",
                                 plugins};
