/* `inspect --target`: what writing for a target would rewrite, and what it would refuse. With its option
 * `refuse` off, the legalising pass lists the illegal ops on the root, as lines of "OP (COUNT): REASON". */
#include "inspect.h"
#include "kit/base/containers.h"

#include <pf_targets.h>

static void record_changes(pf_ctx *cx, void *report, const pf_pass_report *pass)
{
    (void)cx;
    for (const pf_op_tally *one = pass->tallies; one && one < pass->tallies + pass->tally_count; one++)
        if (one->added != one->removed && strcmp(one->op, "constant") != 0)
            json_object_set_new(json_object_get(report, one->added > one->removed ? "added" : "removed"),
                                one->op, json_integer(labs(one->added - one->removed)));
}

static json_t *objections_in(pf_ctx *cx, const char *lines)
{
    json_t *list = json_array();
    for (const char *line = lines, *count; *(line += strspn(line, "\n ")) && (count = strstr(line, " ("));
         line += strcspn(line, "\n")) {
        char *reason;
        int number = (int)strtol(count + strlen(" ("), &reason, 10);
        reason += strspn(reason, "): ");
        json_array_append_new(
            list, json_pack("{s:o, s:i, s:o}", "op",
                            pf_json_text(pf_text(cx, "%.*s", (int)(count - line), line)), "count", number,
                            "reason", pf_json_text(pf_text(cx, "%.*s", (int)strcspn(reason, "\n"), reason))));
    }
    return list;
}

json_t *try_target(pf_ctx *cx, const char *name_or_file)
{
    const pf_targets_api *targets = pf_require_extension(cx, PF_TARGETS_EXTENSION);
    if (!targets)
        return NULL;
    pf_graph original = pf_current_graph(cx), copy = pf_clone(cx);
    pf_pipeline *steps = pf_pipeline_create(cx);
    json_t *report =
        checked(cx, json_pack("{s:o, s:{}, s:{}}", "name", pf_json_text(name_or_file), "removed", "added"));
    targets->append(cx, steps, name_or_file, NULL);
    pf_pipeline_set_option(cx, steps, PF_TARGET_PASS ".refuse=false");
    if (!pf_pipeline_run(cx, steps, &(pf_pass_observer){record_changes, report})) {
        json_t *lacks = objections_in(cx, pf_attr_string(cx, pf_root(cx), "target_lacks"));
        json_object_set_new(report, "fits", json_boolean(!json_array_size(lacks)));
        json_object_set_new(report, "lacks", lacks);
    }
    pf_close(cx, copy);
    pf_select(cx, original);
    pf_pipeline_release(cx, steps);
    return report;
}

void print_target_report(json_t *report)
{
    const char *name = json_string_value(json_object_get(report, "name")), *op;
    json_t *item, *removed = json_object_get(report, "removed"), *lacks = json_object_get(report, "lacks");
    size_t i;
    if (json_object_size(removed))
        pf_say(stdout, "rewritten for %s:", name);
    json_object_foreach(removed, op, item)
        pf_say(stdout, "  %6d %s", (int)json_integer_value(item), op);
    pf_say(stdout, json_array_size(lacks) ? "%s cannot take:" : "it can be written for %s", name);
    json_array_foreach(lacks, i, item)
        pf_say(stdout, "  %6d %s: %s", (int)json_integer_value(json_object_get(item, "count")),
               json_string_value(json_object_get(item, "op")),
               json_string_value(json_object_get(item, "reason")));
}
