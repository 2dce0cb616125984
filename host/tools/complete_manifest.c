/* For passforge_add_plugin: adds to a manifest the ABI version, and the names that its library registers.
 * Usage: complete_manifest MANIFEST LIBRARY */
#include "base/json.h"
#include "plugin/registry.h"

#include <pf_host.h>
#include <stdio.h>

/* The list under `key`, which is made if there is none. */
static json_t *list_under(json_t *object, const char *key)
{
    if (!json_object_get(object, key))
        json_object_set_new(object, key, json_array());
    return json_object_get(object, key);
}

/* An entry is a name, or an object with the name under `key`. */
static json_t *find_entry(const json_t *list, const char *key, const char *name)
{
    size_t i;
    json_t *entry;
    json_array_foreach(list, i, entry) {
        const char *listed = json_string_value(json_is_object(entry) ? json_object_get(entry, key) : entry);
        if (listed && strcmp(listed, name) == 0)
            return entry;
    }
    return NULL;
}

/* Bare names are kept in order, after the entries that say more. */
static void list_name(json_t *list, const char *name)
{
    size_t place = json_array_size(list);
    for (const char *before; place && (before = json_string_value(json_array_get(list, place - 1))); place--)
        if (strcmp(before, name) < 0)
            break;
    if (!find_entry(list, "name", name))
        json_array_insert_new(list, place, json_string(name));
}

static void list_lowering(json_t *list, const pf_lowering *lowering)
{
    size_t i;
    json_t *entry;
    json_array_foreach(list, i, entry) {
        const char *device = json_string_value(json_object_get(entry, "device"));
        if (device && strcmp(device, lowering->device) == 0 &&
            has_string(json_object_get(entry, "ops"), lowering->op))
            return;
    }
    if (!find_entry(list, "device", lowering->device))
        json_array_append_new(list, json_pack("{s:s}", "device", lowering->device));
    list_name(list_under(find_entry(list, "device", lowering->device), "ops"), lowering->op);
}

/* Only the host may register what no manifest lists, so the library registers in its name. */
static void list_registrations(pf_ctx *cx, json_t *manifest, const char *library)
{
    registry *known = host(cx)->registry;
    size_t own[KIND_COUNT];
    for (int kind = 0; kind < KIND_COUNT; kind++)
        own[kind] = known->registrations[kind].len;
    known->opening = &known->built_in;
    known->built_in.library = library;
    run_entry_point(cx, &known->built_in);
    for (int kind = 0; kind < KIND_COUNT && !pf_check(cx); kind++)
        for (size_t i = own[kind]; i < known->registrations[kind].len; i++) {
            const registration *added = known->registrations[kind].at[i];
            json_t *list = list_under(manifest, KIND_NAMES[kind].manifest_key);
            if (kind == KIND_LOWERING)
                list_lowering(list, &added->lowerings.at->def);
            else
                list_name(list, added->name);
        }
}

/* A line for each key: every start reads all manifests, and indented lists would slow that. */
static void write_manifest(pf_ctx *cx, json_t *manifest, const char *path)
{
    FILE *out = fopen(path, "w");
    const char *key, *before = "{";
    json_t *value;
    json_object_foreach(out ? manifest : NULL, key, value) {
        fprintf(out, "%s\n  \"%s\": ", before, key);
        json_dumpf(value, out, JSON_ENCODE_ANY);
        before = ",";
    }
    if (!out || (fputs("\n}\n", out) < 0) | fclose(out))
        pf_fail(cx, "cannot write %s", path);
}

int main(int argc, char **argv)
{
    unsetenv("PASSFORGE_PLUGIN_PATH");
    pf_ctx *cx = argc == 3 ? pf_host_open(NULL, 0) : NULL;
    if (!cx)
        return EXIT_FAILURE;
    json_t *manifest = read_versioned_json(cx, argv[1], "manifest", MANIFEST_VERSION);
    json_t *defaults = json_pack("{s:{s:i, s:i}}", "abi", "major", PF_ABI_MAJOR, "minor", PF_ABI_MINOR);
    json_object_update_missing(manifest, defaults);
    if (!pf_check(cx))
        list_registrations(cx, manifest, argv[2]);
    if (!pf_check(cx))
        write_manifest(cx, manifest, argv[1]);
    bool failed = pf_locate_error(cx, "%s", argv[1]);
    if (failed)
        fprintf(stderr, "%s\n", pf_host_error(cx));
    json_decref(defaults);
    json_decref(manifest);
    pf_host_close(cx);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
