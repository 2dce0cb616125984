/* Gathers what each kernel cost, and reports it as tables, as JSON and as a Chrome trace. */
#include "profile.h"

#include "kit/base/containers.h"

#include <pf_exec.h>

enum { OPS_SHOWN = 20 };

typedef struct {
    size_t calls;
    double ms, operations, bytes;
} total;

typedef struct op_profile {
    const char *kind; /* NULL until it has run */
    char *name, *shapes;
    total latest, fastest; /* over one run, in which a loop may call it many times */
} op_profile;

static const char *shapes_of(pf_ctx *cx, const pf_call *call)
{
    enum { OPERANDS_SHOWN = 2 };
    const char *text = "";
    for (size_t i = 0; i < call->in_count && i < OPERANDS_SHOWN; i++)
        if (call->in[i].type.dtype)
            text = pf_text(cx, "%s%s ", text, pf_type_text(cx, call->in[i].type));
    return call->out_count ? pf_text(cx, "%s-> %s", text, pf_type_text(cx, call->out[0].type)) : text;
}

static void add_to(total *sum, total more)
{
    *sum = (total){sum->calls + more.calls, sum->ms + more.ms, sum->operations + more.operations,
                   sum->bytes + more.bytes};
}

static void add_event(pf_ctx *cx, profile *taken, kernel_event event)
{
    if (taken->event_count == taken->event_capacity) {
        size_t capacity = 2 * taken->event_capacity + taken->id_limit;
        kernel_event *larger = checked(cx, reallocarray(taken->events, capacity, sizeof *larger));
        if (!larger)
            return;
        taken->events = larger;
        taken->event_capacity = capacity;
    }
    taken->events[taken->event_count++] = event;
}

static void record_kernel(pf_ctx *cx, void *observer, const pf_call *call, const pf_cost *cost)
{
    profile *taken = observer;
    op_profile *op = &taken->ops[call->op.id];
    if (!op->kind) {
        op->kind = pf_op_name(cx, call->op);
        op->name = checked(cx, strdup(call->out_count ? pf_name(cx, pf_result(cx, call->op, 0)) : ""));
        op->shapes = checked(cx, strdup(shapes_of(cx, call)));
    }
    add_to(&op->latest, (total){1, cost->ms, cost->operations, cost->bytes});
    if (taken->run_ended)
        taken->event_count = 0;
    taken->run_ended = false;
    add_event(cx, taken, (kernel_event){call->op.id, *cost});
}

void begin_profile(pf_ctx *cx, pf_session session, profile *taken)
{
    const pf_session_info *info = pf_exec_of(cx)->info(cx, session);
    *taken = (profile){session, info ? pf_alloc(cx, info->id_limit, sizeof *taken->ops) : NULL};
    if (!info || !taken->ops)
        return;
    taken->id_limit = info->id_limit;
    pf_run_options observers = {.profile = record_kernel, .observer = taken};
    pf_exec_of(cx)->set_observers(cx, session, &observers, sizeof observers);
}

void end_profiled_run(profile *taken)
{
    for (op_profile *op = taken->ops; op < taken->ops + taken->id_limit; op++) {
        if (op->latest.calls && (!op->fastest.calls || op->latest.ms < op->fastest.ms))
            op->fastest = op->latest;
        op->latest = (total){0};
    }
    taken->run_ended = true;
}

void end_profile(pf_ctx *cx, profile *taken)
{
    pf_exec_of(cx)->set_observers(cx, taken->session, &(pf_run_options){0}, sizeof(pf_run_options));
    for (size_t i = 0; taken->ops && i < taken->id_limit; i++) {
        free(taken->ops[i].name);
        free(taken->ops[i].shapes);
    }
    free(taken->events);
}

static double billions_a_second(double count, double ms)
{
    return ms > 0 ? count / ms / 1e6 : 0;
}

static json_t *json_of_row(const op_profile *row)
{
    const total *sum = &row->fastest;
    json_t *object = json_pack("{s:o, s:I, s:f, s:f, s:f, s:f, s:f}", "op", pf_json_text(row->kind), "calls",
                               (json_int_t)sum->calls, "ms", sum->ms, "operations", sum->operations, "bytes",
                               sum->bytes, "gflop_per_s", billions_a_second(sum->operations, sum->ms),
                               "gb_per_s", billions_a_second(sum->bytes, sum->ms));
    if (row->name) {
        json_object_set_new(object, "name", pf_json_text(row->name));
        json_object_set_new(object, "shapes", pf_json_text(row->shapes));
    }
    return object;
}

static int slowest_first(const void *a, const void *b)
{
    double x = ((const op_profile *)a)->fastest.ms, y = ((const op_profile *)b)->fastest.ms;
    return (x < y) - (x > y);
}

static json_t *json_of_rows(op_profile *rows, size_t count)
{
    json_t *list = json_array();
    qsort(rows, count, sizeof *rows, slowest_first);
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_of_row(&rows[i]));
    return list;
}

json_t *json_of_profile(pf_ctx *cx, const profile *taken)
{
    size_t most = taken->id_limit, op_count = 0, kind_count = 0;
    op_profile *ops = pf_alloc(cx, most, sizeof *ops), *kinds = pf_alloc(cx, most, sizeof *kinds);
    if (!ops || !kinds)
        return NULL;
    for (const op_profile *op = taken->ops; op < taken->ops + most; op++) {
        if (!op->kind)
            continue;
        size_t kind = 0;
        while (kind < kind_count && strcmp(kinds[kind].kind, op->kind) != 0)
            kind++;
        if (kind == kind_count)
            kinds[kind_count++].kind = op->kind;
        add_to(&kinds[kind].fastest, op->fastest);
        ops[op_count++] = *op;
    }
    return json_pack("{s:o, s:o}", "ops", json_of_rows(ops, op_count), "kinds",
                     json_of_rows(kinds, kind_count));
}

static double number_at(const json_t *row, const char *key)
{
    return json_number_value(json_object_get(row, key));
}

static void print_rows(const char *title, const json_t *rows, size_t most)
{
    double all = 0;
    for (size_t i = 0; i < json_array_size(rows); i++)
        all += number_at(json_array_get(rows, i), "ms");
    pf_say(stdout, "%9s %6s %6s %8s %7s  %s", "ms", "share", "calls", "GFLOP/s", "GB/s", title);
    for (size_t i = 0; i < json_array_size(rows) && i < most; i++) {
        const json_t *row = json_array_get(rows, i);
        const char *shapes = json_string_value(json_object_get(row, "shapes"));
        pf_say(stdout, "%9.3f %5.1f%% %6.0f %8.1f %7.1f  %s%s%s", number_at(row, "ms"),
               all > 0 ? 100 * number_at(row, "ms") / all : 0, number_at(row, "calls"),
               number_at(row, "gflop_per_s"), number_at(row, "gb_per_s"),
               json_string_value(json_object_get(row, "op")), shapes ? " " : "", shapes ? shapes : "");
    }
    putchar('\n');
}

void print_profile(const json_t *report)
{
    print_rows("slowest ops", json_object_get(report, "ops"), OPS_SHOWN);
    print_rows("kind of op", json_object_get(report, "kinds"), SIZE_MAX);
}

static json_t *json_of_event(const profile *taken, const kernel_event *event)
{
    const op_profile *op = &taken->ops[event->op];
    const pf_cost *cost = &event->cost;
    return json_pack("{s:o, s:s, s:i, s:i, s:f, s:f, s:{s:o, s:o, s:f, s:f}}", "name", pf_json_text(op->kind),
                     "ph", "X", "pid", 1, "tid", 1, "ts",
                     1e3 * (cost->start_ms - taken->events->cost.start_ms), "dur", 1e3 * cost->ms, "args",
                     "value", pf_json_text(op->name), "shapes", pf_json_text(op->shapes), "GFLOP/s",
                     billions_a_second(cost->operations, cost->ms), "GB/s",
                     billions_a_second(cost->bytes, cost->ms));
}

static int write_text(const char *text, size_t size, void *cx)
{
    return pf_write(cx, text, size) == PF_OK ? 0 : -1;
}

pf_status write_trace(pf_ctx *cx, const profile *taken, const char *path)
{
    pf_begin_files(cx);
    json_t *events = json_array();
    for (size_t i = 0; i < taken->event_count; i++)
        json_array_append_new(events, json_of_event(taken, &taken->events[i]));
    json_t *trace = json_pack("{s:o}", "traceEvents", events);
    if (!pf_create_file(cx, path) && json_dump_callback(trace, write_text, cx, JSON_REAL_PRECISION(12)) != 0)
        pf_fail(cx, "%s: the trace cannot be written as JSON", path);
    json_decref(trace);
    return pf_end_files(cx);
}
