/* Reports on a session's use of its device. */
#include "explain.h"

#include "kit/commands/placement.h"

static json_t *json_of_traffic(const pf_traffic *t)
{
    return json_pack("{s:I, s:I, s:I, s:I, s:I, s:I, s:I, s:I}", "uploads", (json_int_t)t->uploads,
                     "uploaded_bytes", (json_int_t)t->uploaded_bytes, "downloads", (json_int_t)t->downloads,
                     "downloaded_bytes", (json_int_t)t->downloaded_bytes, "constant_bytes",
                     (json_int_t)t->constant_bytes, "waits", (json_int_t)t->waits, "replays",
                     (json_int_t)t->replays, "replayed_ops", (json_int_t)t->replayed_ops);
}

void add_explanation(pf_ctx *cx, pf_session session, json_t *report)
{
    const pf_session_info *info = pf_exec_of(cx)->info(cx, session);
    if (!info)
        return;
    json_object_set_new(report, "placement", json_of_placement(cx, session, true));
    json_object_set_new(report, "traffic", json_of_traffic(&info->traffic));
}

void print_explanation(pf_ctx *cx, pf_session session)
{
    json_t *placement = json_of_placement(cx, session, true);
    print_each_placement(placement);
    json_decref(placement);
    const pf_session_info *info = pf_exec_of(cx)->info(cx, session);
    if (!info || !has_own_memory(info->device))
        return;
    const pf_traffic *t = &info->traffic;
    pf_say(stdout, "uploads %zu (%zu bytes), downloads %zu (%zu bytes), waits %zu, replays %zu (%zu ops)",
           t->uploads, t->uploaded_bytes, t->downloads, t->downloaded_bytes, t->waits, t->replays,
           t->replayed_ops);
}

typedef struct {
    size_t on_device, on_cpu;
} kernel_counts;

static void count_kernel(pf_ctx *cx, void *arg, const pf_placement *placement)
{
    (void)cx;
    kernel_counts *counts = arg;
    counts->on_device += placement->in_device_memory;
    counts->on_cpu += placement->lowering->run && !placement->in_device_memory;
}

void warn_if_device_idle(pf_ctx *cx, pf_session session)
{
    const pf_session_info *info = pf_exec_of(cx)->info(cx, session);
    kernel_counts counts = {0};
    if (info && has_own_memory(info->device))
        pf_exec_of(cx)->visit_placements(cx, session, count_kernel, &counts);
    if (info && counts.on_cpu && !counts.on_device)
        pf_say(stderr, "warning: no op runs on %s, and %zu on the CPU; --explain says why",
               info->device->name, counts.on_cpu);
}
