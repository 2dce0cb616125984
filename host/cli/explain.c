/* `run --explain`, and the placement that `inspect --device` shows. */
#include "cli/explain.h"

static const char *device_of(const session *s, const step *planned)
{
    return planned->lowering->run      ? planned->lowering->device
           : has_own_memory(s->device) ? "either"
                                       : s->device->name;
}

json_t *json_of_placement(pf_ctx *cx, const session *s)
{
    json_t *list = json_array();
    graph *current = host(cx)->graph;
    host(cx)->graph = s->graph;
    PF_EACH_OP_DEEP(cx, op, pf_root(cx)) {
        const step *planned = &s->steps[op.id];
        if (planned->kind != STEP_KERNEL)
            continue;
        const char *name = pf_result_count(cx, op) ? pf_name(cx, pf_result(cx, op, 0)) : "";
        json_array_append_new(list,
                              json_pack("{s:o, s:o, s:s, s:o, s:o*}", "op", pf_json_text(pf_op_name(cx, op)),
                                        "name", pf_json_text(name), "device", device_of(s, planned), "reason",
                                        pf_json_text(planned->why), "runs",
                                        planned->created ? json_integer((json_int_t)planned->runs) : NULL));
    }
    host(cx)->graph = current;
    return list;
}

json_t *json_of_traffic(const session *s)
{
    const traffic *t = &s->counted;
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

void print_traffic(const session *s)
{
    const traffic *t = &s->counted;
    if (has_own_memory(s->device))
        pf_say(stdout, "uploads %zu (%zu bytes), downloads %zu (%zu bytes), waits %zu, replays %zu (%zu ops)",
               t->uploads, t->uploaded_bytes, t->downloads, t->downloaded_bytes, t->waits, t->replays,
               t->replayed_ops);
}

void warn_if_device_idle(const session *s)
{
    size_t on_device = 0, on_cpu = 0;
    for (size_t i = 0; i < s->step_count; i++) {
        on_device += s->steps[i].on_device;
        on_cpu += s->steps[i].lowering && s->steps[i].lowering->run && !s->steps[i].on_device;
    }
    if (has_own_memory(s->device) && on_cpu && !on_device)
        pf_say(stderr, "warning: no op runs on %s, and %zu on the CPU; --explain says why", s->device->name,
               on_cpu);
}
