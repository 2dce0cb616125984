/* `passforge inspect`: a model's inputs, outputs, weights and ops, and those that cannot run. */
#include "inspect.h"

#include "kit/base/ports.h"
#include "kit/commands/placement.h"
#include "kit/passes/regions.h"

#include <pf_files.h>
#include <pf_pipeline.h>

typedef struct {
    const char *op;
    size_t count;
    const char *reason; /* why the first of them cannot run, or NULL */
} op_count;

typedef LIST(op_count) op_counts;

typedef struct {
    op_counts ops, missing;
    size_t blocks, weights, weight_bytes;
    bool weights_absent;
    json_t *placement;       /* for a device with its own memory */
    region_report partition; /* for a device that compiles regions */
} census;

static int commonest_first(const void *a, const void *b)
{
    const op_count *p = a, *q = b;
    return p->count != q->count ? (p->count < q->count) - (p->count > q->count) : strcmp(p->op, q->op);
}

static void count_op(pf_ctx *cx, op_counts *counts, pf_op op, const char *reason)
{
    size_t i = 0;
    while (i < counts->len && !pf_op_is(cx, op, counts->at[i].op))
        i++;
    if (i < counts->len)
        counts->at[i].count++;
    else
        PUSH(cx, *counts, (op_count){pf_op_name(cx, op), 1, reason});
}

static void preview_device(pf_ctx *cx, const request *asked, const pf_device *device, census *found)
{
    pf_run_options options = run_options_of(asked);
    pf_session preview = pf_exec_of(cx)->open(cx, &options, sizeof options, PF_PLAN_PREVIEW, NULL);
    if (preview.id && has_own_memory(device))
        found->placement = json_of_placement(cx, preview, false);
    if (preview.id && compiles_regions(cx, device))
        found->partition = report_regions(cx, preview);
    pf_session_close(cx, preview);
}

static void count_weights(pf_ctx *cx, census *found)
{
    EACH_OP_ANYWHERE(cx, op) {
        if (!pf_is_weight_op(cx, op))
            continue;
        pf_type type = pf_type_of(cx, pf_result(cx, op, 0));
        found->weights++;
        found->weight_bytes += pf_byte_count(&type);
        found->weights_absent |= !pf_constant_bytes(cx, pf_result(cx, op, 0)).at;
    }
    found->weights_absent &= !pf_note(cx, PF_WHOLE_GRAPH, PF_WEIGHTS_SKIPPED).kind;
}

static census take_census(pf_ctx *cx, const pf_device *device)
{
    const pf_exec *exec = pf_exec_of(cx);
    census found = {.blocks = 1};
    count_weights(cx, &found);
    PF_EACH_OP_DEEP(cx, op, pf_root(cx)) {
        found.blocks += pf_block_count(cx, op);
        bool needs_lowering = exec->needs_lowering(cx, op);
        const char *reason = "";
        if (needs_lowering || pf_block_count(cx, op))
            count_op(cx, &found.ops, op, NULL);
        if (needs_lowering && !exec->select_lowering(cx, device, op, false, &reason))
            count_op(cx, &found.missing, op, reason);
    }
    if (found.ops.len)
        qsort(found.ops.at, found.ops.len, sizeof(op_count), commonest_first);
    return found;
}

static json_t *json_of_ports(pf_ctx *cx, const char *kind)
{
    port_list ports = ports_of(cx, kind);
    json_t *list = json_array();
    for (size_t i = 0; i < ports.len; i++) {
        pf_type type = pf_type_of(cx, ports.at[i].value);
        json_array_append_new(list, pf_json_tensor(ports.at[i].name, &type));
    }
    return list;
}

static int depth_of(pf_ctx *cx, pf_value value)
{
    int depth = 0;
    for (pf_block block = pf_defining_block(cx, value); block.id && block.id != pf_body(cx).id; depth++)
        block = pf_parent_block(cx, pf_parent_op(cx, block));
    return depth;
}

static const char *producer_of(pf_ctx *cx, pf_value value)
{
    return pf_is_weight(cx, value) ? "weight" : pf_op_name(cx, pf_producer(cx, value));
}

static json_t *json_of_values(pf_ctx *cx)
{
    value_list values = named_values(cx);
    json_t *list = json_array();
    for (const pf_value *value = values.at; value && value < values.at + values.len; value++) {
        pf_type type = pf_type_of(cx, *value);
        json_t *object = pf_json_tensor(pf_name(cx, *value), &type);
        json_object_set_new(object, "type", pf_json_text(pf_type_text(cx, type)));
        json_object_set_new(object, "producer", pf_json_text(producer_of(cx, *value)));
        json_object_set_new(object, "depth", json_integer(depth_of(cx, *value)));
        json_array_append_new(list, object);
    }
    return list;
}

static void print_values(pf_ctx *cx)
{
    value_list values = named_values(cx);
    pf_say(stdout, "values   %zu", values.len);
    for (const pf_value *value = values.at; value && value < values.at + values.len; value++)
        pf_say(stdout, "  %*s%s: %s from %s", 2 * depth_of(cx, *value), "", pf_name(cx, *value),
               pf_type_text(cx, pf_type_of(cx, *value)), producer_of(cx, *value));
}

static void print_as_json(pf_ctx *cx, const census *found, bool values, json_t *target)
{
    json_t *ops = json_object(), *missing = json_array();
    for (size_t i = 0; i < found->ops.len; i++)
        json_object_set_new(ops, found->ops.at[i].op, json_integer((json_int_t)found->ops.at[i].count));
    for (size_t i = 0; i < found->missing.len; i++) {
        const op_count *one = &found->missing.at[i];
        json_array_append_new(missing, json_pack("{s:o, s:i, s:o}", "op", pf_json_text(one->op), "count",
                                                 (int)one->count, "reason", pf_json_text(one->reason)));
    }
    pf_print_json(
        cx,
        json_pack("{s:o, s:s, s:o, s:o, s:i, s:b, s:o, s:{s:i, s:I, s:b}, s:o, s:o*, s:O*, s:O*, s:O*, s:O*}",
                  "path", pf_json_text(pf_source_path(cx)), "format", pf_source_files(cx)->format, "inputs",
                  json_of_ports(cx, "input"), "outputs", json_of_ports(cx, "output"), "blocks",
                  (int)found->blocks, "sorted", pf_is_sorted(cx), "ops", ops, "weights", "count",
                  (int)found->weights, "bytes", (json_int_t)found->weight_bytes, "present",
                  !found->weights_absent, "cannot_run", missing, "values", values ? json_of_values(cx) : NULL,
                  "target", target, "placement", found->placement, "regions", found->partition.regions,
                  "declined", found->partition.declined));
}

static void print_ports(pf_ctx *cx, const char *kind)
{
    port_list ports = ports_of(cx, kind);
    for (size_t i = 0; i < ports.len; i++)
        pf_say(stdout, "%-8s %s: %s", kind, ports.at[i].name,
               pf_type_text(cx, pf_type_of(cx, ports.at[i].value)));
}

static void print_as_text(pf_ctx *cx, const census *found, const char *device)
{
    size_t total = 0;
    for (size_t i = 0; i < found->ops.len; i++)
        total += found->ops.at[i].count;
    pf_say(stdout, "model    %s (%s)", pf_source_path(cx), pf_source_files(cx)->format);
    print_ports(cx, "input");
    print_ports(cx, "output");
    pf_say(stdout, "weights  %zu, of %zu bytes%s", found->weights, found->weight_bytes,
           found->weights_absent ? "; no weight file was found" : "");
    pf_say(stdout, "ops      %zu, in %zu block%s%s", total, found->blocks, found->blocks == 1 ? "" : "s",
           pf_is_sorted(cx) ? "" : ", out of order");
    for (size_t i = 0; i < found->ops.len; i++)
        pf_say(stdout, "  %6zu %s", found->ops.at[i].count, found->ops.at[i].op);
    pf_say(stdout, found->missing.len ? "cannot run %s %s:" : "every op can run %s %s",
           found->placement || found->partition.regions ? "with" : "on", device);
    for (size_t i = 0; i < found->missing.len; i++)
        pf_say(stdout, "  %6zu %s: %s", found->missing.at[i].count, found->missing.at[i].op,
               found->missing.at[i].reason);
    print_placement_summary(found->placement);
    if (found->partition.regions)
        print_region_report(cx, found->partition, device);
}

static int inspect(pf_ctx *cx, const request *asked)
{
    bool runs_passes = asked->target || (asked->device && strcmp(asked->device, "cpu") != 0);
    pf_add_load_flags(cx, PF_LOAD_DESPITE_SHAPES | (runs_passes ? 0 : PF_LOAD_WITHOUT_WEIGHTS));
    load_model(cx, asked, asked->models[0]);
    const pf_device *device = pf_check(cx) ? NULL : pf_exec_of(cx)->find_device(cx, asked->device);
    if (!device)
        return PF_EXIT_FAILED;
    census found = take_census(cx, device);
    if (has_own_memory(device) || compiles_regions(cx, device))
        preview_device(cx, asked, device, &found);
    json_t *target = asked->target && !pf_check(cx) ? try_target(cx, asked->target) : NULL;
    if (!pf_check(cx))
        asked->json ? print_as_json(cx, &found, asked->values, target)
                    : print_as_text(cx, &found, device->name);
    if (!pf_check(cx) && asked->values && !asked->json)
        print_values(cx);
    if (!pf_check(cx) && target && !asked->json)
        print_target_report(target);
    json_decref(target);
    json_decref(found.placement);
    json_decref(found.partition.regions);
    json_decref(found.partition.declined);
    return PF_EXIT_DONE;
}

static int inspect_command(pf_ctx *cx, int argc, char **argv)
{
    static const command INSPECT = {
        .model_count = 1,
        .flags = "--target --values --device --device-option" MODEL_FLAGS,
        .operands = "MODEL",
        .summary = "Show a model's inputs, outputs, weights and ops",
        .details = "Needs no weight file. Lists the ops that cannot run, with the reason. In a type, ? is a "
                   "dynamic\n"
                   "dimension, and s0 is a dynamic dimension that has the same size wherever it appears.\n\n"
                   "  passforge inspect det --json",
        .run = inspect};
    return run_request(cx, &INSPECT, argc, argv);
}

PF_PLUGIN(cx)
{
    pf_add_command(cx, "inspect", inspect_command);
    pf_add_command(cx, "plugins", plugins_command);
    pf_add_command(cx, "ops", ops_command);
}
