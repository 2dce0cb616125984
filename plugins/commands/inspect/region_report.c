/* For `inspect --device`: the regions of a device that compiles subgraphs, and why other ops are outside
 * them. */
#include "inspect.h"

#include "kit/base/containers.h"

#include <pf_exec.h>
#include <pf_partition.h>

bool compiles_regions(pf_ctx *cx, const pf_device *device)
{
    return pf_extension(cx, pf_region_compiler_extension(cx, device->name)) != NULL;
}

static void count_under(json_t *counts, const char *key)
{
    json_object_set_new(counts, key, json_integer(json_integer_value(json_object_get(counts, key)) + 1));
}

static json_t *json_of_value(pf_ctx *cx, pf_value value)
{
    pf_type type = pf_type_of(cx, value);
    return pf_json_tensor(pf_name(cx, value), &type);
}

static json_t *json_of_region(pf_ctx *cx, pf_op region)
{
    json_t *ops = json_object(), *inputs = json_array(), *outputs = json_array();
    PF_EACH_OP(cx, op, pf_region_body(cx, region))
        if (!pf_op_is(cx, op, "constant") && !pf_op_is(cx, op, "yield"))
            count_under(ops, pf_op_name(cx, op));
    for (size_t i = 0; i < pf_operand_count(cx, region); i++)
        json_array_append_new(inputs, json_of_value(cx, pf_operand(cx, region, i)));
    for (size_t i = 0; i < pf_result_count(cx, region); i++)
        json_array_append_new(outputs, json_of_value(cx, pf_result(cx, region, i)));
    pf_op owner = pf_parent_op(cx, pf_parent_block(cx, region));
    return json_pack("{s:o, s:o, s:o, s:o*}", "ops", ops, "inputs", inputs, "outputs", outputs, "inside",
                     owner.id == pf_root(cx).id ? NULL : pf_json_text(pf_describe(cx, owner)));
}

static json_t *json_of_declined(pf_ctx *cx)
{
    const pf_partition *partition = pf_partition_of(cx);
    size_t count = 0;
    const pf_declined_op *ops = partition ? partition->declined_ops(cx, &count) : NULL;
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list,
                              json_pack("{s:o, s:o, s:o}", "op", pf_json_text(ops[i].op), "name",
                                        pf_json_text(ops[i].name), "reason", pf_json_text(ops[i].reason)));
    return list;
}

static void add_to_report(pf_ctx *cx, void *arg, const pf_placement *placement)
{
    region_report *report = arg;
    if (!report->declined) /* the prepared graph is current only during these calls */
        report->declined = checked(cx, json_of_declined(cx));
    if (pf_op_is(cx, placement->op, PF_REGION_OP))
        json_array_append_new(report->regions, json_of_region(cx, placement->op));
}

region_report report_regions(pf_ctx *cx, pf_session preview)
{
    region_report report = {checked(cx, json_array())};
    pf_exec_of(cx)->visit_placements(cx, preview, add_to_report, &report);
    report.declined = report.declined ? report.declined : json_array();
    return report;
}

static const char *text_under(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static const char *list_values(pf_ctx *cx, const json_t *values)
{
    enum { MOST_NAMED = 4 };
    size_t count = json_array_size(values);
    const char *list = count ? "" : "constants";
    for (size_t i = 0; i < count && i < MOST_NAMED; i++) {
        const char *name = text_under(json_array_get(values, i), "name");
        list = pf_text(cx, "%s%s%s", list, i ? ", " : "", *name ? name : "(unnamed)");
    }
    return count > MOST_NAMED ? pf_text(cx, "%s and %zu more", list, count - MOST_NAMED) : list;
}

static void print_counts(json_t *counts)
{
    const char *op;
    json_t *count;
    json_object_foreach(counts, op, count)
        pf_say(stdout, "  %6lld %s", (long long)json_integer_value(count), op);
}

static void print_region(pf_ctx *cx, size_t index, const json_t *region)
{
    const char *op, *inside = text_under(region, "inside");
    json_t *ops = json_object_get(region, "ops"), *count;
    long long total = 0;
    json_object_foreach(ops, op, count)
        total += json_integer_value(count);
    pf_say(stdout, "region %zu: %lld op%s%s%s, from %s to %s", index, total, total == 1 ? "" : "s",
           *inside ? " in " : "", inside, list_values(cx, json_object_get(region, "inputs")),
           list_values(cx, json_object_get(region, "outputs")));
    print_counts(ops);
}

void print_region_report(pf_ctx *cx, region_report report, const char *device)
{
    size_t i, count = json_array_size(report.regions);
    json_t *entry, *by_reason = json_object();
    const char *reason;
    pf_say(stdout, "%zu region%s on %s", count, count == 1 ? "" : "s", device);
    json_array_foreach(report.regions, i, entry)
        print_region(cx, i, entry);
    json_array_foreach(report.declined, i, entry) {
        reason = text_under(entry, "reason");
        if (!json_object_get(by_reason, reason))
            json_object_set_new(by_reason, reason, json_object());
        count_under(json_object_get(by_reason, reason), text_under(entry, "op"));
    }
    json_object_foreach(by_reason, reason, entry) {
        pf_say(stdout, "outside the regions: %s", reason);
        print_counts(entry);
    }
    json_decref(by_reason);
}
