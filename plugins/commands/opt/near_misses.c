/* `opt --why`: reports the ops that a pass declined, grouped by reason. */
#include "kit/base/json.h"
#include "opt.h"

json_t *json_of_near_misses(pf_ctx *cx, const pf_pass_report *report)
{
    json_t *list = json_array();
    for (size_t i = 0; i < report->near_miss_count; i++) {
        pf_op op = report->near_misses[i].op;
        const char *result = pf_result_count(cx, op) ? pf_name(cx, pf_result(cx, op, 0)) : "";
        json_array_append_new(list, json_pack("{s:o, s:o, s:o, s:o}", "op", pf_json_text(pf_op_name(cx, op)),
                                              "result", pf_json_text(result), "description",
                                              pf_json_text(pf_describe(cx, op)), "reason",
                                              pf_json_text(report->near_misses[i].reason)));
    }
    return list;
}

void print_near_misses(const char *pass, const json_t *list)
{
    size_t i, count = json_array_size(list);
    json_t *by_reason = json_object(), *miss, *alike;
    const char *reason;
    if (list)
        pf_say(stderr, "%s had %zu near miss%s", pass, count, count == 1 ? "" : "es");
    else
        pf_say(stderr, "%s did not run", pass);
    json_array_foreach(list, i, miss)
        json_array_append(member_or_new(by_reason, string_at(miss, "reason"), json_array), miss);
    json_object_foreach(by_reason, reason, alike) {
        pf_say(stderr, "    %s", reason);
        json_array_foreach(alike, i, miss)
            pf_say(stderr, "        %s", string_at(miss, "description"));
    }
    json_decref(by_reason);
}
