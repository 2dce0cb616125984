/* `run --explain`, and the placement that `inspect --device` shows. */
#include "cli/explain.h"

typedef struct {
    const pf_device *device;
    bool has_run;
    json_t *list;
} placement_report;

static void add_placement(pf_ctx *cx, void *arg, const pf_placement *placed)
{
    const placement_report *report = arg;
    pf_op op = placed->op;
    const char *name = pf_result_count(cx, op) ? pf_name(cx, pf_result(cx, op, 0)) : "";
    const char *device = placed->lowering->run    ? placed->lowering->device
                         : report->device->upload ? "either"
                                                  : report->device->name;
    json_array_append_new(
        report->list, json_pack("{s:o, s:o, s:s, s:o, s:o*}", "op", pf_json_text(pf_op_name(cx, op)), "name",
                                pf_json_text(name), "device", device, "reason", pf_json_text(placed->reason),
                                "runs", report->has_run ? json_integer((json_int_t)placed->runs) : NULL));
}

json_t *json_of_placement(pf_ctx *cx, pf_session session, bool has_run)
{
    const pf_exec *exec = pf_exec_of(cx);
    placement_report report = {exec->info(cx, session)->device, has_run, json_array()};
    exec->visit_placements(cx, session, add_placement, &report);
    return report.list;
}

json_t *json_of_traffic(const pf_session_info *s)
{
    const pf_traffic *t = &s->traffic;
    return json_pack("{s:I, s:I, s:I, s:I, s:I, s:I, s:I, s:I}", "uploads", (json_int_t)t->uploads,
                     "uploaded_bytes", (json_int_t)t->uploaded_bytes, "downloads", (json_int_t)t->downloads,
                     "downloaded_bytes", (json_int_t)t->downloaded_bytes, "constant_bytes",
                     (json_int_t)t->constant_bytes, "waits", (json_int_t)t->waits, "replays",
                     (json_int_t)t->replays, "replayed_ops", (json_int_t)t->replayed_ops);
}

static const char *text_in(const json_t *entry, const char *key)
{
    return json_string_value(json_object_get(entry, key));
}

void print_each_placement(const json_t *placement)
{
    pf_say(stdout, "%-7s %5s  %-20s %-28s %s", "where", "runs", "op", "result", "why");
    for (size_t i = 0; i < json_array_size(placement); i++) {
        const json_t *entry = json_array_get(placement, i);
        pf_say(stdout, "%-7s %5lld  %-20s %-28s %s", text_in(entry, "device"),
               (long long)json_integer_value(json_object_get(entry, "runs")), text_in(entry, "op"),
               text_in(entry, "name"), text_in(entry, "reason"));
    }
}

/* Makes a member if there is none. */
static json_t *member(json_t *object, const char *key, json_t *(*make)(void))
{
    if (!json_object_get(object, key))
        json_object_set_new(object, key, make());
    return json_object_get(object, key);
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
        reasons = member(devices, text_in(entry, "device"), json_object);
        count = member(member(reasons, text_in(entry, "reason"), json_object), text_in(entry, "op"), zero);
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

void print_traffic(const pf_session_info *s)
{
    const pf_traffic *t = &s->traffic;
    if (s->device->upload)
        pf_say(stdout, "uploads %zu (%zu bytes), downloads %zu (%zu bytes), waits %zu, replays %zu (%zu ops)",
               t->uploads, t->uploaded_bytes, t->downloads, t->downloaded_bytes, t->waits, t->replays,
               t->replayed_ops);
}

static void count_kernel(pf_ctx *cx, void *counts, const pf_placement *placed)
{
    (void)cx;
    ((size_t *)counts)[placed->in_device_memory] += placed->lowering->run != NULL;
}

void warn_if_device_idle(pf_ctx *cx, pf_session session)
{
    enum { ON_CPU, ON_DEVICE };
    size_t counts[2] = {0};
    const pf_device *device = pf_exec_of(cx)->info(cx, session)->device;
    pf_exec_of(cx)->visit_placements(cx, session, count_kernel, counts);
    if (device->upload && counts[ON_CPU] && !counts[ON_DEVICE])
        pf_say(stderr, "warning: no op runs on %s, and %zu on the CPU; --explain says why", device->name,
               counts[ON_CPU]);
}
