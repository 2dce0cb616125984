/* For the build: copies a bundled plugin's manifest, adding the ops and lowerings that its library registers.
 * Usage: complete_manifest MANIFEST LIBRARY OUT */
#include "base/json.h"
#include "plugin/registry.h"

#include <dlfcn.h>
#include <pf_host.h>
#include <stdio.h>

/* Only the host may register what no manifest lists, so the library takes its place. */
static void register_unlisted(pf_ctx *cx, const char *library)
{
    registry *known = host(cx)->registry;
    void (*start)(pf_ctx *) = NULL;
    void *handle = dlopen(library, RTLD_NOW);
    if (handle)
        *(void **)&start = dlsym(handle, "pf_plugin_init");
    known->opening = &known->built_in;
    start ? start(cx) : (void)pf_fail(cx, "%s", dlerror());
}

static void insert_in_order(json_t *list, const char *name)
{
    size_t place = 0;
    while (place < json_array_size(list) && strcmp(json_string_value(json_array_get(list, place)), name) < 0)
        place++;
    if (!has_string(list, name))
        json_array_insert_new(list, place, json_string(name));
}

/* A bundled plugin lowers for one device. */
static void list_offers(pf_ctx *cx, json_t *manifest, size_t first_op)
{
    const registry *known = host(cx)->registry;
    json_t *ops = json_array(), *lowered = json_array();
    const char *device = NULL;
    for (size_t i = first_op; i < known->offers[OFFER_OP].len; i++)
        insert_in_order(ops, known->offers[OFFER_OP].at[i]->name);
    for (size_t i = 0; i < known->offers[OFFER_LOWERING].len; i++) {
        const pf_lowering *one = known->offers[OFFER_LOWERING].at[i]->lowerings.at;
        if (device && strcmp(device, one->device) != 0)
            pf_fail(cx, "it has lowerings for both %s and %s", device, one->device);
        device = one->device;
        insert_in_order(lowered, one->op);
    }
    if (json_array_size(ops))
        json_object_set(manifest, "ops", ops);
    if (device)
        json_object_set_new(manifest, "lowerings",
                            json_pack("[{s:s, s:O}]", "device", device, "ops", lowered));
    json_decref(ops);
    json_decref(lowered);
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
    pf_ctx *cx = argc == 4 ? pf_host_open(NULL, 0) : NULL;
    if (!cx)
        return EXIT_FAILURE;
    size_t first_op = host(cx)->registry->offers[OFFER_OP].len;
    json_t *manifest = read_versioned_json(cx, argv[1], "manifest", MANIFEST_VERSION);
    register_unlisted(cx, argv[2]);
    if (!pf_check(cx))
        list_offers(cx, manifest, first_op);
    if (!pf_check(cx))
        write_manifest(cx, manifest, argv[3]);
    bool failed = pf_locate_error(cx, "%s", argv[1]);
    if (failed)
        fprintf(stderr, "%s\n", pf_host_error(cx));
    json_decref(manifest);
    pf_host_close(cx);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
