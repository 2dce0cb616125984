/* The placement that `run --explain` and `inspect --device` show. */
#include "kit/commands/placement.h"

#include "kit/base/json.h"

#include <pf_report.h>

typedef struct {
    const pf_device *device;
    bool with_runs;
    json_t *list;
} listing;

/* A view runs no kernel, so its result lies wherever its operand does. */
static const char *device_of(const pf_device *chosen, const pf_lowering *lowering)
{
    return lowering->run ? lowering->device : has_own_memory(chosen) ? "either" : chosen->name;
}

static void list_placement(pf_ctx *cx, void *arg, const pf_placement *placed)
{
    const listing *into = arg;
    const char *name = pf_result_count(cx, placed->op) ? pf_name(cx, pf_result(cx, placed->op, 0)) : "";
    json_array_append_new(
        into->list, json_pack("{s:o, s:o, s:s, s:o, s:o*}", "op", pf_json_text(pf_op_name(cx, placed->op)),
                              "name", pf_json_text(name), "device", device_of(into->device, placed->lowering),
                              "reason", pf_json_text(placed->reason), "runs",
                              into->with_runs ? json_integer((json_int_t)placed->runs) : NULL));
}

json_t *json_of_placement(pf_ctx *cx, pf_session session, bool with_runs)
{
    const pf_session_info *info = pf_exec_of(cx)->info(cx, session);
    if (!info)
        return NULL;
    listing all = {info->device, with_runs, json_array()};
    pf_exec_of(cx)->visit_placements(cx, session, list_placement, &all);
    return all.list;
}

void print_each_placement(const json_t *placement)
{
    pf_say(stdout, "%-7s %5s  %-20s %-28s %s", "where", "runs", "op", "result", "why");
    for (size_t i = 0; i < json_array_size(placement); i++) {
        const json_t *entry = json_array_get(placement, i);
        pf_say(stdout, "%-7s %5lld  %-20s %-28s %s", string_at(entry, "device"),
               (long long)json_integer_value(json_object_get(entry, "runs")), string_at(entry, "op"),
               string_at(entry, "name"), string_at(entry, "reason"));
    }
}

static json_t *zero(void)
{
    return json_integer(0);
}

void print_placement_summary(const json_t *placement)
{
    json_t *devices = json_object(), *reasons, *ops, *count;
    const char *device, *reason, *op;
    for (size_t i = 0; i < json_array_size(placement); i++) {
        const json_t *entry = json_array_get(placement, i);
        reasons = member_or_new(devices, string_at(entry, "device"), json_object);
        count = member_or_new(member_or_new(reasons, string_at(entry, "reason"), json_object),
                              string_at(entry, "op"), zero);
        json_integer_set(count, json_integer_value(count) + 1);
    }
    json_object_foreach(devices, device, reasons)
        json_object_foreach(reasons, reason, ops) {
            pf_say(stdout, "placed on %s: %s", device, reason);
            json_object_foreach(ops, op, count)
                pf_say(stdout, "  %6lld %s", (long long)json_integer_value(count), op);
        }
    json_decref(devices);
}
