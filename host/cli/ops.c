/* `passforge ops`. Its text is docs/ops.md. */
#include "cli/cli.h"
#include "ir/graph.h"
#include "plugin/registry.h"

static const char PREFACE[] =
    "# Ops\n\n"
    "The vocabulary that passes and lowerings are written against, and each op's names in the file formats. "
    "This page\n"
    "is what `passforge ops` prints. [Plugins](plugins.md#an-op) explains the signatures, and\n"
    "[formats](formats.md#where-releases-disagree) the attributes that say which release's meaning an op "
    "has.\n\n"
    "PIR's in-place forms, whose names end in `_`, are read as the plain ones. Literals (`full`, "
    "`full_int_array`,\n"
    "`fill_constant`, `assign_value`) are read as constants. An op without a device has no lowering.";

/* Spellings are "FORMAT TYPE...; FORMAT TYPE...". */
static json_t *spellings_of(pf_ctx *cx, const pf_op_def *def)
{
    json_t *by_format = json_object();
    for (const char *at = def->spellings; at && *(at += strspn(at, "; ")); at += strcspn(at, ";")) {
        const char *format = pf_text(cx, "%.*s", (int)strcspn(at, " ;"), at), *type = at + strlen(format);
        type += strspn(type, " ");
        if (!json_object_get(by_format, format))
            json_object_set_new(by_format, format, json_array());
        json_t *types = json_object_get(by_format, format), *name = json_stringn(type, strcspn(type, " ({;"));
        if (json_equal(name, json_array_get(types, json_array_size(types) - 1)))
            json_decref(name);
        else
            json_array_append_new(types, name);
    }
    return by_format;
}

static json_t *devices_of(pf_ctx *cx, const char *op)
{
    const registry *known = host(cx)->registry;
    json_t *devices = json_array();
    for (size_t i = 0; i < known->registrations[KIND_DEVICE].len; i++) {
        const char *device = known->registrations[KIND_DEVICE].at[i]->name;
        if (find_registration(cx, KIND_LOWERING, pf_text(cx, "%s/%s", device, op)))
            json_array_append_new(devices, pf_json_text(device));
    }
    return devices;
}

static const char *joined(pf_ctx *cx, const json_t *names)
{
    const char *text = "";
    for (size_t i = 0; i < json_array_size(names); i++)
        text = pf_text(cx, "%s%s%s", text, i ? ", " : "", json_string_value(json_array_get(names, i)));
    return text;
}

static void print_row(pf_ctx *cx, const json_t *op)
{
    const json_t *spellings = json_object_get(op, "spellings");
    pf_say(stdout, "| `%s` | `%s` | %s | %s | %s |", json_string_value(json_object_get(op, "name")),
           json_string_value(json_object_get(op, "signature")), joined(cx, json_object_get(spellings, "pir")),
           joined(cx, json_object_get(spellings, "legacy")), joined(cx, json_object_get(op, "devices")));
}

static int ops(pf_ctx *cx, const request *asked)
{
    const registry *known = host(cx)->registry;
    const plugin *heading = NULL;
    json_t *all = json_array();
    if (!asked->json)
        puts(PREFACE);
    for (size_t i = 0; i < known->registrations[KIND_OP].len; i++) {
        const registration *one = known->registrations[KIND_OP].at[i];
        const pf_schema *schema =
            find_registration(cx, KIND_OP, one->name) == one ? find_schema(cx, one->name) : NULL;
        if (!schema || !schema->def->spellings)
            continue;
        json_t *op = json_pack("{s:s, s:s, s:s, s:o, s:o}", "name", one->name, "plugin", one->owner->name,
                               "signature", schema->def->signature, "spellings",
                               spellings_of(cx, schema->def), "devices", devices_of(cx, one->name));
        json_array_append_new(all, op);
        if (!asked->json && heading != one->owner)
            printf("\n## %s\n\n| Op | Signature | PIR | Legacy | Devices |\n|---|---|---|---|---|\n",
                   (heading = one->owner)->name);
        if (!asked->json && op)
            print_row(cx, op);
    }
    asked->json ? pf_print_json(cx, json_pack("{s:o}", "ops", all)) : json_decref(all);
    return PF_EXIT_DONE;
}

const command OPS_COMMAND = {
    "ops",
    OPS_LIST,
    0,
    "",
    "List the ops that model files may hold",
    "As Markdown tables: each op's signature, its names in each format, and the devices that run it.",
    ops};
