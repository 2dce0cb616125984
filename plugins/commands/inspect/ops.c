/* `passforge ops`. Its text is docs/ops.md. */
#include "inspect.h"
#include "kit/base/containers.h"
#include "kit/base/json.h"

#include <pf_ir.h>
#include <pf_registry.h>

static const char PREFACE[] =
    "# Ops\n\n"
    "The vocabulary that passes and lowerings are written against, and each op's names in the file formats. "
    "This page\n"
    "is what `passforge ops` prints. [Plugins](plugins.md#an-op) explains the signatures, and\n"
    "[formats](formats.md#where-releases-disagree) the attributes that say which release's meaning an op "
    "has.\n\n"
    "PIR's in-place forms, whose names end in `_`, are read as the plain ones. Literals (`full`, "
    "`full_int_array`,\n"
    "`fill_constant`, `assign_value`) are read as constants. An op without a device has no lowering: it is\n"
    "structural, or a composite that runs as its [decomposition](plugins.md#a-composite-op).\n\n"
    "Paddle 3.3.1 has 723 forward ops. Of those, 446 are supported, and 23 that an export could hold are "
    "not. The other\n"
    "254 are for training, several processes, other chips or Paddle's own executor. "
    "`tests/paddle/test_op_coverage.py`\n"
    "derives the list from the wheel, and gives each op's reason.";

typedef LIST(const char *) name_list;

static void add_names(pf_ctx *cx, name_list *names, const char *kind)
{
    const pf_registration *one;
    for (size_t i = 0; (one = pf_registration_at(cx, kind, i)); i++) {
        size_t same = 0;
        while (same < names->len && strcmp(names->at[same], one->name) != 0)
            same++;
        if (same == names->len)
            PUSH(cx, *names, one->name);
    }
}

/* The op's names in each format. An op mapping's text starts with the name. */
static json_t *mappings_of(pf_ctx *cx, const char *op, name_list formats)
{
    json_t *by_format = json_object();
    const char *text;
    for (size_t f = 0; f < formats.len; f++)
        for (size_t i = 0; (text = pf_op_mapping_at(cx, formats.at[f], op, i)); i++) {
            text += strspn(text, " ");
            json_t *names = member_or_new(by_format, formats.at[f], json_array);
            json_t *name = json_stringn(text, strcspn(text, " ({"));
            if (json_equal(name, json_array_get(names, json_array_size(names) - 1)))
                json_decref(name);
            else
                json_array_append_new(names, name);
        }
    return by_format;
}

static json_t *devices_of(pf_ctx *cx, const char *op, name_list devices)
{
    json_t *list = json_array();
    for (size_t i = 0; i < devices.len; i++)
        if (pf_lists_lowering(cx, devices.at[i], op))
            json_array_append_new(list, pf_json_text(devices.at[i]));
    return list;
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
    const json_t *mappings = json_object_get(op, "spellings");
    pf_say(stdout, "| `%s` | `%s` | %s | %s | %s |", string_at(op, "name"), string_at(op, "signature"),
           joined(cx, json_object_get(mappings, "pir")), joined(cx, json_object_get(mappings, "legacy")),
           joined(cx, json_object_get(op, "devices")));
}

/* Ops that no format has, such as a device's fused ones, are left out. */
static json_t *json_of_ops(pf_ctx *cx)
{
    name_list formats = {0}, devices = {0};
    add_names(cx, &formats, "formats");
    add_names(cx, &formats, "op_mappings");
    add_names(cx, &devices, "devices");
    json_t *all = json_array();
    const pf_registration *op;
    for (size_t i = 0; (op = pf_registration_at(cx, "ops", i)); i++) {
        const pf_schema *schema = op->hidden ? NULL : pf_ir_of(cx)->find_schema(cx, op->name);
        json_t *mappings = schema ? mappings_of(cx, op->name, formats) : NULL;
        if (schema && (schema->def->spellings || json_object_size(mappings)))
            json_array_append_new(all, json_pack("{s:s, s:s, s:s, s:O, s:o}", "name", op->name, "plugin",
                                                 op->plugin->name, "signature", schema->def->signature,
                                                 "spellings", mappings, "devices",
                                                 devices_of(cx, op->name, devices)));
        json_decref(mappings);
    }
    return all;
}

static void print_tables(pf_ctx *cx, const json_t *all)
{
    size_t i;
    const json_t *op;
    const char *heading = "";
    puts(PREFACE);
    json_array_foreach(all, i, op) {
        if (strcmp(heading, string_at(op, "plugin")) != 0)
            printf("\n## %s\n\n| Op | Signature | PIR | Legacy | Devices |\n|---|---|---|---|---|\n",
                   heading = string_at(op, "plugin"));
        print_row(cx, op);
    }
}

static int list_ops(pf_ctx *cx, const request *asked)
{
    json_t *all = json_of_ops(cx);
    if (asked->json)
        pf_print_json(cx, json_pack("{s:O}", "ops", all));
    else if (!pf_check(cx))
        print_tables(cx, all);
    json_decref(all);
    return PF_EXIT_DONE;
}

int ops_command(pf_ctx *cx, int argc, char **argv)
{
    static const command OPS = {
        .flags = "",
        .summary = "List the ops that model files may hold",
        .details =
            "As Markdown tables: each op's signature, its names in each format, and the devices that run it.",
        .run = list_ops};
    return run_request(cx, &OPS, argc, argv);
}
